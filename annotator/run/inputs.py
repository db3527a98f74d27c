"""Inputs, read once and cut into shards. The cuts depend on the input alone, never on the workers."""

import io
import os
from collections.abc import Iterable, Iterator, Mapping, Sized
from pathlib import Path
from typing import IO, Any, NamedTuple

from msgspec.structs import replace

from annotator import registry
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, opened, shown, suffix_of
from annotator.formats.base import Fit, Piece, Reader
from annotator.records import Note, Record

SHARD = 500_000  # Characters: about half a second of work, against the 10 ms that a Dask task costs.
HEAD = 100_000
MOST_CHARACTERS = 500_000_000  # In one record, or in a file of a format that cannot be cut.

# A path or a record (ours or Biopython's); several of those or of (id, sequence) pairs; or a mapping of such pairs.
Sources = Any


class Shard(NamedTuple):
    """One task's input, and the share of all input that has been read by its end, if that is known."""

    items: list[Piece | Record]
    progress: float | None


def parsed(items: Iterable[Piece | Record]) -> Iterator[Record | Note]:
    for item in items:
        yield from (
            registry.plugins().readers[item.reader].parse(item)
            if isinstance(item, Piece)
            else [item if item.id.strip() else item.note("it has no id")]
        )


class Inputs:
    """The sources of one run.

    Attributes:
        content: What the first input that is not empty holds; None if there is none, or if it is not a file.
        empty: The files without records, known once all are read.
    """

    def __init__(self, sources: Sources, input_format: str | None = None) -> None:
        if isinstance(sources, Mapping):
            sources = list(sources.items())
        elif isinstance(sources, str | os.PathLike | Record) or hasattr(sources, "seq"):
            sources = [sources]
        elif isinstance(sources, io.IOBase):
            raise UsageError("give a file's path, not the open file")
        self.paths = [one for one in sources if _is_path(one)] if isinstance(sources, list | tuple) else []
        for path in self.paths:
            if str(path) != "-" and not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a long name.
                raise UsageError(f"there is no file '{str(path)[:200]}'")
        self._forced = registry.plugins().readers[input_format] if input_format else None
        self._sizes = {str(path): Path(path).stat().st_size for path in self.paths if Path(path).is_file()}
        self._total = sum(self._sizes[str(path)] for path in self.paths) if self._sized() else 0
        self._read = self._finished = 0
        self.empty: list[str] = []
        self.content: str | None = None
        self.limit = SHARD
        self._items = self._all(sources)
        next(self._items, None)

    def _sized(self) -> bool:
        return all(str(path) in self._sizes for path in self.paths)

    def shards(self, cost: int = 1) -> Iterator[Shard]:
        """Shards that are `cost` times smaller than usual. Small files share one."""
        self.limit = SHARD // cost
        items: list[Piece | Record] = []
        size = 0
        for item in self._items:
            if item is None:
                continue
            items.append(item)
            if isinstance(item, Piece):
                size += len(item.text) // registry.plugins().readers[item.reader].bulk
            else:
                size += len(item.sequence) + 1
            if size >= self.limit:
                yield Shard(items, self._read / self._total if self._total else None)
                items, size = [], 0
        if items:
            yield Shard(items, 1.0)

    def _all(self, sources: Iterable[Any]) -> Iterator[Piece | Record | None]:
        """Yields None before each input's records, so that the first step learns the content and no more."""
        for number, source in enumerate(sources, 1):
            if not _is_path(source):
                yield None
                yield _record(source, number)
                continue
            with opened(source) as (raw, file):
                head = file.read(HEAD)
                head += file.readline(HEAD)
                if not head.strip():
                    self.empty.append(shown(source))
                    continue
                reader = self._reader(source, head)
                yield None
                for piece in self._pieces(shown(source), reader, head, file):
                    self._read = self._finished + (raw.tell() if self._total else 0)
                    yield piece
            self._finished += self._sizes.get(str(source), 0)

    def _reader(self, path: PathLike, head: str) -> Reader:
        readers, suffix = registry.plugins().readers, suffix_of(path)
        if "\0" in head:
            raise DataError(f"{shown(path)}: not text, or saved as UTF-16; save it as plain text in UTF-8")
        try:
            reader = self._forced or max(readers.values(), key=lambda reader: reader.fit(head, suffix))
        except DataError as error:
            raise DataError(f"{shown(path)}: {error}") from None
        if not self._forced and reader.fit(head, suffix) == Fit.NONE:
            raise DataError(
                f"{shown(path)}:1: not in a format that can be read ({', '.join(readers)}); "
                "in FASTA, a line such as '>name' comes before each sequence"
            )
        if reader.content != (self.content or reader.content):
            raise DataError(f"{shown(path)} holds {reader.content} and an earlier input {self.content}; run each alone")
        self.content = reader.content
        return reader

    def _pieces(self, source: str, reader: Reader, text: str, file: IO[str]) -> Iterator[Piece]:
        """Each piece ends at the first border past the limit."""
        limit, line, first, head = self.limit * reader.bulk, 1, True, text[:1000]
        while True:
            border = reader.border.search(text, limit) if reader.border else None
            if border:
                yield Piece(source, reader.name, line, text[: border.start()], first, False, head)
                line, first, text = line + text.count("\n", 0, border.start()), False, text[border.start() :]
                continue
            if len(text) > MOST_CHARACTERS:
                raise DataError(f"{source}:{line}: a record may have at most {MOST_CHARACTERS:,} characters")
            # Past the limit each read adds half as much again, which keeps the searching linear.
            more = file.read(max(limit + 20_000 - len(text), len(text) // 2))
            if not more:
                yield Piece(source, reader.name, line, text, first, True, head)
                return
            text += more + file.readline(HEAD)


def read_records(sources: Sources) -> Iterator[Record]:
    """The records of some inputs, in order. One that cannot be read is an error."""
    for one in parsed(item for shard in Inputs(sources).shards() for item in shard.items):
        if type(one) is Note:
            raise DataError(str(one))
        if isinstance(one, Record) and not one.deleted:
            yield one


def refuse_as_output(output: PathLike | None, *sources: Sources) -> None:
    paths = [one for each in sources for one in (each if isinstance(each, list | tuple) else [each]) if _is_path(one)]
    if output and os.path.isfile(output) and any(os.path.exists(one) and Path(one).samefile(output) for one in paths):  # noqa: PTH110, PTH113
        raise UsageError(f"{output} is an input, and would be overwritten")


def _is_path(source: Any) -> bool:
    return isinstance(source, str | os.PathLike)


def _record(source: Any, number: int) -> Record:
    if isinstance(source, Record):
        return replace(source, warnings=list(source.warnings), extra=dict(source.extra))  # A run changes its records.
    if hasattr(source, "seq"):  # Biopython repeats the id at the start of the description.
        description = source.description.removeprefix(source.id).strip().replace("<unknown description>", "")
        return Record(source.id, str(source.seq), description, line=number)
    if isinstance(source, tuple | list) and len(source) == 2:
        letters = getattr(source[1], "seq", source[1])  # A gap in a data frame is None or NaN, and has no length.
        return Record(str(source[0]), str(letters) if isinstance(letters, Sized) else "", line=number)
    raise UsageError(f"an input is a path, a Biopython record or an (id, sequence) pair, not {type(source).__name__}")
