"""Trains the networks of `membrane` and `sorting` in rounds, each from a fresh draw of proteins.

Each network serves twice: on residues alone, and with a language model's vectors added in the stretches that this
first look finds. A step learns both.
"""

import time
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import torch
from barrel_teacher import taught_barrels
from heads import MOST_NOISE, SOFT_BORDERS, Example, Head, examples_of, fragment, mutated
from precursors import for_training, kind_of
from threadpoolctl import threadpool_limits
from transformer_torch import PRECISION

from annotator.plugin import Examples, complete_file

SETTINGS: dict[str, Any] = {
    "seed": 0,
    "rounds_without_language_model": 40,
    "minibatch": 24,
    "learning_rate": 0.004,
    "decay": 0.05,
    "most_noise": MOST_NOISE,
    "soft_borders": SOFT_BORDERS,
    "fragments": 0.15,
}
# How many proteins of each kind a round draws. The soluble ones have about their share of a proteome, so no prior
# needs correcting afterwards. Helices and signals that another predictor has placed are drawn less often.
DRAWS = {
    "helical, curated": 125, "helical, structures": 75, "helical, Swiss-Prot": 135, "barrel": 45, "barrel class": 25,
    "signal, experimental": 110, "signal, predicted": 50, "lipoprotein": 35, "tat": 20, "gpi": 30, "no gpi": 10,
    "mitochondrial": 45, "plastid": 20, "soluble": 1300,
}  # fmt: skip


@cache
def pool_of(kind: str) -> list[Example]:
    proteins = taught_barrels() if kind == "taught barrel" else [one for one in for_training() if kind_of(one) == kind]
    print(f"{kind}: {len(examples := examples_of(proteins))} of {len(proteins)}", flush=True)
    return examples


class Minibatch(NamedTuple):
    """The heads that learn from some proteins, and whether those lack their starts and their ends."""

    heads: Sequence[Head]
    ends: tuple[bool, ...]
    proteins: list[Example]


