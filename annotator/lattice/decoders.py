"""Ways to choose one label for each position (Casadio et al. 2012, sections 5 and 7.3)."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.errors import UsageError, suggestion
from annotator.lattice.lattice import Lattice


class Decoded(NamedTuple):
    """What a decoder made of a lattice.

    Attributes:
        labels: Each position's label, as an index into `lattice.graph.labels`.
        posteriors: `[position, label]`.
        log_z: For each sequence, the logarithm of the summed weight of all paths. Where it is -inf there is
            no legal path, and that sequence's labels mean nothing.
    """

    lattice: Lattice
    labels: Integers
    posteriors: Floats
    log_z: Floats


def _best_product(lattice: Lattice, group: Integers, posteriors: Floats) -> Integers:
    """The labels of the legal path with the largest product of `posteriors[position, group[state]]`."""
    graph = lattice.graph.tied(group)
    # The limit keeps a posterior that underflowed from closing the only legal path.
    scores = np.log(np.maximum(posteriors[:, : graph.columns], 1e-30))
    weights = np.where(lattice.weights > -np.inf, 0.0, -np.inf)
    return graph.label[replace(lattice, graph=graph, weights=weights, scores=scores).best_paths()]


def _state_posteriors(lattice: Lattice) -> Floats:
    origin = lattice.graph.origin
    return lattice.marginals(origin, int(origin.max()) + 1).posteriors


def _viterbi(lattice: Lattice, label_posteriors: Floats) -> Integers:
    return lattice.graph.label[lattice.best_paths()]


def _posterior(lattice: Lattice, label_posteriors: Floats) -> Integers:
    posteriors = _state_posteriors(lattice)
    label = np.zeros(posteriors.shape[1], np.int64)
    label[lattice.graph.origin] = lattice.graph.label
    return label[posteriors.argmax(axis=1)]


def _posterior_sum(lattice: Lattice, label_posteriors: Floats) -> Integers:
    return label_posteriors.argmax(axis=1)


def _posterior_viterbi(lattice: Lattice, label_posteriors: Floats) -> Integers:
    return _best_product(lattice, lattice.graph.origin, _state_posteriors(lattice))


def _label_viterbi(lattice: Lattice, label_posteriors: Floats) -> Integers:
    return _best_product(lattice, lattice.graph.label, label_posteriors)


DECODERS: dict[str, Callable[[Lattice, Floats], Integers]] = {
    "viterbi": _viterbi,
    "posterior": _posterior,
    "posterior-sum": _posterior_sum,
    "posterior-viterbi": _posterior_viterbi,
    "label-viterbi": _label_viterbi,
}


def check_decoder(name: str | None) -> None:
    if name is not None and name not in DECODERS:
        raise UsageError(f"there is no decoder '{name}'; {suggestion(name, DECODERS)}")


def decode(lattice: Lattice, decoder: str) -> Decoded:
    graph = lattice.graph
    log_z, posteriors, _, _ = lattice.marginals(graph.label, len(graph.labels))
    return Decoded(lattice, DECODERS[decoder](lattice, posteriors), posteriors, log_z)
