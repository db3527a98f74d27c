"""Inputs, read once and cut into shards. The cuts depend on the input alone, never on the workers."""

import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import repeat
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from annotator import registry
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, Watch, is_path, opened, shown
from annotator.formats.base import Piece, Reader
from annotator.identity import Identity
from annotator.options import Option, Options, resolve
from annotator.records import LABEL_ERROR, Note, Record
from annotator.runner.journal import INPUT, INPUT_FILLS, INPUT_TIMES
from annotator.runner.on_disk import OnDisk, Span, WholeFile, spans
from annotator.runner.pieces import Content, Empty, Reading
from annotator.runner.sources import Sources, listed, record_of
from annotator.tasks.letters import LetterTask

SHARD = 500_000  # Characters: about half a second of work, against the 10 ms that a Dask task costs.
GROWTH, LARGEST = 32, 8  # What workers read for themselves comes in 1/32 of the input so far, up to 8 times SHARD.
MANY_FILES = 16  # From so many on, workers read the files of up to WHOLE bytes, times their reader's bulk.
WHOLE = 8_000_000
TINY = 4096
LARGE = 32_000_000  # From so many bytes on, workers read an uncompressed file in spans.

Item = Content | OnDisk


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

    def portions(self) -> Iterator[list[Content]]:
        """Its content, a little at a time, so that a whole file need not be in memory."""
        sizes = repeat(self.size)
        items = (one for item in self.items for one in (item.pieces(sizes) if isinstance(item, OnDisk) else [item]))
        return _bundled(items, sizes)

    def fingerprint(self) -> int:
        """Equal for the same content under the same names."""
        return _fingerprint((item, getattr(item, "checksum", 0), _text(item)) for item in self.items)

    def fingerprint_in_format_1(self) -> int:
        return _fingerprint(
            (item, 0, item.stored_end())
            if isinstance(item, WholeFile)
            else (item, getattr(item, "checksum", 0), _text(item))
            for item in self.items
        )


def _fingerprint(contents: Iterable[tuple[Item, int, bytes]]) -> int:
    """From each item, and either the checksum of its content or that content."""
    fingerprint = 0
    for item, checksum, content in contents:
        place = [item.source, getattr(item, "line", 0), getattr(item, "size", 0), checksum]
        fingerprint = zlib.crc32(content, zlib.crc32(repr(place).encode(errors="replace"), fingerprint))
    return fingerprint


def _text(item: Item) -> bytes:
    if isinstance(item, Record):
        return repr((item.id, item.description, item.sequence, item.extra, *item.attributes.items())).encode()
    return item.text.encode() if isinstance(item, Piece) else b""


def parsed(items: Iterable[Content]) -> Iterator[Record | Note]:
    for item in items:
        if isinstance(item, Piece):
            reader = registry.plugins().readers[item.reader]
            assert isinstance(reader, Reader)
            yield from reader.parse(item)
        elif isinstance(item, Record):
            yield item if item.id.strip() else item.note("it has no id")
        elif isinstance(item, Note):
            yield item


def reader_options() -> list[Option]:
    return [option for reader in registry.plugins().readers.values() for option in reader.options]


def _named_reader(input_format: str | None, options: Options) -> str | None:
    readers = registry.plugins().readers
    named = {readers[input_format].name} if input_format else set()
    named |= {name for name, reader in readers.items() if reader.is_asked_for(options)}
    if len(named) > 1:
        raise UsageError(f"the flags ask to read the input both as {' and as '.join(sorted(named))}")
    return named.pop() if named else None


