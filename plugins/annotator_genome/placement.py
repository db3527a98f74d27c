"""The bases that encode a protein and its features."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from annotator.plugin import DataError, Option, Options, Record, Result, Step, Task, lines_of, shown
from annotator_genome.cds import CODON, GENE, Cds
from annotator_genome.gene_file import GeneFile
from annotator_genome.naming import Names


class OwnGenes(Step):
    """For the proteins that were read from a genome."""

    name = "own-genes"
    runs_last = True

    @classmethod
    def wanted(cls, options: Options, tasks: Mapping[str, Task]) -> bool:
        return any(task.record_term == "polypeptide" for task in tasks.values())

    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            result.translated = record in GENE
            if result.translated and not result.genome:
                if cds := GENE[record]:
                    _place(record, result, [cds], self.tasks)
                else:
                    _warn(record, "its CDS is not all in this entry")


class GenomeCoordinates(Step):
    name = "genome-coordinates"
    options = (Option("genome_gff", "Genes in GFF3 or GTF: also give features in genome coordinates.", Path),)
    fills = ("genome",)
    runs_last = for_one_input = True

    def __init__(self, options: Options, tasks: Mapping[str, Task]) -> None:
        super().__init__(options, tasks)
        self.source = shown(options["genome_gff"])
        rows = enumerate((row for _, row in lines_of(options["genome_gff"])), 1)
        genes = list(GeneFile(rows, self.source).genes())
        for _ in rows:
            pass  # Only at its end does a damaged or piped file show what it is.
        if not genes:
            raise DataError(f"{self.source} has no CDS lines")
        self.names = Names(genes)

    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            named, are_copies = self.names.of(record)
            fitting = sum(cds.encodes(record.sequence) for cds in named)
            if not named:
                _warn(record, f"no CDS in {self.source} has this id")
            elif fitting > 1 and not are_copies:
                _warn(record, f"{fitting} CDS of its length have this name, and none has it as its protein_id")
            else:
                _place(record, result, named, self.tasks)


def _warn(record: Record, reason: str) -> None:
    record.warnings.append(f"not placed on the genome: {reason}")


def _place(record: Record, result: Result, genes: Sequence[Cds], tasks: Mapping[str, Task]) -> None:
    """Give the result and its features their bases in each gene that fits, or the record a warning if none does."""
    protein = record.sequence
    if not (fitting := [cds for cds in genes if cds.encodes(protein)]):
        need = CODON * len(protein)
        sizes = f"has {need + genes[0].spare(protein):,} bases, and its {len(protein):,} residues need {need:,}"
        _warn(record, f"its CDS {'is trans-spliced' if genes[0].is_trans_spliced else sizes}")
        return
    if any(cds.spare(protein) % CODON and not cds.may_end_in_codon for cds in fitting):
        record.warnings.append("its CDS ends within a codon, and is not marked partial; it is placed all the same")
    result.genome = [cds.placement(protein, [(0, len(protein))]) for cds in fitting]
    for feature in result.features:
        ends = [(feature.start, feature.start + 1), (feature.end - 1, feature.end)]
        is_link = feature.task in tasks and feature.type in tasks[feature.task].links
        feature.genome = [
            cds.placement(protein, ends if is_link else [(feature.start, feature.end)]) for cds in fitting
        ]
