import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import FLOAT32, HIDDEN_GRAMMAR, labelled_records

import annotator
from annotator.arrays import bounds_of
from annotator.grammar.compiler import compile_grammar
from annotator.models.labeller import Examples
from annotator.models.networks import unet, unet_kernel
from annotator.models.neural import Neural
from annotator.models.symbols import Place, Symbols
from annotator.tasks.custom import Custom

STORED = Path(__file__).parents[1] / "stored"


def random_problem(lengths):
    random = np.random.default_rng(0)
    layers = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in unet.shapes(6, 5).items()}
    return layers, random.normal(size=(sum(lengths), 6)).astype(np.float32), bounds_of(lengths)


@pytest.mark.parametrize("lengths", [[1], [3, 0, 4, 5], [700, 1, 2100, 64, 0]])
def test_numpy_scores_as_pytorch_does(lengths):
    pytest.importorskip("torch")
    from annotator.models.networks import unet_torch

    layers, inputs, bounds = random_problem(lengths)
    expected, _ = unet_torch.scores(layers, inputs, bounds, 0, None, "float32")
    # The two add in different orders.
    assert_allclose(unet_kernel.scores(layers, inputs, bounds), expected, atol=1e-5 * abs(expected).max())


def test_a_sequence_does_not_see_its_neighbours():
    layers, inputs, bounds = random_problem([9, 130, 2, 33])
    alone = [unet_kernel.scores(layers, part, bounds_of([len(part)])) for part in np.split(inputs, bounds[1:-1])]
    assert_allclose(unet_kernel.scores(layers, inputs, bounds), np.concatenate(alone), rtol=1e-4, atol=1e-4)


def test_windows_change_no_score_of_a_long_sequence(monkeypatch):
    problem = random_problem([5, 3001, 7, 1201])
    whole = unet_kernel.scores(*problem)
    monkeypatch.setattr(unet_kernel, "LONGEST", 1000)
    assert_array_equal(unet_kernel.scores(*problem), whole)


def test_the_gradient_matches_finite_differences():
    pytest.importorskip("torch")
    labeller = Neural(compile_grammar(HIDDEN_GRAMMAR), [Symbols("ABCD", 3), Place(2)], {"channels": 4, "dropout": 0})
    batch, random = Custom().split(labelled_records(3, 30, unknown=0.2)), np.random.default_rng(1)
    examples = Examples(labeller.encode(batch), batch.bounds, Custom().known_labels(batch, "xy"))
    weights = random.normal(0, 0.2, labeller.size).astype(np.float32)
    loss, gradient = labeller.gradient(weights, examples, random, exact=True)
    assert loss == pytest.approx(labeller.loss(weights, examples)[0], abs=FLOAT32)
    for name in labeller._layers(weights):
        move = np.zeros_like(weights)
        labeller._layers(move)[name][:] = own = labeller._layers(gradient)[name]
        move *= 0.003 / np.linalg.norm(own)
        difference = (labeller.loss(weights + move, examples) - labeller.loss(weights - move, examples))[0] / 2
        assert difference == pytest.approx(gradient @ move, rel=0.05), name  # A step crosses a few kinks of relu.


@pytest.mark.slow
def test_members_on_workers_equal_those_of_one_process():
    pytest.importorskip("torch")
    settings = {"members": 2, "channels": 4, "iterations": 2}
    here, there = (annotator.train(labelled_records(20), "custom", "neural", jobs=jobs, **settings) for jobs in (1, 2))
    assert_array_equal(here.weights, there.weights)
    assert not np.allclose(*here.labeller.arrays(here.weights)["members"])


def test_a_stored_network_decodes_without_pytorch():
    script = (
        "import sys, annotator; sys.modules['torch'] = None;"
        f"print(annotator.annotate({{'a': 'AAAAAAAADDDDDDDD'}}, models={str(STORED / 'neural-1.npz')!r})[0].labels)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "{'custom': 'xxxxxxxxyyyyyyyy'}\n"
