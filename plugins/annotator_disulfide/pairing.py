"""Step 2: which bonded cysteine joins which. The pattern is the perfect matching with the largest sum of weights."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from annotator.plugin import Floats, Model, Options, Record, bounds_of
from annotator_disulfide import pair_network, pair_scorer
from annotator_disulfide.jsonl import BOND
from annotator_disulfide.known import ends_of
from annotator_disulfide.pairs import Candidates, candidates, features
from annotator_disulfide.setting import Setting

Bond = tuple[int, int, float]  # Two residues, and the chance that they join each other if both are bonded.
MOST_AT_ONCE = 2000  # Cysteines. More are paired in runs of this many, which keeps the time linear.


def _has_network(model: Model) -> bool:
    return model.labeller.is_network and any(isinstance(one, Setting) for one in model.labeller.encoders)


def fitted(records: Sequence[Record], model: Model, options: Options) -> dict[str, Floats]:
    if not _has_network(model):
        return pair_scorer.fitted([one for one in records if len(ends_of(one, BOND)) > 2], model, options["seed"])
    from annotator_disulfide import pair_training

    return pair_training.fitted([one for one in records if ends_of(one, BOND)], model, options)


def shapes(model: Model) -> dict[str, tuple[int, ...]]:
    """Those of the model's arrays for pairs."""
    if _has_network(model):
        return pair_network.shapes(pair_network.inputs_of(candidates([], []), model))
    return pair_scorer.shapes(features(candidates([], []), model).shape[1], model.parts["out"].size)


def _weights_and_chances(found: Candidates, model: Model) -> tuple[Floats, Floats]:
    """The network's weights are its chances, so a cysteine that was wrongly called bonded breaks no sure bond."""
    if _has_network(model):
        scores = pair_network.scores(pair_network.inputs_of(found, model), model.parts)
        chances = pair_network.chances(found, scores.astype(np.float64))
        return chances, chances
    weights = pair_scorer.scores(features(found, model), model.parts).astype(np.float64)
    return weights, pair_scorer.chances(found, weights)


def paired(records: Sequence[Record], bonded: Sequence[Sequence[int]], model: Model) -> list[list[Bond]]:
    """For each record, the bonds among an even number of its cysteines."""
    bonds: list[list[Bond]] = [[] for _ in records]
    runs = [
        (index, own[at : at + MOST_AT_ONCE])
        for index, own in enumerate(bonded)
        for at in range(0, len(own), MOST_AT_ONCE)
    ]
    sizes = bounds_of(len(run) for _, run in runs)[:-1] // MOST_AT_ONCE
    for first, last in pairwise(np.flatnonzero(np.diff(sizes, prepend=-1, append=-1))):
        owners, sets = zip(*runs[first:last], strict=True)
        found = candidates([records[owner] for owner in owners], sets)
        (weights, chances), owner = _weights_and_chances(found, model), found.owner
        for pair in best_matching(found, weights):
            one, other = found.first[pair], found.second[pair]
            bonds[owners[owner[one]]].append(
                (int(found.residues[one]), int(found.residues[other]), float(chances[pair]))
            )
    return bonds


def best_matching(found: Candidates, weights: Floats) -> list[int]:
    """The pairs of each set's maximum-weight perfect matching (Edmonds 1965). Neighbours always make one."""
    import rustworkx

    chosen, whole = [], np.rint(np.clip(weights, -1e3, 1e3) * 1e6).astype(int).tolist()
    for (start, end), (low, high) in zip(
        pairwise(found.bounds), pairwise(np.searchsorted(found.first, found.bounds)), strict=True
    ):
        graph = rustworkx.PyGraph()
        graph.add_nodes_from(range(end - start))
        ends = (found.first[low:high] - start).tolist(), (found.second[low:high] - start).tolist()
        graph.add_edges_from(list(zip(*ends, range(low, high), strict=True)))
        matching = rustworkx.max_weight_matching(graph, max_cardinality=True, weight_fn=whole.__getitem__)
        chosen += sorted(graph.get_edge_data(*edge) for edge in matching)
    return chosen
