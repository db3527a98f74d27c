"""Training data, encoded once and kept where it is used. Each round, every worker returns one sum."""

import pickle
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotator.arrays import Floats
from annotator.models.labeller import Examples, Labeller
from annotator.options import Options
from annotator.records import Record
from annotator.run.labelling import groups
from annotator.run.pool import Pool
from annotator.task import Task

# Sums of whole multiples of this are exact in float64, so no order of adding, and no number of workers, can
# change a gradient. It is finer than the float32 kernels that give the terms.
QUANTUM = 2.0**-24


@dataclass
class _Encoding:
    task: Task
    labeller: Labeller
    options: Options

    def __call__(self, records: Sequence[Record]) -> Examples:
        batch = self.task.split(records)
        allowed = self.task.training_labels(batch, self.labeller.grammar.graph.labels, self.options)
        return Examples(self.labeller.encode(batch), batch.bounds, allowed)


class Shards:
    """Calling it calls the labeller's named method on every shard, and adds the answers."""

    def __init__(self, task: Task, labeller: Labeller, options: Options, records: Sequence[Record], pool: Pool) -> None:
        shards = [[records[index] for index in group] for group in groups(records, task.training_shard)]
        encoding, self.labeller = _Encoding(task, labeller, options), labeller
        self.client = pool.client_for(len(shards) // 2)  # With less than two shards each, workers only wait.
        if self.client is None:
            self.held = [encoding(shard) for shard in shards]
            return
        self.client.wait_for_workers(1)
        threads = self.client.nthreads()
        workers = [address for address, count in threads.items() for _ in range(count)][: len(shards)]
        self.encoding = pool.share(encoding)
        # Made by a task, a worker's shards are made again if it dies. They are dealt as 0 1 1 0 0 1..., since
        # the first ones have the longest sequences and take the longest.
        turn = [min(index % (2 * len(workers)), ~index % (2 * len(workers))) for index in range(len(shards))]
        self.placed = {}
        for number, address in enumerate(workers):
            own = pickle.dumps([shard for shard, owner in zip(shards, turn, strict=True) if owner == number])
            self.placed[self._submit(address, _encode, own)] = address

    def _submit(self, address: str, function: Any, *arguments: Any) -> Any:
        assert self.client is not None
        softly = {"workers": [address], "allow_other_workers": True}
        return self.client.submit(function, self.encoding, *arguments, pure=False, **softly)

    def __call__(self, method: str, weights: Floats) -> Floats:
        if self.client is None:
            return _quanta(self.labeller, self.held, method, weights) * QUANTUM
        tasks = [self._submit(address, _on_worker, held, method, weights) for held, address in self.placed.items()]
        return np.sum(self.client.gather(tasks), axis=0) * QUANTUM


def _encode(encoding: _Encoding, shards: bytes) -> "_Held":
    return _Held(map(encoding, pickle.loads(shards)))


class _Held(list[Examples]):
    def __sizeof__(self) -> int:
        """Dask moves a task to its data, or its data to the task, by this figure."""
        return 1 << 30


def _on_worker(encoding: _Encoding, held: list[Examples], method: str, weights: Floats) -> Floats:
    return _quanta(encoding.labeller, held, method, weights)


def _quanta(labeller: Labeller, held: list[Examples], method: str, weights: Floats) -> Floats:
    total: Any = 0.0
    for examples in held:
        statistics = np.multiply(getattr(labeller, method)(weights, examples), 1 / QUANTUM, dtype=np.float64)
        total += np.rint(statistics, out=statistics)
    return total
