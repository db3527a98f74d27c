"""One model on one batch: score, decode, make features."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags, groups_of_like_length
from annotator.batch import Batch
from annotator.lattice.decoders import Decoded
from annotator.lattice.lattice import Lattice
from annotator.records import Annotation, Record
from annotator.tasks.task import Model
from annotator.tasks.windows import LONGEST_WHOLE


class Labelled(NamedTuple):
    """What a model and a decoder made of a batch.

    Attributes:
        annotations: One for each record. That of a record with no legal path is empty.
        dead_ends: For each such record, the character at which its last path ends.
    """

    model: Model
    decoder: str
    batch: Batch
    decoded: Decoded
    annotations: list[Annotation]
    dead_ends: dict[int, int]


def groups(records: Sequence[Record], size: int) -> Iterable[list[int]]:
    """The indices of records that are decoded together. One that is too long to be scored whole is alone."""
    return groups_of_like_length([len(record.sequence) for record in records], min(size, LONGEST_WHOLE))


def label(model: Model, batch: Batch, lattice: Lattice, decoder: str) -> Labelled:
    decoded = model.task.decode_lattice(lattice, model, decoder)
    annotations = list(model.task.annotate(batch, decoded, model))
    log_z = np.bincount(batch.owners, decoded.log_z, len(batch.records))
    for annotation, total in zip(annotations, log_z.tolist(), strict=True):
        annotation.attributes.update(model.labeller.attributes(total))
        if not model.labeller.probabilistic:
            for feature in annotation.features:
                feature.score = None
    stuck = dead_ends(lattice, batch, decoded.log_z == -np.inf)
    for index in stuck:
        annotations[index] = Annotation([])
    return Labelled(model, decoder, batch, decoded, annotations, stuck)


def dead_ends(lattice: Lattice, batch: Batch, pathless: Flags) -> dict[int, int]:
    """For each record with a sequence that has no path, the character at which the last path ends."""
    ends: dict[int, int] = {}
    for sequence in np.flatnonzero(pathless).tolist():
        position = min(batch.bounds[sequence] + lattice.dead_end(sequence), batch.bounds[sequence + 1] - 1)
        ends.setdefault(int(batch.owners[sequence]), int(batch.starts[position]))
    return ends
