"""Where a feature begins, as a label of its own. Masks, posteriors and decoders then need to know nothing of it."""

from dataclasses import replace

import numpy as np

from annotator.arrays import Flags, Integers
from annotator.lattice.graph import Graph, matching_pairs

OPENING = "^"


def with_openings(graph: Graph, opening: Flags) -> tuple[Graph, Integers]:
    """The graph in which these arcs lead to states of their own, and the old state that each state stands for.

    A state that other arcs reach too is doubled, with the arcs out of it. Paths correspond one to one.
    """
    states = np.arange(graph.states)
    if not opening.any():
        return graph, states
    opened = np.unique(graph.target[opening])
    doubled = np.intersect1d(opened, graph.target[~opening])
    originals = np.append(states, doubled)
    plain = np.append(states, len(originals))  # The boundary moves behind the doubles.
    first = plain.copy()
    first[doubled] = np.arange(graph.states, len(originals))
    again = np.flatnonzero(np.isin(graph.source, doubled))
    arcs = np.append(np.arange(graph.arcs), again)
    source = np.append(plain[graph.source], first[graph.source[again]])
    target = np.where(opening, first[graph.target], plain[graph.target])[arcs]
    use_arc, use = matching_pairs(graph.use_arc, arcs)

    marked, label = np.unique(graph.label[opened]), graph.label[originals]
    label[first[opened]] = len(graph.labels) + np.searchsorted(marked, graph.label[opened])
    labels = (*graph.labels, *(graph.labels[one] + OPENING for one in marked))
    graph = replace(
        graph,
        labels=labels,
        label=label,
        column=graph.column[originals],
        origin=np.arange(len(originals)),
        source=source,
        target=target,
        use_arc=use_arc,
        use_rule=graph.use_rule[use],
    )
    return graph, originals
