from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import walks

import annotator
from annotator import Record
from annotator.loading import load_grammar
from annotator_disulfide import pair_scorer, pairing
from annotator_disulfide.pairs import candidates


def matchings(items):
    if not items:
        yield []
    for other in items[1:]:
        for rest in matchings([one for one in items[1:] if one != other]):
            yield [(items[0], other), *rest]


def problem(sizes):
    return candidates([Record("", "")] * len(sizes), [range(size) for size in sizes])


@pytest.mark.parametrize("seed", range(10))
def test_the_matching_is_the_best_of_all(seed):
    found = problem([8, 2, 6, 4])
    weights = np.random.default_rng(seed).normal(-2, 3, len(found.first))
    weight = dict(zip(zip(found.first, found.second, strict=True), weights, strict=True))
    best = [
        max(matchings(list(range(start, end))), key=lambda pairs: sum(weight[pair] for pair in pairs))
        for start, end in zip(found.bounds, found.bounds[1:], strict=False)
    ]
    chosen = pairing.best_matching(found, weights)
    assert [(found.first[pair], found.second[pair]) for pair in chosen] == [pair for pairs in best for pair in pairs]


def test_the_gradient_matches_finite_differences():
    found, random = problem([4, 8]), np.random.default_rng(0)
    rows, true = random.normal(size=(len(found.first), 3)), (found.first % 2 == 0) & (found.second == found.first + 1)
    layout, arrays = pair_scorer.shapes(3, 2), annotator.load_model("disulfide").labeller.arrays
    point = random.normal(size=13)

    def loss(point):
        return pair_scorer.loss_of(arrays(point, layout), rows, found, true)

    differences = [(loss(point + move)[0] - loss(point - move)[0]) / 2e-6 for move in 1e-6 * np.eye(len(point))]
    assert_allclose(loss(point)[1], differences, atol=1e-6)


@pytest.mark.parametrize("length", range(1, 7))
def test_the_grammar_has_each_even_labelling_once(length):
    graph = load_grammar("parity").graph
    spelled = sorted(
        "".join(graph.labels[graph.label[graph.target[arc]]] for arc in walk[:-1]) for walk in walks(graph, length)
    )
    assert spelled == ["".join(labels) for labels in product("BF", repeat=length) if labels.count("B") % 2 == 0]
