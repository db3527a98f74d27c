"""Parts in, in input order; then the entries that stand, once the whole input has been seen."""

import logging
from collections.abc import Iterator
from typing import IO

import msgspec

from annotator.records import Note, Result
from annotator.run.job import Entry, Part
from annotator.run.ledger import Ledger
from annotator.run.summary import Summary

log = logging.getLogger("annotator")


class Merge:
    """Entries wait in the `spool`, since a later record may still replace one or repeat its id."""

    def __init__(self, spool: IO[bytes], rename: bool) -> None:
        self.spool, self.sizes = spool, list[int]()
        self.summary = Summary()
        self.ledger = Ledger(self.summary, rename)

    def add(self, part: Part) -> None:
        for note in part.rejected:
            log.warning("rejected %s", note)
        self.summary.rejected += part.rejected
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
