"""The state of a run beside its output: who may write it, and whether it can be continued."""

import errno
import fcntl
import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import msgspec

from annotator.errors import AnnotatorError, DataError, UsageError
from annotator.runner.journal import BAD_INPUT, Frame, Journal

log = logging.getLogger("annotator")


def identity_of(
    paths: Sequence[Any], digests: Mapping[str, str], tasks: Sequence[str], settings: Mapping[str, Any]
) -> dict[str, Any]:
    """All that a run's results depend on, under the names that a refusal gives."""
    options = {name: _by_content(value) for name, value in settings.items()}
    files = [(str(path), Path(path).stat()) for path in paths if Path(path).is_file()]
    identity = {
        "input": [(name, stat.st_size) for name, stat in files],
        "the input's time of change": [stat.st_mtime_ns for _, stat in files],
        "model": digests,
        "tasks": tasks,
        **{f"--{name.replace('_', '-')}": value for name, value in options.items()},
    }
    return msgspec.json.decode(msgspec.json.encode(identity))


def _by_content(value: Any) -> Any:
    if not isinstance(value, Path):
        return value
    return hashlib.sha256(value.read_bytes()).hexdigest() if value.is_file() else str(value)


def differences(earlier: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """A later version may know more options, so only those of the earlier run count."""
    return [name for name, value in earlier.items() if now.get(name, value) != value]


@contextmanager
def kept_journal(state: Path | None, identity: dict[str, Any], resume: bool) -> Iterator[Journal]:
    """The file stays if the run stops with work that is worth resuming. A merge has none."""
    if state is None:
        with tempfile.TemporaryFile() as nameless:
            yield Journal(nameless)
        return
    with _locked(state) as file:
        journal = Journal(file)
        earlier = journal.recover(str(state))
        if resume and earlier and (changed := differences(earlier, identity)):
            raise DataError(
                f"{state} is from a run that differs in: {', '.join(changed)}; leave out --resume to start anew"
            )
        if journal.shards and not resume:
            log.warning("starting anew; --resume would have kept the %d shards in %s", len(journal.shards), state)
        try:
            if not (resume and earlier):
                journal.start(identity)
            yield journal
        except BaseException as error:
            bad_input = isinstance(error, DataError)
            if isinstance(error, UsageError) or "input" not in identity or len(journal.shards) <= bad_input:
                state.unlink(missing_ok=True)
            elif bad_input and not identity.get("--shard"):
                journal.append(Frame(BAD_INPUT, 0, b"{}"))
                log.info("%s keeps %d finished shards; mend the input, and add --resume", state, len(journal.shards))
            else:
                log.info("%s keeps %d finished shards; run again with --resume", state, len(journal.shards))
            if isinstance(error, OSError):
                raise AnnotatorError(f"cannot write beside {state}: {error.strerror or error}") from error
            raise
        state.unlink(missing_ok=True)


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b")
    try:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The run that held the lock may have removed the file since it was opened.
            taken = not (path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno())))
        except OSError as error:  # Some cluster file systems have no locks at all.
            taken = error.errno in (errno.EAGAIN, errno.EACCES)
        if taken:
            raise AnnotatorError(f"another run is writing this output, and holds {path}")
        yield file
    finally:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            file.close()
