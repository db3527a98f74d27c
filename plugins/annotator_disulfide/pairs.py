"""The pairs that a protein's bonded cysteines might form, and their features.

Model files hold weights for these very features.
"""

from collections.abc import Container, Sequence
from typing import NamedTuple

import numpy as np

from annotator.plugin import Flags, Floats, Integers, Model, Record, bounds_of, places, ranges
from annotator_disulfide.chains import CLASSES, CYSTEINE, RESIDUES, Chains, one_of
from annotator_disulfide.located import location_probabilities
from annotator_disulfide.surroundings import Neighbour
from annotator_proteins import PROFILE, Esm

REACH = 30  # A cysteine may pair with this many later bonded ones.
WINDOW = np.array([-3, -2, -1, 1, 2, 3])
SEPARATIONS = (2, 3, 4, 5, 6, 7, 8, 10, 12, 14, 17, 21, 26, 33, 42, 55, 70, 90, 130, 200)
GAPS = (2, 3, 4, 6, 8, 12, 20, 40, 10**8)
SMALL = (4, 6, 8, 10)  # With so many cysteines, each pair of ranks has a feature of its own.


class Candidates(NamedTuple):
    """Sets of cysteines, end to end, and the pairs within each set.

    Attributes:
        bounds: Set i has the cysteines `bounds[i]:bounds[i + 1]`, and belongs to `records[i]`.
        residues: Each cysteine's place in its protein.
        first, second: Each pair's cysteines.
    """

    records: Sequence[Record]
    bounds: Integers
    residues: Integers
    first: Integers
    second: Integers

    @property
    def owner(self) -> Integers:
        return np.repeat(np.arange(len(self.records)), np.diff(self.bounds))

    def totals(self, values: Floats) -> Floats:
        """For each cysteine, the sum over its pairs."""
        count = len(self.residues)
        return np.add(np.bincount(self.first, values, count), np.bincount(self.second, values, count), dtype=float)

    def are_among(self, bonds: Sequence[Container[tuple[int, int]]]) -> Flags:
        """For each pair, whether its residues are one of the bonds of its set."""
        pairs = zip(self.owner[self.first], self.residues[self.first], self.residues[self.second], strict=True)
        return np.array([(one, other) in bonds[owner] for owner, one, other in pairs], bool)


def candidates(records: Sequence[Record], sets: Sequence[Sequence[int]]) -> Candidates:
    bounds = bounds_of(map(len, sets))
    each = np.arange(bounds[-1])
    later = np.minimum(np.repeat(bounds[1:], np.diff(bounds)) - each - 1, REACH)
    residues = np.array([residue for one in sets for residue in one], int)
    return Candidates(records, bounds, residues, np.repeat(each, later), ranges(each + 1, later))


def features(found: Candidates, model: Model) -> Floats:
    """`[pair, feature]`: separation and order, what surrounds each end, localisation, and ESM-2's attention."""
    first, second, owner, rank = found.first, found.second, found.owner, places(found.bounds)
    size, separation = np.diff(found.bounds)[owner[first]], found.residues[second] - found.residues[first]
    ranks = np.zeros((len(first), 1 + sum(count * count for count in SMALL)), np.float32)
    start = dict(zip(SMALL, bounds_of(count * count for count in SMALL) + 1, strict=False))
    own = sum((size == count) * (start[count] + rank[first] * count + rank[second]) for count in SMALL)
    ranks[np.arange(len(first)), own] = 1
    ends = _of_ends(found, model)
    chances = location_probabilities(found.records, unknown=0)
    blocks = [
        one_of(separation, SEPARATIONS),
        np.log(separation)[:, None] - 3,
        one_of(second - first, (2, 3, 4, 5, 6, 8)),
        ((second - first) % 2)[:, None],
        (rank[first] % 2)[:, None],
        one_of(size, (6, 8, 10, 12, 20)),
        ranks,
        ends[first],
        ends[second],
        chances[owner[first]],
    ]
    blocks += [attention(found, one) for one in model.labeller.encoders if isinstance(one, Esm)]
    return np.hstack(blocks, dtype=np.float32)


def _of_ends(found: Candidates, model: Model) -> Floats:
    chains, owner, count = Chains(found.records, False), found.owner, len(found.residues)
    symbols = chains.around(owner, found.residues, WINDOW)
    rows = RESIDUES[symbols]
    if any(isinstance(one, Neighbour) and one.profile for one in model.labeller.encoders) and count:
        profiles = np.concatenate([PROFILE[record] for record in found.records])
        at = (chains.bounds[owner] + found.residues)[:, None] + WINDOW
        rows = profiles.take(at, axis=0, mode="clip") * rows.sum(axis=2, keepdims=True)
    window = np.concatenate([rows, rows @ CLASSES[: rows.shape[2]]], axis=2)
    gaps = np.diff(found.residues, prepend=0, append=0)
    gaps[found.bounds] = GAPS[-1]
    lengths = np.diff(chains.bounds)[owner]
    return np.hstack(
        [
            0.4 * window.reshape(count, len(WINDOW) * window.shape[2]),
            one_of(gaps[:-1], GAPS),
            one_of(gaps[1:], GAPS),
            one_of(found.residues, (3, 8, 20)),
            one_of(lengths - found.residues, (3, 8, 20)),
        ]
    )


def attention(found: Candidates, esm: Esm) -> Floats:
    """For each head, a pair's fraction of the attention that its two cysteines give to their possible partners."""
    pair_bounds, rows = np.searchsorted(found.first, found.bounds), [np.zeros((0, esm.heads), np.float32)]
    for index, record in enumerate(found.records):
        own, among = slice(*pair_bounds[index : index + 2]), esm.embedding(record).attention
        cysteines = np.flatnonzero(Chains([record], False).symbols == CYSTEINE)
        first, second = (np.searchsorted(cysteines, found.residues[end[own]]) for end in (found.first, found.second))
        kept = second - first <= among.shape[1]
        rows.append(among[first, np.where(kept, second - first - 1, 0)].astype(np.float32) * kept[:, None])
    weights = np.concatenate(rows)
    totals = np.zeros((len(found.residues), esm.heads), np.float32)
    np.add.at(totals, found.first, weights)
    np.add.at(totals, found.second, weights)
    return np.hstack([np.sqrt(weights), 2 * weights / (totals[found.first] + totals[found.second] + 0.002)])
