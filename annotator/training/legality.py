"""Whether a grammar has a path for a record's known labels, and what to do if it has none."""

import logging
from collections.abc import Sequence
from functools import partial

import numpy as np

from annotator.batch import Batch
from annotator.grammar.compiler import Grammar
from annotator.lattice.lattice import Lattice
from annotator.models.barring import barred
from annotator.options import Options
from annotator.pipeline.labelling import dead_ends, groups
from annotator.records import Record
from annotator.tasks.known import KNOWN
from annotator.tasks.task import Task
from annotator.tasks.windows import chain_of, window_of


def _unscored(task: Task, grammar: Grammar, options: Options, batch: Batch) -> Lattice:
    """Every path that the letters and the known labels allow has the score 0."""
    graph = grammar.graph if grammar.graph.restricted else grammar.graph.tied(np.zeros(grammar.graph.states, int))
    scores = np.zeros((batch.positions, graph.columns), np.float32)
    for column, positions in barred(grammar, batch).items():
        scores[positions, column] = -np.inf
    return Lattice(
        graph, np.zeros(graph.arcs), scores, batch.bounds, task.training_labels(batch, graph.labels, options)
    )


def dead_ends_of_labels(task: Task, records: Sequence[Record], grammar: Grammar, options: Options) -> dict[int, int]:
    """By the `id` of each record whose labels the grammar rejects, the position where it does."""
    ends, unscored = dict[int, int](), partial(_unscored, task, grammar, options)
    for group in ([records[index] for index in own] for own in groups(records, task.group)):
        if not task.is_long(group[0]):
            lattice = unscored(batch := task.split(group))
            pathless = lattice.best_paths()[batch.bounds[:-1]] < 0
            ends |= {id(group[index]): end for index, end in dead_ends(lattice, batch, pathless).items()}
        elif (chain := chain_of(group[0], task.split, unscored)).log_z == -np.inf:
            ends[id(group[0])] = min(chain.dead_end(), chain.length - 1)
    return ends


def excused(task: Task, record: Record, grammar: Grammar, options: Options) -> bool:
    """Some features of a chromosome always break a grammar. Those train as unknown, unless they are most.

    They are the ones that the path with the fewest wrong labels disagrees with.
    """
    if record not in KNOWN or not (task.is_long(record) or grammar.graph.restricted):
        return False
    graph = grammar.graph

    def penalised(batch: Batch) -> Lattice:
        lattice = _unscored(task, grammar, options, batch)
        assert lattice.allowed is not None
        scores = lattice.scores[:, lattice.graph.column] - ~lattice.allowed[:, graph.label]
        return Lattice(graph.tied(np.arange(graph.states)), lattice.weights, scores, lattice.bounds)

    paths, _ = (chain := chain_of(record, task.split, penalised)).best_states(1)
    if not len(paths):
        return False
    wrong = []
    for low, high in chain.windows:
        window, core = window_of(record, low, high)
        allowed = task.training_labels(task.split([window]), graph.labels, options)[core]
        wrong.append(low + np.flatnonzero(~allowed[np.arange(high - low), graph.label[paths[0, low:high]]]))
    known, positions = KNOWN[record], np.concatenate(wrong)
    count, total = known.excuse(positions), len(known.spans)
    if 2 * count > total or 2 * len(positions) > chain.length:
        known.excuse(positions[:0])
        return False
    reason = f"the grammar cannot have {count:,} of its {total:,} features, which train as unknown"
    reason += f"; the first fault is at {positions[0] + 1:,}"
    logging.getLogger("annotator").warning("%s", record.note(reason))
    return True
