"""What a worker does with a shard, whatever is made of each record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import msgspec

from annotator.errors import AnnotatorError, DataError, MachineError, RecordError, machine_error
from annotator.formats.base import Piece
from annotator.records import Note, Record, Remark, Skipped
from annotator.runner.chunks import Chunk, Entry
from annotator.runner.inputs import Shard, parsed
from annotator.runner.pieces import Content, Empty

Outcome = tuple[bytes, dict[str, int]] | Note  # A record's text and tally, or why it is rejected.
_DEADLY = "it killed every worker that tried it"


class ShardRequest(NamedTuple):
    """A shard, and what is to be done with its records, which are numbered from 0.

    Attributes:
        deadly: These killed workers, and are rejected untried.
        only: If given, only these are tried.
    """

    shard: Shard
    deadly: frozenset[int] = frozenset()
    only: range | None = None


class Processor(ABC):
    """Parses a shard, makes an outcome of each record, and packs those into chunks."""

    @abstractmethod
    def outcomes(self, records: Sequence[Record]) -> Sequence[Outcome]: ...

    def inspect(self, records: Sequence[Record], starts_file: bool, chunk: Chunk) -> None:  # noqa: B027
        """See each piece's records before they are worked on. A DataError stops the run."""

    def __call__(self, request: ShardRequest) -> tuple[int, bytes]:
        """The number of records, and the chunks as MessagePack."""
        numbers, chunks = count(), []
        for portion in request.shard.portions():
            read = self._read(portion)
            live = [(next(numbers), record) for _, records in read for record in records if not record.deleted]
            tried = [
                one
                for number, one in live
                if number not in request.deadly and (request.only is None or number in request.only)
            ]
            outcomes = dict(zip(map(id, tried), self._isolating(tried), strict=True))
            if len(tried) >= 8 and all(isinstance(one, _Raised) for one in outcomes.values()):
                raise AnnotatorError(f"every record of a shard failed, as did {outcomes[id(tried[0])]}")
            for chunk, records in read:
                chunk.fill(list(_entries(records, outcomes, chunk)))
                chunk.rejected.sort(key=lambda note: note.line)
                chunks.append(chunk)
        return next(numbers), msgspec.msgpack.encode(chunks)

    def _read(self, portion: Sequence[Content]) -> list[tuple[Chunk, list[Record]]]:
        read: list[tuple[Chunk, list[Record]]] = []
        for item in portion:
            if not read or read[-1][0].source != item.source:
                read.append((Chunk(item.source), []))
            (chunk, records), found = read[-1], list(parsed([item]))
            chunk.empty |= isinstance(item, Empty)
            chunk.warnings += (one for one in found if isinstance(one, Remark))
            chunk.rejected += (one for one in found if type(one) is Note)
            chunk.skipped += (one.reason for one in found if isinstance(one, Skipped))
            own = [one for one in found if isinstance(one, Record)]
            try:
                self.inspect(own, isinstance(item, Piece) and item.first, chunk)
            except DataError as error:
                raise DataError(f"{item.source}: {error}") from None
            records += own
        return read

    def _isolating(self, records: Sequence[Record]) -> Sequence[Outcome]:
        """Halve what raises until the record at fault stands alone."""
        try:
            return self.outcomes(records) if records else []
        except Exception as error:  # A plugin's code may raise anything.
            if isinstance(error, AnnotatorError) and not isinstance(error, RecordError):
                raise
            if failure := machine_error(error):
                raise failure from error
            if isinstance(error, OSError | ImportError) and not isinstance(error, FileNotFoundError):
                raise MachineError(str(error)) from error  # Only a missing file could be a record's own.
            if len(records) > 1:
                half = len(records) // 2
                return [*self._isolating(records[:half]), *self._isolating(records[half:])]
            if isinstance(error, RecordError):
                return [records[0].note(str(error), error.position)]
            return [_Raised(*msgspec.structs.astuple(records[0].note(f"it raised {type(error).__name__}: {error}")))]


class _Raised(Note):
    pass


def _entries(records: Sequence[Record], outcomes: dict[int, Outcome], chunk: Chunk) -> Iterator[Entry]:
    for record in records:
        if record.deleted:
            yield Entry(record.id, record.line, record.version, None, {})
        elif isinstance(outcome := outcomes.get(id(record)) or record.note(_DEADLY), Note):
            chunk.rejected.append(outcome)
        else:
            chunk.warnings += (
                Remark(record.source, record.line, record.id, one) for one in dict.fromkeys(record.warnings)
            )
            yield Entry(record.id, record.line, record.version, *outcome)
