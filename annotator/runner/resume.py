"""The state of a run beside its output: who may write it, and whether it can be continued."""

import errno
import fcntl
import logging
import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import IO

from annotator.errors import AnnotatorError, DataError, UsageError
from annotator.files import PathLike, binary_file, temporary_place, writing_to
from annotator.identity import Identity
from annotator.runner.journal import BAD_INPUT, END, FORMAT, INPUT, Frame, Header, Journal, frames, read_header

log = logging.getLogger("annotator")


@contextmanager
def temporary_journal(folder: PathLike | None = None) -> Iterator[Journal]:
    place = f"a temporary file in {folder}" if folder else temporary_place()
    with writing_to(place):
        file = tempfile.TemporaryFile(dir=folder)  # noqa: SIM115
    with _closed(file):
        yield Journal(file, place)


@contextmanager
def kept_journal(
    state: Path, identity: Identity, resume: bool, reads: Sequence[Path] = (), finished: Path | None = None
) -> Iterator[Journal]:
    """The file stays if the run stops with work that is worth resuming. A merge has none.

    Args:
        reads: The files of the run.
        finished: A part that an earlier run may have completed. Resuming starts from a copy, and leaves it as it is.
    """
    with _locked(state) as file:
        journal = Journal(file, str(state))
        has_earlier = journal.recover()
        if resume and has_earlier:
            _refuse_other_run(journal.header, identity, state)
        if journal.shards and not resume:
            log.warning("starting anew; --resume would have kept the %d shards in %s", len(journal.shards), state)
        try:
            if resume and not has_earlier and finished and finished.is_file():
                has_earlier = _take_over(finished, identity, journal)
            if not (resume and has_earlier):
                journal.start(Header(FORMAT, identity.facts, [os.fsencode(path.absolute()) for path in reads]))
            yield journal
        except BaseException as error:
            _keep_or_remove(state, journal, identity, error)
            raise
        state.unlink(missing_ok=True)


def _refuse_other_run(header: Header, identity: Identity, path: Path) -> None:
    if changed := identity.differences(header.identity, header.format):
        raise DataError(f"{path} is from a run that differs in: {', '.join(changed)}; leave out --resume to start anew")


def _take_over(part: Path, identity: Identity, journal: Journal) -> bool:
    with binary_file(part) as file:
        if (header := read_header(file, str(part))) is None:
            return False
        _refuse_other_run(header, identity, part)
        journal.start(header)
        for frame in takewhile(lambda frame: frame.tag != END, frames(file, header.format)):
            journal.append(frame)
    return True


def _keep_or_remove(state: Path, journal: Journal, identity: Identity, error: BaseException) -> None:
    is_bad_input, finished = isinstance(error, DataError), len(journal.shards)
    least = 2 if is_bad_input else 1  # A single shard most likely holds the fault itself.
    if isinstance(error, UsageError) or INPUT not in identity.facts or finished < least:
        state.unlink(missing_ok=True)
    elif is_bad_input and not identity.facts.get("--shard"):
        journal.append(Frame(BAD_INPUT, 0, b"{}"))
        log.info("%s keeps %d finished shards; mend the input, and add --resume", state, finished)
    else:
        log.info("%s keeps %d finished shards; run again with --resume", state, finished)


@contextmanager
def _locked(path: Path) -> Iterator[IO[bytes]]:
    with writing_to(path):
        file = os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o666), "r+b")
    with _closed(file):
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            # The run that held the lock may have removed the file since it was opened.
            taken = not (path.exists() and os.path.samestat(path.stat(), os.fstat(file.fileno())))
        except OSError as error:  # Some cluster file systems have no locks at all.
            taken = error.errno in (errno.EAGAIN, errno.EACCES)
        if taken:
            raise AnnotatorError(f"another run is writing this output, and holds {path}")
        yield file


@contextmanager
def _closed(file: IO[bytes]) -> Iterator[None]:
    try:
        yield
    finally:
        with suppress(OSError):  # On a full disk, closing fails as the write did.
            file.close()
