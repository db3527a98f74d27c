import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from oracles import FLOAT32, HIDDEN_GRAMMAR, labelled_records

import annotator
from annotator.arrays import bounds_of
from annotator.grammar.compiler import compile_grammar
from annotator.lattice import tiles
from annotator.models.labeller import Examples
from annotator.models.networks import unet, unet_gradient, unet_kernel
from annotator.models.neural import Neural
from annotator.models.symbols import Place, Symbols
from annotator.tasks.custom import Custom

STORED = Path(__file__).parents[1] / "stored"


def random_problem(lengths, channels=6):
    random, shapes = np.random.default_rng(0), unet.shapes(channels, 5)
    layers = {name: random.normal(0, 0.3, shape).astype(np.float32) for name, shape in shapes.items()}
    return layers, random.normal(size=(sum(lengths), channels)).astype(np.float32), bounds_of(lengths)


def in_pytorch(layers, inputs):
    """The equations of `unet`, for one sequence."""
    from torch.nn.functional import conv1d, pad

    def convolved(hidden, name, dilations):
        for taps, bias, apart in zip(layers[name], layers[f"{name} bias"], dilations, strict=True):
            hidden = hidden + conv1d(hidden.relu().T, taps.permute(2, 1, 0), bias, padding=apart, dilation=apart).T
        return hidden

    fine = convolved(inputs + layers["bias"], "before", unet.BEFORE)
    means = pad(fine.relu(), (0, 0, 0, -len(fine) % unet.POOL)).unflatten(0, (-1, unet.POOL)).mean(dim=1)
    context = convolved(means @ layers["down"], "coarse", unet.COARSE).relu() @ layers["up"]
    fine = convolved(fine + context.repeat_interleave(unet.POOL, 0)[: len(fine)], "after", unet.AFTER)
    return fine.relu() @ layers["out"] + layers["out bias"]


@pytest.mark.parametrize("lengths", [[1], [3, 0, 4, 5], [700, 1, 2100, 64, 0]])
def test_scores_and_gradients_are_those_of_pytorch(lengths):
    torch = pytest.importorskip("torch")
    layers, inputs, bounds = random_problem(lengths)
    leaves = {name: torch.tensor(one, requires_grad=True) for name, one in {"inputs": inputs, **layers}.items()}
    expected = torch.cat([in_pytorch(leaves, one) for one in leaves["inputs"].split(lengths) if len(one)])
    by_scores = np.random.default_rng(1).normal(size=expected.shape).astype(np.float32)
    expected.backward(torch.tensor(by_scores))
    scores, backward = unet_gradient.scores(layers, inputs, bounds, 0, None)
    by_inputs, by_layer = backward(by_scores)
    pairs = [(one, expected.detach()) for one in (scores, unet_kernel.scores(layers, inputs, bounds))]
    pairs += [(one, leaves[name].grad) for name, one in {"inputs": by_inputs, **by_layer}.items()]
    for ours, theirs in pairs:
        assert_allclose(ours, theirs, atol=2e-5 * float(abs(theirs).max()))  # They add in different orders.


@pytest.mark.parametrize("slabs", [1, 3], ids=["AVX2", "AVX-512"])
def test_the_tile_of_any_cpu_gives_the_scores_of_training(monkeypatch, slabs):
    for module in (tiles, unet_kernel):
        monkeypatch.setattr(module, "TILE_SLABS", slabs)
    monkeypatch.setattr(unet_kernel, "_add_layer", numba.njit(unet_kernel._add_layer.py_func))  # Not the cached one.
    for channels in (6, 20, 48, 64):  # Layers of one to six slabs.
        problem = random_problem([1, 0, 23, 130], channels)
        expected, _ = unet_gradient.scores(*problem, 0, None)
        assert_allclose(unet_kernel.scores(*problem), expected, atol=2e-5 * abs(expected).max())


def test_the_gradient_under_dropout_matches_finite_differences():
    layers, inputs, bounds = random_problem([40, 9])

    def run(own):
        return unet_gradient.scores(own, inputs, bounds, 0.3, np.random.default_rng(2))

    scores, backward = run(layers)
    for name, gradient in backward(np.ones_like(scores))[1].items():
        move = gradient * np.float32(0.001 / np.linalg.norm(gradient))
        up, down = (run(layers | {name: layers[name] + one})[0].sum(dtype=float) for one in (move, -move))
        assert (up - down) / 2 == pytest.approx((gradient * move).sum(), rel=0.05), name  # Relu has kinks.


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
    labeller = Neural(compile_grammar(HIDDEN_GRAMMAR), [Symbols("ABCD", 3), Place(2)], {"channels": 4, "dropout": 0})
    batch, random = Custom().split(labelled_records(3, 30, unknown=0.2)), np.random.default_rng(1)
    examples = Examples(labeller.encode(batch), batch.bounds, Custom().known_labels(batch, "xy"))
    weights = random.normal(0, 0.2, labeller.size).astype(np.float32)
    loss, gradient = labeller.gradient(weights, examples, random)
    assert loss == pytest.approx(labeller.loss(weights, examples)[0], abs=FLOAT32)
    for name in labeller._layers(weights):
        move = np.zeros_like(weights)
        labeller._layers(move)[name][:] = own = labeller._layers(gradient)[name]
        move *= 0.003 / np.linalg.norm(own)
        difference = (labeller.loss(weights + move, examples) - labeller.loss(weights - move, examples))[0] / 2
        assert difference == pytest.approx(gradient @ move, rel=0.05), name  # A step crosses a few kinks of relu.


@pytest.mark.slow
def test_members_on_workers_equal_those_of_one_process():
    settings = {"members": 2, "channels": 4, "iterations": 2}
    here, there = (annotator.train(labelled_records(20), "custom", "neural", jobs=jobs, **settings) for jobs in (1, 2))
    assert_array_equal(here.weights, there.weights)
    assert not np.allclose(*here.labeller.arrays(here.weights)["members"])


def test_a_network_decodes_and_trains_without_pytorch():
    script = (
        "import sys, annotator; sys.modules['torch'] = None;"
        f"print(annotator.annotate({{'a': 'AAAAAAAADDDDDDDD'}}, models={str(STORED / 'neural-1.npz')!r})[0].labels);"
        "annotator.train([annotator.Record('a', 'AADD', labels='xxyy')], 'custom', 'neural', iterations=1, jobs=1)"
    )
    printed = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout
    assert printed == "{'custom': 'xxxxxxxxyyyyyyyy'}\n"
