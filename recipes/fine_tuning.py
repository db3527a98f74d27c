"""Trains the bundled language model together with the networks that read it.

It reads the stretches that the networks find at each step, so it is spent on true signals and current mistakes.
"""

import numpy as np
import torch
import transformer_torch
from heads import HEADS, MEMBRANE, Example, mutated
from joint_training import DRAWS, SETTINGS, Minibatch, Training
from unlabelled import unlabelled

from annotator_proteins.stretches import views

# It stops where the learning rates are down to a twentieth, since later rounds change little.
OWN_SETTINGS = {
    "rounds_without_teachers": 56,
    "rounds": 101,
    "rounds_of_the_cosine": 118,
    "language_model_learning_rate": 0.0004,
}
# The draws that are model-labelled: by the network on ESM-2 35M, and by the language model for the small network.
TAUGHT_BARRELS, UNLABELLED = 45, 300
BELIEVED = 0.2  # The least posterior of a label that the language model leaves open to the small network.


class FineTuning(Training):
    def __init__(self) -> None:
        super().__init__(HEADS, SETTINGS | OWN_SETTINGS, transformer_torch.pretrained())

    def run_round(self, random: np.random.Generator) -> None:
        has_teachers = self.rounds >= self.settings["rounds_without_teachers"]
        draws = DRAWS | {"taught barrel": TAUGHT_BARRELS} if has_teachers else DRAWS
        minibatches = list(self.minibatches(draws, random))
        taught = self._taught(random) if has_teachers else []
        for index, chosen in enumerate(minibatches):
            self.learn_alone(minibatch := self.cut(chosen, random), random)
            if own := taught[index :: len(minibatches)]:
                self.learn_alone(Minibatch([MEMBRANE], (), own), random, "taught")
            if self.rounds >= self.settings["rounds_without_language_model"]:
                self._second_look(minibatch, random)
            self.update(self.rounds + index / len(minibatches))

    def _taught(self, random: np.random.Generator) -> list[Example]:
        """Unlabelled proteins in which the small network sees something, as the language model labels them."""
        sequences = random.choice(unlabelled(), UNLABELLED, replace=False).tolist()
        unknown = [Example(one, {"membrane": np.ones((len(one), len(MEMBRANE.labels)), bool)}) for one in sequences]
        found, weights = [], self.weights(MEMBRANE)
        for one, stretches in zip(unknown, MEMBRANE.first_look(weights, unknown), strict=True):
            if stretches:
                batch, examples = MEMBRANE.examples([one])
                own = list(views(batch, [stretches]))
                with torch.no_grad():
                    tensors = transformer_torch.embed(self.language_model, texts := [view.residues for view in own])
                vectors = {text: tensor.numpy() for text, tensor in zip(texts, tensors, strict=True)}
                examples.features[-1] = transformer_torch.Trainable(own, batch.positions, vectors, {})
                allowed = MEMBRANE.posteriors(weights, examples) > BELIEVED
                found.append(mutated(Example(one.sequence, {"membrane": allowed}), random))
        return [one for one, fits in zip(found, MEMBRANE.has_path(found), strict=True) if fits]

    def _second_look(self, minibatch: Minibatch, random: np.random.Generator) -> None:
        (heads, ends, chosen), looks = minibatch, {}
        for head in heads:
            stretches = head.first_look(self.weights(head), chosen, *ends)
            if doubted := [index for index, own in enumerate(stretches) if own]:
                batch, examples = head.examples([chosen[index] for index in doubted])
                looks[head] = examples, list(views(batch, [stretches[index] for index in doubted]))
        if not (texts := list(dict.fromkeys(view.residues for _, own in looks.values() for view in own))):
            return
        self.counts["embedded"] += sum(map(len, texts))
        tensors = transformer_torch.embed(self.language_model, texts)
        vectors = {text: tensor.detach().numpy() for text, tensor in zip(texts, tensors, strict=True)}
        gradients = {text: np.zeros_like(own) for text, own in vectors.items()}
        for head, (examples, own) in looks.items():
            examples.features[-1] = transformer_torch.Trainable(own, examples.bounds[-1], vectors, gradients)
            self.add_gradient(head, ends, examples, "with language model", random)
        torch.autograd.backward(tensors, list(map(torch.from_numpy, gradients.values())))
