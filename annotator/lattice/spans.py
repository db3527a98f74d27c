"""The probability of a whole stretch of labels, by constrained forward-backward."""

from dataclasses import replace

import numpy as np

from annotator.arrays import Floats, Integers, bounds_of, ranges
from annotator.lattice.decoders import Decoded

POSITIONS = 50_000  # Decoded at once.


def span_probabilities(decoded: Decoded, starts: Integers, ends: Integers, labels: Integers) -> Floats:
    """For each span, P(it has these labels) = Z with the span clamped / Z.

    A span lies within one sequence. `labels` has one entry for each position of each span, end to end.
    """
    lattice, first = decoded.lattice, bounds_of(ends - starts)[:-1]
    probabilities = decoded.posteriors[starts, labels[first]].astype(np.float64)  # Exact for a single position.
    longer = np.flatnonzero((ends - starts > 1) & (probabilities > 1e-20))
    sequences = np.searchsorted(lattice.bounds, starts[longer], side="right") - 1
    cuts = np.flatnonzero(np.diff(np.cumsum(np.diff(lattice.bounds)[sequences]) // POSITIONS)) + 1
    for spans, sequence in zip(np.split(longer, cuts), np.split(sequences, cuts), strict=True):
        # Each span gets a copy of its sequence.
        low, high, length = lattice.bounds[sequence], lattice.bounds[sequence + 1], (ends - starts)[spans]
        rows, bounds = ranges(low, high - low), bounds_of(high - low)
        choices = np.eye(len(lattice.graph.labels), dtype=bool)
        allowed = np.ones((len(rows), len(choices)), bool) if lattice.allowed is None else lattice.allowed[rows]
        allowed[ranges(bounds[:-1] + starts[spans] - low, length)] &= choices[labels[ranges(first[spans], length)]]
        clamped = replace(lattice, scores=lattice.scores.take(rows, axis=0), bounds=bounds, allowed=allowed)
        log_z = clamped.marginals(np.zeros(lattice.graph.states, int), 1).log_z
        probabilities[spans] = np.exp(log_z - decoded.log_z[sequence])
    return np.minimum(probabilities, 1)
