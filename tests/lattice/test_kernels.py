"""The chain of trust: enumeration checks the plain kernels, and both check the tuned ones."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import FLOAT32, FLOAT64, graph_of, paths, random_graph, random_lattice, sums, tiny_lattices

from annotator.arrays import bounds_of
from annotator.lattice import lanes, plain
from annotator.lattice.lattice import Lattice


def plain_sums(lattice, index):
    states = lattice.graph.states
    posteriors = np.empty((lattice.bounds[index + 1] - lattice.bounds[index], states))
    # Even tiny sequences then have several blocks.
    log_z, counts = plain.forward_backward(*lattice.plain_arguments(index), np.arange(states), posteriors, 3)
    return log_z, posteriors, counts


def assert_tuned_sums_equal(lattice, oracle, tolerance):
    states = lattice.graph.states
    log_z, posteriors, counts = zip(*(oracle(lattice, i) for i in range(len(lattice.bounds) - 1)), strict=True)
    tuned = lattice.marginals(np.arange(states), states, count_arcs=True)
    assert_allclose(tuned.log_z, log_z, rtol=tolerance, atol=tolerance)
    assert_allclose(tuned.posteriors, np.vstack(posteriors), atol=tolerance)
    assert_allclose(tuned.arc_counts, sum(counts), rtol=tolerance, atol=tolerance)
    return tuned


def test_plain_sums_equal_enumeration():
    seen = set()
    for lattice in tiny_lattices(80):
        for index, length in enumerate(np.diff(lattice.bounds)):
            expected = sums(lattice, index)
            seen.add((length == 0, expected[0] == -np.inf))
            for found, wanted in zip(plain_sums(lattice, index), expected, strict=True):
                assert_allclose(found, wanted, atol=FLOAT64)
    assert len(seen) == 4  # Empty or not, with a path or without.


def test_tuned_sums_equal_enumeration():
    for lattice in tiny_lattices(80):
        tuned = assert_tuned_sums_equal(lattice, sums, FLOAT32)
        # Log space would hide a broken tuned kernel, so only empty and pathless sequences may go there.
        assert tuned.redone == ((np.diff(lattice.bounds) == 0) | (tuned.log_z == -np.inf)).sum()


@pytest.mark.parametrize("ties", [False, True])
def test_both_viterbis_equal_enumeration(ties):
    for lattice in tiny_lattices(80, ties):
        for index, tuned in enumerate(np.split(lattice.best_paths(), lattice.bounds[1:-1])):
            # Of tied paths, the one wins whose arcs come first, read from the end.
            ranked = sorted(paths(lattice, index), key=lambda path: (-round(path.score, 9), path.arcs[::-1]))
            best_score, best_states = ranked[0][:2] if ranked else (-np.inf, [-1] * len(tuned))
            score, states = plain.viterbi(*lattice.plain_arguments(index))
            assert score == pytest.approx(best_score, abs=FLOAT64)
            assert states.tolist() == tuned.tolist() == list(best_states)


@pytest.mark.parametrize("table_bytes", [lanes.TABLE_BYTES, 1], ids=["one block", "many blocks"])
@pytest.mark.parametrize("seed", range(3))
def test_tuned_equals_plain_on_mixed_lengths(seed, table_bytes, monkeypatch):
    monkeypatch.setattr(lanes, "TABLE_BYTES", table_bytes)
    random = np.random.default_rng(seed)
    # The small table has blocks of 20, so some of these end at, just before and just after a border.
    lengths = random.permutation([0, 1, 19, 20, 21, 40, 400, *random.integers(150, size=45)])
    graph = random_graph(random, 20, 70)
    assert lanes.schedule_of(bounds_of(lengths), graph.states, 1000).block == (20 if table_bytes == 1 else 400)

    tuned = assert_tuned_sums_equal(random_lattice(random, graph, lengths, closed=0.02), plain_sums, FLOAT32)
    assert tuned.redone < len(lengths) / 3

    lattice = random_lattice(random, graph, lengths, closed=0.02, ties=True)  # Exact in float32 too.
    expected = [plain.viterbi(*lattice.plain_arguments(index))[1] for index in range(len(lengths))]
    assert_array_equal(lattice.best_paths(), np.concatenate(expected))


def test_a_sequence_longer_than_the_real_block():
    random = np.random.default_rng(0)
    lattice = random_lattice(random, random_graph(random, 60, 150), [5000, 30], closed=0)
    assert lanes.schedule_of(lattice.bounds, 60, 5000).block < 2500
    assert assert_tuned_sums_equal(lattice, plain_sums, 5 * FLOAT32).redone == 0  # Counts add 2,000 terms in float32.
    assert_array_equal(lattice.best_paths()[:5000], plain.viterbi(*lattice.plain_arguments(0))[1])


def test_a_result_does_not_depend_on_the_other_lanes():
    random = np.random.default_rng(0)
    together = random_lattice(random, random_graph(random, 8, 30), [30, *range(10, 50)], closed=0)
    together = replace(together, allowed=None)
    alone = replace(together, scores=together.scores[:30], bounds=np.array([0, 30]))
    among, single = (one.marginals(one.graph.label, 3) for one in (together, alone))
    assert among.log_z[0] == single.log_z[0]
    assert_array_equal(among.posteriors[:30], single.posteriors)


def two_branches(leads):
    """Two states that never meet. `leads` has, for each sequence, the second one's advantage at each position."""
    graph = graph_of([(2, 0), (0, 0), (0, 2), (2, 1), (1, 1), (1, 2)], [0, 1])
    lead = np.concatenate(leads).astype(np.float32)
    return Lattice(graph, np.zeros(6), np.c_[np.zeros_like(lead), lead], bounds_of(map(len, leads)))


