from itertools import product

import numpy as np
import pytest
from hmmlearn.hmm import CategoricalHMM
from numpy.testing import assert_allclose
from oracles import FLOAT32, HIDDEN_GRAMMAR, labelled_records, lattice_of

import annotator
from annotator.arrays import bounds_of
from annotator.grammar.compiler import compile_grammar
from annotator.lattice.decoders import decode
from annotator.models.encoder import DenseWindow
from annotator.models.hmm import HMM
from annotator.models.labeller import Examples
from annotator.models.symbols import Symbols

STATES, LETTERS = "xyz", "ABCD"


def rows(table, columns):
    return {state: dict(zip(columns, row, strict=True)) for state, row in zip(STATES, table, strict=True)}


def twins(seed):
    """One random HMM, here and in hmmlearn, with some records in the form that each takes."""
    random = np.random.default_rng(seed)
    theirs = CategoricalHMM(3, n_features=4, init_params="", n_iter=1)
    theirs.startprob_ = random.dirichlet(np.ones(3))
    theirs.transmat_ = random.dirichlet(np.ones(3), 3)
    theirs.transmat_[0] = [0.7, 0.3, 0]
    theirs.emissionprob_ = random.dirichlet(np.ones(4), 3)
    begin = dict(zip(STATES, theirs.startprob_, strict=True))
    ours = annotator.hmm(begin, rows(theirs.transmat_, STATES), rows(theirs.emissionprob_, LETTERS))
    records = labelled_records(20, 40, seed)
    return ours, theirs, records, [np.array([[LETTERS.index(one)] for one in record.sequence]) for record in records]


def summing(labeller, examples):
    return lambda method, weights: getattr(labeller, method)(weights, examples)


@pytest.mark.parametrize("seed", range(3))
def test_likelihoods_paths_and_posteriors_equal_hmmlearns(seed):
    ours, theirs, records, sequences = twins(seed)
    decoded = decode(lattice_of(ours, records), "viterbi")
    assert_allclose(decoded.log_z, [theirs.score(one) for one in sequences], atol=FLOAT32)
    assert_allclose(decoded.posteriors, np.vstack([theirs.predict_proba(one) for one in sequences]), atol=FLOAT32)
    for path, letters in zip(np.split(decoded.labels, decoded.lattice.bounds[1:-1]), sequences, strict=True):
        # Where letters repeat, two paths can tie exactly, so it is their probabilities that must agree.
        factors = [theirs.startprob_[path[:1]], theirs.transmat_[path[:-1], path[1:]]]
        factors.append(theirs.emissionprob_[path, letters[:, 0]])
        assert np.log(np.concatenate(factors)).sum() == pytest.approx(theirs.decode(letters)[0], abs=FLOAT32)


@pytest.mark.parametrize("seed", range(3))
def test_a_baum_welch_step_equals_hmmlearns(seed):
    ours, theirs, records, sequences = twins(seed)
    labeller = HMM(ours.labeller.grammar, ours.labeller.encoders, {"open_ended": True, "pseudocount": 0})
    batch = ours.task.split(records)
    total = summing(labeller, Examples(labeller.encode(batch), batch.bounds, np.ones((batch.positions, 3), bool)))
    stepped = labeller.step(labeller.measured(ours.weights, total), total)
    rules, emissions = labeller.arrays(labeller.probabilities(stepped["point"])).values()
    rule = dict(zip(labeller.grammar.rules, rules, strict=True))

    data = np.vstack(sequences), [len(one) for one in sequences]
    theirs.fit(*data)
    assert_allclose([rule[("begin", ""), state] for state in STATES], theirs.startprob_, atol=FLOAT32)
    assert_allclose([[rule[("next", a), b] for b in STATES] for a in STATES], theirs.transmat_, atol=FLOAT32)
    assert_allclose(emissions.T, theirs.emissionprob_, atol=FLOAT32)
    assert -stepped["objective"] == pytest.approx(theirs.score(*data), rel=FLOAT32)


def test_silent_and_end_states_match_enumeration():
    begin = {"fork": 0.7, "x": 0.3}
    transitions = {
        "fork": {"x": 0.2, "skip": 0.5, "y": 0.3},
        "skip": {"y": 0.6, "end": 0.4},
        "x": {"x": 0.3, "fork": 0.4, "y": 0.2, "end": 0.1},
        "y": {"fork": 0.8, "skip": 0.2},
    }
    emissions = {"x": {"A": 0.9, "B": 0.1}, "y": {"B": 1.0}}

    def ways(row, letters):
        """The probability and labels of every way to emit the letters and end."""
        for state, chance in row.items():
            if state == "end":
                yield from [] if letters else [(chance, "")]
            elif state not in emissions:
                yield from ((chance * rest, labels) for rest, labels in ways(transitions[state], letters))
            elif letters:
                chance *= emissions[state].get(letters[0], 0)
                yield from ((chance * rest, state + labels) for rest, labels in ways(transitions[state], letters[1:]))

    model = annotator.hmm(begin, transitions, emissions)
    for text in ("".join(letters) for length in range(5) for letters in product("AB", repeat=length)):
        found = list(ways(begin, text))
        likelihood = sum(chance for chance, _ in found)
        in_x = [sum(chance for chance, labels in found if labels[at] == "x") / likelihood for at in range(len(text))]
        decoded = decode(lattice_of(model, [annotator.Record("r", text)]), "viterbi")
        assert decoded.log_z[0] == pytest.approx(np.log(likelihood), abs=FLOAT32)
        assert_allclose(decoded.posteriors[:, 0], in_x, atol=FLOAT32)
        assert "".join("xy"[label] for label in decoded.labels) == max(found)[1]


