"""Reading a file to its true end. What goes wrong becomes an error that names it."""

import hashlib
import io
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from annotator.errors import AnnotatorError, DataError, MachineError, machine_error
from annotator.files.compression import BGZIP_END, BUFFER, decompressed, is_bgzip
from annotator.files.names import PathLike, shown

LONGEST_LINE = 100_000_000  # A result with posteriors may have half as many characters.
_DECOMPRESSORS = ("zlib", "zlib_ng", "isal", "igzip_lib", "isal_zlib", "_lzma", "backports", "compression")
_piped: dict[str, str] = {}  # By name, the SHA-256 of what was last read from a pipe, which cannot be read again.


class Stored(io.RawIOBase):
    """A file's own bytes. At their end it is known whether they were all of it.

    Attributes:
        position: How many have been read.
    """

    def __init__(self, file: IO[bytes], path: PathLike) -> None:
        self._file, self._path, self._status = file, path, os.fstat(file.fileno())
        self._is_piped = str(path) == "-" or not stat.S_ISREG(self._status.st_mode)
        self._digest, self._start, self._end, self.position = hashlib.sha256(), b"", b"", 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        more = self._file.read(len(buffer))
        buffer[: len(more)] = more
        self._start, self._end = self._start or more[:16], (self._end + more[-len(BGZIP_END) :])[-len(BGZIP_END) :]
        self.position += len(more)
        if self._is_piped:
            self._digest.update(more)
        if not more:
            self._finish()
        return len(more)

    def _finish(self) -> None:
        if self._is_piped:
            _piped[str(self._path)] = self._digest.hexdigest()
        if stat.S_ISREG(self._status.st_mode) and _version(os.fstat(self._file.fileno())) != _version(self._status):
            raise changed(self._path)
        if is_bgzip(self._start) and self._end != BGZIP_END:
            raise DataError(
                f"{shown(self._path)}: the file is cut short, as it lacks bgzip's end block; fetch it again"
            )


@contextmanager
def _opened_bytes(path: PathLike) -> Iterator[tuple[Stored, IO[bytes]]]:
    try:
        if str(path) == "-" and not sys.stdin:
            raise DataError("standard input is closed")
        if str(path) != "-" and Path(path).is_dir():
            raise DataError(f"{shown(path)}: it is a folder; name the files in it")
        with os.fdopen(os.dup(sys.stdin.fileno()), "rb") if str(path) == "-" else Path(path).open("rb") as file:
            stored = Stored(file, path)
            with decompressed(io.BufferedReader(stored, BUFFER)) as content:
                yield stored, content
    except AnnotatorError:
        raise
    except EOFError:
        raise DataError(f"{shown(path)}: the file is cut short; fetch it again") from None
    except Exception as error:
        # The errors of the decompressors share no base class.
        if not isinstance(error, OSError) and type(error).__module__.split(".")[0] not in _DECOMPRESSORS:
            raise
        message = f"{shown(path)}: cannot be read: {getattr(error, 'strerror', None) or error}"
        raise (MachineError if machine_error(error) else DataError)(message) from None


@contextmanager
def opened(path: PathLike) -> Iterator[tuple[Stored, IO[str]]]:
    with _opened_bytes(path) as (stored, content), io.TextIOWrapper(content, "utf-8-sig", "replace") as text:
        yield stored, text


@contextmanager
def text_file(path: PathLike) -> Iterator[IO[str]]:
    """Plain or compressed text."""
    with opened(path) as (_, text):
        yield text


@contextmanager
def binary_file(path: PathLike) -> Iterator[IO[bytes]]:
    with _opened_bytes(path) as (_, content):
        yield content


def lines_of(path: PathLike) -> Iterator[tuple[str, str]]:
    """Each line of a text, after its place as `file:line`."""
    name = shown(path)
    with text_file(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            if len(line) == LONGEST_LINE:
                raise DataError(f"{name}:{number}: a line must have less than {LONGEST_LINE:,} characters")
            if "\0" in line:
                raise DataError(f"{name}:{number}: not text, or saved as UTF-16; save it as plain text in UTF-8")
            yield f"{name}:{number}", line


def content_digest(path: PathLike) -> str | None:
    """The SHA-256 of a file, or of what has been read from a pipe. None for anything else."""
    if str(path) == "-" or not Path(path).is_file():
        return _piped.get(str(path))
    with Path(path).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def changed(path: PathLike) -> DataError:
    return DataError(f"{shown(path)} has changed during the run")


class Watch:
    """Files that must stay as they are until a run has read all of them."""

    def __init__(self, paths: Iterable[PathLike] = ()) -> None:
        self.files: dict[Path, os.stat_result] = {}
        for path in paths:
            self.add(path)

    def add(self, path: PathLike) -> int | None:
        """Its size, or None if it is no plain file."""
        if str(path) == "-" or not Path(path).is_file():
            return None
        return self.files.setdefault(Path(path), Path(path).stat()).st_size

    def check(self) -> None:
        for path, status in self.files.items():
            if not path.is_file() or _version(path.stat()) != _version(status):
                raise changed(path)


def _version(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_ino, status.st_size, status.st_mtime_ns
