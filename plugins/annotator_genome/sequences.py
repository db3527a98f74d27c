"""The sequences of a genome in FASTA, one at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from annotator.plugin import DataError
from annotator_proteins import looks_like_bases


class Contig(NamedTuple):
    id: str
    line: int
    bases: str


def contigs_of(lines: Iterable[tuple[int, str]], source: str) -> Iterator[Contig]:
    seen: dict[str, int] = {}
    for contig in _entries(lines):
        if seen.setdefault(contig.id, contig.line) != contig.line:
            raise DataError(
                f"{source}:{contig.line}: the id '{contig.id[:80]}' is already used at line {seen[contig.id]}"
            )
        yield checked(contig, source)
    if not seen:
        raise DataError(f"{source} has no sequences in FASTA")


def checked(contig: Contig, source: str) -> Contig:
    # Any other character would shift all the genes after it.
    if contig.bases and not (contig.bases.replace("-", "N").isalpha() and looks_like_bases(contig.bases[:100_000])):
        raise DataError(f"{source}:{contig.line}: '{contig.id[:80]}' is not a sequence of bases")
    return contig


def _entries(lines: Iterable[tuple[int, str]]) -> Iterator[Contig]:
    id_, first, rows = "", 0, list[str]()
    for number, line in lines:
        if (line := line.lstrip("\ufeff \t")).startswith(">"):
            if first:
                yield Contig(id_, first, "".join(rows))
            id_, first, rows = "".join(line[1:].split()[:1]), number, []
        elif not line.startswith((";", "#")):
            rows += line.split()
    if first:
        yield Contig(id_, first, "".join(rows))
