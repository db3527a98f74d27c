"""The records of a genome's proteins."""

from collections.abc import Iterable, Mapping
from itertools import chain, count

from annotator.plugin import Record
from annotator_genome.cds import GENE, Cds
from annotator_genome.translation import Translation
from annotator_proteins import MISSING


class Ids:
    """Each protein of a file gets the first of its names that is free. RefSeq gives equal proteins one accession."""

    def __init__(self) -> None:
        self._taken: dict[str, int] = {}  # With the last ending that each has been given.

    def free(self, names: Iterable[str]) -> str:
        first, *others = ("_".join(name.split()) for name in names if name.strip())
        numbered = (f"{first}_{self._next_copy(first)}" for _ in count())
        id_ = next(name for name in chain([first], others, numbered) if name not in self._taken)
        self._taken[id_] = 1
        return id_

    def _next_copy(self, name: str) -> int:
        self._taken[name] += 1
        return self._taken[name]


def description_of(qualifiers: Mapping[str, str]) -> str:
    """The product, and as in NCBI's files of coding sequences the gene's names."""
    names = (f"[{key}={qualifiers[key]}]" for key in ("gene", "locus_tag") if qualifiers.get(key))
    return " ".join([qualifiers.get("product", ""), *names]).strip()


def with_protein(record: Record, translation: Translation, cds: Cds | None) -> Record:
    record.sequence, MISSING[record], GENE[record] = translation.protein, translation.missing, cds
    return record
