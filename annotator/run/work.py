"""What a worker does with a shard, whatever is made of each record."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import count
from typing import NamedTuple

import msgspec

from annotator.errors import AnnotatorError, DataError, RecordError
from annotator.formats.base import Piece
from annotator.records import Note, Record, Remark
from annotator.run.inputs import Shard, parsed
from annotator.run.parts import Entry, Part
from annotator.run.pieces import Empty

Outcome = tuple[bytes, dict[str, int]] | Note  # A record's text and tally, or why it is rejected.


class Order(NamedTuple):
    """A shard, and what is to be done with its records, which are numbered from 0.

    Attributes:
        deadly: These killed workers, and are rejected untried.
        only: If given, only these are tried.
    """

    shard: Shard
    deadly: frozenset[int] = frozenset()
    only: range | None = None


class Work(ABC):
    @abstractmethod
    def outcomes(self, records: Sequence[Record]) -> Sequence[Outcome]: ...

    def inspect(self, records: Sequence[Record], starts_file: bool, part: Part) -> None:  # noqa: B027
        """See each piece's records before they are worked on. A DataError stops the run."""

    def __call__(self, order: Order) -> tuple[int, bytes]:
        """The number of records, and the parts as MessagePack."""
        numbers, parts = count(), []
        for portion in order.shard.portions():
            read = self._read(portion)
            live = [(next(numbers), record) for _, records in read for record in records if not record.deleted]
            tried = [
                one
                for number, one in live
                if number not in order.deadly and (order.only is None or number in order.only)
            ]
            outcomes = dict(zip(map(id, tried), self._isolating(tried), strict=True))
            if len(tried) >= 8 and all(isinstance(one, _Raised) for one in outcomes.values()):
                raise AnnotatorError(f"every record of a shard failed, as did {outcomes[id(tried[0])]}")
            for part, records in read:
                part.fill(list(_entries(records, outcomes, part)))
                part.rejected.sort(key=lambda note: note.line)
                parts.append(part)
        return next(numbers), msgspec.msgpack.encode(parts)

    def _read(self, portion: Sequence[Piece | Record | Empty]) -> list[tuple[Part, list[Record]]]:
        read: list[tuple[Part, list[Record]]] = []
        for item in portion:
            if not read or read[-1][0].source != item.source:
                read.append((Part(item.source, empty=isinstance(item, Empty)), []))
            (part, records), found = read[-1], list(parsed([item]))
            part.warnings += (one for one in found if isinstance(one, Remark))
            part.rejected += (one for one in found if type(one) is Note)
            own = [one for one in found if isinstance(one, Record)]
            try:
                self.inspect(own, isinstance(item, Piece) and item.first, part)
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
            if len(records) > 1:
                half = len(records) // 2
                return [*self._isolating(records[:half]), *self._isolating(records[half:])]
            if isinstance(error, RecordError):
                return [records[0].note(str(error), error.position)]
            return [_Raised(*msgspec.structs.astuple(records[0].note(f"it raised {type(error).__name__}: {error}")))]


class _Raised(Note):
    pass


def _entries(records: Sequence[Record], outcomes: dict[int, Outcome], part: Part) -> Iterator[Entry]:
    for record in records:
        outcome = (
            (None, {})
            if record.deleted
            else outcomes.get(id(record)) or record.note("it killed every worker that tried it")
        )
        if isinstance(outcome, Note):
            part.rejected.append(outcome)
        else:
            part.warnings += (
                Remark(record.source, record.line, record.id, one) for one in dict.fromkeys(record.warnings)
            )
            yield Entry(record.id, record.line, record.version, *outcome)
