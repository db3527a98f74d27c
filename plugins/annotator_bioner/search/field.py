"""One field of an open index, and the scores that it gives every document for a query's terms."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from annotator.plugin import Floats, Integers
from annotator_bioner.search import weights
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.terms import keys_of


class Field:
    def __init__(self, name: str, corpus: Corpus) -> None:
        self.name, self.corpus = name, corpus
        self._postings = lru_cache(64)(self._read_postings)

    def known(self, terms: Sequence[str]) -> list[str]:
        """Those that some document has."""
        keys = keys_of(terms)
        found = {at for one in self.corpus.segments for at in one.find(f"{self.name}/keys", keys)[0].tolist()}
        return [terms[at] for at in sorted(found) if len(self.documents(terms[at]))]

    def documents(self, term: str) -> Integers:
        return self._postings(term)[0]

    def _read_postings(self, term: str) -> tuple[Integers, Integers]:
        """The documents that stand and have the term, and its count in each."""
        key, parts = keys_of([term]), [(np.zeros(0, int), np.zeros(0, np.uint16))]
        for start, segment in self.corpus:
            for at in segment.find(f"{self.name}/keys", key)[1].tolist():
                span = segment.rows(f"{self.name}/bounds", at, at + 2).tolist()
                own, counts = (segment.rows(f"{self.name}/{one}", *span) for one in ("documents", "counts"))
                parts.append((own.astype(int) + start, counts))
        documents, counts = map(np.concatenate, zip(*parts, strict=True))
        standing = self.corpus.standing[documents] if len(self.corpus.withdrawn) else slice(None)
        return documents[standing], counts[standing]

    def _of_query(self, query: Counter[str]) -> list[tuple[int, Integers, Integers]]:
        """For each known term: its count in the query, its documents, and its counts in them."""
        return [(count, *own) for term, count in query.items() if len((own := self._postings(term))[0])]

    @cached_property
    def _norms(self) -> Floats:
        return self.corpus.column(f"{self.name}/norms")

    @cached_property
    def _relative_lengths(self) -> Floats:
        lengths = self.corpus.column(f"{self.name}/lengths")
        return lengths / np.float32(lengths.sum(where=self.corpus.standing, dtype=float) / (len(self.corpus) or 1) or 1)

    def cosines(self, query: Counter[str]) -> Floats:
        scores, postings = np.zeros(self.corpus.size, np.float32), self._of_query(query)
        idf = weights.smoothed_idf(np.array([len(documents) for _, documents, _ in postings]), len(self.corpus))
        own = weights.unit(weights.sublinear_tf(np.array([count for count, _, _ in postings])) * idf)
        for factor, (_, documents, counts) in zip(own * idf, postings, strict=True):
            scores[documents] += factor * weights.sublinear_tf(counts) / self._norms[documents]
        return scores

    def bm25(self, query: Counter[str]) -> Floats:
        scores = np.zeros(self.corpus.size, np.float32)
        for count, documents, counts in self._of_query(query):
            scores[documents] += count * weights.bm25(counts, self._relative_lengths[documents], len(self.corpus))
        return scores

    def latent_cosines(self, query: Counter[str]) -> Floats:
        base = self.corpus.base
        found, at = base.find(f"{self.name}/latent keys", keys_of(query))
        if not len(found):
            return np.zeros(self.corpus.size, np.float32)
        projection = np.concatenate([base.rows(f"{self.name}/projection", term, term + 1) for term in at.tolist()])
        direction = weights.unit(weights.sublinear_tf(np.array(list(query.values()))[found]) @ projection)
        return np.concatenate([one.rows(f"{self.name}/vectors") @ direction for one in self.corpus.segments])
