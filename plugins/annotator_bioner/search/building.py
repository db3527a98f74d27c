"""Building an index: the workers tag and count, and the driver sorts."""

import logging
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from annotator.plugin import (
    DataError,
    Feature,
    Note,
    PathLike,
    Pipeline,
    Record,
    RecordError,
    Summary,
    UsageError,
    check_writable,
    load_models,
    processed,
    suffix_of,
)
from annotator_bioner.formats.jsonl import TAGGED
from annotator_bioner.search.index import Shown
from annotator_bioner.search.latent import write_latent
from annotator_bioner.search.postings import Postings
from annotator_bioner.search.storage import Arrays, is_index, writing
from annotator_bioner.search.terms import content_stems, key_of, name_of, words_of
from annotator_bioner.task import BioNer

FIELDS = ("words", "entities", "types")
RUN_BYTES = 10_000_000
LONGEST_TITLE = 300
MOST_DIMENSIONS = 1000


class _Counted(msgspec.Struct, array_like=True, gc=False):
    """A document as a worker hands it over, with the keys and counts of each field."""

    shown: bytes
    types: list[str]
    fields: list[tuple[bytes, bytes]]


def build_index(inputs: Any, output: PathLike, *, models: Any = (), dimensions: int = 100, **running: Any) -> Summary:
    """Index texts. The arguments are the flags of `annotator index`, with underscores.

    Args:
        inputs: Files, `Record`s or `(id, text)` pairs.
        models: The taggers, by default `jnlpba`. The JSON Lines of `annotate` keeps the entities that it has.
        running: `input_format`, `jobs`, `client` and `progress`, as for `annotator.annotate`.
    """
    path = Path(output)
    check_writable(path)
    if str(output) == "-" or suffix_of(path) != path.suffix.lower():
        raise UsageError(f"cannot write {output}: an index is searched in place, so it is a file and not compressed")
    if path.exists() and not (path.is_file() and (is_index(path) or not path.stat().st_size)):
        raise UsageError(f"{output} exists and is not an index, so it is not replaced")
    if not 1 <= dimensions <= MOST_DIMENSIONS:
        raise UsageError(f"an index has from 1 to {MOST_DIMENSIONS} dimensions")
    if not models:
        logging.getLogger("annotator").info("%s", BioNer.default_advice)
    taggers = load_models(models or BioNer.default_model)
    for model in taggers:
        if model.task.name != BioNer.name:
            raise UsageError(f"{model.name} is a model for the task '{model.task.name}', and does not tag text")
    count = partial(_count, Pipeline(taggers))
    with writing(path) as arrays:
        with processed(inputs, "text", count, folder=arrays.folder, **running) as (counted, summary):
            fields = _gather(counted, arrays)
        if not fields[0].documents:
            raise DataError(f"no record is left to index: {summary}")
        for field in fields:
            field.write()
        for field in fields[:2]:
            write_latent(field, dimensions)
    return summary


def _count(pipeline: Pipeline, records: Sequence[Record]) -> list[bytes | Note]:
    outcomes = {index: _counted_as_tagged(record) for index, record in enumerate(records) if record in TAGGED}
    untagged = [index for index in range(len(records)) if index not in outcomes]
    for place, result in pipeline.results([records[index] for index in untagged]):
        index = untagged[place]
        outcomes[index] = result if isinstance(result, Note) else _counted(records[index], result.features)
    return [outcomes[index] for index in range(len(records))]


def _counted_as_tagged(record: Record) -> bytes | Note:
    """With the entities of an earlier run."""
    try:
        BioNer().prepare(record, {})
        warned = len(record.warnings)
        BioNer().prepare_known(record, {"relabel": None})
    except RecordError as error:
        return record.note(str(error))
    if len(record.warnings) > warned:
        return record.note("its text has changed since it was annotated; remove its features to tag it again")
    return _counted(record, record.features or [])


def _counted(record: Record, features: list[Feature]) -> bytes:
    text = record.sequence
    mentions = [(text[one.start : one.end], one.type) for one in sorted(features, key=lambda one: one.start)]
    # Two models that find one mention make it no more frequent.
    names = filter(
        None, (name_of(text[start:end]) for start, end in sorted({(one.start, one.end) for one in features}))
    )
    types = sorted({type_ for _, type_ in mentions})
    title = text.strip().partition("\n")[0][:LONGEST_TITLE]
    shown = msgspec.json.encode(Shown(record.id, title, list(dict.fromkeys(mentions))))
    terms = (content_stems(words_of(text)), names, map(str.casefold, types))
    return msgspec.msgpack.encode(_Counted(shown, types, list(map(_packed, terms))))


def _packed(terms: Iterable[str]) -> tuple[bytes, bytes]:
    counts = Counter(terms)
    return b"".join(map(key_of, counts)), np.fromiter(counts.values(), int).clip(max=0xFFFF).astype("<u2").tobytes()


def _runs(counted: Iterable[bytes]) -> Iterator[list[_Counted]]:
    run, size, decoder = list[_Counted](), 0, msgspec.msgpack.Decoder(_Counted)
    for one in counted:
        if size > RUN_BYTES:
            yield run
            run, size = [], 0
        run.append(decoder.decode(one))
        size += len(one)
    if run:
        yield run


def _gather(counted: Iterable[bytes], arrays: Arrays) -> list[Postings]:
    fields, types, written = [Postings(name, arrays) for name in FIELDS], set[str](), 0
    arrays.extend("shown bounds", [0], "<i8")
    for run in _runs(counted):
        for number, field in enumerate(fields):
            field.add([one.fields[number] for one in run])
        types.update(*(one.types for one in run))
        shown = np.frombuffer(b"".join(one.shown for one in run), "u1")
        arrays.extend("shown", shown, "u1")
        arrays.extend("shown bounds", written + np.cumsum([len(one.shown) for one in run]), "<i8")
        written += len(shown)
    arrays.about |= {"documents": fields[0].documents, "types": sorted(types)}
    return fields
