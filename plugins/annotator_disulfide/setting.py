"""What a cysteine's place in a full-length protein says of it. Model files hold weights for these very features."""

import re
from typing import NamedTuple

import numpy as np

from annotator.plugin import Batch, DenseWindow, Features, Floats, Options, Record, Slot, code_points
from annotator_disulfide.chains import CLASSES, Chains, cysteines_of, dense, one_of
from annotator_disulfide.composition import Vectors
from annotator_disulfide.locations import COMPARTMENTS
from annotator_disulfide.signals import NUMBERS, Signals
from annotator_proteins import LanguageModel, Stretch, merged, note_effort, stays_small

SIDES = "SIOMBP"
FARTHER = np.array([*range(-12, -5), *range(6, 13)])
SPACINGS = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 19, 23, 28, 35, 45, 60, 80, 120, 10**8)
NEIGHBOURS = 3  # The spacings of so many cysteines to each side tell one kind of repeated domain from another.
FLANK = 30


class Setting(Vectors, frozen=True):
    """The topology at the cysteine and how sure it is, the protein's signals and compartment, and spacings."""

    name = "cysteine-setting"
    ignores_headers = True

    def vectors(self, batch: Batch, chains: Chains) -> list[Floats]:
        count, owners = batch.positions, np.repeat(batch.owners, np.diff(batch.bounds))
        sides, sureness = np.zeros(len(chains.symbols), np.uint32), np.zeros(len(chains.symbols), np.float32)
        for owner in batch.owners:
            found, own = chains.records[owner].annotations["membrane"], slice(*chains.bounds[owner : owner + 2])
            sides[own] = code_points(found.labels) if found.labels else 0
            for one in found.features:
                sureness[own][one.start : one.end] = 1 if one.score is None else one.score
        at = chains.bounds[owners] + batch.starts
        side = sides[at, None] == code_points(SIDES)
        signals = [Signals.of(record) for record in chains.records]
        protein = [[*own.numbers(), *_compartment(record)] for own, record in zip(signals, chains.records, strict=True)]
        # A spacing that spans two proteins is the last band, which stands for no such neighbour.
        spacings = np.where(np.diff(owners) == 0, np.diff(batch.starts), SPACINGS[-1])
        spacings = np.pad(spacings, NEIGHBOURS, constant_values=SPACINGS[-1])
        return [
            2 * side,
            2 * side * (1 - sureness[at, None]),
            2 * np.array(protein).reshape(len(protein), NUMBERS + len(COMPARTMENTS) + 1)[owners],
            one_of(chains.bounds[owners + 1] - at, (2, 3, 4, 5, 7, 12)),  # Prenyl groups are at the very end.
            one_of(batch.starts - np.array([one.cleavage for one in signals], int)[owners], (0, 1, 3, 7)),
            0.3 * CLASSES[chains.around(owners, batch.starts, FARTHER)].reshape(count, len(FARTHER) * CLASSES.shape[1]),
            *(
                0.7 * one_of(spacings[step : step + count], SPACINGS) * _within(owners, step - NEIGHBOURS)[:, None]
                for step in range(2 * NEIGHBOURS)
            ),
        ]


def _within(owners: np.ndarray, step: int) -> np.ndarray:
    """Whether the spacing that starts so many cysteines on touches this cysteine's protein."""
    nearer_end = step + 1 if step < 0 else step
    return np.pad(owners, NEIGHBOURS, constant_values=-1)[NEIGHBOURS + nearer_end :][: len(owners)] == owners


def _compartment(record: Record) -> list[float]:
    said = found.attributes if (found := record.annotations.get("localisation")) else {}
    confidence = said.get("compartment_confidence", 1)
    return [
        *(confidence * (said.get("compartment") == one) for one in COMPARTMENTS),
        said.get("resembles") == "prokaryote",
    ]


class _Read(NamedTuple):
    stretches: list[Stretch]
    rows: Floats


_READ = Slot[_Read]("language model at cysteines")  # Both steps, and each pass of training, need the same vectors.


class ExportedVectors(LanguageModel, frozen=True):
    """The language model's vectors at the cysteines that have left the cytoplasm. Few others are worth its time."""

    name = "exported-cysteine-vectors"
    ignores_headers = True

    def prepare(self, record: Record, options: Options) -> None:
        note_effort(record, options)

    def encode(self, batch: Batch) -> Features:
        return self._features(batch, np.ones(len(batch.owners)))

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        """Some proteins lose their vectors, so that the model can do without them under `--effort fast`."""
        return self._features(batch, random.random(len(batch.owners)) >= share)

    def _features(self, batch: Batch, kept: np.ndarray) -> Features:
        rows = [
            self._rows(batch.records[owner]) * np.float32(scale)
            for owner, scale in zip(batch.owners, 0.5 * kept, strict=True)
        ]
        return DenseWindow(np.concatenate([np.zeros((0, self.width), np.float32), *rows]), batch.bounds, 0)

    def _rows(self, record: Record) -> Floats:
        if not (stretches := [] if stays_small(record) else _around_exported(record)):
            return np.zeros((record.sequence.count("C"), self.width), np.float16)
        if record not in _READ or _READ[record].stretches != stretches:
            rows = dense(self.within(cysteines_of([record]), [stretches]), self.width)
            _READ[record] = _Read(stretches, rows.astype(np.float16))
        return _READ[record].rows


def _around_exported(record: Record) -> list[Stretch]:
    labels, length = record.annotations["membrane"].labels, len(record.sequence)
    cysteines = [one.start() for one in re.finditer("C", record.sequence) if not labels or labels[one.start()] in "OP"]
    return merged((max(at - FLANK, 0), min(at + FLANK, length)) for at in cysteines) if len(cysteines) > 1 else []
