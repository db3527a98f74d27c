"""Writing a file whole or not at all, and never over one that is needed."""

import io
import os
import stat
import sys
import tempfile
import uuid
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from annotator.errors import AnnotatorError, MachineError, UsageError
from annotator.files.names import COMPRESSED, PathLike, is_path, shown

_MOST_LINKS = 40


def _descriptor(path: PathLike) -> int | None:
    """The open file that a name such as /dev/stderr stands for. Opening it anew would wipe a log that is behind it."""
    if str(path) == "-":
        return 1
    link = Path(path).absolute()
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not os.path.islink(link):  # noqa: PTH114 - Path.is_symlink raises for a long name.
            break
        link = link.parent / link.readlink()
    return None


def _status(path: PathLike, descriptor: int | None) -> os.stat_result | None:
    try:
        return os.stat(path if descriptor is None else descriptor)  # noqa: PTH116
    except (OSError, ValueError):
        return None


def is_stream(path: PathLike) -> bool:
    """Whether it is written where it stands, and so has no room for state beside it."""
    status = _status(path, None)
    is_special = status is not None and (stat.S_ISFIFO(status.st_mode) or stat.S_ISCHR(status.st_mode))
    return is_special or _descriptor(path) is not None


def check_writable(path: PathLike) -> None:
    """Refuse at the start what would otherwise fail at the end."""
    if is_stream(path):
        if _status(path, _descriptor(path)) is None:
            raise UsageError(f"cannot write {path}: it is not open")
        return
    target = Path(os.path.realpath(path))
    if len(os.fsencode(target.name)) > 255:
        raise UsageError(f"cannot write {target.name[:80]}...: the name is too long")
    if target.is_symlink():
        raise UsageError(f"cannot write {path}: it is a link that leads in a circle")
    if target.is_dir():
        raise UsageError(f"{path} is a folder; name a file, or for 'annotate' end it in / to get a file for each input")
    if same_destination(path, "/dev/stderr"):
        raise UsageError(f"{path} is the log of this run's messages, and would be overwritten")
    if not target.parent.is_dir():
        raise UsageError(f"cannot write {path}: the folder {Path(path).parent} does not exist")
    if not os.access(target.parent, os.W_OK):
        raise UsageError(f"cannot write {path}: the folder {Path(path).parent} is read-only")


def refuse_as_output(output: PathLike | None, *read: Any) -> None:
    """Refuse an output that is one of the paths among the further arguments, or within those that are collections."""
    flat = (one for each in read for one in (each if isinstance(each, Collection) and not is_path(each) else [each]))
    refuse_as_outputs([output] if output else [], filter(is_path, flat))


def refuse_as_outputs(outputs: Iterable[PathLike], read: Iterable[PathLike]) -> None:
    """Files are told by their inodes, which sees through links, and through standard input and output."""
    statuses = (_status(output, _descriptor(output)) for output in outputs)
    replaced = {(one.st_dev, one.st_ino) for one in statuses if one and stat.S_ISREG(one.st_mode)}
    for path in read if replaced else ():
        if (own := _status(path, 0 if str(path) == "-" else None)) and (own.st_dev, own.st_ino) in replaced:
            raise UsageError(f"{shown(path)} is an input, and would be overwritten")


def same_destination(one: PathLike, other: PathLike) -> bool:
    """Whether writing to both would lose or garble one. Two open streams may well lead to one terminal or log."""
    descriptors = _descriptor(one), _descriptor(other)
    if None not in descriptors:
        return descriptors[0] == descriptors[1]
    first, second = map(_status, (one, other), descriptors)
    if first and second:
        return os.path.samestat(first, second) and not stat.S_ISCHR(first.st_mode)
    return descriptors == (None, None) and os.path.realpath(one) == os.path.realpath(other)


@contextmanager
def writing_to(place: PathLike) -> Iterator[None]:
    """Names the place in the error of a full or failing disk."""
    try:
        yield
    except OSError as error:
        if isinstance(error, AnnotatorError | BrokenPipeError):
            raise
        raise MachineError(f"cannot write {place}: {error.strerror or error}") from error


def temporary_place() -> str:
    return f"a temporary file in {tempfile.gettempdir()} (TMPDIR)"


@contextmanager
def complete_file(path: PathLike, partial: Path | None = None, compress: bool = True) -> Iterator[IO[bytes]]:
    """A file that takes its name only if the block ends well. It is compressed if its suffix says so.

    Args:
        partial: Its name until then. By default one that no other process has.
    """
    with writing_to("standard output" if str(path) == "-" else path):
        if is_stream(path):
            with _stream(path) as stream:
                yield stream
            return
        target = Path(path).resolve()
        partial = partial or target.with_name(f".{uuid.uuid4().hex}.partial")
        suffix = Path(path).suffix.lower()
        compression: Any = suffix[1:] if compress and suffix in COMPRESSED else None
        try:
            partial.unlink(missing_ok=True)
            with partial.open("xb") as file:
                _inherit_access(file.fileno(), target)
                with xopen(file, "wb", format=compression, threads=0) if compression else file as content:
                    yield content
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


@contextmanager
def _stream(path: PathLike) -> Iterator[IO[bytes]]:
    """It is always buffered, since a raw file may take only the start of what it is given, and raises nothing."""
    descriptor = _descriptor(path)
    if descriptor == 1:
        sys.stdout.flush()
    if str(path) == "-" and not isinstance(sys.stdout.buffer, io.RawIOBase):
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    if str(path) == "-":
        descriptor = sys.stdout.fileno()
    with Path(path).open("wb") if descriptor is None else os.fdopen(os.dup(descriptor), "wb") as stream:
        yield stream


def _inherit_access(descriptor: int, replaced: Path) -> None:
    """As far as this user and the file system allow."""
    if status := _status(replaced, None):
        for owner in (status.st_uid, -1):
            with suppress(OSError):
                os.fchown(descriptor, owner, status.st_gid)
        with suppress(OSError):
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
