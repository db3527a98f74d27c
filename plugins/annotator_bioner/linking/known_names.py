"""The names that have identifiers in a model's training data."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import takewhile
from typing import Self

from msgspec import Struct

from annotator.plugin import Record
from annotator_bioner.linking.identifiers import identifier_of
from annotator_bioner.linking.spelling import key_of
from annotator_bioner.variants import short_form

NO_IDENTIFIER = "-"


class KnownNames(Struct, frozen=True, dict=True):
    """A line for each: its type, its key, and the identifiers that it has had, the commonest first, between tabs.

    V600E says nothing without its gene, so a variant's identifier comes after that of the nearest gene and a blank.
    """

    lines: str = ""

    @classmethod
    def learned(cls, records: Sequence[Record]) -> Self:
        """Each text has one vote."""
        votes: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
        for record in {one.sequence: one for one in records}.values():
            for type_, key, identifier in dict.fromkeys(_names(record)):
                votes[type_, key][identifier] += 1
        rows = []
        for (type_, key), counts in votes.items():
            identifiers = [one for one, _ in counts.most_common()]
            if type_ == "Gene":  # A family's name stands for other members in each text.
                identifiers = list(takewhile(lambda one: "," not in one, identifiers))
            # So short a name is one text's own abbreviation, unless the identifier is the user's own too.
            is_one_texts_abbreviation = len(key) < 4 and counts.total() == 1 and next(iter(counts)).startswith("MESH:")
            if key and identifiers and not is_one_texts_abbreviation:
                rows.append([type_, key, *identifiers])
        return cls("".join("\t".join(" ".join(cell.split()) for cell in row) + "\n" for row in rows))

    def before(self, older: "KnownNames") -> Self:
        return type(self)(self.lines + older.lines)

    @cached_property
    def _table(self) -> dict[tuple[str, str], list[str]]:
        rows = (line.split("\t") for line in reversed(self.lines.splitlines()))
        return {(row[0], row[1]): row[2:] for row in rows if len(row) > 2}

    def identifiers(self, type_: str, key: str) -> list[str]:
        return self._table.get((type_, key), [])


def _names(record: Record) -> Iterator[tuple[str, str, str]]:
    linked = [(one, record.sequence[one.start : one.end]) for one in record.features or () if identifier_of(one)]
    genes = [one for one, _ in linked if one.type == "Gene"]
    for feature, mention in linked:
        identifier = identifier_of(feature)
        if feature.type != "Variant":
            yield feature.type, key_of(mention), identifier
        elif genes and identifier.startswith("dbSNP:"):
            nearest = min(genes, key=lambda gene: abs(gene.start - feature.start))
            yield feature.type, short_form(mention), f"{identifier_of(nearest)} {identifier}"
