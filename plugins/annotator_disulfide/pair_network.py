"""Scores each pair of cysteines among its neighbours, for a network on full-length proteins.

    c  = relu(x @ embed)                                  for each bonded cysteine, from the features of step 1
    c += relu(those of c within two places @ along)       for each of LAYERS
    p  = relu(c[i] @ first + c[j] @ second + g @ between)     one for each pair i < j, with its own features g
    p += relu(those of p with i and j within one place @ across)      for each of LAYERS
    score = p @ out

Each product has a bias. So a bond is scored together with those beside it, as a repeated domain has them. Model files
store the weights of this very network, so it may never change.
"""

from collections.abc import Callable, Mapping
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from annotator.plugin import Floats, Integers, Model
from annotator_disulfide.chains import cysteines_of, dense, one_of
from annotator_disulfide.pairs import REACH, SEPARATIONS, Candidates, attention
from annotator_proteins import Esm

CYSTEINE_UNITS, PAIR_UNITS, LAYERS = 96, 32, 2
PLACES_ALONG = range(-2, 3)
PLACES_ACROSS = tuple(product((-1, 0, 1), repeat=2))


class Inputs(NamedTuple):
    """NumPy's arrays, or PyTorch's for training.

    Attributes:
        cysteines, pairs: The features of each.
        along, across: The neighbours of each cysteine and of each pair, with -1 where there is none.
    """

    cysteines: Any
    pairs: Any
    first: Any
    second: Any
    along: Any
    across: Any


def shapes(inputs: Inputs) -> dict[str, tuple[int, ...]]:
    return {
        "embed": (inputs.cysteines.shape[1], CYSTEINE_UNITS),
        "embed bias": (CYSTEINE_UNITS,),
        "along": (LAYERS, len(PLACES_ALONG) * CYSTEINE_UNITS, CYSTEINE_UNITS),
        "along bias": (LAYERS, CYSTEINE_UNITS),
        "first": (CYSTEINE_UNITS, PAIR_UNITS),
        "second": (CYSTEINE_UNITS, PAIR_UNITS),
        "between": (inputs.pairs.shape[1], PAIR_UNITS),
        "between bias": (PAIR_UNITS,),
        "across": (LAYERS, len(PLACES_ACROSS) * PAIR_UNITS, PAIR_UNITS),
        "across bias": (LAYERS, PAIR_UNITS),
        "out": (PAIR_UNITS, 1),
        "out bias": (1,),
    }


def scores(inputs: Inputs, weights: Mapping[str, Any], dropout: Callable[[Any], Any] = lambda units: units) -> Any:
    """It uses only what NumPy and PyTorch spell alike, so training needs no twin."""

    def convolved(rows: Any, neighbours: Any, name: str) -> Any:
        for matrix, bias in zip(weights[name], weights[f"{name} bias"], strict=True):
            seen = rows[neighbours] * (neighbours >= 0)[:, :, None]
            rows = rows + (seen.reshape(len(rows), len(matrix)) @ matrix + bias).clip(min=0)
        return rows

    cysteines = (dropout(inputs.cysteines) @ weights["embed"] + weights["embed bias"]).clip(min=0)
    cysteines = dropout(convolved(dropout(cysteines), inputs.along, "along"))
    pairs = (cysteines @ weights["first"])[inputs.first] + (cysteines @ weights["second"])[inputs.second]
    pairs = (pairs + inputs.pairs @ weights["between"] + weights["between bias"]).clip(min=0)
    return (convolved(pairs, inputs.across, "across") @ weights["out"] + weights["out bias"])[:, 0]


def inputs_of(found: Candidates, model: Model, noise: tuple[float, np.random.Generator] | None = None) -> Inputs:
    batch, encoders, owner = cysteines_of(found.records), model.labeller.encoders, found.owner
    features = (one.noisy(batch, *noise) if noise else one.encode(batch) for one in encoders)
    # Each bonded cysteine's number among all those of the batch.
    span = max((len(record.sequence) for record in found.records), default=0)
    every = np.repeat(batch.owners, np.diff(batch.bounds)) * span + batch.starts
    number = np.searchsorted(every, owner * span + found.residues)
    cysteines = np.hstack([dense(own, one.width)[number] for own, one in zip(features, encoders, strict=True)])
    separation = found.residues[found.second] - found.residues[found.first]
    pairs = [
        one_of(separation, SEPARATIONS),
        np.log(separation)[:, None] - 3,
        one_of(found.second - found.first, (2, 3, 4, 5, 6, 7, 8, 10, 14)),
        one_of(number[found.second] - number[found.first], (2, 3, 4, 5, 6, 7, 8, 10, 14)),
        *(attention(found, one) for one in encoders if isinstance(one, Esm)),
    ]
    along = np.column_stack([_shifted(np.arange(len(owner)), step, owner) for step in PLACES_ALONG])
    return Inputs(cysteines, np.hstack(pairs, dtype=np.float32), found.first, found.second, along, _across(found))


def _shifted(cysteines: Integers, step: int, owner: Integers) -> Integers:
    moved = cysteines + step
    within = (moved >= 0) & (moved < len(owner)) & (owner.take(moved, mode="clip") == owner[cysteines])
    return np.where(within, moved, -1)


def _across(found: Candidates) -> Integers:
    owner, columns = found.owner, []
    for one, other in PLACES_ACROSS:
        first, second = _shifted(found.first, one, owner), _shifted(found.second, other, owner)
        exists = (first >= 0) & (first < second) & (second - first <= REACH)
        columns.append(np.where(exists, np.searchsorted(found.first, first) + second - first - 1, -1))
    return np.column_stack(columns)


def chances(found: Candidates, weights: Floats) -> Floats:
    """Each cysteine picks one of its pairs by a softmax, or with the score 0 none. A pair has the mean of two logs."""
    odds = np.exp(np.clip(weights, -50, 50))
    totals = 1 + found.totals(odds)
    return odds / np.sqrt(totals[found.first] * totals[found.second])