class Training(ABC):
    """The weights and AdamW's state, which a checkpoint holds after each round.

    Args:
        language_model: Its weights, if they are trained too.
    """

    def __init__(
        self, heads: Sequence[Head], settings: dict[str, Any], language_model: dict[str, torch.Tensor]
    ) -> None:
        self.heads, self.settings, self.language_model = heads, settings, language_model
        random, self.networks = np.random.default_rng(settings["seed"]), {}
        for head in heads:
            weights = head.labeller().start(None, random)["point"][0]
            head.labeller()._layers(weights)["features2"][:] *= 0.3  # The language model comes in gently.
            self.networks[head.task.name] = torch.from_numpy(weights)
        groups = [{"params": list(one.values())} for one in (self.networks, language_model)]
        self.optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=settings["decay"], fused=True)
        for tensor in language_model.values():
            tensor.requires_grad_()
        self.rounds = self.rounds_in_bfloat16 = 0  # A training may go on with another CPU.

    @abstractmethod
    def run_round(self, random: np.random.Generator) -> None: ...

    def finished(self, checkpoint: Path) -> Self:
        """Goes on from the checkpoint, if there is one."""
        threadpool_limits(1)
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # Sure labels have tiny gradients, and some CPUs are slow on those.
        if checkpoint.exists():
            self.load(checkpoint)
        while self.rounds < self.settings["rounds"]:
            began, self.counts = time.monotonic(), Counter()
            self.run_round(np.random.default_rng([self.settings["seed"], self.rounds]))
            self.rounds += 1
            if PRECISION == "bfloat16" and self.rounds > self.settings["rounds_without_language_model"]:
                self.rounds_in_bfloat16 += 1
            self.save(checkpoint)
            counts = ", ".join(f"{name} {count:.0f}" for name, count in self.counts.items())
            print(f"round {self.rounds}, {time.monotonic() - began:.0f} s: {counts}", flush=True)
        return self

    def weights(self, head: Head) -> np.ndarray:
        return self.networks[head.task.name].numpy()

    def save(self, path: Path) -> None:
        arrays = {"rounds": self.rounds, "rounds in bfloat16": self.rounds_in_bfloat16}
        for name, tensor in (self.networks | self.language_model).items():
            arrays[name] = tensor.detach().numpy()
            arrays |= {f"{name}/{key}": value.numpy() for key, value in self.optimiser.state[tensor].items()}
        with complete_file(path) as file:
            np.savez(file, **arrays)

    def load(self, path: Path) -> None:
        with np.load(path) as arrays:
            self.rounds, self.rounds_in_bfloat16 = int(arrays["rounds"]), int(arrays["rounds in bfloat16"])
            for name, tensor in (self.networks | self.language_model).items():
                tensor.detach().copy_(torch.from_numpy(arrays[name]))
                own = (key for key in arrays if key.startswith(f"{name}/"))
                self.optimiser.state[tensor] = {key.split("/")[1]: torch.from_numpy(arrays[key]) for key in own}

    def minibatches(self, draws: dict[str, int], random: np.random.Generator) -> Iterator[list[Example]]:
        """A soluble protein in which neither network sees anything has almost no gradient, so few of those are kept."""
        drawn = {}
        for kind, count in draws.items():
            pool = pool_of(kind)
            drawn[kind] = [mutated(pool[index], random) for index in random.choice(len(pool), count, replace=False)]
        soluble = drawn.pop("soluble")
        seen = zip(*(head.first_look(self.weights(head), soluble) for head in self.heads), strict=True)
        kept = [one for one, stretches in zip(soluble, seen, strict=True) if any(stretches) or random.random() < 0.04]
        self.counts["soluble kept"] = len(kept)
        chosen = [*kept, *(one for own in drawn.values() for one in own)]
        for indices in np.array_split(random.permutation(len(chosen)), len(chosen) // self.settings["minibatch"]):
            yield [chosen[index] for index in indices]

    def cut(self, chosen: list[Example], random: np.random.Generator) -> Minibatch:
        """Some steps cut all their proteins to fragments, and train the topology alone."""
        if random.random() >= self.settings["fragments"]:
            return Minibatch(self.heads, (), chosen)
        membrane, ends = self.heads[0], [(True, False), (False, True), (True, True)][random.integers(3)]
        chosen = [fragment(one, *ends, random) for one in chosen]
        legal = zip(chosen, membrane.has_path(chosen, *ends), strict=True)
        return Minibatch([membrane], ends, [one for one, fits in legal if fits])

    def learn_alone(self, minibatch: Minibatch, random: np.random.Generator, look: str = "alone") -> None:
        for head in minibatch.heads:
            self.add_gradient(head, minibatch.ends, head.examples(minibatch.proteins)[1], look, random)

    def add_gradient(
        self, head: Head, ends: tuple[bool, ...], examples: Examples, look: str, random: np.random.Generator
    ) -> None:
        loss, gradient = head.labeller(*ends).gradient(self.weights(head), examples, random)
        self.counts[f"{head.task.name} {look}"] += loss
        tensor = self.networks[head.task.name]
        tensor.grad = torch.from_numpy(gradient) + (0 if tensor.grad is None else tensor.grad)

    def update(self, progress: float) -> None:
        """`progress` counts rounds. The learning rates rise at first, and then fall along a cosine."""
        settings, (networks, language_model) = self.settings, self.optimiser.param_groups
        falling = 0.5 + 0.5 * np.cos(np.pi * progress / settings["rounds_of_the_cosine"])
        rising = np.clip((progress - settings["rounds_without_language_model"]) / 3, 0, 1)
        networks["lr"] = settings["learning_rate"] * min(progress + 0.01, 1) * falling
        language_model["lr"] = settings.get("language_model_learning_rate", 0) * rising * falling
        # One badly labelled protein must not undo the rest, so every gradient is cut to the same length.
        for group in filter(None, (*([one] for one in networks["params"]), language_model["params"])):
            torch.nn.utils.clip_grad_norm_(group, 1.0)
        self.optimiser.step()
        self.optimiser.zero_grad()
