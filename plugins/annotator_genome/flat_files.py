"""GenBank, EMBL and GenPept files, through Biopython."""

import io
import re
import warnings
from collections.abc import Iterator
from typing import Any, ClassVar

from annotator.plugin import DataError, Fit, Note, Options, Record, RecordError, Remark, Skipped, StreamReader
from annotator_genome.cds import Cds, Part
from annotator_genome.proteins import Ids, description_of, with_protein
from annotator_genome.translation import GENETIC_CODE, Translation, translated
from annotator_proteins import MISSING, Missing

LONGEST_ENTRY = 2_000_000_000  # Characters. The largest chromosomes that the INSDC takes need about as many.
_CDS_LINE = re.compile(r"(?:FT   |     )CDS ")
_NAME_INTO_LENGTH = re.compile(r"LOCUS +\S*[^\d\s]\d+ bp\b")
_NO_ACCESSION = ("unknown", ".", "")


class _FlatFile(StreamReader):
    """`opening` starts an entry's first line, and `parser` is Biopython's name for the format."""

    gives_way = True
    bulk = 8
    opening: ClassVar[str] = "LOCUS "
    parser: ClassVar[str] = "genbank"
    of_proteins: ClassVar[bool] = False

    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        ids, found = Ids(), False
        for first, text, cds_lines in self._entries(lines, source):
            try:
                entry = self._parsed(text)
            except RecordError as error:
                found = True
                yield Note(source, first, "", f"an entry with {len(cds_lines):,} CDS: {error}")
                continue
            for one in self.proteins(entry, Record("", "", "", source, first), cds_lines, ids, options):
                found = True
                yield one
        if not found:
            yield Remark(source, 0, "", "it has no CDS; --call-genes finds those of a prokaryote in its FASTA file")

    def _parsed(self, text: io.StringIO) -> Any:
        from Bio import SeqIO

        if _NAME_INTO_LENGTH.match(text.readline()):
            raise RecordError("its LOCUS name runs into its length, as Prokka writes long names; give the GFF3 instead")
        text.seek(0)
        try:
            with warnings.catch_warnings(action="ignore"):
                warnings.filterwarnings("error", "Expected sequence length")  # A lost line shifts all later genes.
                entry = SeqIO.read(text, self.parser)
        except (ValueError, IndexError, KeyError, AssertionError, Warning) as error:
            raise RecordError(f"it is damaged: {' '.join(str(error).split())[:200]}") from None
        if (entry.annotations.get("molecule_type") == "protein") != self.of_proteins:
            raise RecordError("entries of bases and of residues are mixed here; give each kind its own file")
        entry.id = entry.name if entry.id in _NO_ACCESSION else entry.id
        return entry

    def proteins(
        self, entry: Any, place: Record, cds_lines: list[int], ids: Ids, options: Options
    ) -> Iterator[Record | Note]:
        features, bases = [one for one in entry.features if one.type == "CDS"], _letters(entry)
        for number, feature in enumerate(features):
            given = {key: values[0] for key, values in feature.qualifiers.items()}
            line = cds_lines[number] if len(cds_lines) == len(features) else place.line
            if "pseudo" in given or "pseudogene" in given:
                yield Skipped(place.source, line, given.get("locus_tag", ""), "pseudogene")
                continue
            names = [given.get("protein_id", "").rpartition("|")[2], given.get("locus_tag", ""), given.get("gene", "")]
            id_ = ids.free([*names, f"{entry.id}_{number + 1}"])
            record = Record(id_, "", description_of(given), place.source, line)
            try:
                cds = _cds_of(feature, entry.id, given)
                yield with_protein(record, _protein_of(feature, bases, cds, given, options), cds)
            except RecordError as error:
                yield record.note(str(error))

    def _entries(self, lines: Iterator[tuple[int, str]], source: str) -> Iterator[tuple[int, io.StringIO, list[int]]]:
        """Each one's first line, its text, and the line of each CDS."""
        first, text, cds_lines = 0, io.StringIO(), list[int]()
        for number, line in lines:
            if (line := line.lstrip("\ufeff")).startswith(self.opening):
                if first:
                    break
                first, text, cds_lines = number, io.StringIO(), []
            if not first:
                if line.startswith("//") or _CDS_LINE.match(line):
                    raise DataError(f"{source}:{number}: this entry has no '{self.opening.strip()}' line")
            elif line.strip():
                text.write(line)
                cds_lines += [number] if _CDS_LINE.match(line) else []
                if line.startswith("//"):
                    text.seek(0)
                    yield first, text, cds_lines
                    first = 0
                elif text.tell() > LONGEST_ENTRY:
                    raise DataError(f"{source}:{first}: an entry may have at most {LONGEST_ENTRY:,} characters")
        if first:
            raise DataError(f"{source}:{first}: this entry has no closing '//', so the file is cut short")


