"""Genes in GFF3 or GTF, translated from their genome."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from annotator.plugin import (
    DataError,
    Fit,
    Note,
    Option,
    Options,
    Record,
    RecordError,
    Remark,
    Skipped,
    StreamReader,
    UsageError,
    shown,
    text_file,
)
from annotator_genome.gene_file import Gene, GeneFile
from annotator_genome.naming import ids_for
from annotator_genome.proteins import Ids, description_of, with_protein
from annotator_genome.sequences import Contig, contigs_of
from annotator_genome.translation import GENETIC_CODE, Translation, translated

_FEATURE = re.compile(r"^[^#\t\n]+\t[^\t\n]*\t([^\t\n]+)\t\S+\t\S+\t[^\t\n]*\t[-+.?]\t", re.MULTILINE)
_OF_GENOMES = {"cds", "gene", "mrna", "transcript", "exon", "chromosome", "contig", "scaffold", "supercontig"}


class GenesAndGenome(StreamReader):
    name = "genes"
    options = (Option("genome", "The genome in FASTA, for genes in GFF3 or GTF as the input.", Path), GENETIC_CODE)
    record_term, fills = "polypeptide", ("genome",)
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        """The lines that declare an assembly's contigs may fill all the head."""
        types = {type_.lower() for type_ in _FEATURE.findall(head)} - {"region"}
        is_declared = not types and "##sequence-region" in head and "##FASTA" not in head
        return Fit.CERTAIN if is_declared or types & _OF_GENOMES else Fit.NONE

    def is_asked_for(self, options: Options) -> bool:
        return options["genome"] is not None

    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        file = GeneFile((f"{source}:{number}", row) for number, row in lines)
        if not (genes := _distinct(file.genes())):
            if options["genome"] and file.first_of_fasta:
                raise UsageError(f"--genome goes with genes in GFF3 or GTF as the input, and {source} has none")
            yield Remark(source, 0, "", "it has no CDS lines")
            return
        coding = [gene for gene in genes if not gene.is_pseudogene]
        if path := options["genome"]:
            with text_file(path) as fasta:
                proteins = _proteins(coding, contigs_of(enumerate(fasta, 1), shown(path)), shown(path), options)
            for _ in lines:
                pass  # Only at its end does a damaged file show what it is.
        elif file.first_of_fasta:
            rest = chain([(_line_of(file.first_of_fasta[0]), file.first_of_fasta[1])], lines)
            proteins = _proteins(coding, contigs_of(rest, source), source, options)
        else:
            raise UsageError(
                f"{source} has genes and no bases; add --genome FASTA, or give the proteins, with --genome-gff {source}"
            )
        ids = Ids()
        for gene in genes:
            record = Record(ids.free(ids_for(gene)), "", _description(gene), source, _line_of(gene.line.place))
            if (protein := proteins.get(id(gene))) is None:
                yield Skipped(source, record.line, record.id, "pseudogene")
            else:
                yield record.note(protein) if isinstance(protein, str) else with_protein(record, protein, gene.cds)


def _line_of(place: str) -> int:
    return int(place.rpartition(":")[2])


def _distinct(genes: Iterable[Gene]) -> list[Gene]:
    """Transcripts that differ only outside their CDS may share its lines and its protein."""
    first: dict[object, Gene] = {}
    for gene in genes:
        first.setdefault((gene.cds, ids_for(gene)[0]), gene)
    return list(first.values())


def _description(gene: Gene) -> str:
    given: dict[str, str] = {}
    for own in (gene.attributes, *gene.relatives):
        given = own | given
    product = given.get("product") or given.get("description", "")
    return description_of(given | {"product": product, "gene": given.get("gene") or given.get("gene_name", "")})


def _proteins(
    genes: list[Gene], contigs: Iterator[Contig], source: str, options: Options
) -> dict[int, Translation | str]:
    """By each gene's identity, its protein or why it has none. One contig is in memory at a time."""
    waiting: dict[str, list[Gene]] = defaultdict(list)
    for gene in genes:
        waiting[gene.cds.reference].append(gene)
    proteins: dict[int, Translation | str] = {}
    for contig in contigs:
        for gene in waiting.pop(contig.id, ()):
            proteins[id(gene)] = _protein(gene, contig, options)
    if genes and not proteins:
        reference = genes[0].cds.reference
        raise DataError(f"the genes are on sequences such as '{reference}', and {source} has such as '{contig.id}'")
    return proteins | {id(gene): f"{source} has no sequence '{name}'" for name, own in waiting.items() for gene in own}


def _protein(gene: Gene, contig: Contig, options: Options) -> Translation | str:
    if not (code := gene.attributes.get("transl_table", "0")).isdecimal():
        return f"there is no genetic code {code[:20]}"
    chosen, exceptions = int(code) or gene.code or options["genetic_code"], gene.attributes.get("transl_except", "")
    try:
        return translated(gene.cds, contig.bases, chosen, exceptions, gene.has_stop)
    except RecordError as error:
        return str(error)
