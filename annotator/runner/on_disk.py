"""Input that a worker reads for itself, since no driver could send it to hundreds of them."""

import io
import os
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Self

import numpy as np
from msgspec import Struct

from annotator.errors import AnnotatorError
from annotator.files import changed, opened, shown
from annotator.formats.base import Piece, Reader
from annotator.records import Note
from annotator.runner.pieces import BLOCK, HEAD, LONGEST_RECORD, Content, Reading, streamed


class OnDisk(Struct):
    """Bytes of a file, with their checksum as the driver read them.

    Attributes:
        size: That of the whole file, in bytes.
    """

    source: str
    path: Path
    size: int
    checksum: int

    def pieces(self, sizes: Iterator[int]) -> Iterator[Content]:
        raise NotImplementedError

    def check_visible(self) -> None:
        if not self.path.is_file() or self.path.stat().st_size != self.size:
            raise AnnotatorError(
                f"a worker cannot see {shown(self.path)}, or it has changed; it must stay on a shared file system"
            )


class WholeFile(OnDisk):
    reading: Reading

    @classmethod
    def of(cls, path: Path, size: int, reading: Reading) -> Self:
        if path.stat().st_size != size:
            raise changed(path)
        return cls(shown(path), path.absolute(), size, _checksum(path), reading)

    def pieces(self, sizes: Iterator[int]) -> Iterator[Content]:
        self.check_visible()
        with opened(self.path) as (_, file):
            yield from self.reading.contents(self.source, self.reading.head_and_reader(self.source, file), file, sizes)
        if _checksum(self.path) != self.checksum:
            raise changed(self.source)

    def stored_end(self) -> bytes:
        """What format 1 knew it by: all of it, or the end of a gzip file."""
        with self.path.open("rb") as file:
            file.seek(max(self.size - 4096, 0) if self.path.suffix == ".gz" else 0)
            return file.read()


def _checksum(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(BLOCK):
            checksum = zlib.crc32(block, checksum)
    return checksum


class Span(OnDisk):
    """The bytes `start:end` of an uncompressed file, which begin on `line`."""

    reader: str
    start: int
    end: int
    line: int
    head: str

    def pieces(self, sizes: Iterator[int]) -> Iterator[Content]:
        self.check_visible()
        with self.path.open("rb") as file:
            file.seek(self.start)
            stored = file.read(self.end - self.start)
        if zlib.crc32(stored) != self.checksum:
            raise changed(self.source)
        text = stored.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
        yield Piece(self.source, self.reader, self.line, text, self.start == 0, self.end == self.size, self.head)


def spans(path: Path, reader: Reader, head: str, sizes: Iterator[int], longest: int) -> Iterator[Span | Piece | Note]:
    """From an overlong record on, the file is streamed like any other."""
    start, line, head = 0, 1, head[:1000]
    with path.open("rb") as file:
        size = os.fstat(file.fileno()).st_size
        while start < size:
            end = _next_border(file, reader, start + next(sizes) * reader.bulk, size)
            file.seek(start)
            if end is None:
                with io.TextIOWrapper(file, "utf-8-sig", "replace") as rest:
                    yield from streamed(
                        shown(path), reader, rest.read(HEAD), rest, sizes, longest, line, head if start else None
                    )
                return
            if len(stored := file.read(end - start)) != end - start:
                raise changed(path)
            yield Span(shown(path), path.absolute(), size, zlib.crc32(stored), reader.name, start, end, line, head)
            start, line = end, line + int(np.count_nonzero(np.frombuffer(stored, np.uint8) == ord("\n")))


def _next_border(file: io.BufferedReader, reader: Reader, offset: int, size: int) -> int | None:
    """Only the bytes around a cut are decoded, as Latin-1, in which a character's offset is a byte's."""
    assert reader.border
    for at in range(offset, size, HEAD // 2):
        if at - offset > LONGEST_RECORD:
            return None
        file.seek(at - 1)
        if border := reader.border.search(file.read(HEAD).decode("latin-1"), 1):
            return at + border.start() - 1
    return size
