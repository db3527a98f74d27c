"""Ways to choose one label for each position (Casadio et al. 2012, sections 5 and 7.3)."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.errors import UsageError, suggestion
from annotator.lattice.chain import Chain, Posteriors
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


def _product_lattice(lattice: Lattice, group: Integers, posteriors: Floats) -> Lattice:
    """A legal path scores the product of its `posteriors[position, group[state]]`."""
    graph = lattice.graph.tied(group)
    # The limit keeps a posterior that underflowed from closing the only legal path.
    scores = np.log(np.maximum(posteriors[:, : graph.columns], 1e-30))
    if lattice.graph.restricted:  # A label's posterior says nothing of which of its states may emit the letter.
        scores = np.where(lattice.scores[:, lattice.graph.column] > -np.inf, scores[:, group], -np.inf)
        graph = graph.tied(np.arange(graph.states))
    return replace(lattice, graph=graph, weights=np.where(lattice.weights > -np.inf, 0.0, -np.inf), scores=scores)


def _best_product(lattice: Lattice | Chain, group: Integers, posteriors: Floats) -> Integers:
    if isinstance(lattice, Lattice):
        return _viterbi(_product_lattice(lattice, group, posteriors), posteriors)
    source = lattice.source
    product = Chain(lambda low, high: _product_lattice(source(low, high), group, posteriors[low:high]), lattice.length)
    return _viterbi(product, posteriors)


def _posteriors(lattice: Lattice | Chain, group: Integers, groups: int) -> tuple[Floats, Floats]:
    """With log Z."""
    if isinstance(lattice, Chain):
        return cast(Floats, Posteriors(lattice, group, groups)), np.array([lattice.log_z])
    log_z, posteriors, _, _ = lattice.marginals(group, groups)
    return posteriors, log_z


def _state_posteriors(lattice: Lattice | Chain) -> Floats:
    origin = lattice.graph.origin
    return _posteriors(lattice, origin, int(origin.max()) + 1)[0]


def labels_of(lattice: Lattice | Chain, label: Integers, chosen: Callable[[slice], Integers]) -> Integers:
    """`label[chosen]`. A chain goes by its windows, and gets the smallest integers."""
    if isinstance(lattice, Lattice):
        return label[chosen(slice(None))]
    labels = np.empty(lattice.length, np.min_scalar_type(len(lattice.graph.labels)))
    for window in reversed(lattice.windows):
        labels[slice(*window)] = label[chosen(slice(*window))]
    return labels


def _viterbi(lattice: Lattice | Chain, label_posteriors: Floats) -> Integers:
    if isinstance(lattice, Lattice):
        return lattice.graph.label[lattice.best_paths()]
    paths, _ = lattice.best_states(1)
    return labels_of(lattice, lattice.graph.label, lambda window: paths[0, window] if len(paths) else np.zeros(1, int))


def _posterior(lattice: Lattice | Chain, label_posteriors: Floats) -> Integers:
    posteriors = _state_posteriors(lattice)
    label = np.zeros(posteriors.shape[1], np.int64)
    label[lattice.graph.origin] = lattice.graph.label
    return labels_of(lattice, label, lambda window: posteriors[window].argmax(axis=1))


def _posterior_sum(lattice: Lattice | Chain, label_posteriors: Floats) -> Integers:
    label = np.arange(len(lattice.graph.labels))
    return labels_of(lattice, label, lambda window: label_posteriors[window].argmax(axis=1))


def _posterior_viterbi(lattice: Lattice | Chain, label_posteriors: Floats) -> Integers:
    return _best_product(lattice, lattice.graph.origin, _state_posteriors(lattice))


def _label_viterbi(lattice: Lattice | Chain, label_posteriors: Floats) -> Integers:
    return _best_product(lattice, lattice.graph.label, label_posteriors)


DECODERS: dict[str, Callable[[Lattice | Chain, Floats], Integers]] = {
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
    """A `Chain` may stand for the lattice. Then the posteriors are computed as slices of them are asked for."""
    posteriors, log_z = _posteriors(lattice, lattice.graph.label, len(lattice.graph.labels))
    return Decoded(lattice, DECODERS[decoder](lattice, posteriors), posteriors, log_z)
