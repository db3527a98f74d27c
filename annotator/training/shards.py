"""Training data, encoded once and kept where it is used. Each round, every worker returns one sum."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, cast

import numpy as np

from annotator.arrays import Flags, Floats
from annotator.batch import Batch
from annotator.cluster.pool import Pool
from annotator.errors import DataError
from annotator.lattice.lattice import Lattice
from annotator.lattice.link import Link
from annotator.models.encoder import DenseWindow, Features, Window
from annotator.models.labeller import Encoded, Examples, Labeller, State
from annotator.options import Options
from annotator.pipeline.labelling import groups
from annotator.records import Record
from annotator.tasks.task import Task
from annotator.tasks.windows import chain_of, window_of

# Sums of whole multiples of this are exact in float64, so no order of adding, and no number of workers, can
# change a gradient. It is finer than the float32 kernels that give the terms.
QUANTUM = 2.0**-24


@dataclass
class _Encoding:
    task: Task
    labeller: Labeller
    options: Options

    def __call__(self, records: Sequence[Record], noise: float = 0, random: Any = None) -> Examples:
        batch, labeller = self.task.split(records), self.labeller
        features = (
            labeller.encode(batch)
            if not noise
            else Encoded([one.noisy(batch, noise, random) for one in labeller.encoders], batch, labeller.grammar)
        )
        return Examples(features, batch.bounds, self._allowed(batch))

    def _allowed(self, batch: Batch) -> Flags:
        return self.task.training_labels(batch, self.labeller.grammar.graph.labels, self.options)

    def windows(self, record: Record, weights: Floats) -> Iterator[Examples]:
        """Of a long record. Under these weights, their statistics add up to those of the whole."""

        def lattice(batch: Batch) -> Lattice:
            return self.labeller.lattice(weights, self.labeller.encode(batch), batch.bounds)

        free = chain_of(record, self.task.split, lattice)
        clamped = chain_of(record, self.task.split, lambda batch: lattice(batch).masked(self._allowed(batch)))
        for index in reversed(range(len(free.windows))):
            window, core = window_of(record, *free.windows[index])
            examples = self([window])
            cast(Encoded, examples.features).link = Link(free, clamped, index, core)
            yield examples


class Shards:
    """The `Sum` that a kind trains on. Nothing is encoded or sent before it is needed."""

    def __init__(self, task: Task, labeller: Labeller, options: Options, records: Sequence[Record], pool: Pool) -> None:
        self.encoding, self.records, self.pool = _Encoding(task, labeller, options), records, pool

    @cached_property
    def _shards(self) -> list[list[Record]]:
        return [
            [self.records[index] for index in one] for one in groups(self.records, self.encoding.task.training_shard)
        ]

    @cached_property
    def _held(self) -> "_EncodedShards":
        return _encode(self.encoding, self._shards)

    @cached_property
    def _placed(self) -> Sequence[tuple[Any, Callable[..., Any]]]:
        """For each worker, its shards, and what submits a task there."""
        shards, placed = self._shards, []
        workers = self.pool.roster.slots()[: len(shards)]
        # Made by a task, a worker's shards are made again if it dies. They are dealt as 0 1 1 0 0 1..., since
        # the first ones have the longest sequences and take the longest.
        there_and_back = [*range(len(workers)), *reversed(range(len(workers)))]
        turn = [there_and_back[index % len(there_and_back)] for index in range(len(shards))]
        for number, address in enumerate(workers):
            own = [shard for shard, owner in zip(shards, turn, strict=True) if owner == number]
            submit = partial(self.pool.submit, workers=[address], allow_other_workers=True)
            placed.append((submit(partial(_encode, shards=own), self.pool.broadcast(self.encoding)), submit))
        return placed

    def __call__(self, method: str, weights: Floats) -> Floats:
        # With less than two short shards each, workers only wait.
        long = sum(self.encoding.task.is_long(one[0]) for one in self._shards)
        if not self.pool.distributes(max(len(self._shards) // 2, long)):
            return self._held.quanta(method, weights) * QUANTUM
        tasks = [
            submit(partial(_EncodedShards.quanta, method=method, weights=weights), held)
            for held, submit in self._placed
        ]
        return np.sum(self.pool.gather(tasks), axis=0) * QUANTUM

    def passes(self, method: str, states: Sequence[State], noise: float) -> list[State]:
        if not self.pool.distributes(len(states)):
            return [_pass(self.encoding, self.records, method, state, noise) for state in states]
        shared = self.pool.broadcast(self.encoding), self.pool.broadcast(self.records)
        passes = [partial(_pass, method=method, state=state, noise=noise) for state in states]
        return self.pool.gather([self.pool.submit(one, *shared) for one in passes])


def _pass(encoding: _Encoding, records: Sequence[Record], method: str, state: State, noise: float) -> State:
    random = np.random.default_rng(state["seed"])
    # Roughly like lengths fill the kernels' lanes, and still make other minibatches in each pass.
    lengths = np.array([len(record.sequence) for record in records]) * random.lognormal(0, 0.3, len(records))
    minibatches = np.array_split(np.argsort(lengths), -(-len(records) // encoding.task.minibatch))
    random.shuffle(minibatches)
    encoded = (encoding([records[index] for index in one], noise, random) for one in minibatches)
    return getattr(encoding.labeller, method)(state, (one for one in encoded if one.bounds[-1]), random)


@dataclass
class _EncodedShards:
    """A long record stays as it is, since its features would not fit."""

    encoding: _Encoding
    shards: list[Examples | Record]

    def quanta(self, method: str, weights: Floats) -> Floats:
        """The sum of the labeller's method over the shards, in units of QUANTUM."""
        total: Any = 0.0
        for shard in self.shards:
            for examples in self.encoding.windows(shard, weights) if isinstance(shard, Record) else [shard]:
                statistics = getattr(self.encoding.labeller, method)(weights, examples)
                statistics = np.multiply(statistics, 1 / QUANTUM, dtype=np.float64)
                total += np.rint(statistics, out=statistics)
        return total


def _encode(encoding: _Encoding, shards: list[list[Record]]) -> _EncodedShards:
    encoded = [one[0] if encoding.task.is_long(one[0]) else encoding(one) for one in shards]
    for examples in (one for one in encoded if isinstance(one, Examples)):
        _check_values(encoding.labeller, examples.features)
    return _EncodedShards(encoding, encoded)


def _check_values(labeller: Labeller, features: Sequence[Features]) -> None:
    """They would otherwise show only as an objective that is not finite."""
    for encoder, own in zip(labeller.encoders, features, strict=True):
        values = own.design if isinstance(own, Window) else own.spaced if isinstance(own, DenseWindow) else np.zeros(1)
        if not np.isfinite(least := values.min()) or not np.isfinite(values.max()):
            raise DataError(f"the encoder '{encoder.name}' gives a feature that is NaN or infinite")
        if labeller.generative and least < 0:
            raise DataError(
                f"the encoder '{encoder.name}' gives the feature {least:g}, and the kind '{labeller.name}' takes only "
                "distributions; for real numbers, see --emissions"
            )
