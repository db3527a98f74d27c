"""Embeddings from the protein language model ESM-2, as an encoder."""

import hashlib
import logging
import sys
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from importlib.util import find_spec
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple, Self

import msgspec
import numpy as np

from annotator.plugin import (
    Batch,
    DenseWindow,
    Encoder,
    Features,
    Floats,
    Labeller,
    MachineError,
    Option,
    Options,
    Record,
    Slot,
    UsageError,
    complete_file,
    need_extra,
)
from annotator_proteins.esm_weights import PINS, Weights
from annotator_proteins.stretches import Stretch, Vectors, View, views


def _identity(location: str) -> str:
    return Weights(location).identity() if find_spec("huggingface_hub") else location


ESM = Option(
    "esm", "ESM-2, by its name on the Hugging Face hub or as a folder. Training then uses it.", str, identify=_identity
)
ESM_OPTIONS = (
    ESM,
    Option("device", "Where ESM-2 runs: cpu, cuda, cuda:1...", str, "cpu", affects_results=False),
    Option(
        "embedding_cache",
        "A folder that keeps ESM-2's embeddings for later runs, at 1 KB a residue.",
        Path,
        affects_results=False,
    ),
)
REACH = 40  # Attention is kept between a cysteine and this many later ones.
CACHE_FORMAT = 1


@dataclass
class Embedding:
    """What ESM-2 makes of a protein, in float16.

    Attributes:
        vectors: `[residue, dimension]`, from the last layer.
        attention: `[i, j, head]`: the attention, both ways, between the cysteines i and i + 1 + j.
    """

    vectors: Floats
    attention: Floats

    @cached_property
    def mean(self) -> Floats:
        return self.vectors.mean(axis=0, dtype=np.float32)


class _Source(NamedTuple):
    """Where a run gets its embeddings. Without a location, each model uses the ESM-2 that it was trained on."""

    location: str | None
    device: str
    cache: Path | None


_SOURCE = Slot[_Source]("esm")
_EMBEDDINGS = Slot[dict[tuple[str, str], Embedding]]("esm embeddings")  # By the weights' identity and the residues.


