"""A chain of windows against enumeration of all paths, and against the whole lattice."""

from collections import Counter

import numpy as np
import pytest
from numpy.testing import assert_allclose
from oracles import graph_of, paths, random_graph, random_lattice, sums, tiny_lattices

from annotator.lattice import chain as chains
from annotator.lattice.chain import Chain, Posteriors
from annotator.lattice.decoders import DECODERS, decode
from annotator.lattice.lattice import Lattice

ROUNDED = 1e-6  # Posteriors are handed over in float32.


@pytest.fixture(params=["scaled", "log"])
def tiny(request, monkeypatch):
    """Each sequence of some tiny lattices, in windows of two positions."""
    monkeypatch.setattr(chains, "WINDOW", 2)
    if request.param == "log":
        monkeypatch.setattr(Chain, "_scaled_forward", lambda self: None)
    lattices = tiny_lattices(25)
    return [(one, at, one.chain(at)) for one in lattices for at in np.flatnonzero(np.diff(one.bounds))]


def test_sums(tiny):
    for lattice, index, chain in tiny:
        log_z, posteriors, counts = sums(lattice, index)
        states = np.arange(lattice.graph.states)
        own, own_counts = zip(
            *(chain.marginals(at, states, len(states)) for at in range(len(chain.windows))), strict=True
        )
        assert chain.log_z == pytest.approx(log_z, abs=ROUNDED)
        assert_allclose(np.concatenate(own), posteriors, atol=ROUNDED)
        assert_allclose(np.sum(own_counts, axis=0), counts, atol=ROUNDED)
        assert log_z > -np.inf or chain.dead_end() == lattice.dead_end(index)


@pytest.mark.parametrize("count", [1, 3, 50])
def test_best_paths(tiny, count):
    for lattice, index, chain in tiny:
        expected, found = sorted(paths(lattice, index), key=lambda one: -one.score)[:count], chain.best(count)
        assert list(map(tuple, found.states.tolist())) == [one.states for one in expected]
        assert_allclose(found.log_probabilities, [one.score - chain.log_z for one in expected], atol=ROUNDED)


def test_sampled_paths(tiny):
    for lattice, index, chain in tiny:
        count, every = 4000, paths(lattice, index)
        found, chances = chain.sampled(count, np.random.default_rng(0)), Counter()
        for one in every:
            chances[one.states] += np.exp(one.score - chain.log_z)
        drawn = Counter(map(tuple, found.states.tolist()))
        assert drawn.keys() <= chances.keys() and drawn.total() == (count if every else 0)
        # Five standard deviations of a share, at the most.
        assert all(abs(drawn[states] / count - chance) < 2.5 / count**0.5 for states, chance in chances.items())
        for states, logarithm in zip(found.states[:5].tolist(), found.log_probabilities, strict=False):
            assert (
                min(abs(one.score - chain.log_z - logarithm) for one in every if one.states == tuple(states)) < ROUNDED
            )


@pytest.mark.parametrize("decoder", DECODERS)
def test_every_decoder_gives_what_the_whole_lattice_does(monkeypatch, decoder):
    monkeypatch.setattr(chains, "WINDOW", 64)
    random = np.random.default_rng(1)
    lattice = random_lattice(random, random_graph(random, 5, 40), [1000], closed=0.01)
    whole, chained = decode(lattice, decoder), decode(lattice.chain(0), decoder)
    assert whole.log_z[0] > -np.inf and np.array_equal(whole.labels, chained.labels)
    assert_allclose(chained.posteriors[130:700], whole.posteriors[130:700], atol=1e-4)  # The whole one is in float32.


def test_a_lattice_gives_the_same_where_its_long_sequences_go_to_chains(monkeypatch):
    monkeypatch.setattr(chains, "WINDOW", 2)
    for lattice in tiny_lattices(25):
        paths, expectations = lattice.best_paths(), lattice.expectations()
        with monkeypatch.context() as patched:
            patched.setattr("annotator.lattice.lattice.LONGEST_IN_LANES", 2)
            assert np.array_equal(lattice.best_paths(), paths)
            for own, wanted in zip(lattice.expectations(), expectations, strict=True):
                assert_allclose(own, wanted, atol=1e-4)  # The lanes are in float32.


def test_a_branch_that_underflows_and_then_wins(monkeypatch):
    monkeypatch.setattr(chains, "WINDOW", 16)
    graph = graph_of([(2, 0), (2, 1), (0, 0), (1, 1), (0, 2), (1, 2)], [0, 1])
    scores = np.array([[0, -30.0]] * 100 + [[-31.0, 0]] * 100)
    chain = Lattice(graph, np.zeros(6), scores, np.array([0, 200])).chain(0)
    assert chain.log_z == pytest.approx(-3000)
    assert_allclose(np.asarray(Posteriors(chain, graph.label, 2))[:, 1], 1)
