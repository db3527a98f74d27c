"""The coding sequences of a GFF3 or GTF file."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from annotator.plugin import DataError, GffLine, gff_line
from annotator_genome.cds import CODON, Cds, Part
from annotator_proteins import Missing

_GTF_ATTRIBUTE = re.compile(r'(\w+) +(?:"([^"]*)"|([^;"\s]+))')
_QUOTED_CELL = re.compile(r'(?<![^\t])"([^\t]*)"(?=\t|\s*$)')
_SPELLINGS = {"id": "ID", "name": "Name", "parent": "Parent"}
_WITHOUT_NAMES = re.compile("exon|intron|start_codon|.*utr|.*match.*", re.IGNORECASE)
Attributes = dict[str, str]


class Gene(NamedTuple):
    """A CDS and what its file says of it.

    Attributes:
        line: Its first.
        attributes: Those of that line. `Parent` is its one transcript, and `type` is added for each relative.
        relatives: The attributes of its ancestors, nearest first, and of the proteins that derive from them.
        has_stop: It has a stop_codon line.
        code: The genetic code that Prodigal notes for its contig.
    """

    cds: Cds
    line: GffLine
    attributes: Attributes
    relatives: list[Attributes]
    has_stop: bool
    code: int | None

    @property
    def number(self) -> int:
        """That of its first line."""
        return int(self.line.place.rpartition(":")[2])

    @property
    def is_pseudogene(self) -> bool:
        return any(
            own.get("pseudo", "false").lower() != "false"
            or "pseudogene" in own
            or any("pseudogen" in own.get(key, "") for key in _KINDS)
            for own in (self.attributes, *self.relatives)
        )


_KINDS = ("type", "biotype", "gene_biotype", "transcript_biotype", "gene_type", "transcript_type")


class GeneFile:
    """It reads the numbered rows up to any sequences at their end.

    Attributes:
        first_of_fasta: The row that begins those, with its number.
    """

    def __init__(self, rows: Iterable[tuple[int, str]], source: str) -> None:
        self.first_of_fasta: tuple[int, str] | None = None
        self._lines: dict[tuple[str, ...], list[GffLine]] = defaultdict(list)
        self._features: dict[str, Attributes] = {}
        self._derived: dict[str, list[Attributes]] = defaultdict(list)
        self._circles, self._codes, self._stops = dict[str, int](), dict[str, int](), set[str]()
        code = None
        for number, row in rows:
            place = f"{source}:{number}"
            if (row := _unquoted(row)).startswith(("LOCUS ", "ID   ")):
                raise DataError(f"{place}: this is GenBank or EMBL, with its own bases; give it alone as the input")
            if row[:7].upper().startswith(("##FASTA", ">")):
                self.first_of_fasta = number, row
                break
            if row.lstrip().startswith("#"):
                code = int(found[1]) if (found := re.search(r"transl_table=(\d\d?)", row)) else code
            elif row.strip() and (line := _parsed(row, place)):
                self._add(line)
                self._codes |= {line.reference: code} if code else {}
        if alone := [own[0].place for (_, _, owner, *_), own in self._lines.items() if owner == own[0].place]:
            message = "%s: %d CDS lines have no Parent, ID or transcript_id, so each is taken as a whole gene"
            logging.getLogger("annotator").warning(message, alone[0], len(alone))

    def _add(self, line: GffLine) -> None:
        given = line.attributes
        if given.get("Is_circular", "").lower() == "true":
            self._circles[line.reference] = line.end
        if _is_cds(line.type):
            if line.strand not in ("+", "-") or line.phase not in ("0", "1", "2", "."):
                raise DataError(f"{line.place}: a CDS has the strand + or -, and the phase 0, 1 or 2")
            # Copies of a gene may share an ID, and NCBI gives many genes one stand-in for a transcript.
            gene = given.get("locus_tag") or given.get("gene_id", "")
            for parent in given.get("Parent", "").split(","):
                owner = parent or given.get("ID") or gene or line.place
                self._lines[line.reference, parent, owner, gene, given.get("protein_id", "")].append(line)
        elif line.type == "stop_codon":
            self._stops.update(given.get("Parent", "").split(","))
        elif "ID" in given:
            self._features[given["ID"]] = own = given | {"type": line.type}
            for origin in filter(None, given.get("Derives_from", "").split(",")):
                self._derived[origin].append(own)

    def genes(self) -> Iterator[Gene]:
        """In the order of the file. A protein that several transcripts share comes once for each."""
        for (reference, parent, *_), lines in self._lines.items():
            relatives, has_stop = list(self._relatives(parent)), bool(parent) and parent in self._stops
            for own in _apart(lines):
                cds, attributes = _cds(own, self._circles.get(reference)), own[0].attributes | {"Parent": parent}
                yield Gene(cds, own[0], attributes, relatives, has_stop, self._codes.get(reference))

    def _relatives(self, id_: str) -> Iterator[Attributes]:
        seen = set()
        while id_ and id_ not in seen:
            seen.add(id_)
            yield (own := self._features.get(id_, {"ID": id_, "type": "transcript"}))
            yield from self._derived.get(id_, ())
            id_ = own.get("Parent", "").split(",")[0]


def _unquoted(row: str) -> str:
    """A spreadsheet puts quotes around a cell that has some, or a comma."""
    return _QUOTED_CELL.sub(lambda cell: cell[1].replace('""', '"'), row) if '"' in row else row


def _is_cds(type_: str) -> bool:
    return type_.upper() in ("CDS", "SO:0000316")


def _parsed(row: str, place: str) -> GffLine | None:
    """A line that is no CDS may be wrong and do no harm, unless the file is damaged there."""
    columns = row.split("\t")
    if len(columns) >= 8 and _WITHOUT_NAMES.fullmatch(columns[2]):
        return None
    try:
        line = gff_line(row, place)
    except DataError as error:
        if len(columns) < 8 or _is_cds(columns[2].strip()):
            raise
        logging.getLogger("annotator").warning("%s; the line is skipped", error)
        return None
    is_gtf = len(columns) > 8 and re.match(r'\s*\w+ +["\w]', columns[8]) and not re.match(r"[^;\"]*=", columns[8])
    if is_gtf:
        return line._replace(attributes=_as_in_gff3(columns[8], line.type))
    respelled = {_SPELLINGS.get(key.lower(), key): value for key, value in line.attributes.items()}
    return line._replace(attributes=respelled | line.attributes)


def _as_in_gff3(text: str, type_: str) -> Attributes:
    given: Attributes = {}
    for key, quoted, bare in _GTF_ATTRIBUTE.findall(text):
        given[key] = f"{given[key]},{quoted or bare}" if key in given else quoted or bare
    if _is_cds(type_) or type_ == "stop_codon":
        return given | {"Parent": given.get("transcript_id") or given.get("name") or given.get("gene_id", "")}
    return {key: value for key, value in given.items() if key != "ID"}  # Its CDS lines repeat all its names.


def _apart(lines: Sequence[GffLine]) -> list[list[GffLine]]:
    """One transcript may have several CDS, each with its own ID. Other files give an ID to each part of one."""
    by_id: dict[str, list[GffLine]] = defaultdict(list)
    for line in (distinct := {(one.attributes.get("ID"), one.start, one.end): one for one in lines}.values()):
        by_id[line.attributes.get("ID", "")].append(line)
    ordered = sorted({(one.start, one.end) for one in distinct})
    overlap = any(before[1] - after[0] > CODON for before, after in pairwise(ordered))
    return list(by_id.values()) if overlap or len(by_id) < len(distinct) else [list(distinct)]


def _cds(lines: Sequence[GffLine], circle: int | None) -> Cds:
    """`circle` is the length of its contig, if that is circular."""
    given, strand = lines[0].attributes, lines[0].strand
    is_trans_spliced = len({one.strand for one in lines}) > 1 or "trans-splicing" in given.get("exception", "")
    if not is_trans_spliced:
        lines = sorted({(one.start, one.end): one for one in lines}.values(), key=lambda one: one.start)
        if circle and len(lines) > 1 and lines[0].start == 0 and lines[-1].end == circle:
            cut = max(range(1, len(lines)), key=lambda index: lines[index].start - lines[index - 1].end)
            lines = [*lines[cut:], *lines[:cut]]
        lines = lines if strand == "+" else lines[::-1]
    parts = tuple(part for line in lines for part in _within(line, circle))
    missing, phase = _missing([one.attributes for one in lines], strand), int(lines[0].phase.replace(".", "0"))
    is_partial = any(missing) or given.get("partial", "00") not in ("00", "false")
    may_end_in_codon = is_partial or "TERM" in given.get("transl_except", "")
    return Cds(unquote(lines[0].reference), parts, phase, missing, may_end_in_codon, is_trans_spliced)


def _within(line: GffLine, circle: int | None) -> list[Part]:
    """GFF3 counts on past the end of a circle."""
    if not circle or line.end <= circle:
        return [Part(line.start, line.end, line.strand)]
    spans = [(line.start, circle), (max(line.start - circle, 0), line.end - circle)]
    return [Part(start, end, line.strand) for start, end in spans[:: 1 if line.strand == "+" else -1] if start < end]


def _missing(lines: Sequence[Attributes], strand: str) -> Missing:
    """NCBI and Prodigal mark the left and the right edge, and Ensembl the start and the end."""
    left = any("start_range" in one or one.get("partial") in ("10", "11") for one in lines)
    right = any("end_range" in one or one.get("partial") in ("01", "11") for one in lines)
    (start, end), tags = (left, right) if strand == "+" else (right, left), lines[0].get("tag", "")
    return Missing(start or "cds_start_NF" in tags, end or "cds_end_NF" in tags)
