"""A window of residues."""

from collections.abc import Sequence
from functools import cache, cached_property

import numpy as np

from annotator.plugin import (
    Batch,
    Encoder,
    Features,
    Floats,
    Integers,
    Record,
    Width,
    Window,
    at_offsets,
    bounds_of,
    indices_in,
    reach_of,
)
from annotator_proteins.alphabet import BACKGROUND, LETTERS, STANDARD, mixtures

# Residues that behave alike share a weight too, so that a rare one learns from the common ones.
CLASSES = ("AILMFV", "ILV", "FWY", "KR", "DE", "DEKR", "NQH", "ST", "AGS")
# Past the window, residues count only by their class and by the band of distances that they are in.
BAND = 5


def class_members() -> Floats:
    return np.array([[residue in members for members in CLASSES] for residue in STANDARD], np.float32)


class Residues(Encoder, frozen=True):
    """Each residue in the window, and perhaps its classes and those in `bands` bands on each side.

    With a window of 1 and no classes, the features are a distribution, as an HMM needs.
    """

    name = "residues"
    ignores_headers = True
    window: Width = 1
    classes: bool = False
    bands: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.bands <= 20:
            raise ValueError("there are 0 to 20 bands")

    @cached_property
    def _design(self) -> Floats:
        """`[offset, symbol, feature]`. The symbol after LETTERS is what lies beyond the sequence."""
        plain = np.vstack([mixtures(), np.zeros(len(STANDARD))])
        classes = plain @ class_members()
        classes = np.column_stack([classes, np.arange(len(plain)) == len(LETTERS)])
        near, reach = np.hstack([plain, classes]) if self.classes else plain, reach_of(self.window)
        offsets = self._offsets
        band = np.sign(offsets) * np.ceil(np.maximum(abs(offsets) - reach, 0) / BAND)
        blocks = [np.multiply.outer(offsets == offset, near) for offset in range(-reach, reach + 1)]
        blocks += [np.multiply.outer(band == one, classes) / BAND for one in range(-self.bands, self.bands + 1) if one]
        return np.concatenate(blocks, axis=2, dtype=np.float32)

    @property
    def _offsets(self) -> np.ndarray:
        reach = reach_of(self.window) + self.bands * BAND
        return np.arange(-reach, reach + 1)

    @property
    def width(self) -> int:
        return self._design.shape[2]

    def feature_names(self) -> Sequence[str]:
        classes = [*(f"[{one}]" for one in CLASSES), "past the end"]
        near = at_offsets([*STANDARD, *(classes if self.classes else ())], self.window)
        bands = (one for one in range(-self.bands, self.bands + 1) if one)
        return [*near, *(f"{name} in band {band:+d}" for band in bands for name in classes)]

    def encode(self, batch: Batch) -> Features:
        return self._window(batch, _symbols_at(batch))

    def noisy(self, batch: Batch, share: float, random: np.random.Generator) -> Features:
        return self._window(batch, substituted(_symbols_at(batch), share, random))

    def _window(self, batch: Batch, symbols: Integers) -> Features:
        return Window(symbols, len(LETTERS), batch.bounds, self._offsets, self._design.reshape(-1, self.width))


def symbols_of(records: Sequence[Record]) -> Integers:
    """The place in LETTERS of each residue, end to end."""
    return indices_in(LETTERS, "".join(record.sequence for record in records))


def _symbols_at(batch: Batch) -> Integers:
    """Those of the batch's positions, which may be only some of the residues."""
    symbols = symbols_of(batch.records)
    if len(symbols) == batch.positions:
        return symbols
    firsts = bounds_of(len(record.sequence) for record in batch.records)[batch.owners]
    return symbols[np.repeat(firsts, np.diff(batch.bounds)) + batch.starts]


def substituted(symbols: Integers, share: float, random: np.random.Generator) -> Integers:
    """With this fraction of the residues replaced as they are in relatives."""
    changed, symbols = np.flatnonzero((random.random(len(symbols)) < share) & (symbols < len(STANDARD))), symbols.copy()
    symbols[changed] = (random.random((len(changed), 1)) > _substitutions()[symbols[changed], :-1]).sum(axis=1)
    return symbols


@cache
def _substitutions() -> Floats:
    """The cumulative chances of what replaces each residue. BLOSUM62 is in half bits."""
    from Bio.Align import substitution_matrices

    blosum = substitution_matrices.load("BLOSUM62")
    odds = np.array([[2 ** (blosum[old][new] / 2) * (old != new) for new in STANDARD] for old in STANDARD]) * BACKGROUND
    return np.cumsum(odds / odds.sum(axis=1, keepdims=True), axis=1)
