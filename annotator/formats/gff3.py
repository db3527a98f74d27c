"""GFF3 (specification 1.26), with Sequence Ontology types."""

import re
from collections.abc import Container, Iterable, Iterator, Mapping
from functools import lru_cache
from importlib.metadata import version
from pathlib import Path
from typing import ClassVar, NamedTuple
from urllib.parse import quote, unquote

from annotator.errors import DataError, RecordError
from annotator.formats.base import Fit, Piece, Reader, Writer
from annotator.formats.fasta import Fasta
from annotator.formats.table import whole_number
from annotator.options import Options
from annotator.records import Feature, Note, Record, Result
from annotator.tasks.columns import as_text
from annotator.tasks.task import Task

ON_GENOME = "annotator_genome"  # The source of the lines that are in a genome's coordinates.
# A feature with a strand that has one of these terms as its type needs no task to say so.
_OF_GENES = (
    "gene",
    "pseudogene",
    "mRNA",
    "tRNA",
    "rRNA",
    "ncRNA",
    "exon",
    "intron",
    "CDS",
    "five_prime_UTR",
    "three_prime_UTR",
    "promoter",
    "terminator",
)
_UNSAFE_IN_ID = re.compile(r"[^a-zA-Z0-9.:^*$@!+_?|-]")
_UNSAFE_IN_VALUE = re.compile(r"[\x00-\x1f\x7f%;=&,]")
_FASTA_SECTION = re.compile(r"^(##FASTA\b.*|(?=>))", re.MULTILINE | re.IGNORECASE)
_FEATURE_LINE = re.compile(
    r"^[^#\t\n][^\t\n]*\t[^\t\n]*\t[^\t\n]+\t\d[\d.e+]*\t\d[\d.e+]*\t[^\t\n]*\t[-+.?]\t", re.MULTILINE
)


def _escaped(unsafe: re.Pattern[str], text: str) -> str:
    return unsafe.sub(lambda match: quote(match[0], safe="").replace("~", "%7E"), text)


def _attributes(values: Mapping[str, object]) -> str:
    """The specification has no empty values."""
    return ";".join(f"{_key(key)}={text}" for key, value in values.items() if (text := _value(value)))


