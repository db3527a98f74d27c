"""Embeddings from the protein language model ESM-2, as an encoder."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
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
    Option,
    Options,
    Record,
    Slot,
    UsageError,
    complete_file,
)

ESM = Option("esm", "ESM-2, by its name on the Hugging Face hub or as a folder. Training then uses it.", str)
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
_EMBEDDINGS = Slot[dict[str, Embedding]]("esm embeddings")  # By location.


class Esm(Encoder, frozen=True):
    """The embedding of the residue at each position.

    Attributes:
        model: Where ESM-2 is found unless `--esm` says otherwise.
        whole: Each position also gets the mean over its protein.
    """

    name = "esm"
    options = ESM_OPTIONS
    cost = 25
    model: str
    whole: bool = False
    dimensions: int = 0
    heads: int = 0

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
        if record not in _SOURCE and not (find_spec("torch") and find_spec("transformers")):
            raise UsageError("ESM-2 needs the extra 'esm': in Annotator's source folder, run pip install '.[esm]'")
        _SOURCE[record] = _Source(options["esm"], options["device"], options["embedding_cache"])

    def fitted(self, batch: Batch) -> Self:
        first = self.embedding(batch.records[0])
        return msgspec.structs.replace(self, dimensions=first.vectors.shape[1], heads=first.attention.shape[2])

    def embedding(self, record: Record) -> Embedding:
        """It stays with the record, so tasks share it."""
        location, device, folder = _SOURCE[record]
        location = location or self.model
        if location not in (embeddings := _EMBEDDINGS.setdefault(record, {})):
            embeddings[location] = _embedding(record.sequence, location, device, folder)
        found = embeddings[location]
        if self.dimensions not in (0, found.vectors.shape[1]):
            raise UsageError(f"this model was trained on {self.model}, and {location} is an ESM-2 of another size")
        return found

    def encode(self, batch: Batch) -> Features:
        return DenseWindow(self._vectors(batch), batch.bounds, 0)

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        """Each protein loses some dimensions."""
        kept = (random.random((len(batch.owners), self.width)) >= share) / np.float32(1 - share)
        window = DenseWindow(self._vectors(batch), batch.bounds, 0)
        for scale, (first, last) in zip(kept.astype(np.float32), pairwise(batch.bounds), strict=True):
            window.spaced[first:last] *= scale
        return window

    def _vectors(self, batch: Batch) -> Floats:
        rows = np.empty((batch.positions, self.width), np.float16)
        for owner, (first, last) in zip(batch.owners, pairwise(batch.bounds), strict=True):
            record = batch.records[owner]
            rows[first:last, : self.dimensions] = self.embedding(record).vectors[batch.starts[first:last]]
            if self.whole:
                rows[first:last, self.dimensions :] = self.embedding(record).mean
        return rows


def _embedding(sequence: str, location: str, device: str, folder: Path | None) -> Embedding:
    digest = hashlib.sha256(f"{CACHE_FORMAT} {location} {sequence}".encode()).hexdigest()
    path = folder / digest[:2] / f"{digest}.npy" if folder else None
    if folder and folder.is_file():
        raise UsageError(f"--embedding-cache takes a folder, and {folder} is a file")
    if path and path.exists():
        with suppress(ValueError, EOFError), path.open("rb") as stored:  # A damaged entry is made again.
            return Embedding(np.load(stored), np.load(stored))
    from annotator_proteins.esm_network import embed

    made = Embedding(*embed(sequence, location, device, REACH))
    if path:
        path.parent.mkdir(parents=True, exist_ok=True)
        with complete_file(path) as file:
            for array in (made.vectors, made.attention):
                np.save(file, array)
    return made
