"""The bundled protein language model, as an encoder. It is the first layers of ESM-2 8M, fine-tuned."""

from collections.abc import Iterable, Sequence
from typing import Literal

from annotator.plugin import Batch, Encoder, Features, Floats, Option
from annotator_proteins.stretches import Stretch, Vectors, View, views

DIMENSIONS = 320
LANGUAGE_MODEL = Option(
    "language_model", "Also train on the vectors of the bundled language model.", default=False, training=True
)


class LanguageModel(Encoder, frozen=True):
    """The language model's vector for the residue at each position.

    Attributes:
        weights: Which of the bundled networks. A released one never changes, so a model that was trained on it holds.
        on_demand: The vectors are zero but in the stretches that the task hands over.
    """

    name = "language-model"
    ignores_headers = True
    cost = 3
    weights: Literal["esm2-2-layers-1"] = "esm2-2-layers-1"
    on_demand: bool = False

    @property
    def width(self) -> int:
        return DIMENSIONS

    def encode(self, batch: Batch) -> Features:
        lengths = [len(batch.records[owner].sequence) for owner in batch.owners]
        return self.within(batch, [[] if self.on_demand else [(0, length)] for length in lengths])

    def within(self, batch: Batch, stretches: Sequence[Iterable[Stretch]]) -> Features:
        """The features for these stretches of residues in each of the batch's sequences, and zeros elsewhere."""
        return Vectors(views(batch, stretches), self._embed, batch.positions, self.width)

    def _embed(self, view: View) -> Floats:
        from annotator_proteins.transformer import embed

        return embed(self.weights, view.residues, tuple(view.places.tolist()))