def _value(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(filter(None, map(_value, value)))
    return "" if value is None else _escaped(_UNSAFE_IN_VALUE, as_text(value).strip())


def _own_attributes(feature: Feature, used: Container[str] = ("text", "partner", "model")) -> str:
    return _attributes(_unreserved(feature.attributes or {}, "feature", used))


def _unreserved(attributes: Mapping[str, object], prefix: str, used: Container[str] = ()) -> dict[str, object]:
    """The specification reserves the names with a capital, and the writer uses some itself."""
    named = {}
    for key, value in attributes.items():
        is_taken = key in used or (key[:1].isupper() and key not in ("Alias", "Dbxref", "Note"))
        named[f"{prefix}_{key}" if is_taken else key] = value
    return named


def _strand_and_phase(feature: Feature) -> str:
    if feature.strand not in (None, "+", "-") or feature.phase not in (None, 0, 1, 2):
        raise RecordError(f"its {feature.type} has the strand {feature.strand!r} and the phase {feature.phase!r}")
    return f"{feature.strand or '.'}\t{'.' if feature.phase is None else feature.phase}"


def _terms(feature: Feature, tasks: Mapping[str, Task]) -> tuple[str, ...]:
    """A step's feature is of no task."""
    usual = feature.type if feature.strand and feature.type in _OF_GENES else "region"
    return (tasks[feature.task].terms if feature.task in tasks else {}).get(feature.type, (usual,))


@lru_cache(1024)
def _key(name: str) -> str:
    return _escaped(_UNSAFE_IN_VALUE, name)


class GffWriter(Writer):
    """A sequence in its own coordinates, and in the genome's where it has been placed."""

    name = "gff3"
    suffixes: ClassVar[tuple[str, ...]] = (".gff3", ".gff")
    holds_genome = True
    head = "##gff-version 3\n"

    def heading(self, tasks: Mapping[str, Task], models: Mapping[str, str]) -> str:
        named = (f"#!model {_value(Path(name).name)} sha256:{digest}\n" for name, digest in models.items())
        return "".join([self.head, f"#!processor annotator {version('lattice-annotator')}\n", *sorted(named)])

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        if result.translated:  # No browser would have the sequence that its own coordinates are on.
            return _track(result, tasks)
        return self.with_own_lines(result, tasks, _on_genome(result, tasks))

    def with_own_lines(self, result: Result, tasks: Mapping[str, Task], further: Iterable[str] = ()) -> str:
        name, length = _escaped(_UNSAFE_IN_ID, result.id), result.length or len(result.text or "")
        if not length:
            return f"# {name} has no text\n"
        term, parent = next(iter(tasks.values())).record_term, _attributes({"Parent": result.id})
        named = result.attributes if result.text is None else _unreserved(result.attributes, "record")
        own = _attributes({"ID": result.id, "Note": result.description, **named})
        lines = [
            f"##sequence-region {name} 1 {length}",
            f"{name}\tannotator\t{term}\t1\t{length}\t.\t.\t.\t{own}",
        ]
        for feature in result.features:
            task, start, end = tasks.get(feature.task), feature.start + 1, feature.end
            term, *refinement = _terms(feature, tasks)
            details = parent
            if term in _OF_GENES and feature.strand:  # The ontology has none of those as a part of a mere region.
                details = _attributes({"ID": f"{result.id}:{term}:{start}-{end}:{feature.strand}{feature.model or ''}"})
            if term != feature.type or feature.text:
                more = {"Name": feature.type, "Ontology_term": ",".join(refinement), "text": feature.text}
                more["model"] = feature.model
                details += ";" + _attributes(more)
            if feature.attributes:
                details = ";".join(filter(None, (details, _own_attributes(feature))))
            spans = [(start, end, details)]
            if task and feature.type in task.links:  # One feature in two places.
                details = _attributes({"ID": f"{result.id}:{feature.type}:{start}-{end}"}) + f";{details};partner="
                spans = [(start, start, f"{details}{end}"), (end, end, f"{details}{start}")]
            score = "." if feature.score is None else feature.score
            frame = _strand_and_phase(feature)
            for first, last, own in spans:
                lines.append(f"{name}\tannotator\t{term}\t{first}\t{last}\t{score}\t{frame}\t{own}")
        return "\n".join([*lines, *further, "###\n"])


class ProteinGffWriter(GffWriter):
    name = "protein-gff3"
    suffixes, also_named = (), GffWriter.suffixes
    holds_genome, gives_way = False, True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return self.with_own_lines(result, tasks)


class GenomeGffWriter(GffWriter):
    name = "genome-gff3"
    suffixes, also_named = (), GffWriter.suffixes
    needs_genome = gives_way = True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return _track(result, tasks)


def _track(result: Result, tasks: Mapping[str, Task]) -> str:
    lines = list(_on_genome(result, tasks, [type_ for task in tasks.values() for type_ in task.between]))
    return "\n".join([*lines, "###\n"]) if lines else ""


def _on_genome(result: Result, tasks: Mapping[str, Task], left_out: Container[str] = ()) -> Iterator[str]:
    """The lines of one feature share an id, by which browsers join them across introns."""
    for copy in range(len(result.genome or ())):
        for number, feature in enumerate(result.features, 1):
            if feature.type in left_out:
                continue
            assert feature.genome
            placed, term = feature.genome[copy], _terms(feature, tasks)[0]
            id_, score = f"{result.id}:genome:{copy + 1}:{number}", "." if feature.score is None else feature.score
            residues = f"{feature.start + 1}-{feature.end}"
            own = _attributes({"ID": id_, "Name": feature.type, "protein": result.id, "residues": residues})
            own = ";".join(filter(None, (own, _own_attributes(feature, ("text", "partner", "protein", "residues")))))
            start = f"{_escaped(_UNSAFE_IN_ID, placed.reference)}\t{ON_GENOME}\t{term}"
            for first, last in sorted(placed.parts):
                yield f"{start}\t{first + 1}\t{last}\t{score}\t{placed.strand}\t.\t{own}"


class GffReader(Reader):
    """Known features. A record has a sequence if the file ends in FASTA; otherwise another file gives it."""

    name = "gff3"

    def fit(self, head: str, suffix: str) -> Fit:
        if _FEATURE_LINE.search(head):
            return Fit.CERTAIN
        # Some predictors declare their own tables to be GFF3.
        return Fit.LIKELY if head.lstrip().lower().startswith("##gff-version") else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        section = _FASTA_SECTION.search(piece.text)
        table, sequences = (piece.text[: section.start()], piece.text[section.end() :]) if section else (piece.text, "")
        records: dict[str, Record] = {}
        for line, row in enumerate(table.split("\n"), piece.line):
            if row.startswith("##sequence-region") and len(row.split()) > 1:
                id_, features = row.split()[1], []
            elif row.strip() and not row.lstrip().startswith("#") and f"\t{ON_GENOME}\t" not in row:
                id_, features = row.split("\t")[0].strip(), _features(gff_line(row, f"{piece.source}:{line}"))
            else:
                continue
            record = records.setdefault(id_, Record(unquote(id_), "", source=piece.source, line=line, features=[]))
            (record.features if record.features is not None else []).extend(features)
        yield from records.values()
        yield from Fasta().parse(Piece(piece.source, "fasta", piece.line + table.count("\n"), sequences))


class GffLine(NamedTuple):
    """A feature's line, with its range counted from 0. `place` is its file and line."""

    place: str
    reference: str
    source: str
    type: str
    start: int
    end: int
    strand: str
    phase: str
    attributes: dict[str, str]


def gff_line(row: str, place: str) -> GffLine:
    columns = [column.strip() for column in row.split("\t")]
    if len(columns) < 8:
        raise DataError(f"{place}: a GFF3 line has nine columns with tabs between them, and this has {len(columns)}")
    reference, source, type_, first, last, _, strand, phase = columns[:8]
    start, end = whole_number(first), whole_number(last)
    if not (start and end and start <= end):
        raise DataError(f"{place}: '{first}' to '{last}' is not a range that counts from 1")
    pairs = (pair.partition("=") for pair in "".join(columns[8:9]).split(";"))
    attributes = {key.strip(): unquote(value) for key, _, value in pairs}
    return GffLine(place, reference, source, unquote(type_), start - 1, end, strand, phase, attributes)


def _features(line: GffLine) -> list[Feature]:
    """The line's feature. A link stands on two lines, and the one with its first letter gives it."""
    partner = whole_number(line.attributes.get("partner", ""))
    # Where the ontology has no term of its own for a type, our output has the type as the name.
    named = line.source == "annotator" or partner is not None
    type_ = line.attributes.get("Name", line.type) if named else line.type
    end = line.end if partner is None else partner
    strand, phase = line.strand if line.strand in ("+", "-") else None, whole_number(line.phase)
    feature = Feature("", type_, line.start, end, line.attributes.get("Note"), strand=strand, phase=phase)
    return [feature] if line.start < end else []
