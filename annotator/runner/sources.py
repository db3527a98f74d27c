"""What a Python program may give as input."""

import io
import logging
import math
import os
from collections.abc import Iterable, Iterator, Mapping, Set, Sized
from itertools import chain, islice
from pathlib import Path
from typing import Any, cast

import numpy as np

from annotator.errors import DataError, UsageError
from annotator.files import PathLike, as_path, is_path, shown
from annotator.observations import observe
from annotator.records import Record

# A path or a record (ours or Biopython's); several of those or of (id, sequence) pairs; or a mapping of such pairs.
# A sequence may be an array of numbers or words, and an array of numbers needs no id.
Sources = Any


def listed(sources: Sources) -> list[Any] | Iterator[Any]:
    """A list, in which every path is a file's `Path`. Only records that come one by one are left to do so."""
    if isinstance(sources, io.IOBase):
        raise UsageError("give a file's path, not the open file")
    if isinstance(sources, Mapping):
        return list(sources.items())
    if isinstance(sources, np.ndarray) and sources.dtype.kind in "biuf":
        return [sources]
    if (
        is_path(sources)
        or isinstance(sources, Record | bytes)
        or not isinstance(sources, Iterable)
        or _has_seq(sources)
    ):
        sources = [sources]
    elif isinstance(sources, Set) and all(map(is_path, sources)):
        sources = sorted(sources, key=str)  # A set's own order changes from run to run.
    elif not isinstance(sources, list | tuple):
        rest = iter(sources)
        first = list(islice(rest, 1))
        sources = chain(first, rest)
        if first and not is_path(first[0]):
            return sources
    return [one for source in sources for one in (_files_of(source) if is_path(source) else [source])]


def _files_of(path: PathLike) -> list[Path]:
    """A folder stands for the files in it that are not hidden, in the order of their names."""
    if str(path) == "-" or not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises for a long name.
        return [as_path(path)]
    entries = sorted(one for one in Path(path).iterdir() if not one.name.startswith("."))
    if inner := [shown(one) for one in entries if one.is_dir()]:
        logging.getLogger("annotator").warning("%d folders within one, such as %s, are not read", len(inner), inner[0])
    if len(inner) == len(entries):
        raise DataError(f"there are no files in the folder {shown(path)}")
    return [as_path(one) for one in entries if not one.is_dir()]


def record_of(source: Any, number: int) -> Record:
    """A record of its own, since a run changes its records."""
    if isinstance(source, Record):
        record = source.copy()
    elif _has_seq(source):  # Biopython repeats the id at the start of the description.
        description = source.description.removeprefix(source.id).strip().replace("<unknown description>", "")
        record = Record(source.id, source.seq, description, line=number)
    elif isinstance(source, np.ndarray) and source.dtype.kind in "biuf":
        record = Record(str(number), cast(str, source), line=number)
    elif isinstance(source, tuple | list) and len(source) == 2:
        record = Record(source[0], source[1].seq if _has_seq(source[1]) else source[1], line=number)
    else:
        raise UsageError(
            f"an input is a path, a Biopython record or an (id, sequence) pair, not {type(source).__name__}"
        )
    if isinstance(record.id, bytes):
        raise UsageError(f"the id {record.id[:80]!r} is bytes; decode it first")
    if isinstance(record.id, list | dict | set):
        raise UsageError(f"an id is a string or a number, not {type(record.id).__name__}")
    if record.id is None or (isinstance(record.id, float) and math.isnan(record.id)):  # A gap in a data frame.
        record.id = ""
    record.id = str(record.id).encode(errors="backslashreplace").decode()
    if not isinstance(record.labels, str | None):
        raise UsageError(
            f"the labels of '{record.id[:80]}' are {type(record.labels).__name__}; join them into a string"
        )
    if isinstance(record.sequence, list | tuple) or getattr(record.sequence, "ndim", 0) > 0:
        observe(record, record.sequence)
    else:
        record.sequence = _letters(record.sequence, record.id)
    return record


def _has_seq(source: Any) -> bool:
    """Whether it is like Biopython's records."""
    return hasattr(source, "seq") and hasattr(source, "description")


def _letters(given: Any, id_: str) -> str:
    """The printed form of anything else would be labelled as readily as letters."""
    if isinstance(given, str):
        return str(given)
    if not isinstance(given, Sized):  # A gap in a data frame is None or NaN, and is rejected as an empty record.
        return ""
    from Bio.Seq import MutableSeq, Seq

    if isinstance(given, Seq | MutableSeq):
        return str(given) if given.defined else ""
    remedy = "decode it" if isinstance(given, bytes | bytearray) else "join it into one"
    raise UsageError(f"the sequence of '{id_[:80]}' is {type(given).__name__}, not a string; {remedy} first")
