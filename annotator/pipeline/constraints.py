"""What the user knows of some records, as a mask on the labels."""

import re
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags
from annotator.batch import Batch
from annotator.errors import DataError, RecordError
from annotator.files import PathLike
from annotator.formats.table import read_table, whole_number
from annotator.observations import BASES, BIN
from annotator.records import Record
from annotator.tasks.task import Model
from annotator.tasks.windows import OFFSET


class _Range(NamedTuple):
    place: str
    start: int
    end: int
    labels: str


class Constraints:
    """A table of id, start, end and labels. Ranges count from 1 and include their end.

    A row binds every model that has its labels, unless one that it requires has them too, in its own sense.
    """

    def __init__(self, path: PathLike, models: Sequence[Model]) -> None:
        self.ranges: dict[str, list[_Range]] = defaultdict(list)
        for place, (id_, start, end, labels) in read_table(path, ("id", "start", "end", "labels")):
            first, last = whole_number(start), whole_number(end)
            if not (first and last and first <= last):
                raise DataError(f"{place}: '{start}' to '{end}' is not a range that counts from 1")
            if all(_members(labels, model) is None for model in models):
                known = [label for model in models for label in model.labeller.grammar.blocks.labels]
                raise DataError(f"{place}: '{labels}' is not made of the labels {', '.join(known)}")
            self.ranges[id_].append(_Range(place, first - 1, last, labels))
        if not self.ranges:
            raise DataError(f"{path} holds no constraints")

    def names(self, record: Record) -> list[str]:
        """The ids under which the table has this record."""
        return [name for name in dict.fromkeys(record.names()) if name in self.ranges]

    def _of(self, record: Record) -> list[_Range]:
        return [one for name in self.names(record) for one in self.ranges[name]]

    def check(self, record: Record) -> None:
        for one in self._of(record):
            if one.end > (length := BASES.get(record, len(record.sequence))):
                raise RecordError(f"its constraint at {one.place} ends past its length, {length}")

    def mask(self, batch: Batch, model: Model, required: Sequence[Model] = ()) -> Flags:
        allowed = np.ones((batch.positions, len(model.labeller.grammar.graph.labels)), bool)
        for record, first, last in zip(batch.records, batch.record_bounds, batch.record_bounds[1:], strict=False):
            for one in self._of(record):
                members = _members(one.labels, model)
                if members is not None and all(_members(one.labels, other) is None for other in required):
                    size, offset = BIN.get(record, 1), OFFSET.get(record, 0)
                    start, end = one.start // size - offset, -(-one.end // size) - offset
                    touched = (batch.ends[first:last] > start) & (batch.starts[first:last] < end)
                    allowed[first:last][touched] &= members[model.labeller.grammar.own_labels]
        return allowed


def _members(text: str, model: Model) -> Flags | None:
    """Which labels the text means: `I`, `IO`, `I|O` or `inside`. None if the model lacks any of them."""
    described, types = model.labeller.grammar.blocks.labels, getattr(model.task, "feature_types", {})

    def meant(word: str) -> list[str]:
        names = {label: (label, about, types.get(label, "")) for label, about in described.items()}
        alike = [label for label, own in names.items() if word and word.lower() in map(str.lower, own)]
        return [word] if word in described else alike

    labels: list[str] = []
    for word in re.split(r"\s*[|,]\s*", text):
        meanings = [meant(word)] if meant(word) else [meant(letter) for letter in word]
        if not meanings or not all(meanings):
            return None
        labels += (label for meaning in meanings for label in meaning)
    return np.isin(list(described), labels)
