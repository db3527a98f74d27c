"""One field of an open index, and the scores that it gives every document for a query's terms."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from annotator.plugin import Floats, Integers
from annotator_bioner.search import weights
from annotator_bioner.search.latent import places
from annotator_bioner.search.storage import Stored
from annotator_bioner.search.terms import keys_of


class Field:
    def __init__(self, name: str, stored: Stored) -> None:
        self.name, self.stored, self.size = name, stored, stored.about["documents"]

    def _rows(self, array: str, start: int = 0, end: int | None = None) -> Any:
        return self.stored.rows(f"{self.name}/{array}", start, end)

    def _spans(self, terms: Sequence[str]) -> dict[str, list[int]]:
        """Where the postings of each known term start and end."""
        found, at = places(self._rows("keys"), keys_of(terms))
        pairs = zip(found.tolist(), at.tolist(), strict=True)
        return {terms[index]: self._rows("bounds", term, term + 2).tolist() for index, term in pairs}

    def frequencies(self, terms: Sequence[str]) -> dict[str, int]:
        """How many documents have each known term."""
        return {term: end - start for term, (start, end) in self._spans(terms).items()}

    def documents(self, term: str) -> Integers:
        return self._rows("documents", *self._spans([term]).get(term, (0, 0)))

    def _postings(self, query: Counter[str]) -> list[tuple[int, Integers, Integers]]:
        """For each known term: its count in the query, its documents, and its counts in them."""
        return [
            (query[term], self._rows("documents", *span), self._rows("counts", *span))
            for term, span in self._spans(list(query)).items()
        ]

    def cosines(self, query: Counter[str]) -> Floats:
        scores, norms, postings = np.zeros(self.size, np.float32), self._rows("norms"), self._postings(query)
        idf = weights.smoothed_idf(np.array([len(documents) for _, documents, _ in postings]), self.size)
        own = weights.unit(weights.sublinear_tf(np.array([count for count, _, _ in postings])) * idf)
        for factor, (_, documents, counts) in zip(own * idf, postings, strict=True):
            scores[documents] += factor * weights.sublinear_tf(counts) / norms[documents]
        return scores

    def bm25(self, query: Counter[str]) -> Floats:
        scores, lengths = np.zeros(self.size, np.float32), self._rows("lengths")
        for count, documents, counts in self._postings(query):
            scores[documents] += count * weights.bm25(counts, lengths[documents], self.size)
        return scores

    def latent_cosines(self, query: Counter[str]) -> Floats:
        found, at = places(self._rows("latent keys"), keys_of(query))
        if not len(found):
            return np.zeros(self.size, np.float32)
        projection = np.concatenate([self._rows("projection", term, term + 1) for term in at.tolist()])
        return self._rows("vectors") @ weights.unit(
            weights.sublinear_tf(np.array(list(query.values()))[found]) @ projection
        )
