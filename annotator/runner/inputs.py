"""Inputs, read once and cut into shards. The cuts depend on the input alone, never on the workers."""

import io
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sized
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annotator import registry
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, opened, shown
from annotator.formats.base import Piece, Reader
from annotator.records import Note, Record
from annotator.runner.pieces import Empty, OnDisk, Reading, Span, WholeFile, spans, streamed

SHARD = 500_000  # Characters: about half a second of work, against the 10 ms that a Dask task costs.
GROWTH, LARGEST = 32, 8  # What workers read for themselves comes in 1/32 of the input so far, up to 8 times SHARD.
MANY_FILES = 16  # From so many on, workers read the files of up to WHOLE bytes, times their reader's bulk.
WHOLE = 8_000_000
TINY = 4096
LARGE = 32_000_000  # From so many bytes on, workers read an uncompressed file in spans.

# A path or a record (ours or Biopython's); several of those or of (id, sequence) pairs; or a mapping of such pairs.
Sources = Any
Item = Piece | Record | Empty | OnDisk


@dataclass(frozen=True)
class Shard:
    """One task's input.

    Attributes:
        size: How many characters a worker takes at a time from a file that it reads.
        progress: The fraction of all input that has been read by its end, if that is known.
    """

    items: list[Item]
    size: int
    progress: float | None

    def portions(self) -> Iterator[list[Piece | Record | Empty]]:
        """Its content, a little at a time, so that a whole file need not be in memory."""
        sizes = repeat(self.size)
        items = (one for item in self.items for one in (item.pieces(sizes) if isinstance(item, OnDisk) else [item]))
        return _bundled(items, sizes)

    def fingerprint(self) -> int:
        """Equal for the same content under the same names."""
        checksum = 0
        for item in self.items:
            content = item.text.encode() if isinstance(item, Piece) else b""
            if isinstance(item, WholeFile):
                with Path(item.path).open("rb") as file:  # A compressed file ends in a checksum of it all.
                    file.seek(max(item.size - 4096, 0) if Path(item.path).suffix == ".gz" else 0)
                    content = file.read()
            place = [item.source, *(getattr(item, name, 0) for name in ("line", "size", "checksum"))]
            checksum = zlib.crc32(content, zlib.crc32(repr(place).encode(errors="replace"), checksum))
        return checksum


def parsed(items: Iterable[Piece | Record | Empty]) -> Iterator[Record | Note]:
    for item in items:
        if isinstance(item, Piece):
            yield from registry.plugins().readers[item.reader].parse(item)
        elif isinstance(item, Record):
            yield item if item.id.strip() else item.note("it has no id")


