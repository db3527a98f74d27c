import numpy as np
import pycrfsuite
import pytest
from numpy.testing import assert_allclose
from oracles import FLOAT32, HIDDEN_GRAMMAR, labelled_records, lattice_of, sums
from scipy.optimize import rosen, rosen_der

import annotator
from annotator.grammar.compiler import compile_grammar
from annotator.grammar.transforms import flatten
from annotator.lattice.decoders import decode
from annotator.models import lbfgs
from annotator.models.crf import CRF, GRHCRF, SecondOrderCRF
from annotator.models.hmm import HMM
from annotator.models.labeller import Examples
from annotator.models.memm import MEMM
from annotator.models.symbols import Place, Symbols
from annotator.tasks.custom import Custom

KINDS = [(kind, {"observed_transitions": on}) for kind in (GRHCRF, CRF, SecondOrderCRF, MEMM) for on in (False, True)]
KINDS += [(HMM, {"conditional": True, "open_ended": on}) for on in (False, True)]


def problem(kind, settings, length):
    grammar = compile_grammar(HIDDEN_GRAMMAR)
    encoders = [Symbols("ABCD", 1 if kind.generative else 3), Place(2)]
    labeller = kind(grammar if kind.hidden else flatten(grammar), encoders, settings)
    batch = Custom().split(labelled_records(4, length, unknown=0.2))
    examples = Examples(labeller.encode(batch), batch.bounds, Custom().known_labels(batch, "xy"))
    weights = np.random.default_rng(0).normal(0, 0.5, labeller.size).astype(np.float32)
    return labeller, weights, examples


@pytest.mark.parametrize(("kind", "settings"), KINDS)
def test_the_loss_is_that_of_the_labels_given_the_sequence(kind, settings):
    labeller, weights, examples = problem(kind, settings, 4)
    free = labeller.lattice(weights, examples.features, examples.bounds)
    expected = sum(sums(free, index)[0] - sums(free.masked(examples.allowed), index)[0] for index in range(4))
    assert labeller.loss(weights, examples)[0] == pytest.approx(expected, abs=FLOAT32)


@pytest.mark.parametrize(("kind", "settings"), KINDS)
def test_the_gradient_matches_finite_differences(kind, settings):
    labeller, weights, examples = problem(kind, settings, 8)
    statistics = labeller.conditional_statistics if kind is HMM else labeller.statistics
    step = 0.02
    differences = [
        (labeller.loss(weights + move, examples) - labeller.loss(weights - move, examples))[0] / (2 * step)
        for move in step * np.eye(labeller.size, dtype=np.float32)
    ]
    assert np.abs(differences).max() > 0.5
    # Rounding costs FLOAT32 / step, and the third derivative about step ** 2.
    assert_allclose(statistics(weights, examples)[1:], differences, atol=FLOAT32 / step + step**2)


@pytest.mark.parametrize("observed", [False, True])
def test_the_paths_of_a_memm_sum_to_one(observed):
    labeller, weights, examples = problem(MEMM, {"observed_transitions": observed}, 5)
    lattice = labeller.lattice(weights, examples.features, examples.bounds)
    assert_allclose([sums(lattice, index)[0] for index in range(4)], 0, atol=FLOAT32)


@pytest.mark.parametrize(
    ("labelling", "letters", "weak", "strong"),
    [
        ("xxyy" * 5, "A" * 20, {"kind": "crf"}, {"kind": "crf2"}),
        # B switches the label and A keeps it, so a letter alone says nothing of the label.
        ("xxyyyxyyxxxyxx", "AABAABBABAABBA", {"kind": "crf"}, {"kind": "crf", "observed_transitions": True}),
        ("xxyyyxyyxxxyxx", "AABAABBABAABBA", {"kind": "memm"}, {"kind": "memm", "observed_transitions": True}),
    ],
)
def test_a_richer_kind_learns_what_the_plain_one_cannot(labelling, letters, weak, strong):
    records = [annotator.Record(f"r{number}", letters, labels=labelling) for number in range(5)]
    for options in (weak, strong):
        model = annotator.train(records, "custom", window=1, variance=10, jobs=1, **options)
        found = "".join("xy"[label] for label in decode(lattice_of(model, records[:1]), "viterbi").labels)
        assert (found == labelling) == (options is strong)


def attributes(text):
    """A window of three. Attributes of the first and last position stand for the rules that begin and end."""
    return [
        [f"{offset} {text[at + offset]}" for offset in (-1, 0, 1) if 0 <= at + offset < len(text)]
        + (["first"] if at == 0 else [])
        + (["last"] if at == len(text) - 1 else [])
        for at in range(len(text))
    ]


def test_a_crf_equals_crfsuites(tmp_path):
    records, variance = labelled_records(30, labels="xyz"), 2.0
    trainer = pycrfsuite.Trainer(verbose=False)
    for record in records:
        trainer.append(attributes(record.sequence), list(record.labels))
    every = {"feature.possible_states": True, "feature.possible_transitions": True}
    trainer.set_params({"c2": 1 / (2 * variance), "epsilon": 1e-8, "delta": 1e-10, **every})
    trainer.train(str(tmp_path / "theirs"))
    tagger = pycrfsuite.Tagger()
    tagger.open(str(tmp_path / "theirs"))
    marginals, paths = [], []
    for record in records:
        paths += tagger.tag(attributes(record.sequence))
        marginals += [[tagger.marginal(label, at) for label in "xyz"] for at in range(len(record.sequence))]

    model = annotator.train(records, "custom", "crf", window=3, variance=variance, tolerance=0, iterations=300, jobs=1)
    # The objective is convex, so both reach the one minimum, and we stop where float32 drowns the gain.
    assert model.card["training"]["objective"] == pytest.approx(trainer.logparser.last_iteration["loss"], rel=FLOAT32)
    # The minimum is flat: an error e in the objective is one of about sqrt(e) in the weights.
    assert_allclose(decode(lattice_of(model, records), "viterbi").posteriors, marginals, atol=FLOAT32**0.5)

    info, (rules, matrix) = tagger.info(), model.labeller.arrays(model.weights).values()
    for number, ((choice, block), option) in enumerate(model.labeller.grammar.rules):
        key = ("first", option) if choice == "begin" else ("last", block) if option is None else (block, option)
        rules[number] = (info.state_features | info.transitions)[key]
    matrix[:] = [[info.state_features[f"{o} {c}", label] for label in "xyz"] for o in (-1, 0, 1) for c in "ABCD"]
    decoded = decode(lattice_of(model, records), "viterbi")
    assert_allclose(decoded.posteriors, marginals, atol=FLOAT32)
    assert ["xyz"[label] for label in decoded.labels] == paths


def test_lbfgs_goes_downhill_to_the_minimum_of_a_curved_valley():
    def objective(point):
        return float(rosen(point)), rosen_der(point)

    states = [lbfgs.start(objective, np.array([-1.2, 1.0]), np.ones(2))]
    while len(states) < 200 and (state := lbfgs.step(objective, states[-1])):
        states.append(state)
    assert (np.diff([state["objective"] for state in states]) < 0).all()
    assert_allclose(states[-1]["point"], 1, atol=1e-3)  # The square root of float32's precision, as above.
