"""What flows through a run: records in, results out. Offsets are 0-based and half-open."""

import os
from collections.abc import Mapping
from typing import Any, TypeVar

from msgspec import Struct

Value = TypeVar("Value")
_DATABASES = ("sp", "tr", "gi", "ref", "gb", "emb", "dbj", "pdb")


class Placement(Struct):
    """Bases of the genome's sequence `reference`. The parts come in the order in which they are translated."""

    reference: str
    strand: str
    parts: list[tuple[int, int]]


class Feature(Struct, omit_defaults=True):
    """A typed stretch of a record.

    Attributes:
        score: A posterior probability, where the model has them.
        model: The model that found it, where several ran for its task.
        genome: With `--genome-gff`, its codons in each copy of the gene.
    """

    task: str
    type: str
    start: int
    end: int
    text: str | None = None
    score: float | None = None
    model: str | None = None
    genome: list[Placement] | None = None


class Note(Struct):
    """Why a record was rejected."""

    source: str
    line: int
    id: str
    reason: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place}: {self.id[:80]}: {self.reason}" if self.id else f"{place}: {self.reason}"


class Remark(Note):
    """A note that rejects nothing."""


class Record(Struct):
    """One sequence or document.

    Attributes:
        sequence: The letters, or the text.
        labels: Known labels, one letter a position, with `?` for unknown.
        features: Known features. None means that the record is not annotated, and [] that it has none.
        version: Given where a later record may replace an earlier one with the same id.
        deleted: The record only withdraws earlier ones with its id.
        layout: The sequence as the file had it, from the line after `line`, to place errors.
        warnings: What a task found odd but could work with.
        extra: What a plugin's reader or encoder keeps for later steps.
    """

    id: str
    sequence: str
    description: str = ""
    source: str = "input"
    line: int = 0
    labels: str | None = None
    features: list[Feature] | None = None
    version: int | None = None
    deleted: bool = False
    layout: str = ""
    warnings: list[str] = []
    extra: dict[str, Any] = {}

    def names(self) -> list[str]:
        """What another file may call this record, best first: `sp|P0|X` and `P0|X` are also `P0`."""
        first, *rest = self.id.split("|")
        parts = [part for part in rest if part not in ("", *_DATABASES)] if first in _DATABASES else [first]
        return [self.id, f"{self.id} {self.description}", *parts]

    def found_in(self, table: Mapping[str, Value]) -> Value | None:
        return next((table[name] for name in self.names() if name in table), None)

    def note(self, reason: str, position: int | None = None) -> Note:
        line = self.line
        if position is not None:
            for row in self.layout.splitlines():
                line += 1
                position -= len("".join(row.split()))
                if position < 0:
                    break
        return Note(self.source, line, self.id, reason)


class Annotation(Struct):
    """What one model says of one record."""

    features: list[Feature]
    labels: str | None = None
    attributes: dict[str, Any] = {}


class Result(Struct, omit_defaults=True, kw_only=True):
    """All that a run says of one record. A sequence has a `length`, and a document its `text`.

    Attributes:
        sequence: The letters as they were scored. JSON output leaves them out.
        labels: By task, one letter a position.
        posteriors: By task and label, one probability a position; only on request.
        positions: Where a task's positions are not the letters, the start and end of each.
        genome: With `--genome-gff`, the codons of each copy of its gene.
    """

    id: str
    description: str | None = None
    length: int | None = None
    text: str | None = None
    sequence: str | None = None
    attributes: dict[str, Any]
    labels: dict[str, str] = {}
    features: list[Feature]
    posteriors: dict[str, dict[str, list[float]]] = {}
    positions: dict[str, list[tuple[int, int]]] = {}
    genome: list[Placement] | None = None

    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: one row for each feature, or one if there is none, each with the attributes."""
        columns = ("task", "type", "start", "end", "score", "text", "model")
        return [
            {"id": self.id, **{name: getattr(feature, name, None) for name in columns}, **self.attributes}
            for feature in self.features or [None]  # type: ignore[list-item]
        ]

    def to_biopython(self) -> Any:
        """A `SeqRecord` with the features, the attributes as annotations, and the labels as letter annotations."""
        from annotator.show.biopython import seq_record

        return seq_record(self)

    def plot(self, output: str | os.PathLike[str]) -> None:
        """Save the diagram of a sequence, as SVG or PNG."""
        from annotator.show.diagram import save_diagram

        save_diagram(self, output)

    def _repr_html_(self) -> str:
        from annotator.show.views import view

        return view(self)
