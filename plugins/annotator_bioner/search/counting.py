"""In how many of some documents each entity occurs, by year."""

from collections import Counter
from collections.abc import Iterator, Sequence

import msgspec
import numpy as np

from annotator.plugin import Integers, ranges
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.terms import key_of

AT_ONCE = 100_000  # Documents.


class EntityCount(msgspec.Struct):
    """An entity without an identifier is named by one of its spellings. `years` has None for an unknown year."""

    type: str
    identifier: str | None
    name: str
    documents: int
    years: dict[int | None, int]


class Counts(msgspec.Struct):
    """How many documents match, in all and by year, and their commonest entities of each type."""

    documents: int
    years: dict[int | None, int]
    entities: list[EntityCount]


def counts_among(corpus: Corpus, numbers: Integers, types: Sequence[str], k: int) -> Counts:
    years = corpus.column("years")
    entities = [one for type_ in types for one in _commonest(corpus, numbers, type_, k, years)]
    return Counts(len(numbers), _by_year(years[numbers]), entities)


def _by_year(years: Integers) -> dict[int | None, int]:
    counts = np.bincount(years)
    return {year or None: int(counts[year]) for year in np.flatnonzero(counts).tolist()}


def _concepts(corpus: Corpus, numbers: Integers, type_: str) -> Iterator[tuple[Integers, Integers]]:
    """Some at a time: the key of each thing of this type that a document mentions, and that document."""
    for start, segment in corpus:
        if type_ not in segment.about["types"]:
            continue
        within = numbers[slice(*np.searchsorted(numbers, [start, start + segment.size]))] - start
        for own in (within[first : first + AT_ONCE] for first in range(0, len(within), AT_ONCE)):
            starts, ends = segment.take("concepts/bounds", own), segment.take("concepts/bounds", own + 1)
            at = ranges(starts, ends - starts)
            is_of_type = segment.take("concepts/types", at) == segment.about["types"].index(type_)
            yield segment.take("concepts/keys", at[is_of_type]), np.repeat(own + start, ends - starts)[is_of_type]


def _commonest(corpus: Corpus, numbers: Integers, type_: str, k: int, years: Integers) -> list[EntityCount]:
    """One pass finds them, and a second their documents."""
    keys, totals = np.zeros(0, np.uint64), np.zeros(0, int)
    for own, _ in _concepts(corpus, numbers, type_):
        keys, places = np.unique(np.concatenate([keys, own]), return_inverse=True)
        totals = np.bincount(places, np.concatenate([totals, np.ones(len(own))])).astype(int)
    if not len(best := np.sort(keys[np.argsort(-totals, kind="stable")[:k]])):
        return []
    parts = [
        (own[kept], documents[kept])
        for own, documents in _concepts(corpus, numbers, type_)
        for kept in [np.isin(own, best)]
    ]
    keys, documents = map(np.concatenate, zip(*parts, strict=True))
    order = np.argsort(keys, kind="stable")
    groups = np.split(documents[order], np.searchsorted(keys[order], best[1:]))
    found = [_described(corpus, type_, key, own, years) for key, own in zip(best.tolist(), groups, strict=True)]
    return sorted(found, key=lambda one: (-one.documents, one.name))


def _described(corpus: Corpus, type_: str, key: int, documents: Integers, years: Integers) -> EntityCount:
    wanted = key.to_bytes(8, "little")
    some = (one for number in documents[:3].tolist() for one, _ in corpus.document(number).entities)
    [(entity, _)] = Counter(one for one in some if one.type == type_ and key_of(one.term) == wanted).most_common(1)
    name = entity.name or entity.text
    return EntityCount(type_, entity.identifier or None, name, len(documents), _by_year(years[documents]))
