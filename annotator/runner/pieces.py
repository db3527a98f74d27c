"""One file, cut into pieces of whole records."""

import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from msgspec import Struct

from annotator import registry
from annotator.errors import AnnotatorError, DataError
from annotator.files import PathLike, opened, shown, suffix_of
from annotator.formats.base import Fit, Piece, Reader

HEAD = 100_000
MOST_CHARACTERS = 500_000_000  # In one record, or in a file of a format that cannot be cut.


class Empty(Struct):
    """Stands for a file that holds nothing."""

    source: str


class Reading(Struct, frozen=True):
    """How a run reads its files.

    Attributes:
        format: The reader that the user named.
        content: What the earlier files hold.
    """

    format: str | None
    content: str | None

    def head_and_reader(self, path: PathLike, file: IO[str]) -> tuple[str, Reader | None]:
        """The first whole lines, and the reader that fits them best. An empty file has none."""
        head = file.read(HEAD)
        head += file.readline(HEAD)
        readers, suffix = registry.plugins().readers, suffix_of(path)
        if not head.strip():
            return head, None
        if "\0" in head:
            raise DataError(f"{shown(path)}: not text, or saved as UTF-16; save it as plain text in UTF-8")
        try:
            fits = (
                {self.format: Fit.CERTAIN}
                if self.format
                else {name: one.fit(head, suffix) for name, one in readers.items()}
            )
        except DataError as error:
            raise DataError(f"{shown(path)}: {error}") from None
        reader = readers[max(fits, key=fits.__getitem__)]
        if fits[reader.name] == Fit.NONE:
            raise DataError(
                f"{shown(path)}:1: not in a format that can be read ({', '.join(readers)}); "
                "FASTA has '>name' before each sequence, and JSON Lines the key 'text'; see also --input-format"
            )
        if reader.content != (self.content or reader.content):
            raise DataError(f"{shown(path)} holds {reader.content} and an earlier input {self.content}; run each alone")
        return head, reader


def streamed(source: str, reader: Reader, text: str, file: IO[str], sizes: Iterator[int]) -> Iterator[Piece]:
    """`text` is what has been read already. Each piece ends at the first border past the next size."""
    limit, line, first, head = next(sizes) * reader.bulk, 1, True, text[:1000]
    while True:
        border = reader.border.search(text, limit) if reader.border else None
        if border:
            yield Piece(source, reader.name, line, text[: border.start()], first, False, head)
            line, first, text = line + text.count("\n", 0, border.start()), False, text[border.start() :]
            limit = next(sizes) * reader.bulk
            continue
        if len(text) > MOST_CHARACTERS:
            raise DataError(f"{source}:{line}: a record may have at most {MOST_CHARACTERS:,} characters")
        # Past the limit each read adds half as much again, which keeps the searching linear.
        more = file.read(max(limit + 20_000 - len(text), len(text) // 2))
        if not more:
            yield Piece(source, reader.name, line, text, first, True, head)
            return
        text += more + file.readline(HEAD)


class OnDisk(Struct):
    """Input that a worker reads for itself, since no driver could send it to hundreds of them.

    Attributes:
        size: That of the whole file, in bytes.
    """

    source: str
    path: str
    size: int

    def pieces(self, sizes: Iterator[int]) -> Iterator[Piece | Empty]:
        raise NotImplementedError

    def check_visible(self) -> None:
        if not Path(self.path).is_file() or Path(self.path).stat().st_size != self.size:
            raise AnnotatorError(
                f"a worker cannot see {self.path}, or sees another file; put it on a shared file system"
            )


class WholeFile(OnDisk):
    reading: Reading

    def pieces(self, sizes: Iterator[int]) -> Iterator[Piece | Empty]:
        self.check_visible()
        with opened(self.path) as (_, file):
            head, reader = self.reading.head_and_reader(self.source, file)
            yield from streamed(self.source, reader, head, file, sizes) if reader else [Empty(self.source)]


class Span(OnDisk):
    """The bytes `start:end` of an uncompressed file, which begin on `line`."""

    reader: str
    start: int
    end: int
    line: int
    head: str
    checksum: int

    def pieces(self, sizes: Iterator[int]) -> Iterator[Piece | Empty]:
        self.check_visible()
        with Path(self.path).open("rb") as file:
            file.seek(self.start)
            stored = file.read(self.end - self.start)
        if zlib.crc32(stored) != self.checksum:
            raise DataError(f"{self.source} has changed during the run")
        text = stored.decode("utf-8-sig", "replace").replace("\r\n", "\n").replace("\r", "\n")
        yield Piece(self.source, self.reader, self.line, text, self.start == 0, self.end == self.size, self.head)


def spans(path: Path, reader: Reader, head: str, sizes: Iterator[int]) -> Iterator[Span]:
    """Only the bytes around each cut are decoded, as Latin-1, in which a character's offset is a byte's."""
    import numpy as np

    assert reader.border
    size, start, line = path.stat().st_size, 0, 1
    with path.open("rb") as file:
        while start < size:
            end = start + next(sizes) * reader.bulk
            while end < size:
                if end - start > MOST_CHARACTERS:
                    raise DataError(f"{path}:{line}: a record may have at most {MOST_CHARACTERS:,} characters")
                file.seek(end - 1)
                window = file.read(HEAD).decode("latin-1")
                border = reader.border.search(window, 1)
                end += border.start() - 1 if border else HEAD // 2
                if border:
                    break
            file.seek(start)
            stored = file.read(min(end, size) - start)
            end, checksum = start + len(stored), zlib.crc32(stored)
            yield Span(str(path), str(path.absolute()), size, reader.name, start, end, line, head[:1000], checksum)
            start, line = (
                max(end, start + 1),
                line + int(np.count_nonzero(np.frombuffer(stored, np.uint8) == ord("\n"))),
            )
