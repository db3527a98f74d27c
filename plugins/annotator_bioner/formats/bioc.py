"""BioC, in XML and in JSON. Passages keep their offsets, with line ends in any gaps between them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import msgspec

from annotator.plugin import (
    LABEL_ERROR,
    DataError,
    Feature,
    Fit,
    Note,
    Options,
    Piece,
    Reader,
    Record,
    Result,
    Section,
    Task,
    Writer,
    as_text,
)
from annotator_bioner.formats.citation import citation, with_pmid_as_id
from annotator_bioner.formats.markup import elements, parsed
from annotator_bioner.formats.sections import add_section, section_name
from annotator_bioner.tokens import TOKENISED

WIDEST_GAP = 100_000
LAST_OFFSET = 10_000_000  # Gaps are filled, so without it a small file could ask for any amount of memory.


class _Location(msgspec.Struct):
    offset: int
    length: int


class _Annotation(msgspec.Struct):
    locations: list[_Location]
    text: str | None = None
    infons: dict[str, Any] = {}


class _Part(msgspec.Struct):
    """A document, a passage or a sentence. The last four keys are PubTator 3's."""

    id: str | int = ""
    offset: int = 0
    text: str | None = None
    infons: dict[str, Any] | None = None
    passages: list["_Part"] = []
    sentences: list["_Part"] = []
    annotations: Any = None
    pmid: Any = None
    pmcid: Any = None
    journal: Any = None
    date: Any = None


def _fits(part: _Part, offset: int) -> bool:
    """Whether the mentions are where they say, if the text starts at this offset."""
    whole = (one for one in part.annotations if len(one.locations) == 1)
    return all((part.text or "").startswith(one.text or "", one.locations[0].offset - offset) for one in whole)


def _record(document: _Part, source: str, line: int) -> Record | Note:
    record = Record(str(document.id).strip(), "", "", source, line, attributes=_attributes(document))
    if document.pmid:  # The `id` of a full text is its PMC id without the letters.
        with_pmid_as_id(record)
    texts, record.features, reached, shift = list[str](), [], 0, 0
    for passage, part in _parts(document):
        try:
            part.annotations = msgspec.convert(part.annotations or [], list[_Annotation], strict=False)
        except msgspec.ValidationError as error:
            LABEL_ERROR[record], part.annotations = record.note(f"an annotation is not valid BioC: {error}"), []
        if part.text:
            # BC5CDR's passage offsets count "&apos;" as six characters, and those of its annotations as one.
            if not _fits(part, part.offset) and _fits(part, reached - shift + 1):
                part.offset = reached - shift + 1
            if part.offset - reached > WIDEST_GAP or part.offset > LAST_OFFSET:
                return record.note(f"a passage at {part.offset} lies far past the one before")
            start = part.offset if part.offset >= reached else reached + 1
            if start != part.offset:
                record.warnings.append("its passages overlap, so they and their annotations are moved apart")
            texts += ["\n" * (start - reached), part.text]
            reached, shift = start + len(part.text), start - part.offset
            if kind := (passage.infons or {}).get("section_type"):
                add_section(record, Section(start, reached, section_name(str(kind))))
        record.features += (_feature(one, shift) for one in part.annotations if one.locations)
    record.sequence = "".join(texts)
    return record if record.id else record.note("the document has no id")


def _parts(document: _Part) -> Iterator[tuple[_Part, _Part]]:
    """Each after the passage that it is in."""
    yield document, document
    for passage in document.passages:
        yield passage, passage
        for sentence in passage.sentences:
            sentence.text = None if passage.text else sentence.text
            yield passage, sentence


def _feature(annotation: _Annotation, shift: int) -> Feature:
    first = min(place.offset for place in annotation.locations) + shift
    last = max(place.offset + place.length for place in annotation.locations) + shift
    text, infons = annotation.text if len(annotation.locations) == 1 else None, annotation.infons
    attributes = {"identifier": str(given)} if (given := infons.get("identifier") or infons.get("MESH")) else None
    return Feature("", str(infons.get("type", "entity")), first, last, text, attributes=attributes)


