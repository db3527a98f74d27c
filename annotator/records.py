"""What flows through a run: records in, results out. Offsets are 0-based and half-open."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from annotator.errors import DataError

Value = TypeVar("Value")
_TAG = re.compile("[a-z]{2,3}")  # In an id such as sp|P0|X, it says where the next field comes from.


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
        genome: Where a step has placed it, its bases in each copy of the gene.
        attributes: What else is known of it, such as an entity's identifier.
        strand: "+" or "-", in a sequence that has two.
        phase: How many of its letters come before its first whole codon.
    """

    task: str
    type: str
    start: int
    end: int
    text: str | None = None
    score: float | None = None
    model: str | None = None
    genome: list[Placement] | None = None
    attributes: dict[str, Any] | None = None
    strand: str | None = None
    phase: int | None = None

    def details(self) -> dict[str, Any]:
        """Its strand, phase, model and attributes, as far as it has them. None takes the name of a column."""
        given = {"strand": self.strand, "phase": self.phase, "model": self.model}
        for name, value in (self.attributes or {}).items():
            given[f"feature_{name}" if name == "id" or name in self.__struct_fields__ else name] = value
        return {name: value for name, value in given.items() if value is not None}


class StatePath(Struct):
    """One way through the grammar, with its probability among all for its record.

    Attributes:
        blocks: Each block that it is in, and for how many positions. Two paths may differ in these alone.
    """

    probability: float
    log_probability: float
    labels: str | None
    blocks: list[tuple[str, int]]
    features: list[Feature]


class Section(Struct, omit_defaults=True):
    """A stretch of a document. `name` says what it is, such as "methods", and `heading` is the author's own."""

    start: int
    end: int
    name: str
    heading: str = ""


class Deletion(Struct, frozen=True, omit_defaults=True):
    """It withdraws the earlier record with this id, unless that has another version."""

    id: str
    version: int | None = None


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


class Skipped(Note):
    """A record that is rightly not annotated. The summary counts these by their reason, such as "pseudogene"."""


class Annotation(Struct):
    """What one model says of one record.

    Attributes:
        probabilities: Those of the classes of the whole record, for the models that require this one. No result
            holds them.
    """

    features: list[Feature]
    labels: str | None = None
    attributes: dict[str, Any] = {}
    probabilities: list[float] | None = None


class Record(Struct):
    """One sequence or document.

    Attributes:
        sequence: The letters, or the text. As input, also an array or a list of numbers or words.
        labels: Known labels, one letter a position, with `?` for unknown.
        features: Known features. None means that the record is not annotated, and [] that it has none.
        version: Given where a later record may replace an earlier one with the same id.
        deleted: The record only withdraws earlier ones with its id.
        layout: The sequence as the file had it, from the line after `line`, to place errors.
        warnings: What a task found odd but could work with.
        extra: What readers, tasks and encoders keep for later. A `Slot` gives typed access to it.
        annotations: By task, what the models that the current one requires have found.
        attributes, sections: What its file says of it, such as its year. Its result has them too.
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
    annotations: dict[str, Annotation] = {}
    attributes: dict[str, Any] = {}
    sections: list[Section] = []

    def copy(self) -> "Record":
        """A record that can be prepared and labelled without changing this one."""
        return replace(self, warnings=list(self.warnings), extra=dict(self.extra), annotations=dict(self.annotations))

    def names(self) -> list[str]:
        """What another file may call this record, best first: `sp|P0|X` and `P0|X` are also `P0`."""
        first, *rest = self.id.split("|")
        tagged = [field for field in rest if field and not _TAG.fullmatch(field)] if _TAG.fullmatch(first) else []
        return [self.id, f"{self.id} {self.description}", *tagged, first]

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


@dataclass(frozen=True)
class Slot(Generic[Value]):
    """A typed place in each record's `extra`. Its owner declares it once, as in `PROFILE = Slot[Floats]("profile")`."""

    name: str

    def __contains__(self, record: Record) -> bool:
        return self.name in record.extra

    def __getitem__(self, record: Record) -> Value:
        return record.extra[self.name]

    def __setitem__(self, record: Record, value: Value) -> None:
        record.extra[self.name] = value

    def get(self, record: Record, default: Value) -> Value:
        return record.extra.get(self.name, default)

    def setdefault(self, record: Record, default: Value) -> Value:
        return record.extra.setdefault(self.name, default)


# Why its known labels or features cannot be read. That rejects it only where they are needed.
LABEL_ERROR = Slot[Note]("label error")


class Views(Protocol):
    """How results are shown."""

    def seq_record(self, result: "Result") -> Any: ...

    def save_diagram(self, result: "Result", output: str | os.PathLike[str]) -> None: ...

    def view(self, result: "Result") -> str: ...


class Result(Struct, omit_defaults=True, kw_only=True):
    """All that a run says of one record. A sequence has a `length`, and a document its `text`.

    Attributes:
        sequence: The letters as they were scored. Results of format 1 lack them, and `tasks`.
        tasks: Those that ran, whether or not they found anything.
        labels: By task, one letter a position.
        posteriors: By task and label, one probability a position; only on request.
        positions: Where a task's positions are not the letters, the start and end of each.
        genome: Where a step has placed it, the bases of each copy of its gene.
        translated: The input was the genome, so the user has no file of this sequence.
        best_paths, sampled_paths: By task; only on request.
        version: That of its record.
        deletions: The first result of a saved file has all those of its input, for the files that came before it.
            If the file has no result, one with an empty id holds them.
    """

    # Drawing needs the installed tasks, which are far above plain data, so the package hands the views in.
    _views: ClassVar[Callable[[], Views]]

    id: str
    description: str | None = None
    length: int | None = None
    text: str | None = None
    sequence: str | None = None
    tasks: list[str] = []
    attributes: dict[str, Any]
    labels: dict[str, str] = {}
    features: list[Feature]
    posteriors: dict[str, dict[str, list[float]]] = {}
    positions: dict[str, list[tuple[int, int]]] = {}
    genome: list[Placement] | None = None
    translated: bool = False
    sections: list[Section] = []
    version: int | None = None
    deletions: list[Deletion] = []
    best_paths: dict[str, list[StatePath]] = {}
    sampled_paths: dict[str, list[StatePath]] = {}

    def features_of(self, type_: str) -> list[Feature]:
        return [one for one in self.features if one.type == type_]

    def letters(self) -> str:
        """Its sequence, for a use that cannot do without."""
        if self.sequence is None:
            raise DataError(f"the result of '{self.id[:80]}' was saved without its sequence; annotate it again")
        return self.sequence

    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: one row for each feature, or one if there is none, each with the attributes."""
        columns = ("task", "type", "start", "end", "score", "text", "model")
        own = {f"record_{name}" if name in ("id", *columns) else name: one for name, one in self.attributes.items()}
        if not self.features:
            return [{"id": self.id, **dict.fromkeys(columns), **own}]
        return [
            {"id": self.id, **{name: getattr(one, name) for name in columns}, **own, **one.details()}
            for one in self.features
        ]

    def to_biopython(self) -> Any:
        """A `SeqRecord` with the features, the attributes as annotations, and the labels as letter annotations."""
        return Result._views().seq_record(self)

    def plot(self, output: str | os.PathLike[str]) -> None:
        """Save the diagram of a sequence, as SVG or PNG."""
        Result._views().save_diagram(self, output)

    def _repr_html_(self) -> str:
        return Result._views().view(self)
