"""The account of a run: every record read is annotated, rejected, superseded, deleted or skipped."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from annotator.records import Deletion, Note
from annotator.runner.chunks import INDEX, LEFT_OUT, Chunk
from annotator.runner.notes import extended
from annotator.tasks.task import Task


@dataclass
class Summary:
    """What became of the records.

    Attributes:
        superseded: Records that a later version replaced.
        deleted: Records that a later deletion withdrew.
        skipped: By reason, the records that are rightly not annotated, such as pseudogenes.
        left_out: How many of the annotated records `--keep` has left out.
        renamed: How many repeated ids were changed; each such result has the attribute `original_id`.
        rejected, warnings: Lists. Past 10,000 notes each is kept compressed, and still reads like one.
        tally: How often each class (as `attribute=value`) and each feature type occurs in the output.
        advice: What the tasks make of the tally, such as a flag that the run should have had.
        models: The SHA-256 of each model.
        attributes: The names of those that the records came with.
        deletions: By input, all that it has, whether or not they met a record.
    """

    annotated: int = 0
    superseded: int = 0
    deleted: int = 0
    renamed: int = 0
    rejected: Sequence[Note] = field(default_factory=list)
    warnings: Sequence[Note] = field(default_factory=list)
    tally: Counter[str] = field(default_factory=Counter)
    models: dict[str, str] = field(default_factory=dict)
    seconds: float = 0.0
    advice: list[str] = field(default_factory=list)
    skipped: Counter[str] = field(default_factory=Counter)
    left_out: int = 0
    attributes: list[str] = field(default_factory=list, repr=False)
    deletions: dict[str, list[Deletion]] = field(default_factory=dict, repr=False)

    def counting(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The chunks of the output, each once it has been counted."""
        for chunk in chunks:
            self.annotated += len(chunk.index) // INDEX.itemsize
            self.tally.update(chunk.tally)
            self.left_out += self.tally.pop(LEFT_OUT, 0)
            yield chunk

    def add_advice(self, tasks: Mapping[str, Task]) -> None:
        self.advice = [line for task in tasks.values() for line in task.advice(self.tally)]

    def add_notes(self, rejected: Sequence[Note] = (), warnings: Sequence[Note] = ()) -> None:
        self.rejected, self.warnings = extended(self.rejected, rejected), extended(self.warnings, warnings)

    @property
    def read(self) -> int:
        return self.annotated + len(self.rejected) + self.superseded + self.deleted + self.skipped.total()

    def __str__(self) -> str:
        counts = {"annotated": self.annotated, "rejected": len(self.rejected)}
        rare = {"superseded": self.superseded, "deleted": self.deleted}
        rare |= {f"skipped as {reason}": count for reason, count in self.skipped.items()}
        counts |= {name: count for name, count in rare.items() if count}
        lines = [f"{self.read:,} read = " + " + ".join(f"{count:,} {name}" for name, count in counts.items())]
        lines[0] += f"; {self.renamed:,} renamed" if self.renamed else ""
        lines[0] += f"; warnings: {len(self.warnings):,}" if self.warnings else ""
        if self.left_out:
            lines.append(
                f"{self.annotated:,} annotated = {self.annotated - self.left_out:,} kept + {self.left_out:,} left out"
            )
        topics: dict[str, list[str]] = {}
        for key, count in sorted(self.tally.items(), key=lambda item: (-item[1], item[0])):
            topic, _, name = key.rpartition("=")
            topics.setdefault(topic or "features", []).append(f"{name} {count:,}")
        lines += [f"{topic}: {', '.join(names[:20])}" for topic, names in topics.items()]
        return "\n".join([*lines, *(f"advice: {line}" for line in self.advice)])