class GenBank(_FlatFile):
    name = "genbank"
    options = (GENETIC_CODE,)
    record_term, fills = "polypeptide", ("genome",)

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.search(r"^LOCUS .*\d bp\b", head, re.MULTILINE) else Fit.NONE


class Embl(GenBank):
    name = "embl"
    opening, parser = "ID   ", "embl"

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.search(r"^ID   .* BP\.?\s*$", head, re.MULTILINE) else Fit.NONE


class GenPept(_FlatFile):
    name = "genpept"
    of_proteins = True

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.search(r"^LOCUS .*\d aa\b", head, re.MULTILINE) else Fit.NONE

    def proteins(
        self, entry: Any, place: Record, cds_lines: list[int], ids: Ids, options: Options
    ) -> Iterator[Record | Note]:
        place.id, place.description, place.sequence = entry.id, entry.description, _letters(entry)
        for feature in (one for one in entry.features if one.type == "Protein" and one.location):
            if any(missing := _missing(feature.location)):
                MISSING[place] = missing
        yield place


def _letters(entry: Any) -> str:
    return str(entry.seq) if entry.seq.defined else ""


def _missing(location: Any) -> Missing:
    from Bio.SeqFeature import ExactPosition

    first, last = location.parts[0], location.parts[-1]
    ends = (first.end if first.strand == -1 else first.start, last.start if last.strand == -1 else last.end)
    return Missing(*(type(end) is not ExactPosition for end in ends))


def _cds_of(feature: Any, reference: str, given: dict[str, str]) -> Cds | None:
    if not (location := feature.location) or any(part.ref for part in location.parts):
        return None
    if (first_base := given.get("codon_start", "1")) not in ("1", "2", "3"):
        raise RecordError(f"its codon_start is '{first_base[:20]}', and not 1, 2 or 3")
    parts = tuple(Part(int(one.start), int(one.end), "-" if one.strand == -1 else "+") for one in location.parts)
    missing, is_mixed = _missing(location), len({part.strand for part in parts}) > 1
    may_end_in_codon = any(missing) or "TERM" in "".join(feature.qualifiers.get("transl_except", ()))
    return Cds(reference, parts, int(first_base) - 1, missing, may_end_in_codon, is_mixed)


def _protein_of(feature: Any, bases: str, cds: Cds | None, given: dict[str, str], options: Options) -> Translation:
    """The file's own translation comes first, since it knows of RNA editing and of errors in the assembly."""
    if given.get("translation"):
        return Translation(given["translation"], _missing(feature.location) if feature.location else Missing())
    if not feature.location:
        raise RecordError("it has no translation, and its location cannot be read")
    if not (cds and bases):
        raise RecordError("it has no translation, and its bases are not all in this entry")
    if not (code := given.get("transl_table", "0")).isdecimal():
        raise RecordError(f"there is no genetic code {code[:20]}")
    exceptions = "".join(feature.qualifiers.get("transl_except", ()))
    return translated(cds, bases, int(code) or options["genetic_code"], exceptions)
