"""The coding sequences of a gene annotation, and the names that a protein may have for them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import unquote

from annotator.plugin import DataError, GffLine, PathLike, Placement, Record, gff_line, lines_of, shown

CODON = 3
_PARTIAL = ("partial", "start_range", "end_range")
_NCBI_OR_VERSION = re.compile(r"^lcl\|.*_prot_(.*)_\d+$|\.\d+$")
_DECORATION = re.compile(r"^(cds|rna|mrna|transcript|protein)[-:.]|[-:.]cds$", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Cds:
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
        self.by_protein: dict[str, list[Cds]] = defaultdict(list)  # One protein may have several genes.
        self.by_name: dict[str, list[Cds]] = defaultdict(list)
        chains: dict[tuple[str, str, str], Cds] = {}
        circles: dict[str, int] = {}
        for line in _lines(path):
            if line.attributes.get("Is_circular") == "true":
                circles[unquote(line.reference)] = line.end
            if not _is_cds(line):
                continue
            given = line.attributes
            for parent in given.get("Parent", given.get("ID", line.place)).split(","):
                key = (line.reference, parent, given.get("protein_id", ""))
                cds = chains.setdefault(key, Cds(unquote(line.reference), line.strand))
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

    def named(self, record: Record) -> tuple[list[Cds], bool]:
        """The CDS that have a name of the protein, and whether they are the copies of its gene, and not rivals."""
        copies = record.found_in(self.by_protein) or self.by_protein.get(_NCBI_OR_VERSION.sub(r"\1", record.id))
        return copies or record.found_in(self.by_name) or [], bool(copies)


def _lines(path: PathLike) -> Iterator[GffLine]:
    """The sequences at the end are read too, since only there does a damaged or piped file show what it is."""
    in_sequences = False
    for place, row in lines_of(path):
        in_sequences = in_sequences or row[:7].upper().startswith(("##FASTA", ">"))
        if not in_sequences and row.strip() and not row.lstrip().startswith("#"):
            yield gff_line(row, place)


def _is_cds(line: GffLine) -> bool:
    if line.type.upper() not in ("CDS", "SO:0000316"):
        return False
    if any(re.match(r'\w+ +"', key) for key in line.attributes):
        raise DataError(f"{line.place}: this is GTF; convert it to GFF3, as with 'gffread -o genes.gff3'")
    if line.strand not in ("+", "-") or line.phase not in ("0", "1", "2", "."):
        raise DataError(f"{line.place}: a CDS has the strand + or -, and the phase 0, 1 or 2")
    return True


def _protein_names(line: GffLine) -> set[str]:
    """As NCBI, Ensembl and the INSDC name proteins."""
    given = line.attributes
    id_, references = given.get("protein_id"), given.get("Dbxref", given.get("db_xref", "")).split(",")
    names = {one.rpartition(":")[2] for one in references if one.startswith("UniProt")}
    return names | ({id_, id_.rpartition("|")[2]} if id_ else set())


def _other_names(line: GffLine, parent: str) -> set[str]:
    names = {parent, *(line.attributes.get(key, "") for key in ("ID", "Name", "locus_tag", "transcript_id"))}
    if line.source.lower().startswith(("prodigal", "pyrodigal")):  # Its gene 2_7 gives the protein SEQUENCE_7.
        names.add(f"{line.reference}_{line.attributes.get('ID', '').rpartition('_')[2]}")
    return (names | {_DECORATION.sub("", name) for name in names}) - {""}
