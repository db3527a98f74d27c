"""What an index keeps of a document. All else in the index can be made again from that."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, Self

import msgspec
import numpy as np

from annotator.plugin import Feature, Record
from annotator_bioner.linking.identifiers import identifier_of
from annotator_bioner.search.terms import content_stems, key_of, name_of, words_of

FIELDS = ("words", "entities", "names", "types")
LONGEST_TITLE = 300


class Entity(msgspec.Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """A mention of one thing. `name` is the preferred one of its identifier."""

    text: str
    type: str
    identifier: str = ""
    name: str = ""

    @property
    def term(self) -> str:
        """The same for all spellings of the thing, as far as those are known."""
        return identifier_term(self.identifier) if self.identifier else name_of(self.text)

    @property
    def names(self) -> set[str]:
        return {name_of(self.text), name_of(self.name)} - {""}


def identifier_term(identifier: str) -> str:
    """No name has a blank."""
    return f" {identifier.casefold()}"


class Document(msgspec.Struct, array_like=True, gc=False):
    """`entities` are in order, each with how often it is mentioned."""

    id: str
    text: str
    entities: list[tuple[Entity, int]]
    attributes: dict[str, Any] = {}
    version: int | None = None

    @classmethod
    def of(cls, record: Record, features: Sequence[Feature]) -> Self:
        """Two models that find one mention make it no more frequent."""
        counts, seen = Counter[Entity](), set[tuple[int, int, str]]()
        for one in sorted(features, key=lambda one: one.start):
            for entity in _entities(one, record.sequence):
                counts[entity] += (one.start, one.end, entity.identifier) not in seen
                seen.add((one.start, one.end, entity.identifier))
        return cls(record.id, record.sequence, list(counts.items()), record.attributes, record.version)

    @classmethod
    def unpacked(cls, packed: bytes) -> "Document":
        return _DECODER.decode(zlib.decompress(packed))

    @classmethod
    def of_format_1(cls, shown: bytes) -> Self:
        """That has only the title, and the text and type of each entity."""
        id_, title, entities = msgspec.json.decode(shown, type=tuple[str, str, list[Entity]])
        return cls(id_, title, [(one, 1) for one in entities])

    @property
    def title(self) -> str:
        return self.text.strip().partition("\n")[0][:LONGEST_TITLE]

    def counted(self) -> "Counted":
        terms, concepts = Counter[str](), dict[tuple[str, str], None]()
        for entity, count in self.entities:
            if term := entity.term:
                terms[term] += count
                concepts[entity.type, term] = None
        names = sorted(set().union(*(entity.names for entity, _ in self.entities)))
        types, year = [type_ for type_, _ in concepts], self.attributes.get("year")
        fields = (
            content_stems(words_of(self.text)),
            terms.elements(),
            names,
            sorted({one.casefold() for one in types}),
        )
        return Counted(
            zlib.compress(msgspec.json.encode(self), 1),
            key_of(self.id),
            -1 if self.version is None else self.version,
            year if isinstance(year, int) and 0 < year < 10_000 else 0,
            types,
            b"".join(key_of(term) for _, term in concepts),
            list(map(_packed, fields)),
        )


_DECODER = msgspec.json.Decoder(Document)


def _entities(feature: Feature, text: str) -> list[Entity]:
    """A mention of several things is an entity for each."""
    mention, identifiers = text[feature.start : feature.end], identifier_of(feature).split(",")
    name = str((feature.attributes or {}).get("name") or "")
    names = name.split("; ") if len(identifiers) > 1 else [name]
    names = names if len(names) == len(identifiers) else [""] * len(identifiers)
    return [Entity(mention, feature.type, *pair) for pair in zip(identifiers, names, strict=True)]


class Counted(msgspec.Struct, array_like=True, gc=False):
    """A document as a worker hands it over.

    Attributes:
        id: Its key.
        version, year: -1 and 0 if it has none.
        types, concepts: The type and the key of each different thing that it mentions.
        fields: The keys and the counts of each.
    """

    document: bytes
    id: bytes
    version: int
    year: int
    types: list[str]
    concepts: bytes
    fields: list[tuple[bytes, bytes]]


def _packed(terms: Iterable[str]) -> tuple[bytes, bytes]:
    counts = Counter(terms)
    return b"".join(map(key_of, counts)), np.fromiter(counts.values(), int).clip(max=0xFFFF).astype("<u2").tobytes()
