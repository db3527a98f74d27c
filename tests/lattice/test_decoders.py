from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import FLOAT32, graph_of, paths, sums, tiny_lattices

from annotator.errors import UsageError
from annotator.grammar.transforms import pairs
from annotator.lattice.decoders import DECODERS, check_decoder, decode
from annotator.lattice.lattice import Lattice


def solved(decoder):
    """For each sequence with a path: its lattice and number, the labels found, and posteriors by enumeration."""
    for lattice in tiny_lattices(60):
        decoded = decode(lattice, decoder)
        for index in range(len(lattice.bounds) - 1):
            own = slice(*lattice.bounds[index : index + 2])
            log_z, by_state, _ = sums(lattice, index)
            by_label = by_state @ np.eye(3)[lattice.graph.label]
            assert_allclose(decoded.log_z[index], log_z, atol=FLOAT32)
            assert_allclose(decoded.posteriors[own], by_label, atol=FLOAT32)
            if log_z > -np.inf:
                yield lattice, index, decoded.labels[own], by_state, by_label


@pytest.mark.parametrize("decoder", ["viterbi", "posterior-viterbi", "label-viterbi"])
def test_a_constrained_decoder_finds_the_best_legal_path(decoder):
    for lattice, index, labels, by_state, by_label in solved(decoder):
        label, at = lattice.graph.label, np.arange(len(labels))
        # For the products, a legal path is one that the arcs and the mask allow, whatever it scores.
        legal = lattice if decoder == "viterbi" else replace(lattice, scores=np.zeros_like(lattice.scores))
        values, chosen = [], []
        for path in paths(legal, index):
            states = list(path.states)
            posteriors = by_state[at, states] if decoder == "posterior-viterbi" else by_label[at, label[states]]
            values.append(np.exp(path.score) if decoder == "viterbi" else posteriors.prod())
            if (label[states] == labels).all():
                chosen.append(values[-1])
        assert max(chosen) == pytest.approx(max(values), rel=FLOAT32)


def test_posterior_takes_the_label_of_the_likeliest_state():
    for lattice, _, labels, by_state, _ in solved("posterior"):
        best_with_label = (by_state * (lattice.graph.label == labels[:, None])).max(axis=1)
        assert_allclose(best_with_label, by_state.max(axis=1), atol=FLOAT32)


def test_posterior_sum_takes_the_likeliest_label():
    for _, _, labels, _, by_label in solved("posterior-sum"):
        assert_allclose(by_label[np.arange(len(labels)), labels], by_label.max(axis=1), atol=FLOAT32)


def test_only_the_free_decoders_can_break_the_grammar():
    # The paths are xx (0.4), yz (0.35) and zz (0.25), so the likeliest labels spell xz.
    arcs = [(5, 0), (0, 1), (1, 5), (5, 2), (2, 4), (5, 3), (3, 4), (4, 5)]
    weights = np.log([0.4, 1, 1, 0.35, 1, 0.25, 1, 1])
    lattice = Lattice(graph_of(arcs, [0, 0, 1, 2, 2]), weights, np.zeros((2, 5)), np.array([0, 2]))
    assert {name: "".join("xyz"[label] for label in decode(lattice, name).labels) for name in DECODERS} == {
        "viterbi": "xx",
        "posterior": "xz",
        "posterior-sum": "xz",
        "posterior-viterbi": "yz",
        "label-viterbi": "yz",
    }


@pytest.mark.parametrize("decoder", DECODERS)
def test_pairing_a_graph_changes_no_decoding(decoder):
    for lattice in tiny_lattices(40):
        graph = pairs(lattice.graph)[0]
        paired = replace(lattice, graph=graph, weights=graph.arc_weights(lattice.weights))
        before, after = decode(lattice, decoder), decode(paired, decoder)
        # Tied states give paths of exactly the same score, between which rounding decides.
        untied = len(set(lattice.graph.column)) == lattice.graph.states
        compared = np.repeat(before.log_z > -np.inf, np.diff(lattice.bounds)) & untied
        assert_allclose(after.posteriors, before.posteriors, atol=FLOAT32)
        assert after.labels[compared].tolist() == before.labels[compared].tolist()


def test_an_unknown_decoder_gets_a_suggestion():
    with pytest.raises(UsageError, match="did you mean 'viterbi'"):
        check_decoder("vitterbi")
