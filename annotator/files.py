"""Opening what users name: `-`, compressed files, and outputs that appear only when complete."""

import os
import sys
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from annotator.errors import DataError, UsageError

PathLike = str | os.PathLike[str]
COMPRESSED = (".gz", ".bz2", ".xz", ".zst")
_DECOMPRESSORS = ("zlib", "zlib_ng", "isal", "igzip_lib", "isal_zlib", "_lzma", "backports", "compression")


def shown(path: PathLike) -> str:
    return "standard input" if str(path) == "-" else str(path)


def suffix_of(path: PathLike) -> str:
    """The suffix that names the format, in lower case."""
    name = Path(str(path).lower())
    return Path(name.stem).suffix if name.suffix in COMPRESSED else name.suffix


@contextmanager
def opened(path: PathLike, binary: bool = False) -> Iterator[tuple[IO[bytes], IO[Any]]]:
    """The raw file, and its content. What goes wrong while it is read becomes a DataError that names it."""
    try:
        if Path(path).is_dir():
            raise DataError(f"{path} is a folder; name the files in it")
        # A file opened by number has no name, so xopen goes by the content and a wrong suffix does no harm.
        number = os.dup(sys.stdin.fileno()) if str(path) == "-" else os.open(path, os.O_RDONLY)
        mode: Any = "rb" if binary else "rt"
        with (
            os.fdopen(number, "rb") as raw,
            xopen(raw, mode, encoding="utf-8-sig", errors="replace", threads=0) as text,
        ):
            yield raw, text
    except EOFError:
        raise DataError(f"{shown(path)}: the file is cut short; fetch it again") from None
    except Exception as error:
        # The errors of the decompressors share no base class.
        if not isinstance(error, OSError) and type(error).__module__.split(".")[0] not in _DECOMPRESSORS:
            raise
        raise DataError(f"{shown(path)}: cannot be read: {getattr(error, 'strerror', None) or error}") from None


@contextmanager
def text_file(path: PathLike) -> Iterator[IO[str]]:
    """Plain or compressed text."""
    with opened(path) as (_, text):
        yield text


@contextmanager
def binary_file(path: PathLike) -> Iterator[IO[bytes]]:
    with opened(path, binary=True) as (_, content):
        yield content


def check_writable(path: PathLike) -> None:
    """Refuse at the start what would otherwise fail at the end."""
    target = Path(path)
    if is_stream(path):
        return
    if target.is_dir():
        raise UsageError(f"{path} is a folder; name a file, or for 'annotate' end it in / to get a file for each input")
    if not target.resolve().parent.is_dir():
        raise UsageError(f"cannot write {path}: the folder {target.parent} does not exist")
    if not os.access(target.resolve().parent, os.W_OK):
        raise UsageError(f"cannot write {path}: the folder {target.parent} is read-only")


def is_stream(path: PathLike) -> bool:
    return str(path) == "-" or Path(path).is_fifo() or Path(path).is_char_device()


@contextmanager
def complete_file(path: PathLike, partial: Path | None = None, compress: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes its name only if the block ends well. It is compressed if its suffix says so.

    Args:
        partial: Its name until then. By default one that no other process has.
    """
    if str(path) == "-":
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if is_stream(path):
        with Path(path).open("wb") as stream:
            yield stream
        return
    target = Path(path).resolve()
    partial = partial or target.with_name(f".{target.name[:100]}.{uuid.uuid4().hex[:12]}.partial")
    suffix = Path(path).suffix.lower()
    compression: Any = suffix[1:] if compress and suffix in COMPRESSED else None
    try:
        with xopen(partial, "wb", format=compression, threads=0) if compression else partial.open("wb") as file:
            yield file
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