def test_the_probabilities_of_all_sequences_sum_to_one():
    grammar = compile_grammar("""
        format = 1
        name = "finite"
        begin = ["a", "b"]
        end = ["a", "c"]
        labels = { x = "" }
        blocks.a = { label = "x", length = [1, 2], next = ["b", "c"] }
        blocks.b = { like = "a", next = ["c"] }
        blocks.c = { next = [] }
    """)
    labeller = HMM(grammar, [Symbols("AB")], {})
    weights = np.random.default_rng(0).normal(size=labeller.size).astype(np.float32)
    texts = [letters for length in range(1, 6) for letters in product(range(2), repeat=length)]
    bounds = bounds_of(map(len, texts))
    lattice = labeller.lattice(weights, [DenseWindow(np.eye(2)[np.concatenate(texts)], bounds, 0)], bounds)
    assert np.exp(decode(lattice, "viterbi").log_z).sum() == pytest.approx(1, abs=FLOAT32)


def examples_of(random, unknown, vectors):
    records = labelled_records(12, seed=random.integers(100), unknown=unknown)
    bounds = bounds_of(len(record.sequence) for record in records)
    emitted = np.eye(4)[[LETTERS.index(letter) for record in records for letter in record.sequence]]
    if vectors:
        emitted = (emitted + random.dirichlet(np.full(4, 0.3), len(emitted))) / 2
    allowed = np.array([[label in "x?", label in "y?"] for record in records for label in record.labels])
    return Examples([DenseWindow(emitted, bounds, 0)], bounds, allowed)


def baum_welch(examples, random, **settings):
    labeller = HMM(compile_grammar(HIDDEN_GRAMMAR), [Symbols(LETTERS)], settings)
    total = summing(labeller, examples)
    states = [labeller.start(total, random)]
    for _ in range(25):
        states.append(labeller.step(states[-1], total))
    return np.array([state["objective"] for state in states]), labeller.probabilities(states[-1]["point"])


@pytest.mark.parametrize("settings", [{"pseudocount": 0}, {"pseudocount": 0.5}, {"open_ended": True}], ids=str)
@pytest.mark.parametrize("vectors", [False, True], ids=["symbols", "vectors"])
@pytest.mark.parametrize("unknown", [0, 0.5, 1], ids=["labelled", "partly labelled", "unlabelled"])
def test_em_never_makes_its_objective_worse(unknown, vectors, settings):
    random = np.random.default_rng(0)
    objectives, _ = baum_welch(examples_of(random, unknown, vectors), random, **settings)
    assert objectives[-1] < objectives[0] - 1
    assert np.diff(objectives).max() < 1e-6 * objectives[0]  # The rounding of a sum of float32 terms.


@pytest.mark.parametrize("vectors", [False, True])
def test_the_papers_update_is_exact_for_symbols_only(vectors):
    examples = examples_of(np.random.default_rng(0), 0.3, vectors)
    exact, paper = (baum_welch(examples, np.random.default_rng(1), update=one)[1] for one in ("exact", "paper"))
    assert np.allclose(exact, paper, atol=25 * FLOAT32) != vectors  # Rounding adds up over the steps.


def test_a_constant_added_to_the_weights_changes_nothing():
    labeller = HMM(compile_grammar(HIDDEN_GRAMMAR), [Symbols(LETTERS)], {})
    weights = np.random.default_rng(0).normal(size=labeller.size)
    for constant in (-1000, 1000):  # A trial step of conditional training can go beyond the range of exp.
        assert_allclose(labeller.probabilities(weights + constant), labeller.probabilities(weights))


def test_weights_that_close_every_path_have_an_infinite_conditional_loss():
    labeller = HMM(compile_grammar(HIDDEN_GRAMMAR), [Symbols(LETTERS)], {"conditional": True})
    weights = np.zeros(labeller.size, np.float32)
    labeller.arrays(weights)["emissions0"][0] = 1000  # Every state emits A alone.
    assert labeller.loss(weights, examples_of(np.random.default_rng(0), 0, False))[0] == np.inf


@pytest.mark.parametrize(
    ("begin", "transitions", "emissions", "message"),
    [
        ({"x": 0.5}, {"x": {"x": 1}}, {"x": {"A": 1}}, "'begin' must"),
        ({"x": 1}, {"x": {"x": 1.5, "end": -0.5}}, {"x": {"A": 1}}, "'x' must"),
        ({"x": 1}, {}, {"x": {"A": 1}}, "no transitions"),
        ({"x": 1}, {"x": {"x": 1}}, {"x": {"A": 0.5, "a": 0.5}}, "single letters"),
        ({"x": 1}, {"x": {"y": 1}}, {"x": {"A": 1}}, "names 'y'"),
    ],
)
def test_wrong_probabilities_are_refused(begin, transitions, emissions, message):
    with pytest.raises(annotator.AnnotatorError, match=message):
        annotator.hmm(begin, transitions, emissions)


def test_given_letters_may_be_of_either_case():
    model = annotator.hmm({"x": 1}, {"x": {"x": 1}}, {"x": {"a": 0.25, "B": 0.75}})
    assert lattice_of(model, [annotator.Record("r", "AAB")]).expectations().log_z == pytest.approx(np.log(3 / 64))
