"""The stretches of a protein in which the language model could change the small network's answer.

Training uses the same rules, so the language model learns on what it will be shown.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np

from annotator.plugin import Batch, Floats
from annotator_proteins import Stretch, merged

N_END, C_END = 100, 60  # The residues in which sorting signals are sought.
FLANK = 40
POSSIBLE = 0.08  # The least posterior of a segment or signal that is worth a second look.


def of_topology(batch: Batch, posteriors: Mapping[str, Floats]) -> list[list[Stretch]]:
    """Every possible signal peptide, helix and strand, with its flanks.

    A stretch near the start is the whole N-terminal end, so that the sorting signals can use the same vectors.
    """
    possible = posteriors["S"] + posteriors["M"] + posteriors["B"] > POSSIBLE
    found: list[list[Stretch]] = []
    for first, last in pairwise(batch.bounds.tolist()):
        length, own = last - first, possible[first:last]
        borders = np.flatnonzero(np.diff(own, prepend=False, append=False)).tolist() if own.any() else []
        flanked = [(start - FLANK, end + FLANK) for start, end in zip(borders[::2], borders[1::2], strict=True)]
        if flanked and flanked[0][0] < FLANK // 2:
            flanked.append((0, N_END))
        found.append(merged((max(start, 0), min(end, length)) for start, end in flanked))
    return found


def of_topology_in_context(batch: Batch, posteriors: Mapping[str, Floats]) -> list[list[Stretch]]:
    """The whole protein if it may cross a membrane, since a large language model knows the sides of its domains."""
    may_cross = np.maximum.reduceat(posteriors["M"] + posteriors["B"], batch.bounds[:-1]) > POSSIBLE
    by_protein = zip(may_cross, np.diff(batch.bounds).tolist(), of_topology(batch, posteriors), strict=True)
    return [[(0, length)] if whole else stretches for whole, length, stretches in by_protein]


def of_sorting(batch: Batch, posteriors: Mapping[str, Floats]) -> list[list[Stretch]]:
    """Each end that may hold a signal."""
    found = []
    for owner, (first, last) in zip(batch.owners, pairwise(batch.bounds.tolist()), strict=True):
        length, ends = len(batch.records[owner].sequence), []
        if posteriors["R"][first] < 1 - POSSIBLE:
            ends.append((0, min(N_END, length)))
        if posteriors["G"][last - 1] > POSSIBLE:
            ends.append((max(length - C_END, 0), length))
        found.append(merged(ends))
    return found
