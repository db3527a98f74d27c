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
from annotator_genome.naming import ids_for, is_gene
from annotator_genome.proteins import Ids, description_of, with_protein
from annotator_genome.sequences import Contig, contigs_of
from annotator_genome.translation import GENETIC_CODE, Translation, translated

_FEATURE = re.compile(r"^[^#\t\n]+\t[^\t\n]*\t([^\t\n]+)\t\S+\t\S+\t[^\t\n]*\t[-+.?]\t", re.MULTILINE)
FEWEST_STOPPED = 10  # So many genes with inner stops, if they are half of all, stop the run.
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
        file = GeneFile(lines, source)
        if not (genes := _distinct(file.genes())):
            if options["genome"] and file.first_of_fasta:
                raise UsageError(f"--genome goes with genes in GFF3 or GTF as the input, and {source} has none")
            yield Remark(source, 0, "", "it has no CDS lines")
            return
        if path := options["genome"]:
            with text_file(path) as fasta:
                proteins = _proteins(genes, contigs_of(enumerate(fasta, 1), shown(path)), shown(path), options)
            for number, row in lines:
                if _FEATURE.match(row):
                    raise DataError(f"{source}:{number}: genes follow the sequences; give each file by itself")
        elif file.first_of_fasta:
            proteins = _proteins(genes, contigs_of(chain([file.first_of_fasta], lines), source), source, options)
        else:
            raise UsageError(
                f"{source} has genes and no bases; give it as the input and add --genome FASTA, "
                f"or give the proteins, with --genome-gff {source}"
            )
        ids = Ids()
        for gene, protein in zip(genes, proteins, strict=True):
            record = Record(ids.free(ids_for(gene)), "", _description(gene), source, gene.number)
            if gene.is_pseudogene:
                yield Skipped(source, record.line, record.id, "pseudogene")
            elif isinstance(protein, RecordError):
                yield record.note(str(protein))
            else:
                yield with_protein(record, protein, gene.cds)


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
    # Ensembl has a gene's symbol as its Name, where others repeat an id.
    names = (own.get("Name", "") for own in gene.relatives if is_gene(own) and "gene_id" in own)
    symbol = given.get("gene") or given.get("gene_name") or next(names, "")
    return description_of(given | {"product": product, "gene": symbol})


def _proteins(
    genes: list[Gene], contigs: Iterator[Contig], source: str, options: Options
) -> list[Translation | RecordError]:
    """Each gene's protein, or why it has none. One contig is in memory at a time."""
    waiting: dict[str, list[int]] = defaultdict(list)
    for index, gene in enumerate(genes):
        waiting[gene.cds.reference].append(index)
    found: dict[int, Translation | RecordError] = {}
    example = ""
    for contig in contigs:
        found |= {index: _protein(genes[index], contig, options) for index in waiting.pop(contig.id, ())}
        example = example or contig.id
    if not found:
        reference = genes[0].cds.reference
        raise DataError(f"the genes are on sequences named like '{reference}', and those of {source} like '{example}'")
    coding = [one for index, one in found.items() if isinstance(one, Translation) and not genes[index].is_pseudogene]
    if (stopped := sum("*" in one.protein for one in coding)) >= max(len(coding) / 2, FEWEST_STOPPED):
        raise DataError(
            f"{stopped:,} of {len(coding):,} genes have inner stops in {source}; "
            "it may be another assembly, or they need --genetic-code"
        )
    found |= {index: RecordError(f"{source} has no sequence '{name}'") for name in waiting for index in waiting[name]}
    return [found[index] for index in range(len(genes))]


def _protein(gene: Gene, contig: Contig, options: Options) -> Translation | RecordError:
    if not (code := gene.attributes.get("transl_table", "0")).isdecimal():
        return RecordError(f"there is no genetic code {code[:20]}")
    chosen, exceptions = int(code) or gene.code or options["genetic_code"], gene.attributes.get("transl_except", "")
    try:
        return translated(gene.cds, contig.bases, chosen, exceptions, gene.has_stop)
    except RecordError as error:
        return error.with_traceback(None)  # A traceback would keep the contig in memory.