class Inputs:
    """The sources of one run.

    Attributes:
        only_files: Every source is a file that can be read again.
    """

    def __init__(self, sources: Sources, input_format: str | None = None) -> None:
        if isinstance(sources, Mapping):
            sources = list(sources.items())
        elif isinstance(sources, str | os.PathLike | Record) or hasattr(sources, "seq"):
            sources = [sources]
        elif isinstance(sources, io.IOBase):
            raise UsageError("give a file's path, not the open file")
        if isinstance(sources, list | tuple):  # So that a.faa and ./a.faa are one input to --resume and merge.
            sources = [Path(one) if _is_path(one) else one for one in sources]
        self.paths = [one for one in sources if _is_path(one)] if isinstance(sources, list | tuple) else []
        for path in self.paths:
            if str(path) != "-" and not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a long name.
                raise UsageError(f"there is no file '{str(path)[:200]}'")
        self._reading = Reading(registry.plugins().readers[input_format].name if input_format else None, None)
        self._sizes = {str(path): Path(path).stat().st_size for path in self.paths if Path(path).is_file()}
        self.only_files = bool(self.paths) and sum(str(path) in self._sizes for path in self.paths) == len(sources)
        self._total = sum(self._sizes[str(path)] for path in self.paths) if self.only_files else 0
        self._read = self._characters = self._bulk = 0
        self._cost = 1
        self._items, self._early = self._all(sources), list[Item]()
        for item in self._items:
            if item is None:
                break
            self._early.append(item)

    @property
    def content(self) -> str | None:
        """What the first input that is not empty holds; None if there is none, or if it is not a file."""
        return self._reading.content

    def check_tiny_files(self, allow_empty: bool) -> None:
        """A failed download is most often tiny, and should stop the run before the work and not after it."""
        for path in (path for path, size in self._sizes.items() if size < TINY):
            with opened(path) as (_, file):
                if not (self._reading.head_and_reader(path, file)[1] or allow_empty):
                    raise DataError(f"there are no records in {path}; --allow-empty accepts that")

    def shards(self, cost: int = 1) -> Iterator[Shard]:
        """Shards that are `cost` times smaller than usual. Small files share one."""
        self._cost = cost
        items = (item for items in (self._early, self._items) for item in items if item is not None)
        for bundle in _bundled(items, iter(self._size, None), self._bulk):
            self._characters += sum(_characters(item, self._bulk) for item in bundle if isinstance(item, OnDisk))
            yield Shard(bundle, SHARD // cost, self._read / self._total if self._total else None)

    def contents(self) -> Iterator[Record | Note]:
        """Everything, read in this process. An empty file is an error."""
        for portion in (portion for shard in self.shards() for portion in shard.portions()):
            if empty := [item.source for item in portion if isinstance(item, Empty)]:
                raise DataError(f"there are no records in {empty[0]}")
            yield from parsed(portion)

    def _size(self) -> int:
        least = SHARD // self._cost
        return min(max(least, self._characters // GROWTH), LARGEST * least)

    def _all(self, sources: Iterable[Any]) -> Iterator[Item | None]:
        """Yields None before each input's records, so that the first steps learn the content and no more."""
        for number, source in enumerate(sources, 1):
            before, size = self._read, self._sizes.get(str(source), 0) if _is_path(source) else 0
            if not _is_path(source):
                yield None
                yield _record(source, number)
            elif len(self.paths) >= MANY_FILES and 0 < size <= WHOLE * self._bulk // self._cost:
                self._read += size
                yield WholeFile(str(source), str(Path(source).absolute()), size, self._reading)
            else:
                yield from self._file(source, size)
            self._read = before + size

    def _file(self, source: PathLike, size: int) -> Iterator[Item | None]:
        before = self._read
        with opened(source) as (raw, file):
            head, reader = self._reading.head_and_reader(source, file)
            if reader is None:
                yield Empty(shown(source))
                return
            self._reading, self._bulk = replace(self._reading, content=reader.content), self._bulk or reader.bulk
            yield None
            if size >= LARGE and _has_spans(Path(source), reader, head):
                for span in spans(Path(source), reader, head, iter(self._size, None)):
                    self._read = before + span.end
                    yield span
                return
            for piece in streamed(shown(source), reader, head, file, iter(self._size, None)):
                self._read = before + (raw.tell() if size else 0)
                yield piece


def _has_spans(path: Path, reader: Reader, head: str) -> bool:
    """Whether the file can be cut, and its bytes are its text."""
    with path.open("rb") as file:
        return reader.border is not None and file.read(1000) == head.encode()[:1000]


def _characters(item: Item, bulk: int) -> int:
    """About how many characters of records it holds. A whole file is taken to be packed to a half."""
    if isinstance(item, Piece):
        return len(item.text) // registry.plugins().readers[item.reader].bulk
    if isinstance(item, Span):
        return (item.end - item.start) // registry.plugins().readers[item.reader].bulk
    if isinstance(item, WholeFile):
        return 2 * item.size // bulk + 1000
    return len(item.sequence) + 1 if isinstance(item, Record) else 0


def _bundled(items: Iterable[Any], sizes: Iterator[int], bulk: int = 1) -> Iterator[list[Any]]:
    bundle, room = [], next(sizes)
    for item in items:
        bundle.append(item)
        if (room := room - _characters(item, bulk or 1)) <= 0:
            yield bundle
            bundle, room = [], next(sizes)
    if bundle:
        yield bundle


def read_records(sources: Sources) -> Iterator[Record]:
    """The records of some inputs, in order. One that cannot be read is an error."""
    for one in Inputs(sources).contents():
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
        return source.copy()  # A run changes its records.
    if hasattr(source, "seq"):  # Biopython repeats the id at the start of the description.
        description = source.description.removeprefix(source.id).strip().replace("<unknown description>", "")
        return Record(source.id, str(source.seq), description, line=number)
    if isinstance(source, tuple | list) and len(source) == 2:
        letters = getattr(source[1], "seq", source[1])  # A gap in a data frame is None or NaN, and has no length.
        return Record(str(source[0]), str(letters) if isinstance(letters, Sized) else "", line=number)
    raise UsageError(f"an input is a path, a Biopython record or an (id, sequence) pair, not {type(source).__name__}")
