"""What happens to records on their way through a model. Annotation and evaluation share it."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags, groups_of_like_length
from annotator.batch import Batch
from annotator.errors import RecordError
from annotator.lattice.decoders import Decoded, decode
from annotator.lattice.lattice import Lattice
from annotator.models.model import Model, bundled_model
from annotator.records import Annotation, Note, Record


class Labelled(NamedTuple):
    """A batch's annotations. A record with no legal path has None, and its `dead_ends` say where."""

    decoded: Decoded
    annotations: list[Annotation | None]
    dead_ends: dict[int, int]


def survivors(records: Iterable[Record], check: Callable[[Record], None], rejected: list[Note]) -> list[Record]:
    """The records that pass the check. The others' notes are added to `rejected`."""
    kept = []
    for record in records:
        try:
            check(record)
            kept.append(record)
        except RecordError as error:
            rejected.append(record.note(str(error), error.position))
    return kept


def groups(records: Sequence[Record], size: int) -> Iterable[list[int]]:
    return groups_of_like_length([len(record.sequence) for record in records], size)


def label(model: Model, batch: Batch, decoder: str | None, allowed: Flags | None = None) -> Labelled:
    decoded = decode(model.lattice(batch).masked(allowed), decoder or model.decoder)
    annotations: list[Annotation | None] = list(model.task.annotate(batch, decoded, model))
    log_z = np.bincount(batch.owners, decoded.log_z, len(batch.records))
    for annotation, total in zip(annotations, log_z.tolist(), strict=True):
        if annotation:
            annotation.attributes.update(model.labeller.attributes(total))
    stuck = dead_ends(decoded.lattice, batch, decoded.log_z == -np.inf)
    for index in stuck:
        annotations[index] = None
    return Labelled(decoded, annotations, stuck)


def annotations_of(model: Model, records: Sequence[Record]) -> list[Annotation]:
    """What the model says of each prepared record. One with no legal path has no features."""
    meet_requirements(records, model.requires)
    found: dict[int, Annotation | None] = {}
    for group in groups(records, model.task.group):
        batch = model.task.split([records[index] for index in group])
        found.update(zip(group, label(model, batch, None).annotations, strict=True))
    return [found[index] or Annotation([]) for index in range(len(records))]


def meet_requirements(records: Sequence[Record], names: Iterable[str]) -> None:
    """Leave these bundled models' annotation in the records that lack it, for training and evaluation."""
    for name in sorted(names):
        model = bundled_model(name)
        lacking = [record for record in records if model.task.name not in record.extra]
        for record, annotation in zip(lacking, annotations_of(model, lacking), strict=True):
            record.extra[model.task.name] = annotation


def dead_ends(lattice: Lattice, batch: Batch, pathless: Flags) -> dict[int, int]:
    """For each record with a sequence that has no path, the character at which the last path ends."""
    ends: dict[int, int] = {}
    for sequence in np.flatnonzero(pathless).tolist():
        position = min(batch.bounds[sequence] + lattice.dead_end(sequence), batch.bounds[sequence + 1] - 1)
        ends.setdefault(int(batch.owners[sequence]), int(batch.starts[position]))
    return ends
