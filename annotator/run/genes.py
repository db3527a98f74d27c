"""`--genome-gff`: the coding sequences of a gene annotation, and the bases that encode a protein's features."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from annotator.errors import DataError
from annotator.files import PathLike, shown, text_file
from annotator.formats.gff3 import Line, parsed_line
from annotator.records import Placement, Record, Result
from annotator.task import Task

CODON = 3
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

    def codons(self) -> Placement:
        """From the first whole codon on."""
        ordered = sorted(set(self.parts), reverse=self.strand == "-")
        whole = Placement(self.reference, self.strand, [part[:2] for part in ordered])
        return _cut(whole, ordered[0][2], _size(whole))

    def encodes(self, length: int) -> bool:
        """With or without a stop codon."""
        spare = _size(self.codons()) - CODON * length
        return spare in (0, CODON) or (self.partial and -CODON < spare < CODON)


class Genes:
    """Each CDS of a GFF3 file, under every name that a protein may have for it."""

    def __init__(self, path: PathLike) -> None:
        self.source = shown(path)
        self.by_protein: dict[str, list[_Cds]] = defaultdict(list)  # One protein may have several genes.
        self.by_name: dict[str, list[_Cds]] = defaultdict(list)
        chains: dict[tuple[str, str, str], _Cds] = {}
        for line in _cds_lines(path):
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
                cds.partial |= bool({"partial", "start_range", "end_range"} & set(given))
                cds.irregular |= line.strand != cds.strand or "trans-splicing" in given.get("exception", "")
        if not chains:
            raise DataError(f"{self.source} has no CDS lines")

    def place(self, record: Record, result: Result, tasks: Mapping[str, Task]) -> None:
        """Give the result and its features their bases, or the record a warning that says why it has none."""
        copies, length = record.found_in(self.by_protein), len(record.sequence)
        named = copies or record.found_in(self.by_name) or []
        fitting = [cds for cds in named if not cds.irregular and cds.encodes(length)]
        if not fitting or (len(fitting) > 1 and not copies):
            record.warnings.append(f"not placed on the genome: {self._reason(named, len(fitting), length)}")
            return
        result.genome = [_cut(cds.codons(), 0, CODON * length) for cds in fitting]
        for feature in result.features:
            ends = [(feature.start, feature.start + 1), (feature.end - 1, feature.end)]
            spans = ends if feature.type in tasks[feature.task].links else [(feature.start, feature.end)]
            feature.genome = [
                Placement(
                    one.reference,
                    one.strand,
                    [part for start, end in spans for part in _cut(one, CODON * start, CODON * end).parts],
                )
                for one in result.genome
            ]

    def _reason(self, named: list[_Cds], fitting: int, length: int) -> str:
        if not named:
            return f"no CDS in {self.source} has this id"
        if fitting:
            return f"{fitting} CDS of its length have this name, and none has it as its protein_id"
        if any(cds.irregular for cds in named):
            return "its CDS is trans-spliced"
        return f"its CDS has {_size(named[0].codons()):,} bases, and its {length:,} residues need {CODON * length:,}"


def _cds_lines(path: PathLike) -> Iterator[Line]:
    with text_file(path) as file:
        for number, row in enumerate(file, 1):
            if row.upper().startswith(("##FASTA", ">")):
                return
            if not row.strip() or row.lstrip().startswith("#"):
                continue
            line = parsed_line(row, f"{shown(path)}:{number}")
            if line.type.upper() not in ("CDS", "SO:0000316"):
                continue
            if any(re.match(r'\w+ +"', key) for key in line.attributes):
                raise DataError(f"{line.place}: this is GTF; convert it to GFF3, as with 'gffread -o genes.gff3'")
            if line.strand not in ("+", "-") or line.phase not in ("0", "1", "2", "."):
                raise DataError(f"{line.place}: a CDS has the strand + or -, and the phase 0, 1 or 2")
            yield line


def _protein_names(line: Line) -> set[str]:
    """As NCBI, Ensembl and the INSDC name proteins."""
    given = line.attributes
    id_, references = given.get("protein_id"), given.get("Dbxref", given.get("db_xref", "")).split(",")
    names = {one.rpartition(":")[2] for one in references if one.startswith("UniProt")}
    return names | ({id_, id_.rpartition("|")[2], f"{id_}.{given.get('version', 1)}"} if id_ else set())


def _other_names(line: Line, parent: str) -> set[str]:
    names = {parent, *(line.attributes.get(key, "") for key in ("ID", "Name", "locus_tag", "transcript_id"))}
    if line.source.lower().startswith(("prodigal", "pyrodigal")):  # Its gene 2_7 gives the protein SEQUENCE_7.
        names.add(f"{line.reference}_{line.attributes.get('ID', '').rpartition('_')[2]}")
    return (names | {_DECORATION.sub("", name) for name in names}) - {""}


def _size(placement: Placement) -> int:
    return sum(end - start for start, end in placement.parts)


def _cut(placement: Placement, first: int, last: int) -> Placement:
    """The bases `first:last`, counted in the direction of translation."""
    parts, before = [], 0
    for start, end in placement.parts:
        low, high = max(first - before, 0), min(last - before, end - start)
        if low < high:
            parts.append((start + low, start + high) if placement.strand == "+" else (end - high, end - low))
        before += end - start
    return Placement(placement.reference, placement.strand, parts)