class Esm(Encoder, frozen=True):
    """The embedding of the residue at each position.

    Attributes:
        model: Where ESM-2 is found unless `--esm` says otherwise.
        whole: Each position also gets the mean over its protein.
        revision, weights: The hub's revision that it was trained on, and the identity of those weights. An older
            model has neither, and gets the pinned revision.
        on_demand: The vectors are zero but in the stretches that the task hands over.
    """

    name = "esm"
    ignores_headers = True
    options = ESM_OPTIONS
    cost = 25
    model: str
    whole: bool = False
    dimensions: int = 0
    heads: int = 0
    revision: str | msgspec.UnsetType | None = msgspec.UNSET
    weights: str | msgspec.UnsetType = msgspec.UNSET
    on_demand: bool | msgspec.UnsetType = msgspec.UNSET

    @classmethod
    def of(cls, options: Options, kind: type[Labeller], whole: bool = False) -> Self:
        """The encoder that `--esm` asks for in training."""
        if kind.generative or options.get("profiles"):
            raise UsageError("--esm goes neither with an HMM, whose features are distributions, nor with --profiles")
        return cls(options["esm"], whole)

    @property
    def width(self) -> int:
        return self.dimensions * (1 + self.whole)

    def prepare(self, record: Record, options: Options) -> None:
        """The work itself waits for `encode`, which runs on a worker."""
        if record not in _SOURCE:
            need_extra("esm", "ESM-2", "torch", "transformers")
        _SOURCE[record] = _Source(options["esm"], options["device"], options["embedding_cache"])

    def fitted(self, batch: Batch) -> Self:
        first = self.embedding(batch.records[0])
        weights, sizes = Weights(self.model), {"dimensions": first.vectors.shape[1], "heads": first.attention.shape[2]}
        return msgspec.structs.replace(self, revision=weights.hub_revision(), weights=weights.identity(), **sizes)

    def embedding(self, record: Record, residues: str | None = None) -> Embedding:
        """Of the protein, or of some of its residues seen alone. It stays with the record, so tasks share it."""
        location, device, folder = _SOURCE[record]
        weights = (
            Weights(self.model, self.revision or None) if location in (None, self.model) else Weights(str(location))
        )
        embeddings, identity = _EMBEDDINGS.setdefault(record, {}), weights.identity()
        residues = residues or record.sequence
        if (identity, residues) not in embeddings:
            embeddings[identity, residues] = _embedding(residues, weights, device, folder)
        found = embeddings[identity, residues]
        if self.dimensions not in (0, found.vectors.shape[1]):
            raise UsageError(f"this model was trained on {self.model}, and {location} is an ESM-2 of another size")
        if (trained_on := self.weights or (self.model if self.model in PINS else identity)) != identity:
            _warn_of_other_weights(weights.location, trained_on)
        return found

    def encode(self, batch: Batch) -> Features:
        if self.on_demand:
            return self.within(batch, [[] for _ in batch.owners])
        return DenseWindow(self.vectors(batch), batch.bounds, 0)

    def within(self, batch: Batch, stretches: Sequence[Iterable[Stretch]]) -> Features:
        """The features for these stretches of residues in each of the batch's sequences, and zeros elsewhere."""

        def embed(view: View) -> Floats:
            return self.embedding(batch.records[view.owner], view.residues).vectors[view.places]

        # ESM-2 cuts a long stretch into its own windows.
        return Vectors(views(batch, stretches, longest=sys.maxsize), embed, batch.positions, self.width)

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        """Each protein loses some dimensions."""
        kept = (random.random((len(batch.owners), self.width)) >= share) / np.float32(1 - share)
        window = DenseWindow(self.vectors(batch), batch.bounds, 0)
        for scale, (first, last) in zip(kept.astype(np.float32), pairwise(batch.bounds), strict=True):
            window.spaced[first:last] *= scale
        return window

    def vectors(self, batch: Batch) -> Floats:
        """`[position, feature]`."""
        rows = np.empty((batch.positions, self.width), np.float16)
        for owner, (first, last) in zip(batch.owners, pairwise(batch.bounds), strict=True):
            record = batch.records[owner]
            rows[first:last, : self.dimensions] = self.embedding(record).vectors[batch.starts[first:last]]
            if self.whole:
                rows[first:last, self.dimensions :] = self.embedding(record).mean
        return rows


@cache
def _warn_of_other_weights(location: str, trained_on: str) -> None:
    message = "%s has other files than the ESM-2 that the model was trained on (%s); other weights give wrong results"
    logging.getLogger("annotator").warning(message, location, trained_on)


def _embedding(sequence: str, weights: Weights, device: str, folder: Path | None) -> Embedding:
    digest = hashlib.sha256(f"{CACHE_FORMAT} {weights.identity()} {sequence}".encode()).hexdigest()
    path = folder / digest[:2] / f"{digest}.npy" if folder else None
    if folder and folder.is_file():
        raise UsageError(f"--embedding-cache takes a folder, and {folder} is a file")
    if path and path.exists():
        with suppress(ValueError, EOFError), path.open("rb") as stored:  # A damaged entry is made again.
            if len((kept := Embedding(np.load(stored), np.load(stored))).vectors) == len(sequence):
                return kept
    from annotator_proteins.esm_network import embed

    try:
        made = Embedding(*embed(sequence, weights, device, REACH))
    except RuntimeError as error:  # This is how PyTorch says that memory or the device has failed.
        raise MachineError(f"ESM-2 has failed: {str(error)[:300]!r}") from error
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with complete_file(path) as file:
            for array in (made.vectors, made.attention):
                np.save(file, array)
    return made
