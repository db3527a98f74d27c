"""`--genome-gff`: the coding sequences of a gene annotation, and the bases that encode a protein's features."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import unquote

from annotator.errors import DataError
from annotator.files import PathLike, shown, text_file
from annotator.formats.gff3 import Line, parsed_line
from annotator.records import Placement, Record, Result
from annotator.task import Task

CODON = 3
_PARTIAL = ("partial", "start_range", "end_range")
_NCBI_OR_VERSION = re.compile(r"^lcl\|.*_prot_(.*)_\d+$|\.\d+$")
_DECORATION = re.compile(r"^(cds|rna|mrna|transcript|protein)[-:.]|[-:.]cds$", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class _Cds:
    """Each part is a start, an end and a phase.

    Attributes:
        partial: It may end within a codon.
        irregular: Its parts are not read in their order along one strand.
    """

    reference: str
    strand: str
    parts: list[tuple[int, int, int]] = field(default_factory=list)
    partial: bool = False
    irregular: bool = False

    def bases(self, sequence: str) -> tuple[Placement, int]:
        """All its bases, and the one at which this protein's first codon starts.

        That is below 0 where an X stands for the rest of a codon, as in Ensembl's proteins.
        """
        ordered = sorted(set(self.parts), reverse=self.strand == "-")
        phase = ordered[0][2]
        first = phase - CODON if phase and sequence.startswith("X") else phase
        return Placement(self.reference, self.strand, [part[:2] for part in ordered]), first

    def spare(self, sequence: str) -> int:
        """How many bases follow the protein's last codon."""
        whole, first = self.bases(sequence)
        return sum(end - start for start, end in whole.parts) - first - CODON * len(sequence)

    def encodes(self, sequence: str) -> bool:
        return not self.irregular and (1 - CODON if self.partial else 0) <= self.spare(sequence) <= CODON


class Genes:
    """Each CDS of a GFF3 file, under every name that a protein may have for it."""

    def __init__(self, path: PathLike) -> None:
        self.source = shown(path)
        self.by_protein: dict[str, list[_Cds]] = defaultdict(list)  # One protein may have several genes.
        self.by_name: dict[str, list[_Cds]] = defaultdict(list)
        chains: dict[tuple[str, str, str], _Cds] = {}
        circles: dict[str, int] = {}
        for line in _lines(path):
            if line.attributes.get("Is_circular") == "true":
                circles[unquote(line.reference)] = line.end
            if not _is_cds(line):
                continue
            given = line.attributes
            for parent in given.get("Parent", given.get("ID", line.place)).split(","):
                key = (line.reference, parent, given.get("protein_id", ""))
                cds = chains.setdefault(key, _Cds(unquote(line.reference), line.strand))
                if not cds.parts:
                    for name in _protein_names(line):
                        self.by_protein[name].append(cds)
                    for name in _other_names(line, parent):
                        self.by_name[name].append(cds)
                cds.parts.append((line.start, line.end, int(line.phase.replace(".", "0"))))
                cds.partial |= any(given.get(key, "00") not in ("00", "false") for key in _PARTIAL)
                cds.irregular |= line.strand != cds.strand or "trans-splicing" in given.get("exception", "")
        if not chains:
            raise DataError(f"{self.source} has no CDS lines")
        for cds in chains.values():
            across = min(cds.parts)[0] == 0 and max(cds.parts)[1] == circles.get(cds.reference)
            cds.irregular |= across and len(cds.parts) > 1

    def place(self, record: Record, result: Result, tasks: Mapping[str, Task]) -> None:
        """Give the result and its features their bases, or the record a warning that says why it has none."""
        sequence = record.sequence
        copies = record.found_in(self.by_protein) or self.by_protein.get(_NCBI_OR_VERSION.sub(r"\1", record.id))
        named = copies or record.found_in(self.by_name) or []
        fitting = [cds for cds in named if cds.encodes(sequence)]
        if not fitting or (len(fitting) > 1 and not copies):
            record.warnings.append(f"not placed on the genome: {self._reason(named, len(fitting), sequence)}")
            return
        if any(cds.spare(sequence) % CODON and not cds.partial for cds in fitting):
            record.warnings.append("its CDS ends within a codon, and is not marked partial; it is placed all the same")
        genes = [cds.bases(sequence) for cds in fitting]
        result.genome = [_codons(*gene, [(0, len(sequence))]) for gene in genes]
        for feature in result.features:
            ends = [(feature.start, feature.start + 1), (feature.end - 1, feature.end)]
            spans = ends if feature.type in tasks[feature.task].links else [(feature.start, feature.end)]
            feature.genome = [_codons(*gene, spans) for gene in genes]

    def _reason(self, named: list[_Cds], fitting: int, sequence: str) -> str:
        if not named:
            return f"no CDS in {self.source} has this id"
        if fitting:
            return f"{fitting} CDS of its length have this name, and none has it as its protein_id"
        if any(cds.irregular for cds in named):
            return "its CDS is trans-spliced, or split at the origin"
        need = CODON * len(sequence)
        return (
            f"its CDS has {need + named[0].spare(sequence):,} bases, and its {len(sequence):,} residues need {need:,}"
        )


def _lines(path: PathLike) -> Iterator[Line]:
    with text_file(path) as file:
        for number, row in enumerate(file, 1):
            if row.upper().startswith(("##FASTA", ">")):
                return
            if row.strip() and not row.lstrip().startswith("#"):
                yield parsed_line(row, f"{shown(path)}:{number}")


def _is_cds(line: Line) -> bool:
    if line.type.upper() not in ("CDS", "SO:0000316"):
        return False
    if any(re.match(r'\w+ +"', key) for key in line.attributes):
        raise DataError(f"{line.place}: this is GTF; convert it to GFF3, as with 'gffread -o genes.gff3'")
    if line.strand not in ("+", "-") or line.phase not in ("0", "1", "2", "."):
        raise DataError(f"{line.place}: a CDS has the strand + or -, and the phase 0, 1 or 2")
    return True


def _protein_names(line: Line) -> set[str]:
    """As NCBI, Ensembl and the INSDC name proteins."""
    given = line.attributes
    id_, references = given.get("protein_id"), given.get("Dbxref", given.get("db_xref", "")).split(",")
    names = {one.rpartition(":")[2] for one in references if one.startswith("UniProt")}
    return names | ({id_, id_.rpartition("|")[2]} if id_ else set())


def _other_names(line: Line, parent: str) -> set[str]:
    names = {parent, *(line.attributes.get(key, "") for key in ("ID", "Name", "locus_tag", "transcript_id"))}
    if line.source.lower().startswith(("prodigal", "pyrodigal")):  # Its gene 2_7 gives the protein SEQUENCE_7.
        names.add(f"{line.reference}_{line.attributes.get('ID', '').rpartition('_')[2]}")
    return (names | {_DECORATION.sub("", name) for name in names}) - {""}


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
