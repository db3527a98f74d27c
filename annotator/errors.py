"""The errors that users see, each as one line."""

import difflib
import errno
import traceback
from collections.abc import Iterable, Iterator
from importlib.util import find_spec

_MACHINE_ERRNOS = (errno.EIO, errno.ENOMEM, errno.ENOSPC, errno.EDQUOT, errno.EMFILE, errno.ENFILE, errno.ESTALE)


class AnnotatorError(Exception):
    """A failure whose message says all that the user needs."""


class DataError(AnnotatorError):
    """An input, grammar or model file cannot be used. The command exits with 1."""


class UsageError(AnnotatorError):
    """The request itself is wrong. The command exits with 2."""


class MachineError(AnnotatorError, OSError):
    """Memory, a disk or the installation has failed. No record is at fault. The command exits with 1."""


class RecordError(DataError):
    """One record cannot be used. It is reported and counted, and the run goes on."""

    def __init__(self, message: str, position: int | None = None) -> None:
        super().__init__(message)
        self.position = position  # In the record's sequence, from 0; the report gives that line.


def machine_error(error: BaseException) -> MachineError | None:
    """The error in a user's words, if the machine is its cause."""
    if isinstance(error, MachineError):
        return error
    # A library that does not fit into memory fails to load, and what wanted it may put an error of its own on top.
    for cause in _with_causes(error):
        if isinstance(cause, MemoryError) or "failed to map segment" in str(cause):
            details = f" ({cause})" if str(cause) else ""
            return MachineError(f"out of memory{details}; allow 600 MB for each worker, and as much for the driver")
    if isinstance(error, OSError) and error.errno in _MACHINE_ERRNOS:
        return MachineError(str(error))
    # Numba has frames only while it loads or compiles a kernel, which no record has a part in.
    modules = {frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_tb(error.__traceback__)}
    if "numba.core.caching" in modules:
        return MachineError(
            f"Numba's cache cannot be used ({type(error).__name__}: {error}); "
            "set NUMBA_CACHE_DIR to an empty folder, or remove the installation's .nbi and .nbc files"
        )
    if "numba.core.dispatcher" in modules:
        return MachineError(f"Numba cannot compile a kernel ({type(error).__name__}: {str(error)[:200]!r})")
    return None


def _with_causes(error: BaseException | None) -> Iterator[BaseException]:
    while error:
        yield error
        error = error.__context__


def suggestion(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the likely one, or else all of them."""
    names = sorted(known)
    close = difflib.get_close_matches(name, names, n=1)
    return f"did you mean '{close[0]}'?" if close else f"known: {', '.join(names) or 'none'}"


def need_extra(extra: str, purpose: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        raise UsageError(
            f"{purpose} needs the extra '{extra}': in Annotator's source folder, run pip install '.[{extra}]'"
        )
