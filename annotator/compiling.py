"""Compiles the kernels ahead of time, by giving each one a little work."""

from dataclasses import replace

import numpy as np

from annotator import registry
from annotator.loading import bundled_model
from annotator.models.encoder import Indicators
from annotator.pipeline.pipeline import Pipeline
from annotator.records import Record
from annotator.training.train import train


def compile_kernels() -> None:
    """Those of the engine, and those of each bundled model that has an example."""
    for name, bundled in registry.plugins().models.items():
        if bundled.example:
            list(Pipeline([bundled_model(name)]).results([Record(name, bundled.example)]))
    _compile_for_letters()
    _compile_for_words()


def _compile_for_letters() -> None:
    known = Record("letters", "AB", labels="xy")
    model = train([known], "custom", "hmm", iterations=1, jobs=1)
    model.sample(length=2)
    lattice = model.lattice(model.task.split([known]))
    closed = replace(lattice, scores=np.full_like(lattice.scores, -np.inf))  # With no path, all goes to log space.
    closed.expectations()
    closed.dead_end(0)
    closed.chain(0).dead_end()
    lattice.best_paths()
    lattice.chain(0).marginals(0, lattice.graph.label, 2)
    for count in (1, 2):
        lattice.chain(0).best(count)


def _compile_for_words() -> None:
    indicators, weights = Indicators(np.zeros(1, int), np.arange(2), 1), np.ones((1, 1), np.float32)
    indicators.counts(indicators.scores(weights))
