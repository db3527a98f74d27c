"""`--genome-gff`: the bases that encode a protein and its features."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from annotator.plugin import Option, Options, Placement, Record, Result, Step, Task
from annotator_genome.genes import CODON, Cds, Genes


class GenomeCoordinates(Step):
    name = "genome-coordinates"
    options = (Option("genome_gff", "Genes in GFF3: also give features in genome coordinates.", Path),)
    fills = ("genome",)
    runs_last = for_one_input = True

    def __init__(self, options: Options, tasks: Mapping[str, Task]) -> None:
        super().__init__(options, tasks)
        self.genes = Genes(options["genome_gff"])

    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for record, result in zip(records, results, strict=True):
            self._place(record, result)

    def _place(self, record: Record, result: Result) -> None:
        """Give the result and its features their bases, or the record a warning that says why it has none."""
        sequence = record.sequence
        named, are_copies = self.genes.named(record)
        fitting = [cds for cds in named if cds.encodes(sequence)]
        if not fitting or (len(fitting) > 1 and not are_copies):
            record.warnings.append(f"not placed on the genome: {self._reason(named, len(fitting), sequence)}")
            return
        if any(cds.spare(sequence) % CODON and not cds.partial for cds in fitting):
            record.warnings.append("its CDS ends within a codon, and is not marked partial; it is placed all the same")
        genes = [cds.bases(sequence) for cds in fitting]
        result.genome = [_codons(*gene, [(0, len(sequence))]) for gene in genes]
        for feature in result.features:
            ends = [(feature.start, feature.start + 1), (feature.end - 1, feature.end)]
            is_link = feature.task in self.tasks and feature.type in self.tasks[feature.task].links
            spans = ends if is_link else [(feature.start, feature.end)]
            feature.genome = [_codons(*gene, spans) for gene in genes]

    def _reason(self, named: list[Cds], fitting: int, sequence: str) -> str:
        if not named:
            return f"no CDS in {self.genes.source} has this id"
        if fitting:
            return f"{fitting} CDS of its length have this name, and none has it as its protein_id"
        if any(cds.irregular for cds in named):
            return "its CDS is trans-spliced, or split at the origin"
        need = CODON * len(sequence)
        return (
            f"its CDS has {need + named[0].spare(sequence):,} bases, and its {len(sequence):,} residues need {need:,}"
        )


def _codons(whole: Placement, first: int, spans: Sequence[tuple[int, int]]) -> Placement:
    """The bases of some ranges of residues, if the first codon starts at the base `first` of the whole."""
    parts = []
    for span in spans:
        low, high = (first + CODON * residue for residue in span)
        for start, end in whole.parts:
            if (skipped := max(low, 0)) < (taken := min(high, end - start)):
                parts.append((start + skipped, start + taken) if whole.strand == "+" else (end - taken, end - skipped))
            low, high = low - (end - start), high - (end - start)
    return Placement(whole.reference, whole.strand, parts)
