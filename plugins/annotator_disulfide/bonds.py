"""From the states of cysteines to bonds, each with the chance that it is right."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from annotator.plugin import Batch, Decoded, Feature, Floats, Model, Record
from annotator_disulfide import pairing
from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_disulfide.known import ends_of, true_bonds
from annotator_proteins import fitted_curve, through_curves

CALIBRATION = "calibration"  # Its curve, among a model's parts.
LEAST_SCORE = 0.2  # A calibrated model leaves out the bonds below this. Most only use up a cysteine that is left over.


class _RawBond(NamedTuple):
    """Its confidences are the chance of the pair, and the lesser and the greater posterior of its two states."""

    ends: tuple[int, int]
    confidences: tuple[float, ...]


def scored_bonds(batch: Batch, decoded: Decoded, model: Model) -> list[list[Feature]]:
    """Uncalibrated, a bond's score is the chance of the pair times the lesser posterior of its states."""
    curve = model.parts.get(CALIBRATION)

    def scored(bonds: list[_RawBond]) -> Iterator[Feature]:
        for (one, other), raw in bonds:
            score = raw[0] * raw[1] if curve is None else float(through_curves(np.array(raw), curve))
            if curve is None or score >= LEAST_SCORE:
                yield Feature(model.task.name, BOND, one, other + 1, score=round(score, 3))

    return [list(scored(bonds)) for bonds in _raw_bonds(batch, decoded, model)]


def calibration(model: Model, records: Sequence[Record]) -> Floats:
    """From labelled records that it was not trained on, with the annotations that it requires."""
    batch = model.task.split([record for record in records if record.features is not None])
    found = _raw_bonds(batch, model.task.decode_lattice(model.lattice(batch), model, model.decoder), model)
    judged = [
        (*bond.confidences, bond.ends in true_bonds(record))
        for record, bonds in zip(batch.records, found, strict=True)
        for bond in bonds
        if set(bond.ends).isdisjoint(ends_of(record, INTERCHAIN))
    ]
    outcomes = np.array(judged).reshape(-1, 4)
    return fitted_curve(outcomes[:, :-1], outcomes[:, -1] > 0)


def _raw_bonds(batch: Batch, decoded: Decoded, model: Model) -> list[list[_RawBond]]:
    chances: list[dict[int, float]] = [{} for _ in batch.records]
    owners, bonded = np.repeat(batch.owners, np.diff(batch.bounds)), np.flatnonzero(decoded.labels)
    for owner, residue, chance in zip(
        *(one[bonded].tolist() for one in (owners, batch.starts, decoded.posteriors[:, 1])), strict=True
    ):
        chances[owner][residue] = chance
    for own in chances:
        if len(own) % 2:  # Only where the decoder or the kind does not keep to the grammar.
            del own[min(own, key=own.__getitem__)]
    return [
        [_RawBond((one, other), (chance, *sorted((own[one], own[other])))) for one, other, chance in bonds]
        for own, bonds in zip(chances, pairing.paired(batch.records, list(map(list, chances)), model), strict=True)
    ]
