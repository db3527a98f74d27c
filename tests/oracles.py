"""Random problems, and answers to them that share no code with the engine."""

import re
from typing import NamedTuple

import numpy as np

from annotator.arrays import bounds_of
from annotator.lattice.graph import Graph
from annotator.lattice.lattice import Lattice
from annotator.records import Record

# A float32 operation errs by 6e-8, and a tiny problem chains some hundreds of them on values below 30.
FLOAT32 = 2e-5
FLOAT64 = 1e-10

# Two labels, with a silent block, a choice of lengths, a loop and a tie.
HIDDEN_GRAMMAR = """
format = 1
name = "islands"
begin = ["fork"]
end = ["fork"]

[labels]
x = "sea"
y = "island"

[blocks]
fork   = { next = ["sea", "shore"] }
sea    = { label = "x", length = [1, inf], next = ["fork"] }
shore  = { label = "y", next = ["inland", "fork"] }
inland = { label = "y", length = [1, 3], tie = ["shore", "inland"], next = ["fork"] }
"""


class Path(NamedTuple):
    score: float
    states: tuple
    arcs: tuple


def graph_of(arcs, label, column=None):
    """A graph from (source, target) pairs, with one rule an arc."""
    source, target = np.array(arcs).T
    states, each = np.arange(len(label)), np.arange(len(arcs))
    column = states if column is None else np.array(column)
    return Graph(tuple("xyz"), np.array(label), column, states, source, target, each, each, source)


def random_graph(random, states, extra):
    """One cycle through all states and the boundary, and extra arcs, some of them parallel to others."""
    cycle = random.permutation(states + 1)
    arcs = np.vstack([np.c_[cycle, np.roll(cycle, 1)], random.integers(states + 1, size=(extra, 2))])
    return graph_of(random.permutation(arcs), random.integers(3, size=states), random.integers(states, size=states))


def random_lattice(random, graph, lengths, closed=0.05, ties=False):
    """`closed` is the share of weights, scores and labels that are forbidden. Whole numbers give exact ties."""

    def draw(*shape):
        values = random.integers(-1, 1, shape) if ties else random.normal(0, 1.5, shape).astype(np.float32)
        return np.where(random.random(shape) < closed, -np.inf, values.astype(float))

    allowed = random.random((sum(lengths), len(graph.labels))) > 2 * closed if random.random() < 0.7 else None
    return Lattice(graph, draw(graph.arcs), draw(sum(lengths), graph.columns), bounds_of(lengths), allowed)


def tiny_lattices(count, ties=False):
    for seed in range(count):
        random = np.random.default_rng(seed)
        graph = random_graph(random, random.integers(1, 5), random.integers(1, 9))
        yield random_lattice(random, graph, random.permutation(5), ties=ties)


def walks(graph, length):
    """Every way from BEGIN to END through `length` states, as a tuple of arcs."""
    found = [((), graph.states)]
    for step in range(length + 1):
        found = [
            ((*arcs, arc), target)
            for arcs, state in found
            for arc, (source, target) in enumerate(zip(graph.source.tolist(), graph.target.tolist(), strict=True))
            if source == state and (target == graph.states) == (step == length)
        ]
    return [arcs for arcs, _ in found]


def paths(lattice, index):
    """Every legal path of one sequence."""
    graph, found = lattice.graph, []
    at = np.arange(*lattice.bounds[index : index + 2])
    for arcs in walks(graph, len(at)):
        states = graph.target[list(arcs[:-1])]
        score = lattice.weights[list(arcs)].sum() + lattice.scores[at, graph.column[states]].sum(dtype=float)
        if score > -np.inf and (lattice.allowed is None or lattice.allowed[at, graph.label[states]].all()):
            found.append(Path(score, tuple(states.tolist()), arcs))
    return found


def sums(lattice, index):
    """log Z, `posteriors[position, state]` and the arcs' expected counts."""
    found, length = paths(lattice, index), np.diff(lattice.bounds)[index]
    log_z = np.logaddexp.reduce([path.score for path in found])
    posteriors, counts = np.zeros((length, lattice.graph.states)), np.zeros(lattice.graph.arcs)
    for path in found:
        posteriors[np.arange(length), list(path.states)] += np.exp(path.score - log_z)
        np.add.at(counts, list(path.arcs), np.exp(path.score - log_z))
    return log_z, posteriors, counts


def labelled_records(count, length=20, seed=0, labels="xy", unknown=0.0):
    """Runs of labels, each of which favours one letter of ABCD. `unknown` is the share of hidden labels."""
    random, records = np.random.default_rng(seed), []
    for number in range(count):
        size = random.integers(length // 2, length + 1)
        path = np.cumsum(random.integers(len(labels), size=size) * (random.random(size) < 0.4)) + number
        path %= len(labels)
        letters = np.where(random.random(size) < 0.6, path, random.integers(4, size=size))
        known = np.where(random.random(size) < unknown, "?", np.array(list(labels))[path])
        records.append(Record(f"r{number}", "".join("ABCD"[letter] for letter in letters), labels="".join(known)))
    return records


def lattice_of(model, records):
    return model.lattice(model.task.split(records))


def without_sequences(json_lines):
    """The shards in a journal of format 1 were written without these keys."""
    return re.sub(r'"sequence":"\w*",|"tasks":\[[^]]*\],', "", json_lines)
