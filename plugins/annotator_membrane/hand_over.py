"""Whether the language model is worth its time on a protein.

A logistic regression on the small network's doubts gives the chance that a second look changes the topology. The
time goes with the residues that it would see, so a short stretch, such as a confident signal peptide, needs little.
"""

from collections.abc import Mapping

import numpy as np

from annotator.plugin import Floats
from annotator_membrane.candidates import POSSIBLE

PART = "hand over"  # The regression's weights, among a model's parts.
WEIGHTS = 9
CHANCE_A_RESIDUE = 0.0003  # What a residue of the language model must buy. It trades accuracy for speed.


def doubts(posteriors: Mapping[str, Floats]) -> Floats:
    """The regression's features, from one protein's posteriors by label."""
    signal, crossing = posteriors["S"], posteriors["M"] + posteriors["B"]
    borders = np.flatnonzero(np.diff(crossing > POSSIBLE, prepend=False, append=False))
    peaks = np.array([crossing[start:end].max() for start, end in borders.reshape(-1, 2)])
    chances_of_error = (
        min(signal[0], 1 - signal[0]),
        signal[0] - (-np.diff(signal)).max(initial=0),  # Of the cleavage site.
        np.minimum(posteriors["I"], posteriors["O"]).max(),
        np.minimum(peaks, 1 - peaks).max(initial=0),
    )
    blur = (crossing * (1 - crossing)).sum() / max(len(peaks), 1)
    sizes = (np.log1p(max(blur, 0)), np.log1p(len(peaks)), signal[0], posteriors["B"].max())
    return np.array([*np.log(np.maximum(chances_of_error, 0) + 1e-3), *sizes, 1])


def is_worth_it(weights: Floats, posteriors: Mapping[str, Floats], residues: int) -> bool:
    """However long the stretches, an even chance is enough."""
    chance = 0.5 + 0.5 * np.tanh(doubts(posteriors) @ weights / 2)
    return bool(chance > min(CHANCE_A_RESIDUE * residues, 0.5))
