"""Sequences drawn from an HMM: first a path, and then what each of its states emits."""

from bisect import bisect_right
from typing import Any

import numpy as np

from annotator.arrays import Floats, Integers, code_points
from annotator.errors import UsageError
from annotator.lattice.chain import Chain
from annotator.lattice.graph import Graph
from annotator.lattice.lattice import Lattice
from annotator.models.densities import Gaussian, Poisson
from annotator.models.distributions import logarithm
from annotator.models.hmm import HMM
from annotator.models.labeller import Labeller
from annotator.models.numbers import Categories
from annotator.models.symbols import Contexts
from annotator.records import Record

MOST_POSITIONS = 100_000_000


def sampled_records(labeller: Labeller, weights: Floats, count: int, length: int | None, seed: int) -> list[Record]:
    if not isinstance(labeller, HMM):
        raise UsageError(f"only an HMM has a distribution of sequences to sample, and this is a {labeller.name}")
    if length is None and labeller.is_open_ended:
        raise UsageError("this HMM has no probability of ending, so give a length")
    if count < 1 or seed < 0 or not (length is None or 1 <= length <= MOST_POSITIONS // count):
        raise UsageError(f"ask for at least one sample, of from 1 to {MOST_POSITIONS:,} positions in all")
    graph, random = labeller.grammar.graph, np.random.default_rng(seed)
    rules, parameters, *more = labeller.arrays(labeller.probabilities(weights)).values()
    if more:
        raise UsageError("an HMM with several encoders multiplies their emissions, and has no distribution to sample")
    arc_weights = graph.arc_weights(logarithm(rules))
    paths = (
        _walks(graph, arc_weights, count, random)
        if length is None
        else _of_length(graph, arc_weights, count, length, random)
    )
    letters = code_points("".join(label[0] for label in graph.labels))[graph.label]
    return [
        Record(
            f"sample{number}", _emitted(labeller, parameters, graph.column[path], random), labels=_text(letters[path])
        )
        for number, path in enumerate(paths, 1)
    ]


def _text(points: Integers) -> str:
    return points.tobytes().decode("utf-32-le")


def _of_length(graph: Graph, weights: Floats, count: int, length: int, random: np.random.Generator) -> list[Integers]:
    """Emissions sum to one, so given the length alone a path has the posterior of a lattice without scores."""
    unscored = graph.tied(np.zeros(graph.states, int))
    chain = Chain(
        lambda low, high: Lattice(unscored, weights, np.zeros((high - low, 1)), np.array([0, high - low])), length
    )
    if not len(paths := chain.sampled(count, random).states):
        raise UsageError(f"no sequence of this HMM has the length {length:,}")
    return list(paths)


def _walks(graph: Graph, weights: Floats, count: int, random: np.random.Generator) -> list[Integers]:
    leaving = [np.flatnonzero(graph.source == state) for state in range(graph.states + 1)]
    sums, targets = (
        [np.cumsum(np.exp(weights[own])).tolist() for own in leaving],
        [graph.target[own].tolist() for own in leaving],
    )
    paths, room = [], MOST_POSITIONS
    for _ in range(count):
        path, state = [], graph.states
        while (state := targets[state][bisect_right(sums[state], random.random() * sums[state][-1])]) != graph.states:
            path.append(state)
            if not (room := room - 1):
                raise UsageError(f"the samples did not end within {MOST_POSITIONS:,} positions; give a length")
        paths.append(np.array(path, int))
    return paths


def _emitted(labeller: HMM, parameters: Floats, columns: Integers, random: np.random.Generator) -> Any:
    """Letters as a string, and anything else as an array."""
    [emissions], [encoder] = labeller.emissions, labeller.encoders
    if isinstance(emissions, Gaussian | Poisson):
        values = emissions.table(parameters).values[columns]
        if isinstance(emissions, Poisson):
            return random.poisson(values)
        means, variances = np.split(values, 2, axis=1)
        return random.normal(means, np.sqrt(variances))
    names = encoder.alphabet if isinstance(encoder, Contexts) else encoder.feature_names()
    if not isinstance(encoder, Categories) and any(len(name) != 1 for name in names):
        raise UsageError(f"the features of the encoder '{encoder.name}' are no letters, so they cannot be sampled")
    from annotator.models.sampling_kernel import draw_symbols

    sums = np.cumsum(parameters.reshape(-1, len(names), parameters.shape[1]).transpose(2, 0, 1), axis=2)
    symbols = draw_symbols(np.ascontiguousarray(sums), columns.astype(np.int64), random.random(len(columns)))
    if len(symbols) < len(columns):
        tie = labeller.grammar.ties[columns[len(symbols)]]
        raise UsageError(f"'{tie}' may be left with no letter that it can emit, so this HMM cannot be sampled")
    if not isinstance(encoder, Categories):
        return _text(code_points("".join(names))[symbols])
    return np.array(names, int if all(name.isdecimal() for name in names) else str)[symbols]
