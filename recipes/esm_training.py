"""Trains the networks of `membrane-esm` and `sorting-esm`. ESM-2 35M itself stays as it is.

Embedding takes most of the time, so ESM-2 reads a fixed sample of each kind of protein, in the stretches that the
networks find once they have learned on residues alone.
"""

from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import msgspec
import numpy as np
from common import ESM, WORK, keep_as_json
from heads import MEMBRANE, SORTING, Example, mutated
from joint_training import DRAWS, SETTINGS, Minibatch, Training, pool_of

from annotator import Record
from annotator.plugin import DenseWindow
from annotator_membrane import candidates
from annotator_proteins import Esm, Stretch
from annotator_proteins.esm_weights import PINS

ENCODER = Esm(ESM["esm"], False, 480, 240, PINS[ESM["esm"]].revision, ESM["esm"], on_demand=True)
HEADS = (
    replace(MEMBRANE, channels=64, stretches=candidates.of_topology_in_context, language_model=ENCODER),
    replace(SORTING, channels=48, language_model=ENCODER),
)
OWN_SETTINGS = {
    "rounds_without_language_model": 30,
    "rounds": 66,
    "rounds_of_the_cosine": 66,
    "dropped_dimensions": 0.2,
}
# The most proteins of each kind that ESM-2 reads, and how many of them a round draws.
SAMPLE = {
    "helical, curated": 600, "helical, structures": 600, "helical, Swiss-Prot": 300, "barrel": 200,
    "taught barrel": 350, "signal, experimental": 1400, "signal, predicted": 200, "lipoprotein": 500, "tat": 400,
    "gpi": 300, "no gpi": 200, "mitochondrial": 550, "plastid": 350, "soluble": 2800,
}  # fmt: skip
SAMPLE_DRAWS = {kind: DRAWS.get(kind, 30) for kind in SAMPLE} | {"helical, Swiss-Prot": 70, "barrel": 30}
Stretches = dict[str, list[Stretch]]  # By task.


class Read(NamedTuple):
    """A protein with the record that keeps its embeddings."""

    example: Example
    record: Record
    stretches: Stretches

    def with_vectors(self) -> Example:
        vectors = {}
        for task, stretches in self.stretches.items():
            for start, end in stretches:
                rows = vectors.setdefault(task, np.zeros((len(self.record.sequence), ENCODER.width), np.float16))
                rows[start:end] = ENCODER.embedding(self.record, self.record.sequence[start:end]).vectors
        return self.example._replace(vectors=vectors)


class EsmTraining(Training):
    def __init__(self) -> None:
        super().__init__(HEADS, SETTINGS | OWN_SETTINGS, {})

    def run_round(self, random: np.random.Generator) -> None:
        minibatches = list(self.minibatches(DRAWS | {"taught barrel": SAMPLE_DRAWS["taught barrel"]}, random))
        read = self._drawn(random) if self.rounds >= self.settings["rounds_without_language_model"] else []
        for index, chosen in enumerate(minibatches):
            self.learn_alone(self.cut(chosen, random), random)
            if own := [mutated(one.with_vectors(), random) for one in read[index :: len(minibatches)]]:
                self._second_look(self.cut(own, random), random)
            self.update(self.rounds + index / len(minibatches))

    @cached_property
    def _sample(self) -> dict[str, list[Read]]:
        random, chosen = np.random.default_rng(self.settings["seed"]), {}
        for kind, most in SAMPLE.items():
            chosen[kind] = [pool_of(kind)[index] for index in random.permutation(len(pool_of(kind)))[:most]]
        if not (path := WORK / "esm-stretches.json").exists():
            keep_as_json(path, {kind: list(map(self._stretches, own)) for kind, own in chosen.items()})
        sample: dict[str, list[Read]] = {}
        for kind, stretches in msgspec.json.decode(path.read_bytes(), type=dict[str, list[Stretches]]).items():
            for example, own in zip(chosen[kind], stretches, strict=True):
                ENCODER.prepare(record := Record("", example.sequence), ESM | {"device": "cpu"})
                sample.setdefault(kind, []).append(Read(example, record, own))
        return sample

    def _stretches(self, example: Example) -> Stretches:
        return {head.task.name: head.first_look(self.weights(head), [example])[0] for head in self.heads}

    def _drawn(self, random: np.random.Generator) -> list[Read]:
        drawn = [
            self._sample[kind][index]
            for kind, count in SAMPLE_DRAWS.items()
            for index in random.choice(len(self._sample[kind]), count, replace=False)
        ]
        drawn = [one for one in drawn if any(one.stretches.values())]
        return [drawn[index] for index in random.permutation(len(drawn))]

    def _second_look(self, minibatch: Minibatch, random: np.random.Generator) -> None:
        dropped = self.settings["dropped_dimensions"]
        for head in minibatch.heads:
            if read := [one for one in minibatch.proteins if head.task.name in one.vectors]:
                batch, examples = head.examples(read)
                scales = (random.random((len(read), ENCODER.width)) >= dropped) / np.float32(1 - dropped)
                by_protein = zip(read, np.split(batch.starts, batch.bounds[1:-1]), scales, strict=True)
                rows = np.concatenate([one.vectors[head.task.name][own] * scale for one, own, scale in by_protein])
                examples.features[-1] = DenseWindow(rows, batch.bounds, 0)
                self.add_gradient(head, minibatch.ends, examples, "with ESM-2", random)