def _attributes(document: _Part) -> dict[str, Any]:
    """The document's own infons, and those that NCBI puts on its first passage."""
    front = (document.passages[0].infons if document.passages else None) or {}
    source = str(front.get("journal") or "")  # As in "Gut Microbes;2025Dec; 17 (1) 2449586. doi:10.1080/...".
    given = {
        "pmid": document.pmid,
        "year": front.get("year") or document.date,
        "journal": document.journal or re.split(r";|\. \d{4}", source)[0],
        "doi": front.get("article-id_doi") or source.partition("doi:")[2],
        "pmcid": document.pmcid or front.get("article-id_pmc"),
    }
    return citation(given | (document.infons or {}))


def _infons(element: Element) -> dict[str, Any]:
    return {infon.get("key", ""): infon.text for infon in element.findall("infon")}


def _part(element: Element) -> _Part:
    annotations = [
        {
            "locations": [place.attrib for place in one.findall("location")],
            "text": one.findtext("text"),
            "infons": _infons(one),
        }
        for one in element.findall("annotation")
    ]
    passages, sentences = (list(map(_part, element.findall(name))) for name in ("passage", "sentence"))
    id_, offset, text = element.findtext("id", ""), int(element.findtext("offset", "0")), element.findtext("text")
    return _Part(id_, offset, text, _infons(element), passages, sentences, annotations)


class BiocXml(Reader):
    name = "bioc-xml"
    content = "text"
    border = re.compile(r"<document[>\s]")
    bulk = 3

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if head.lstrip().startswith("<") and "<collection" in head else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        for line, _, content in elements(piece, ["document"], "collection"):
            try:
                yield _record(_part(parsed(content)), piece.source, line)
            except (ParseError, ValueError, RecursionError) as error:
                yield Note(piece.source, line, "", f"the document is not valid BioC: {error}")


class _Wrapper(msgspec.Struct):
    """A collection, PubTator 3's answer, or with neither key a document itself."""

    documents: list[msgspec.Raw] | None = None
    answer: list[msgspec.Raw] | None = msgspec.field(default=None, name="PubTator3")


class BiocJson(Reader):
    """A record's line is its number in the file."""

    name = "bioc-json"
    content = "text"

    def fit(self, head: str, suffix: str) -> Fit:
        has_documents = re.search(r'"(documents|PubTator3)"\s*:\s*\[', head)
        has_passages = re.search(r'"passages"\s*:\s*\[\s*\{', head) and '"offset"' in head and '"infons"' in head
        return Fit.CERTAIN if re.match(r"\s*[\[{]", head) and (has_documents or has_passages) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        try:
            values = msgspec.json.Decoder(msgspec.Raw).decode_lines(piece.text)
            documents = [one for value in values for one in _documents(value)]
        except (msgspec.DecodeError, RecursionError) as error:
            raise DataError(f"{piece.source}: not BioC JSON, or cut short: {error}") from None
        for number, document in enumerate(documents, 1):
            try:
                yield _record(msgspec.json.decode(document, type=_Part), piece.source, number)
            except (msgspec.DecodeError, RecursionError) as error:
                yield Note(piece.source, number, "", f"the document is not valid BioC: {error}")


def _documents(value: msgspec.Raw) -> Iterator[msgspec.Raw]:
    found: Any = msgspec.json.decode(value, type=_Wrapper | list[msgspec.Raw])
    if isinstance(found, list):
        yield from (one for item in found for one in _documents(item))
    else:
        yield from next((one for one in (found.documents, found.answer) if one is not None), [value])


class BiocWriter(Writer):
    name = "bioc-json"
    suffixes = (".bioc",)
    content = "text"
    head = '{"source": "annotator", "date": "", "key": "", "infons": {}, "documents": ['
    separator, tail = ",", "\n]}\n"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        annotations = [
            {
                "id": str(number),
                "infons": {
                    key: str(value)
                    for key, value in ({"type": one.type, "score": one.score} | one.details()).items()
                    if value is not None
                },
                "text": one.text,
                "locations": [_Location(one.start, one.end - one.start)],
            }
            for number, one in enumerate(result.features, 1)
        ]
        empty: dict[str, Any] = {"infons": {}, "relations": []}
        passage = {"offset": 0, "text": result.text, "sentences": [], "annotations": annotations, **empty}
        infons = {name: as_text(value) for name, value in result.attributes.items() if name != TOKENISED.name}
        document = {"id": result.id, "passages": [passage], "annotations": [], **empty, "infons": infons}
        return "\n" + msgspec.json.encode(document).decode()
