"""Bare prokaryotic contigs, with genes called by Pyrodigal (Larralde 2022; Hyatt et al. 2010)."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from annotator.plugin import (
    DataError,
    Fit,
    Note,
    Option,
    Options,
    Piece,
    Reader,
    Record,
    StreamReader,
    UsageError,
    need_extra,
)
from annotator_genome.cds import Cds, Part
from annotator_genome.proteins import with_protein
from annotator_genome.sequences import Contig, contigs_of
from annotator_genome.translation import GENETIC_CODE, Translation
from annotator_proteins import Missing

CALL_GENES = Option(
    "call_genes",
    "The input is a prokaryote's contigs. Find their genes, with a model of each file or with those for metagenomes.",
    str,
    choices=("genome", "metagenome"),
)
FEWEST_BASES, MOST_BASES = 20_000, 32_000_000  # From which Prodigal learns a genome's model.


def _check_flags(options: Options) -> None:
    if options["call_genes"]:
        need_extra("contigs", "--call-genes", "pyrodigal")
    if options["call_genes"] == "metagenome" and options["genetic_code"]:
        raise UsageError("--call-genes metagenome chooses each contig's genetic code itself; leave out --genetic-code")


class Contigs(StreamReader):
    """One organism's. They are all read, since its genes are found with a model of it."""

    name = "contigs"
    options = (CALL_GENES, GENETIC_CODE)
    record_term, fills = "polypeptide", ("genome",)
    bulk = 3
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.NONE

    def is_asked_for(self, options: Options) -> bool:
        _check_flags(options)
        return options["call_genes"] == "genome"

    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        contigs, size = [], 0
        for contig in contigs_of(lines, source):
            contigs.append(contig)
            if (size := size + len(contig.bases)) > MOST_BASES:
                break
        if not FEWEST_BASES <= size <= MOST_BASES:
            raise DataError(
                f"{source}: one prokaryote's genome has {FEWEST_BASES:,} to {MOST_BASES:,} bases; "
                "for other contigs give --call-genes metagenome"
            )
        finder = _finder(meta=False)
        try:
            with warnings.catch_warnings(action="ignore"):
                finder.train(*(one.bases for one in contigs), translation_table=options["genetic_code"] or 11)
        except ValueError as error:
            raise DataError(f"{source}: Pyrodigal cannot learn its genes: {error}") from None
        yield from (record for contig in contigs for record in _called(finder, contig, source))


class Metagenome(Reader):
    """Each contig stands alone, so the workers call the genes."""

    name = "metagenome"
    options = (CALL_GENES,)
    record_term, fills = "polypeptide", ("genome",)
    border = re.compile(r">(?<=\n>)")
    opening = ">"
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.NONE

    def is_asked_for(self, options: Options) -> bool:
        return options["call_genes"] == "metagenome"

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        finder = _finder(meta=True)
        for contig in contigs_of(enumerate(io.StringIO(piece.text), piece.line), piece.source):
            yield from _called(finder, contig, piece.source)


def _finder(meta: bool) -> Any:
    """No gene crosses a gap of unknown bases."""
    need_extra("contigs", "calling genes", "pyrodigal")
    import pyrodigal

    return pyrodigal.GeneFinder(meta=meta, mask=True)


def _called(finder: Any, contig: Contig, source: str) -> Iterator[Record]:
    for number, gene in enumerate(finder.find_genes(contig.bases), 1):
        edges, strand = (gene.partial_begin, gene.partial_end), "+" if gene.strand == 1 else "-"
        missing = Missing(*edges[:: gene.strand])
        cds = Cds(contig.id, (Part(gene.begin - 1, gene.end, strand),), 0, missing, any(missing))
        record = Record(f"{contig.id}_{number}", "", "", source, contig.line)
        yield with_protein(record, Translation(gene.translate(include_stop=False), missing), cds)
