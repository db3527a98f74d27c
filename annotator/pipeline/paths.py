"""The best paths of each record, and paths drawn from its posterior, each with its probability."""

import math
import zlib
from collections.abc import Iterator

import numpy as np

from annotator.arrays import Integers, runs
from annotator.errors import RecordError, UsageError
from annotator.lattice.chain import Chain, Paths
from annotator.options import Option, Options
from annotator.pipeline.labelling import Labelled
from annotator.records import Result, StatePath
from annotator.tasks.task import Model

MOST_POSITIONS = 1_000_000_000  # Of all the paths of one record.
PATH_OPTIONS = (
    Option("best_paths", "Also write so many of the likeliest paths (JSON formats).", int, least=1, most=1000),
    Option("sampled_paths", "Also write so many paths drawn from the posterior.", int, least=1, most=100_000),
    Option("seed", "The seed of --sampled-paths.", int, 0, least=0),
)


def check_has_paths(model: Model) -> None:
    if model.task.content != "sequence" or not model.labeller.probabilistic:
        raise UsageError(f"{model.name} has no one path for a record with a probability; paths are for sequences")


def add_paths(results: list[Result], labelled: Labelled, key: str, options: Options) -> None:
    """A record's draws depend on its id and the seed, and not on the records around it."""
    chains = dict(_chains(labelled))
    for name in ("best_paths", "sampled_paths"):
        if not (count := options.get(name)):
            continue
        found = {}
        for sequence, chain in chains.items():
            if chain.length * count > MOST_POSITIONS:
                raise RecordError(f"its paths would have more than {MOST_POSITIONS:,} positions; ask for fewer")
            id_ = results[labelled.batch.owners[sequence]].id
            random = np.random.default_rng([options["seed"], zlib.crc32(id_.encode(errors="replace"))])
            found[sequence] = chain.best(count) if name == "best_paths" else chain.sampled(count, random)
        for owner, path in _described(labelled, found):
            getattr(results[owner], name).setdefault(key, []).append(path)


def _chains(labelled: Labelled) -> Iterator[tuple[int, Chain]]:
    lattice, batch = labelled.decoded.lattice, labelled.batch
    if len(np.unique(batch.owners)) < len(batch.owners):
        raise UsageError(
            f"the task '{labelled.model.task.name}' cuts a record into several sequences, each with its paths"
        )
    for sequence in np.flatnonzero((np.diff(batch.bounds) > 0) & (labelled.decoded.log_z > -np.inf)).tolist():
        yield sequence, lattice if isinstance(lattice, Chain) else lattice.chain(sequence)


def _described(labelled: Labelled, found: dict[int, Paths]) -> Iterator[tuple[int, StatePath]]:
    """The task makes the features of all the first paths at once, then of all the second ones, and so on."""
    model, batch, decoded = labelled.model, labelled.batch, labelled.decoded
    graph = decoded.lattice.graph
    for rank in range(max((len(one.states) for one in found.values()), default=0)):
        ranked = {sequence: one for sequence, one in found.items() if rank < len(one.states)}
        labels = decoded.labels.copy()
        for sequence, paths in ranked.items():
            labels[slice(*batch.bounds[sequence : sequence + 2])] = graph.label.astype(labels.dtype)[paths.states[rank]]
        annotations = model.task.annotate(batch, decoded._replace(labels=labels), model)
        for sequence, paths in ranked.items():
            owner, logarithm = int(batch.owners[sequence]), float(paths.log_probabilities[rank])
            blocks = _blocks(paths.states[rank], graph.origin, model.labeller.grammar.block_names)
            own, probability = annotations[owner], float(f"{math.exp(logarithm):.6g}")
            yield owner, StatePath(probability, round(logarithm, 6), own.labels, blocks, own.features)


def _blocks(states: Integers, origin: Integers, block_names: tuple[str, ...]) -> list[tuple[str, int]]:
    """Each block that the path is in, and for how many positions."""
    names, number = np.unique(block_names, return_inverse=True)
    blocks = number[origin].astype(np.uint16)[states]
    edges = runs(blocks, np.array([0, len(blocks)]))
    return list(zip(names[blocks[edges[:-1]]].tolist(), np.diff(edges).tolist(), strict=True))
