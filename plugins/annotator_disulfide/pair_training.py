"""Trains `pair_network` with PyTorch. Only `pairing` imports this, and late."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from annotator.plugin import Floats, Model, Options, Record
from annotator_disulfide import pair_network
from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_disulfide.known import ends_of, true_bonds
from annotator_disulfide.pairs import Candidates, candidates

MINIBATCH, LONGEST_RUN = 12, 40  # Proteins, and the cysteines that a step takes from each.
# Step 1 errs, so a step of training loses some bonded cysteines and gains some free ones.
LOST, GAINED = 0.04, 0.12
PASSES_AN_ITERATION = 2


def fitted(records: Sequence[Record], model: Model, options: Options) -> dict[str, Floats]:
    """By AdamW, with the options of step 1. The learning rate falls to zero along a cosine."""
    random, generator = np.random.default_rng(options["seed"]), torch.Generator().manual_seed(options["seed"])
    weights = {}
    for name, shape in pair_network.shapes(pair_network.inputs_of(candidates([], []), model)).items():
        spread = 0 if name.endswith("bias") else 0.7 / math.sqrt(shape[-2])
        weights[name] = (spread * torch.randn(shape, generator=generator)).requires_grad_()
    optimiser = torch.optim.AdamW(weights.values(), weight_decay=options["decay"])

    def dropout(units: torch.Tensor) -> torch.Tensor:
        kept = 1 - options["dropout"]
        return units * (torch.rand(units.shape, generator=generator) < kept) / kept

    orders = [random.permutation(len(records)) for _ in range(PASSES_AN_ITERATION * options["iterations"])]
    steps = [order[first : first + MINIBATCH] for order in orders for first in range(0, len(order), MINIBATCH)]
    for step, indices in enumerate(steps):
        chosen = [records[index] for index in indices]
        found = candidates(chosen, [_as_if_predicted(record, random) for record in chosen])
        inputs = pair_network.inputs_of(found, model, (options["noise"], random))
        scores = pair_network.scores(pair_network.Inputs(*map(torch.from_numpy, inputs)), weights, dropout)
        optimiser.zero_grad()
        loss_of(found, scores).backward()
        torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
        falling = 0.5 + 0.5 * math.cos(math.pi * step / len(steps))
        optimiser.param_groups[0]["lr"] = options["learning_rate"] * min(1, (step + 1) / 30) * falling
        optimiser.step()
    return {name: one.detach().numpy() for name, one in weights.items()}


def _as_if_predicted(record: Record, random: np.random.Generator) -> list[int]:
    """A cysteine of unknown state is as likely to be among the bonded as not."""
    cysteines = [place for place, residue in enumerate(record.sequence) if residue == "C"]
    chance = dict.fromkeys(ends_of(record, INTERCHAIN), 0.5) | dict.fromkeys(ends_of(record, BOND), 1 - LOST)
    chosen = [place for place in cysteines if random.random() < chance.get(place, GAINED)]
    first = random.integers(max(len(chosen) - LONGEST_RUN, 0) + 1)
    return chosen[first : first + LONGEST_RUN]


def loss_of(found: Candidates, scores: torch.Tensor) -> torch.Tensor:
    """Each cysteine of known state picks its true pair, or none. A protein counts as the root of its size."""
    owner, is_true = found.owner, torch.from_numpy(found.are_among(list(map(true_bonds, found.records))))
    unknown = {(index, end) for index, record in enumerate(found.records) for end in ends_of(record, INTERCHAIN)}
    is_known = np.array([one not in unknown for one in zip(owner, found.residues, strict=True)], bool)
    importance = torch.from_numpy(is_known / np.sqrt(np.diff(found.bounds)[owner]))
    first, second, odds = torch.from_numpy(found.first), torch.from_numpy(found.second), scores.clip(max=50).exp()
    totals = torch.ones(len(owner)).index_add(0, first, odds).index_add(0, second, odds)
    return (importance * totals.log()).sum() - ((importance[first] + importance[second]) * scores)[is_true].sum()