def two_branch_sums(lattice, index):
    lead = lattice.scores[lattice.bounds[index] : lattice.bounds[index + 1], 1].astype(float)
    log_z = np.logaddexp(0, lead.sum())
    shares = np.exp(np.array([0, lead.sum()]) - log_z)
    return log_z, np.tile(shares, (len(lead), 1)), np.outer(shares, [1, len(lead) - 1, 1]).ravel()


def test_a_branch_that_underflows_and_then_wins_is_redone():
    lattice = two_branches([np.repeat([-5.0, 6.0], 40), np.repeat([6.0, -5.0, -5.0], 40)])
    assert assert_tuned_sums_equal(lattice, two_branch_sums, FLOAT32).redone == 2
    assert lattice.best_paths().tolist() == [1] * 80 + [0] * 120


def test_a_branch_that_underflows_and_loses_is_not_redone():
    lattice = two_branches([np.full(300, -5.0), np.full(300, 5.0), np.repeat([-5.0, 0.5], 100)[:150]])
    assert assert_tuned_sums_equal(lattice, two_branch_sums, FLOAT32).redone == 0


def test_hostile_branches_are_always_right():
    random = np.random.default_rng(0)
    leads = []
    for _ in range(400):  # Swings on either side of what float32 holds (e^87), ending close or far apart.
        swings = random.normal(0, random.choice([20, 60, 200]), 3)
        swings = np.append(swings, random.normal(0, random.choice([1, 100])) - swings.sum())
        steps = random.integers(1, 30, 4)
        leads.append(np.repeat(swings / steps, steps))
    assert 50 < assert_tuned_sums_equal(two_branches(leads), two_branch_sums, FLOAT32).redone < 350


@pytest.mark.parametrize("spread", [10, 40, 300])
def test_extreme_weights_and_scores(spread):
    for lattice in tiny_lattices(40):
        # Whole numbers stay exact when a maximum is subtracted, so the usual tolerance holds.
        weights, scores = np.round(lattice.weights * spread), np.round(lattice.scores * spread)
        assert_tuned_sums_equal(replace(lattice, weights=weights, scores=scores), plain_sums, FLOAT32)


@pytest.mark.parametrize("lengths", [[], [0, 0]])
def test_no_positions_at_all(lengths):
    graph = graph_of([(1, 0), (0, 1), (1, 1)], [0])
    lattice = Lattice(graph, np.array([0.0, 0.0, -2.0]), np.zeros((0, 1)), bounds_of(lengths))
    assert lattice.best_paths().tolist() == []
    assert lattice.expectations().log_z == -2 * len(lengths)


def test_dead_end_is_where_the_last_path_stops():
    graph = graph_of([(2, 0), (0, 0), (0, 1), (1, 2)], [0, 1])  # x+ y
    allowed = np.array([[label == one for one in "xyz"] for label in "xxyx" + "y" + "xxx"])
    lattice = Lattice(graph, np.zeros(4), np.zeros((8, 2)), bounds_of([4, 1, 3]), allowed)
    assert [lattice.dead_end(index) for index in range(3)] == [3, 0, 3]


@pytest.mark.parametrize(
    "change",
    [
        {"weights": np.zeros(5)},
        {"scores": np.zeros((3, 1))},
        {"bounds": np.array([0, 4])},
        {"bounds": np.array([1, 3])},
        {"bounds": np.array([0, 5, 3])},
        {"bounds": np.array([0, 5, 3], np.uint32)},
        {"allowed": np.ones((3, 2), bool)},
    ],
)
def test_a_wrong_shape_never_reaches_a_kernel(change):
    with pytest.raises(ValueError, match="do not fit"):
        replace(two_branches([np.zeros(3)]), **change)


@pytest.mark.parametrize("change", [lambda group: group + 1, lambda group: group - 1, lambda group: group[1:]])
def test_a_wrong_group_never_reaches_a_kernel(change):
    lattice = two_branches([np.zeros(3)])
    with pytest.raises(ValueError, match="do not fit"):
        lattice.marginals(change(np.arange(lattice.graph.states)), lattice.graph.states)


def test_bounds_may_be_unsigned():
    lattice = two_branches([np.ones(3), np.zeros(0), -np.ones(5)])
    unsigned = replace(lattice, bounds=lattice.bounds.astype(np.uint32))
    assert_array_equal(unsigned.best_paths(), lattice.best_paths())
