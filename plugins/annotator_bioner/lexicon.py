"""Lists of terms, matched token by token without regard to case."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self
from unicodedata import normalize

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

from annotator.plugin import DataError, Record, bounds_of, read_table
from annotator_bioner.hashing import Phrases
from annotator_bioner.pooling import UNKNOWN
from annotator_bioner.tags import Spans
from annotator_bioner.tokens import Tokens, tokenise, tokenised


class Lexicon(Struct, frozen=True, dict=True):
    """Terms, one a line, and the number of each one's type.

    Attributes:
        sources: For a term that only one training text has, that text's checksum, and otherwise 0. A text is not
            shown its own terms, or a model would learn to trust the list far more than new texts deserve.
    """

    types: tuple[str, ...] = ()
    terms: str = ""
    type_of: tuple[int, ...] = ()
    sources: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        count = self.terms.count("\n")
        if len(self.type_of) != count or len(self.sources) not in (0, count) or not (
            set(self.type_of) <= set(range(len(self.types)))
        ):  # fmt: skip
            raise ValueError("the terms and their types do not fit each other")

    @classmethod
    def of(cls, votes: dict[str, Counter[str]], sources: tuple[int, ...] = ()) -> Self:
        types = sorted(set().union(*votes.values()))
        type_of = tuple(types.index(counts.most_common(1)[0][0]) for counts in votes.values())
        return cls(tuple(types), "".join(f"{term}\n" for term in votes), type_of, sources)

    @classmethod
    def read(cls, path: Path) -> Self:
        """A type keeps its first spelling, whatever the case of later rows."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        spellings: dict[str, str] = {}
        for _, (term, type_) in read_table(path, ("term", "type"), blanks=False):
            votes[_plain(term)][spellings.setdefault(normalize("NFKC", _plain(type_)), type_)] += 1
        if not votes:
            raise DataError(f"{path} has no terms")
        return cls.of(votes)

    @classmethod
    def learned(cls, tokens: Tokens, hide_own: bool) -> Self:
        """The known entities, each with its commonest type."""
        votes: dict[str, Counter[str]] = defaultdict(Counter)
        sources: dict[str, int] = {}
        for record in tokens.records:
            checksum = _checksum(record)
            for one in (one for one in record.features or () if one.type != UNKNOWN):
                term = _plain(record.sequence[one.start : one.end])
                votes[term][one.type] += 1
                sources[term] = checksum if sources.get(term, checksum) == checksum else 0
        return cls.of(votes, tuple(sources.values()) if hide_own else ())

    def spelled_as(self, types: Iterable[str]) -> Self:
        """With its types in the letter case of these."""
        return replace(self, types=tuple(map(spelling_among(types), self.types)))

    def after(self, older: "Lexicon") -> Self:
        """Both lists, where the older one's types keep their numbers and its terms stay as they were."""
        types = tuple(dict.fromkeys((*older.types, *self.types)))
        type_of = (*older.type_of, *(types.index(self.types[one]) for one in self.type_of))
        sources = (*(older.sources or [0] * len(older.type_of)), *self.sources)
        return type(self)(types, older.terms + self.terms, type_of, sources)

    @cached_property
    def _phrases(self) -> Phrases:
        return phrases_of(self.terms.split("\n")[:-1])

    @cached_property
    def _arrays(self) -> tuple[np.ndarray, np.ndarray]:
        return np.array(self.type_of, int), np.array(self.sources or [0] * len(self.type_of), int)

    def find(self, tokens: Tokens) -> Spans:
        type_of, sources = self._arrays
        readers = np.array([_checksum(record) for record in tokens.records], int)[tokens.owners]
        starts, ends, terms = self._phrases.find(tokens.lower, tokens.bounds, (sources, readers))
        return Spans(starts, ends, type_of[terms])


def spelling_among(types: Iterable[str]) -> Callable[[str], str]:
    """For a type in any letter case. One that is none of them stays as it is."""
    exact = sorted(types)
    folded = {one.casefold(): one for one in reversed(exact)}
    return lambda type_: type_ if type_ in exact else folded.get(type_.casefold(), type_)


def phrases_of(terms: Sequence[str]) -> Phrases:
    """They are found among the `lower` of tokens."""
    tokens = tokenise([tokenised(Record("", "".join(f"{term}\n" for term in terms)))])
    bounds = np.searchsorted(tokens.starts, bounds_of(len(term) + 1 for term in terms))
    return Phrases(tokens.lower, bounds[:-1], bounds[1:])


def _plain(term: str) -> str:
    return " ".join(term.lower().split())


def _checksum(record: Record) -> int:
    return zlib.crc32(record.sequence.encode(errors="replace")) + 1
