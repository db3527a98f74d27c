"""An open index: its rankers, and its counts."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from annotator.plugin import Floats, Integers, PathLike, UsageError
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.counting import Counts, counts_among
from annotator_bioner.search.field import Field
from annotator_bioner.search.matching import Matching
from annotator_bioner.search.naming import Naming
from annotator_bioner.search.storage import opened, segments_of
from annotator_bioner.search.syntax import Query, QueryError, parsed, years_of
from annotator_bioner.search.terms import content_stems, possible_names, stem_of

RANKERS = ("fused", "bm25", "tfidf", "lsi", "entities", "entities+lsi")
ENTITY_WEIGHT = 0.2
LEAST_TAGGED_SHARE = 0.1
LEAST_SCORE = 1e-5  # Below this, a cosine is rounding error.
Years = str | int | tuple[int | None, int | None] | None


class Hit(msgspec.Struct):
    """A document that was found, with the text and type of its entities that the query names or requires."""

    id: str
    score: float
    title: str
    entities: list[tuple[str, str]]
    attributes: dict[str, Any] = {}


class Index:
    """An index file as it was when opened. `len` counts its documents, and `types` lists their entity types."""

    def __init__(self, path: PathLike) -> None:
        with opened(Path(path)) as file:
            self._corpus = Corpus(segments_of(file, Path(path)))
        self._words, self._types = Field("words", self._corpus), Field("types", self._corpus)
        self._naming, self.types = Naming(self._corpus), self._corpus.types

    def __len__(self) -> int:
        return len(self._corpus)

    def search(
        self,
        query: str = "",
        k: int = 10,
        ranker: str = "fused",
        entities: Sequence[str] = (),
        types: Sequence[str] = (),
        year: Years = None,
    ) -> list[Hit]:
        """The k best documents of these years that have all these entities and types. Equal scores come in input order.

        Without words to rank by, the score is the cosine with the entities.
        """
        if ranker not in RANKERS or k < 1:
            raise UsageError(f"k must be at least 1, and the ranker one of {', '.join(RANKERS)}")
        asked, types = parsed(query), self._spelled(types)
        matching, required = self._matching(asked, entities, year)
        for type_ in types:
            matching.require(self._types, [type_.casefold()])
        if asked.words or not (required or types or year):
            words, names = self._terms(query, asked)
            if ranker.startswith("entities") and not names:
                raise QueryError(f"the query names no entity of the index, which the ranker '{ranker}' needs")
            scores = self._scores(ranker, words, names)
            matching.possible &= scores > LEAST_SCORE
        else:
            names, scores = Counter(), self._naming.entities.cosines(Counter(required))
        ranked = _ranked(scores, np.flatnonzero(matching.possible), None if matching.reads_texts else k)
        best = islice(filter(matching.holds, map(int, ranked)), k)
        return [self._hit(number, float(scores[number]), {*names, *required}, types) for number in best]

    def count(
        self, query: str = "", k: int = 10, entities: Sequence[str] = (), types: Sequence[str] = (), year: Years = None
    ) -> Counts:
        """The k commonest entities of each of these types, or of all, among the documents that meet the conditions.

        A document must have every word of the query.
        """
        self._corpus.need_format_2("a count")
        if k < 1:
            raise UsageError("k must be at least 1")
        asked = parsed(query, needs_every_word=True)
        if query.strip() and not (asked.stems or asked.required or asked.excluded):
            raise QueryError("the query has only the commonest English words, which are left out")
        matching, _ = self._matching(asked, entities, year)
        return counts_among(self._corpus, matching.all(), self._spelled(types) or self.types, k)

    def _spelled(self, types: Sequence[str]) -> list[str]:
        """As the index has them."""
        spelled = []
        for given in [types] if isinstance(types, str) else types:
            if not (own := [one for one in self.types if one.casefold() == given.casefold()]):
                known = ", ".join(self.types) or "none"
                raise UsageError(f"no document of the index has the type '{given}'; its types: {known}")
            spelled += own
        return list(dict.fromkeys(spelled))

    def _matching(self, query: Query, entities: Sequence[str], year: Years) -> tuple[Matching, list[str]]:
        """With the terms of the entities."""
        matching, required = Matching(self._corpus, self._words, query), []
        for terms in map(self._naming.terms, [entities] if isinstance(entities, str) else entities):
            matching.require(self._naming.entities, terms)
            required += terms
        if year is not None:
            matching.require_years(*years_of(year))
        return matching, required

    def _hit(self, number: int, score: float, terms: set[str], types: Sequence[str]) -> Hit:
        document = self._corpus.document(number)
        shown = [(one.text, one.type) for one, _ in document.entities if one.type in types or one.term in terms]
        return Hit(document.id, round(score, 6), document.title, list(dict.fromkeys(shown)), document.attributes)

    def _terms(self, text: str, query: Query) -> tuple[Counter[str], Counter[str]]:
        """The query's words, and the entities that its runs of words stand for somewhere in the index.

        A query is too short to tag well, and this way a search needs no model.
        """
        if not text.strip():
            raise QueryError("the query is empty")
        if query.excluded and not query.words:
            raise QueryError("the query only leaves out; add what to look for")
        stems, names = content_stems(query.words), self._naming.names
        runs = list(possible_names(query.words))
        # A plain word that a tagger once took for a name would otherwise be the rarest, and so the weightiest, of all.
        tagged = [
            one
            for one in names.known(runs)
            if stem_of(one) not in stems
            or len(names.documents(one)) > LEAST_TAGGED_SHARE * len(self._words.documents(stem_of(one)))
        ]
        if not tagged and not self._words.known(stems):
            raise QueryError("no word of the query is in the index; the commonest English words are left out")
        words = Counter([*stems, *self._respelled(tagged, query.words)])
        return words, Counter(map(self._naming.commonest_term, tagged))

    def _respelled(self, names: list[str], words: list[str]) -> Iterator[str]:
        """A numbered name is one word in some texts and two in others: BRCA-1 must find BRCA1, and IL2 find IL-2."""
        numbered = [name for name in names if re.fullmatch(r"[a-z]{2,}\d+", name)]
        known = self._words.known(numbered)
        for name in numbered:
            if (name in known) != (name in words):
                yield from [name] if name in known else content_stems(re.findall(r"\d+|\D+", name))

    def _scores(self, ranker: str, words: Counter[str], names: Counter[str]) -> Floats:
        entities = self._naming.entities
        if ranker == "fused":
            # Squared, BM25 decides among the few close matches and leaves the order of the rest to LSI.
            scores = self._words.bm25(words)
            scores = np.square(scores / (scores.max() or 1)) + self._words.latent_cosines(words)
            return scores + ENTITY_WEIGHT * entities.cosines(names)
        if ranker == "bm25":
            return self._words.bm25(words)
        field, terms = (entities, names) if ranker.startswith("entities") else (self._words, words)
        return field.latent_cosines(terms) if ranker.endswith("lsi") else field.cosines(terms)


def _ranked(scores: Floats, among: Integers, k: int | None) -> Integers:
    """The best first. Past the first k, any may be left out."""
    if k and len(among) > k:
        among = among[scores[among] >= np.partition(scores[among], -k)[-k]]
    return among[np.argsort(-scores[among], kind="stable")]
