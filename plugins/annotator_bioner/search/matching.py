"""The documents that meet the conditions of a search or a count."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

from annotator.plugin import Flags, Integers, UsageError
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.field import Field
from annotator_bioner.search.syntax import Phrase, Query
from annotator_bioner.search.terms import STOP_WORDS, content_stems, words_of

_NUMBERED = re.compile(r"\b([a-z]{2,})(\d+)\b")


def _parts(words: Phrase) -> Phrase:
    """So that IL6 is IL-6, and "Alzheimer's disease" is "Alzheimer disease"."""
    return [one for one in _NUMBERED.sub(r"\1 \2", " ".join(words)).split() if one != "s"] or words


class Matching:
    """`possible` is what the postings allow. They have no positions, so a phrase is sought in the text."""

    def __init__(self, corpus: Corpus, words: Field, query: Query) -> None:
        self.corpus, self.possible = corpus, corpus.standing.copy()
        self._words = words
        self._phrases: list[tuple[str, bool, Flags]] = []  # With whether it is wanted, and who has all its words.
        for stem in query.stems:
            self.require(words, [stem])
        for phrase in query.required:
            self._add(phrase, is_wanted=True)
        for phrase in query.excluded:
            self._add(phrase, is_wanted=False)

    def _add(self, phrase: Phrase, is_wanted: bool) -> None:
        having = self._having_words(parts := _parts(phrase))
        if is_wanted:
            self.possible &= having
        if self.corpus.base.format > 1 or len(phrase) > 1:
            self.corpus.need_format_2("a phrase")
            self._phrases.append((f" {' '.join(parts)} ", is_wanted, having))
        elif not is_wanted:  # It has no texts, so a word goes by its stem.
            self.possible &= ~having

    def _having_words(self, parts: Phrase) -> Flags:
        """A name and its number may be one word or two."""
        having = self.corpus.standing.copy()
        for before, part, after in zip(["", *parts], parts, [*parts[1:], ""], strict=False):
            joined = [one for one in (before + part, part + after) if _NUMBERED.fullmatch(one)]
            if part not in STOP_WORDS:
                having &= self._any_of(map(self._words.documents, content_stems([part, *joined])))
        return having

    def _any_of(self, documents: Iterable[Integers]) -> Flags:
        flags = np.zeros(self.corpus.size, bool)
        for own in documents:
            flags[own] = True
        return flags

    def require(self, field: Field, terms: Sequence[str]) -> None:
        """Any of the terms."""
        self.possible &= self._any_of(map(field.documents, terms))

    def require_years(self, first: int, last: int) -> None:
        self.corpus.need_format_2("--year")
        if not (years := self.corpus.column("years")).any():
            raise UsageError("no document of the index has a year")
        self.possible &= (first <= years) & (years <= last)

    @property
    def reads_texts(self) -> bool:
        return bool(self._phrases)

    def holds(self, number: int) -> bool:
        """For a document that is possible."""
        if not (open_ := [(phrase, is_wanted) for phrase, is_wanted, having in self._phrases if having[number]]):
            return True
        text = f" {' '.join(_parts(words_of(self.corpus.document(number).text)))} "
        return all((phrase in text) == is_wanted for phrase, is_wanted in open_)

    def all(self) -> Integers:
        numbers = np.flatnonzero(self.possible)
        return np.fromiter(filter(self.holds, numbers.tolist()), int) if self.reads_texts else numbers
