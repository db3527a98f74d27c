"""How distinct words are spelled, as hashes."""

import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np

from annotator.plugin import Flags, Integers, bounds_of, code_points
from annotator_bioner.hashing import hashes, joined

_SHAPES = str.maketrans(
    "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789", "A" * 26 + "a" * 26 + "0" * 10
)


@cache
def _in_ascii(character: str) -> str:
    """The corpora spell Greek letters out, and have no accents or typographic marks."""
    plain = unicodedata.normalize("NFKD", character)[0]
    name = unicodedata.name(plain, "")
    if name.startswith("GREEK") and "LETTER" in name:
        return name.split()[-1].lower().replace("lamda", "lambda")
    if unicodedata.category(plain) == "Pd" or name == "MINUS SIGN":
        return "-"
    if "QUOTATION MARK" in name or name == "PRIME":
        return '"' if "DOUBLE" in name else "'"
    return plain if plain.isascii() and not plain.isspace() else "x" if character.isalpha() else "*"


def in_ascii(text: str) -> str:
    return text if text.isascii() else "".join(one if one.isascii() else _in_ascii(one) for one in text)


class Words:
    """Each array has one hash for each word."""

    def __init__(self, words: Sequence[str]) -> None:
        self.spelled = [word if word.isascii() else "".join(map(_in_ascii, word)) for word in words]
        bounds = bounds_of(map(len, self.spelled))
        self._text, self._starts, self._ends = "".join(self.spelled), bounds[:-1], bounds[1:]
        self._lower = code_points(self._text.lower()).astype(np.uint64)
        self._shapes = code_points(self._text.translate(_SHAPES))
        self.lengths = np.diff(bounds)
        self.lower = hashes(self._lower, self._starts, self._ends)

    def __len__(self) -> int:
        return len(self.spelled)

    @cached_property
    def exact(self) -> Integers:
        return hashes(code_points(self._text), self._starts, self._ends)

    @cached_property
    def shape(self) -> Integers:
        """Gal4 is Aaa0."""
        return hashes(self._shapes, self._starts, self._ends)

    @cached_property
    def brief(self) -> Integers:
        """Gal4 is Aa0."""
        kept = np.diff(self._shapes, prepend=0) != 0
        kept[self._starts] = True
        before = bounds_of(kept)
        return hashes(self._shapes[kept], before[self._starts], before[self._ends])

    @cached_property
    def without_digits(self) -> Integers:
        """Gal4 is gal0."""
        return hashes(np.where(self._shapes == ord("0"), np.uint64(ord("0")), self._lower), self._starts, self._ends)

    @cached_property
    def all_lower(self) -> Flags:
        return np.diff(bounds_of(self._shapes != ord("a"))[np.append(self._starts, len(self._text))]) == 0

    @cached_property
    def solid(self) -> Flags:
        """Whether it is a word or number, and no punctuation."""
        return np.isin(self._shapes[self._starts], code_points("Aa0"))

    def among(self, spellings: Iterable[str]) -> Flags:
        """Whether it is spelled as one of these."""
        return np.isin(self.exact, Words(list(spellings)).exact)

    def prefix(self, length: int) -> Integers:
        return hashes(self._lower, self._starts, np.minimum(self._starts + length, self._ends))

    def suffix(self, length: int) -> Integers:
        return hashes(self._lower, np.maximum(self._ends - length, self._starts), self._ends)

    def grams(self, length: int) -> tuple[Integers, Integers]:
        """The word and the hash of every run of so many letters inside a word."""
        word = np.repeat(np.arange(len(self)), self.lengths)
        starts = np.flatnonzero(np.arange(len(word)) + length < self._ends[word])
        starts = starts[starts > self._starts[word[starts]]]
        return word[starts], joined(hashes(self._lower, starts, starts + length), "gram")
