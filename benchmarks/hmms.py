"""The lattice against hmmlearn: the same HMM, on the same proteins, with the answers compared."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from hmmlearn.hmm import CategoricalHMM
from measuring import YEAST, Row, in_turn, rate_of, rates, records

import annotator
from annotator.loading import load_grammar
from annotator.models.labeller import Examples
from annotator.pipeline.labelling import groups
from annotator_proteins.alphabet import STANDARD


def twins(follows: np.ndarray, column: np.ndarray, label: np.ndarray) -> tuple[annotator.Model, CategoricalHMM]:
    """A random HMM with the transitions that `follows` allows and these emission classes, in both programs."""
    random, states = np.random.default_rng(0), len(follows)
    peer = CategoricalHMM(states, n_features=20, n_iter=1, init_params="", implementation="scaling")
    steps = follows * random.uniform(0.1, 1, follows.shape)
    peer.transmat_ = steps / steps.sum(axis=1, keepdims=True)
    peer.startprob_ = np.full(states, 1 / states)
    peer.emissionprob_ = random.dirichlet(np.full(20, 5), states)[column]
    names = [f"s{state}" for state in range(states)]
    following = [{names[to]: row[to] for to in np.flatnonzero(row)} for row in peer.transmat_]
    model = annotator.hmm(
        dict(zip(names, peer.startprob_, strict=True)),
        dict(zip(names, following, strict=True)),
        {name: dict(zip(STANDARD, row, strict=True)) for name, row in zip(names, peer.emissionprob_, strict=True)},
        {name: "abcdef"[own] for name, own in zip(names, label, strict=True)},
    )  # fmt: skip
    return model, peer


def compare(name: str, layout: tuple[np.ndarray, ...], every: int, targets: tuple[float, ...]) -> Iterator[Row]:
    """We take all of yeast, and hmmlearn one protein in `every`. Both look up their own emissions."""
    model, peer = twins(*layout)
    proteins, graph = records(YEAST), model.labeller.grammar.graph
    batches = [model.task.split([proteins[index] for index in group]) for group in groups(proteins, model.task.group)]
    few = model.task.split(proteins[::every])
    symbols = np.array([[STANDARD.index(letter)] for one in few.records for letter in one.sequence])
    lengths = np.diff(few.bounds)
    each_state = np.arange(graph.states), graph.states

    def step(batch: annotator.batch.Batch) -> None:
        counts = model.labeller.statistics(model.weights, Examples(model.labeller.encode(batch), batch.bounds, None))
        model.labeller.maximised({"counts": counts[1:], "point": model.weights})

    def on_all(work: Callable[[annotator.batch.Batch], object]) -> None:
        for batch in batches:
            work(batch)

    step(few)  # It compiles what the checks below do not.
    # Tied states make paths that are equally good, so the paths are compared by their probability.
    path = model.lattice(few).best_paths()
    steps = np.delete(np.log(peer.transmat_[path[:-1], path[1:]] + 1e-300), few.bounds[1:-1] - 1).sum()
    own = steps + np.log(peer.emissionprob_[path, symbols[:, 0]]).sum() + np.log(peer.startprob_[0]) * len(lengths)
    assert np.isclose(own, peer.decode(symbols, lengths)[0], rtol=1e-6)
    ours = model.lattice(few).marginals(*each_state).posteriors
    assert np.allclose(ours, peer.predict_proba(symbols, lengths), atol=1e-3)
    works = [
        ("Viterbi with traceback", lambda batch: model.lattice(batch).best_paths(), peer.decode),
        ("Posteriors of states", lambda batch: model.lattice(batch).marginals(*each_state), peer.predict_proba),
        ("Baum-Welch step", step, peer.fit),
        ("Posteriors of six labels", lambda batch: model.lattice(batch).marginals(graph.label, 6), peer.predict_proba),
    ]
    for (work, own, other), target in zip(works, targets, strict=False):
        all_batches = rate_of(sum(batch.positions for batch in batches), partial(on_all, own))
        rate, theirs = in_turn(all_batches, rate_of(few.positions, partial(other, symbols, lengths)))
        yield rates(f"{work}, {name}", "positions", rate, "hmmlearn", theirs, f"{target}x")


def rows() -> Iterator[Row]:
    graph = load_grammar("membrane").graph
    follows = np.zeros((graph.states + 1, graph.states + 1), bool)
    follows[graph.source, graph.target] = True
    follows = follows[:-1, :-1]
    follows |= np.diag(~follows.any(axis=1))
    name = f"{graph.states} states with {follows.sum()} of their {follows.size:,} arcs"
    yield from compare(name, (follows, graph.column, graph.label), 120, (200, 200, 200, 200))
    yield from compare(
        "11 fully connected states", (np.ones((11, 11), bool), np.arange(11), np.arange(11) % 6), 5, (8, 8)
    )
