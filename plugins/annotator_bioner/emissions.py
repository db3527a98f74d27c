"""What an HMM's states emit: at each token, one symbol from each of several alphabets."""

from functools import cached_property
from typing import Literal, Self, cast

import numpy as np
from msgspec.structs import replace

from annotator.plugin import Batch, Encoder, Features, Indicators, Integers
from annotator_bioner.features import Product
from annotator_bioner.hashing import Numbering, joined, packed, unpacked
from annotator_bioner.tokens import Tokens, shifted


class Emission(Encoder, frozen=True):
    """The word or the shape of the token `back` places earlier.

    A word that training saw less than `least_count` times backs off to its ending and shape, then to its shape.
    Rare words so train the symbols that unknown ones will get.
    """

    name = "word-emission"
    what: Literal["word", "shape"] = "word"
    back: int = 0
    least_count: int = 3
    keys: bytes = b""

    @property
    def width(self) -> int:
        """The last two symbols are any other word, and the start of a sentence."""
        return len(self.keys) // 8 + 2

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(unpacked(self.keys))

    def _levels(self, tokens: Tokens) -> list[Integers]:
        words = tokens.words
        finer = [words.lower, joined(words.suffix(3), words.brief)] if self.what == "word" else []
        return [*finer, joined(words.brief, "shape")]

    def fitted(self, batch: Batch) -> Self:
        tokens, kept = cast(Tokens, batch), []
        waiting = tokens.word
        for level in self._levels(tokens):
            keys, key_of, counts = np.unique(level[waiting], return_inverse=True, return_counts=True)
            kept.append(keys[counts >= self.least_count])
            waiting = waiting[counts[key_of] < self.least_count]
        return replace(self, keys=packed(np.concatenate(kept)))

    def encode(self, batch: Batch) -> Features:
        tokens = cast(Tokens, batch)
        symbol = np.full(len(tokens.words), self.width - 2)
        for level in reversed(self._levels(tokens)):
            symbol = np.where((found := self._numbering[level]) >= 0, found, symbol)
        word = shifted(tokens.word, tokens.bounds, -self.back, len(symbol))
        left = Indicators(word, np.arange(len(word) + 1), len(symbol) + 1)
        return Product(left, Indicators(np.append(symbol, self.width - 1), np.arange(len(symbol) + 2), self.width))