class Inputs:
    """The sources of one run.

    Args:
        record_terms: Those of the tasks that will annotate the records.
        options: Those of the readers are taken from among these.
        most_letters: How long a record the tasks take.

    Attributes:
        only_files: Every source is a file that can be read again.
        watch: The files among them, as they were when the run first saw them.
        fills: The keys of a result that the files so far fill.
    """

    def __init__(
        self,
        sources: Sources,
        input_format: str | None = None,
        record_terms: Sequence[str] = (),
        options: Options | None = None,
        most_letters: int = 0,
    ) -> None:
        sources, declared, self.fills = listed(sources), reader_options(), set[str]()
        own = resolve({one.name: (options or {}).get(one.name) for one in declared}, declared, {})
        self.paths = [one for one in sources if isinstance(one, Path)] if isinstance(sources, list) else []
        self.watch = Watch()
        sizes = [size for size in map(self._watched, self.paths) if size is not None]
        self.only_files = isinstance(sources, list) and 0 < len(sizes) == len(sources)
        self._total = sum(sizes) if self.only_files else 0
        self._reading = Reading(_named_reader(input_format, own), None, tuple(record_terms), own, most_letters)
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

    def _watched(self, path: PathLike) -> int | None:
        """Its size, if it is a plain file."""
        if str(path) != "-" and not os.path.exists(path):  # noqa: PTH110 - Path.exists raises for a long name.
            raise UsageError(f"there is no file '{shown(path)[:200]}'")
        return self.watch.add(path)

    def identity(self) -> Identity:
        """Names and sizes. The content is in the fingerprints of the shards, so that it is read only once."""
        files = [(shown(path), self.watch.files[path]) for path in self.paths if path in self.watch.files]
        return Identity(
            {INPUT: [(name, status.st_size) for name, status in files], INPUT_FILLS: sorted(self.fills)},
            {INPUT_TIMES: [status.st_mtime_ns for _, status in files]},
        )

    def check_tiny_files(self, allow_empty: bool) -> None:
        """A failed download is most often tiny, and should stop the run before the work and not after it."""
        for path in (path for path, status in self.watch.files.items() if status.st_size < TINY):
            with opened(path) as (_, file):
                if not (self._reading.head_and_reader(path, file).reader or allow_empty):
                    raise DataError(f"there are no records in {shown(path)}; --allow-empty accepts that")

    def shards(self, cost: int = 1) -> Iterator[Shard]:
        """Shards that are `cost` times smaller than usual. Small files share one."""
        self._cost = cost
        items = (item for items in (self._early, self._items) for item in items if item is not None)
        for bundle in _bundled(items, iter(self._size, None), self._bulk):
            self._characters += sum(_characters(item, self._bulk) for item in bundle if isinstance(item, OnDisk))
            yield Shard(bundle, SHARD // cost, self._read / self._total if self._total else None)

    def contents(self) -> Iterator[Record | Note]:
        """Everything, with its known annotation, read in this process. An empty file is an error."""
        for portion in (portion for shard in self.shards() for portion in shard.portions()):
            if empty := [item.source for item in portion if isinstance(item, Empty)]:
                raise DataError(f"there are no records in {empty[0]}")
            for one in parsed(portion):
                yield LABEL_ERROR[one] if isinstance(one, Record) and one in LABEL_ERROR else one
        self.watch.check()

    def _size(self) -> int:
        least = SHARD // self._cost
        return min(max(least, self._characters // GROWTH), LARGEST * least)

    def _all(self, sources: Iterable[Any]) -> Iterator[Item | None]:
        """Yields None before each input's records, so that the first steps learn the content and no more."""
        for number, source in enumerate(sources, 1):
            if not is_path(source):
                yield None
                yield record_of(source, number)
                continue
            before, size = self._read, self._watched(source) or 0
            if len(self.paths) >= MANY_FILES and 0 < size <= WHOLE * self._bulk // self._cost:
                self._read += size
                yield WholeFile.of(Path(source), size, self._reading)
            else:
                yield from self._file(source, size)
            self._read = before + size

    def _file(self, source: PathLike, size: int) -> Iterator[Item | None]:
        before = self._read
        with opened(source) as (stored, file):
            head = self._reading.head_and_reader(source, file)
            if (reader := head.reader) is None:
                yield Empty(shown(source))
                return
            self._reading, self._bulk = replace(self._reading, content=reader.content), self._bulk or reader.bulk
            self.fills.update(reader.fills)
            yield None
            if size >= LARGE and isinstance(reader, Reader) and _has_spans(Path(source), reader, head.text):
                for item in spans(Path(source), reader, head.text, iter(self._size, None), self._reading.longest):
                    self._read = before + item.end if isinstance(item, Span) else self._read
                    yield item
                return
            for content in self._reading.contents(shown(source), head, file, iter(self._size, None)):
                self._read = before + (stored.position if size else 0)
                yield content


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
    for one in Inputs(sources, most_letters=LetterTask.most_letters).contents():
        if type(one) is Note:
            raise DataError(str(one))
        if isinstance(one, Record) and not one.deleted:
            yield one
