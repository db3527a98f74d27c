"""The columns of the table that every task on proteins has."""

from collections.abc import Callable
from typing import Any

from annotator.plugin import Column, Placement, Result


def _of_gene(name: str, type_: type, value: Callable[[Placement], Any]) -> Column:
    """Of a gene with several copies, the first."""
    return Column(name, type_, lambda result: value(result.genome[0]) if result.genome else None, order=90)


def _edges(gene: Placement) -> tuple[int, int]:
    """Across the origin of a circle, the start is the greater."""
    left, right = (gene.parts[0], gene.parts[-1]) if gene.strand == "+" else (gene.parts[-1], gene.parts[0])
    return left[0] + 1, right[1]


def _cysteines(result: Result) -> int:
    return result.letters().count("C")


PROTEIN_COLUMNS = (
    Column("cysteines", int, _cysteines, order=40, reads_letters=True),
    Column.of_attribute("partial", choices=("start", "end", "both"), order=80),
    _of_gene("contig", str, lambda gene: gene.reference),
    _of_gene("gene_start", int, lambda gene: _edges(gene)[0]),
    _of_gene("gene_end", int, lambda gene: _edges(gene)[1]),
    _of_gene("strand", str, lambda gene: gene.strand),
)
