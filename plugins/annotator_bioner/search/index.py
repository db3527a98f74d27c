"""An open index, and the rankers."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
import numpy as np

from annotator.plugin import DataError, Floats, Integers, PathLike, UsageError
from annotator_bioner.search.field import Field
from annotator_bioner.search.storage import Stored
from annotator_bioner.search.terms import content_stems, name_of, possible_names, stem_of, words_of

RANKERS = ("fused", "bm25", "tfidf", "lsi", "entities", "entities+lsi")
ENTITY_WEIGHT = 0.2
LEAST_TAGGED_SHARE = 0.1
LEAST_SCORE = 1e-5  # Below this, a cosine is rounding error.
LONGEST_QUERY = 10_000


class QueryError(DataError):
    """One query cannot be answered. A batch goes on."""


class Shown(msgspec.Struct, array_like=True):
    """What the index keeps of a document: each entity is its text and type."""

    id: str
    title: str
    entities: list[tuple[str, str]]


class Hit(msgspec.Struct):
    """A document that was found, with the text and type of its entities that the query names or requires."""

    id: str
    score: float
    title: str
    entities: list[tuple[str, str]]


class Index:
    """An index file, memory-mapped. `len` counts its documents, and `types` lists their entity types."""

    def __init__(self, path: PathLike) -> None:
        self._stored = Stored(Path(path))
        self._words, self._entities, self._types = (Field(one, self._stored) for one in ("words", "entities", "types"))
        self.types: list[str] = self._stored.about["types"]

    def __len__(self) -> int:
        return self._words.size

    def search(
        self, query: str, k: int = 10, ranker: str = "fused", entities: Sequence[str] = (), types: Sequence[str] = ()
    ) -> list[Hit]:
        """The k best documents that have all these entities and types. Equal scores come in input order."""
        entities, types = ([one] if isinstance(one, str) else one for one in (entities, types))
        if ranker not in RANKERS or k < 1:
            raise UsageError(f"k must be at least 1, and the ranker one of {', '.join(RANKERS)}")
        required, kinds = list(map(name_of, entities)), list(map(str.casefold, types))
        among = self._having(dict(zip(required, entities, strict=True)), dict(zip(kinds, types, strict=True)))
        words, names = self._terms(query)
        if ranker.startswith("entities") and not names:
            raise QueryError(f"the query names no entity of the index, which the ranker '{ranker}' needs")
        scores = self._scores(ranker, words, names)
        best = _best(scores, k) if among is None else among[_best(scores[among], k)]
        wanted, hits = {*names, *required}, []
        for document, score in zip(best.tolist(), scores[best].tolist(), strict=True):
            text = self._stored.rows("shown", *self._stored.rows("shown bounds", document, document + 2).tolist())
            shown = msgspec.json.decode(text, type=Shown)
            matching = [one for one in shown.entities if one[1].casefold() in kinds or name_of(one[0]) in wanted]
            hits.append(Hit(shown.id, round(score, 6), shown.title, matching))
        return hits

    def _having(self, names: dict[str, str], kinds: dict[str, str]) -> Integers | None:
        """The documents that meet the requirements, each given with the user's spelling; None if there are none."""
        among = None
        for field, terms in ((self._entities, names), (self._types, kinds)):
            for term, given in terms.items():
                if not len(documents := field.documents(term)):
                    what = f"the entity '{given}'" if terms is names else f"the type '{given}'"
                    known = "" if terms is names else f"; its types: {', '.join(self.types) or 'none'}"
                    raise UsageError(f"no document of the index has {what}{known}")
                among = documents if among is None else np.intersect1d(among, documents, assume_unique=True)
        return among

    def _terms(self, query: str) -> tuple[Counter[str], Counter[str]]:
        """The query's words, and its runs of words that are entities somewhere in the index.

        A query is too short to tag well, and this way a search needs no model.
        """
        if not query.strip():
            raise QueryError("the query is empty")
        if len(query) > LONGEST_QUERY:
            raise QueryError(f"the query has {len(query):,} characters, and the limit is {LONGEST_QUERY:,}")
        words = words_of(query)
        runs = list(possible_names(words))
        as_word = self._words.frequencies(content_stems(words))
        as_entity = self._entities.frequencies(runs)
        # A plain word that a tagger once took for a name would otherwise be the rarest, and so the weightiest, of all.
        names = [
            one
            for one in runs
            if one in as_entity and as_entity[one] > LEAST_TAGGED_SHARE * as_word.get(stem_of(one), 0)
        ]
        if not as_word and not names:
            raise QueryError("no word of the query is in the index; the commonest English words are left out")
        return Counter([*content_stems(words), *self._respelled(names, words)]), Counter(names)

    def _respelled(self, names: list[str], words: list[str]) -> Iterator[str]:
        """A numbered name is one word in some texts and two in others: BRCA-1 must find BRCA1, and IL2 find IL-2."""
        numbered = [name for name in names if re.fullmatch(r"[a-z]{2,}\d+", name)]
        known = self._words.frequencies(numbered)
        for name in numbered:
            if (name in known) != (name in words):
                yield from [name] if name in known else content_stems(re.findall(r"\d+|\D+", name))

    def _scores(self, ranker: str, words: Counter[str], names: Counter[str]) -> Floats:
        if ranker == "fused":
            # Squared, BM25 decides among the few close matches and leaves the order of the rest to LSI.
            scores = self._words.bm25(words)
            scores = np.square(scores / (scores.max() or 1)) + self._words.latent_cosines(words)
            return scores + ENTITY_WEIGHT * self._entities.cosines(names)
        if ranker == "bm25":
            return self._words.bm25(words)
        field, terms = (self._entities, names) if ranker.startswith("entities") else (self._words, words)
        return field.latent_cosines(terms) if ranker.endswith("lsi") else field.cosines(terms)


def _best(scores: Floats, k: int) -> Integers:
    found = np.flatnonzero(scores > LEAST_SCORE)
    if len(found) > k:
        found = found[scores[found] >= np.partition(scores[found], -k)[-k]]
    return found[np.argsort(-scores[found], kind="stable")[:k]]
