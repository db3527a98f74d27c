"""Parts in, in input order; then the entries that stand, once the whole input has been seen."""

import logging
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import IO

import msgspec

from annotator.errors import DataError
from annotator.files import PathLike
from annotator.records import Note, Result
from annotator.run.inputs import Inputs
from annotator.run.job import Entry, Part
from annotator.run.ledger import Ledger
from annotator.run.pool import Progress
from annotator.run.summary import Summary

log = logging.getLogger("annotator")


class Merge:
    """Entries wait in the `spool`, since a later record may still replace one or repeat its id."""

    def __init__(self, spool: IO[bytes], rename: bool) -> None:
        self.spool, self.sizes = spool, list[int]()
        self.summary, self.constrained = Summary(), set[str]()
        self.ledger = Ledger(self.summary, rename)

    def add_all(self, parts: Iterable[Part], progress: Progress) -> None:
        for part in parts:
            self.add(part)
            progress(f"{len(self.ledger.dropped):,} records", part.progress)

    def add(self, part: Part) -> None:
        for note in part.rejected:
            log.warning("rejected %s", note)
        self.summary.rejected += part.rejected
        self.constrained.update(part.constrained)
        for note in part.warnings:
            self.warn(note)
        for entry in part.entries:
            original = entry.id
            self.ledger.admit(entry)
            if entry.id != original:
                result = msgspec.msgpack.decode(entry.text or b"", type=Result)
                result.id, result.attributes["original_id"] = entry.id, original
                entry.text = msgspec.msgpack.encode(result)
        self.sizes.append(self.spool.write(msgspec.msgpack.encode(part.entries)))

    def warn(self, note: Note) -> None:
        log.warning("%s", note)
        self.summary.warnings.append(note)

    def check_found(self, inputs: Inputs, allow_empty: bool) -> None:
        """An empty file is most often a failed earlier step, so it stops the run even among full ones."""
        if self.summary.rejected and not self.ledger.dropped:
            raise DataError(f"no record could be annotated: {self.summary}")
        if not allow_empty and (inputs.empty or not self.ledger.dropped):
            where = ", ".join(inputs.empty[:5] or map(str, inputs.paths[:5])) or "the input"
            raise DataError(f"there are no records in {where}; --allow-empty accepts that")

    def texts(self) -> Iterator[bytes]:
        """What is to be written. This completes the summary."""
        dropped, tally = iter(self.ledger.dropped), self.summary.tally
        self.spool.seek(0)
        for size in self.sizes:
            for entry in msgspec.msgpack.decode(self.spool.read(size), type=list[Entry]):
                if not next(dropped):
                    self.summary.annotated += 1
                    for key, count in entry.tally.items():
                        tally[key] += count
                    yield entry.text or b""


@contextmanager
def merging(folder: PathLike | None, rename: bool) -> Iterator[Merge]:
    with tempfile.TemporaryFile(dir=folder) as spool, closing((merge := Merge(spool, rename)).ledger):
        yield merge
