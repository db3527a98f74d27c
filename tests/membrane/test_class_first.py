"""Class probabilities and open ends, against lists of all paths."""

from itertools import product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from annotator.grammar.transforms import flatten
from annotator.loading import load_grammar
from annotator.plugin import Lattice, decode
from annotator_membrane.class_first import class_probabilities, within_likeliest_class
from annotator_membrane.topology import CLASSES, class_of

GRAPH = flatten(load_grammar("membrane")).graph
LENGTH = 5


def paths(lattice, start=False, end=False):
    """Each labelling with its weight. One state stands for each label."""
    arcs = dict(zip(zip(GRAPH.source, GRAPH.target, strict=True), lattice.weights, strict=True))
    for states in product(range(GRAPH.states), repeat=LENGTH):
        steps = list(zip((GRAPH.states, *states), (*states, GRAPH.states), strict=True))[start : LENGTH + 1 - end]
        if all(step in arcs for step in steps):
            score = sum(arcs[step] for step in steps) + lattice.scores[range(LENGTH), GRAPH.column[list(states)]].sum()
            yield "".join(GRAPH.labels[GRAPH.label[state]] for state in states), np.exp(score)


def drawn(seed):
    random = np.random.default_rng(seed)
    scores = random.normal(0, 1.5, (LENGTH, GRAPH.columns)).astype(np.float32)
    return Lattice(GRAPH, random.normal(size=GRAPH.arcs), scores, np.array([0, LENGTH]))


@pytest.mark.parametrize(("start", "end"), list(product([False, True], repeat=2)))
def test_an_open_end_allows_every_state_at_no_cost(start, end):
    lattice = drawn(0)
    total = sum(weight for _, weight in paths(lattice, start, end))
    assert decode(lattice.opened(start, end), "viterbi").log_z[0] == pytest.approx(np.log(total), abs=1e-4)


@pytest.mark.parametrize("seed", range(12))
def test_the_likeliest_class_is_written(seed):
    listed, wanted = list(paths(lattice := drawn(seed))), dict.fromkeys(CLASSES, 0.0)
    for soluble, helical in (("GLOB", "TM"), ("SP", "SP+TM")):
        own = [(labels, weight) for labels, weight in listed if class_of(labels) in (soluble, helical)]
        wanted[helical] = max(sum(weight for labels, weight in own if labels[at] == "M") for at in range(LENGTH))
        wanted[soluble] = sum(weight for _, weight in own) - wanted[helical]
    total = sum(weight for _, weight in listed)
    wanted["BETA"] = total - sum(wanted.values())
    decoded = decode(lattice, "label-viterbi")
    assert_allclose(
        class_probabilities(lattice, decoded.log_z)[0], [wanted[name] / total for name in CLASSES], atol=1e-4
    )
    labels = "".join(GRAPH.labels[one] for one in within_likeliest_class(decoded, "label-viterbi").labels)
    assert class_of(labels) == max(wanted, key=wanted.get) and labels in dict(listed)


def test_a_fragment_with_no_strand_is_no_barrel():
    scores = np.full((LENGTH, GRAPH.columns), -10, np.float32)
    scores[:, GRAPH.column[GRAPH.label == GRAPH.labels.index("P")]] = 0
    lattice = Lattice(GRAPH, np.zeros(GRAPH.arcs), scores, np.array([0, LENGTH])).opened(True, True)
    labels = within_likeliest_class(decode(lattice, "label-viterbi"), "label-viterbi").labels
    assert class_of("".join(GRAPH.labels[one] for one in labels)) == "GLOB"
