"""BioC, in XML and in JSON. Passages keep their offsets, with line ends in the gaps between them."""

import re
from collections.abc import Iterator, Mapping
from typing import Any
from xml.etree.ElementTree import Element, ParseError

import msgspec

from annotator.plugin import DataError, Feature, Fit, Note, Options, Piece, Reader, Record, Result, Task, Writer
from annotator_bioner.formats.markup import elements, parsed

_OPENING = re.compile(r"<(document)(?:\s[^<>]*|/)?>")
WIDEST_GAP = 100_000
LAST_OFFSET = 10_000_000  # Gaps are filled, so without it a small file could ask for any amount of memory.


class _Location(msgspec.Struct):
    offset: int
    length: int


class _Annotation(msgspec.Struct):
    locations: list[_Location]
    text: str | None = None
    infons: dict[str, Any] = {}


class _Section(msgspec.Struct):
    """A document, a passage or a sentence."""

    id: str | int = ""
    offset: int = 0
    text: str | None = None
    passages: list["_Section"] = []
    sentences: list["_Section"] = []
    annotations: list[_Annotation] = []


def _fits(section: _Section, offset: int) -> bool:
    """Whether the mentions are where they say, if the text starts at this offset."""
    whole = (one for one in section.annotations if len(one.locations) == 1)
    return all((section.text or "").startswith(one.text or "", one.locations[0].offset - offset) for one in whole)


def _record(document: _Section, source: str, line: int) -> Record | Note:
    record = Record(str(document.id).strip(), "", "", source, line)
    sections = [document, *(one for passage in document.passages for one in (passage, *passage.sentences))]
    texts, features, reached, shift = list[str](), [], 0, 0
    for passage in (passage for passage in document.passages if passage.text):
        for sentence in passage.sentences:
            sentence.text = None  # Its passage has it.
    for section in sections:
        if section.text:
            # BC5CDR's passage offsets count "&apos;" as six characters, and those of its annotations as one.
            if not _fits(section, section.offset) and _fits(section, reached - shift + 1):
                section.offset = reached - shift + 1
            if section.offset - reached > WIDEST_GAP or section.offset > LAST_OFFSET:
                return record.note(f"a passage at {section.offset} lies far past the one before")
            # Where a file leaves no room between passages, they and their annotations are moved apart.
            start = max(section.offset, reached + bool(texts))
            texts += ["\n" * (start - reached), section.text]
            reached, shift = start + len(section.text), start - section.offset
        for one in (one for one in section.annotations if one.locations):
            first = min(place.offset for place in one.locations) + shift
            last = max(place.offset + place.length for place in one.locations) + shift
            text = one.text if len(one.locations) == 1 else None
            type_, identifier = one.infons.get("type", "entity"), one.infons.get("identifier") or one.infons.get("MESH")
            attributes = {"identifier": str(identifier)} if identifier else None
            features.append(Feature("", str(type_), first, last, text, attributes=attributes))
    record.sequence, record.features = "".join(texts), features
    return record if record.id else record.note("the document has no id")


def _section(element: Element) -> _Section:
    annotations = [
        _Annotation(
            [
                _Location(int(place.get("offset", "")), int(place.get("length", "")))
                for place in one.findall("location")
            ],
            one.findtext("text"),
            {infon.get("key", ""): infon.text for infon in one.findall("infon")},
        )
        for one in element.findall("annotation")
    ]
    passages, sentences = (list(map(_section, element.findall(name))) for name in ("passage", "sentence"))
    offset = int(element.findtext("offset", "0"))
    return _Section(element.findtext("id", ""), offset, element.findtext("text"), passages, sentences, annotations)


class BiocXml(Reader):
    name = "bioc-xml"
    content = "text"
    border = re.compile(r"<document[>\s]")
    bulk = 3

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if head.lstrip().startswith("<") and "<collection" in head else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        for line, _, content in elements(piece, _OPENING, "collection"):
            try:
                yield _record(_section(parsed(content)), piece.source, line)
            except (ParseError, ValueError, RecursionError) as error:
                yield Note(piece.source, line, "", f"the document is not valid BioC: {error}")


class _Collection(msgspec.Struct):
    documents: list[msgspec.Raw]


class BiocJson(Reader):
    """A record's line is its number in the file."""

    name = "bioc-json"
    content = "text"

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if re.match(r"\s*[\[{]", head) and re.search(r'"documents"\s*:\s*\[', head) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        try:
            found: Any = msgspec.json.decode(piece.text, type=_Collection | list[_Collection])
        except (msgspec.DecodeError, RecursionError) as error:
            raise DataError(f"{piece.source}: not BioC JSON, or cut short: {error}") from None
        collections = found if isinstance(found, list) else [found]
        for number, document in enumerate((one for each in collections for one in each.documents), 1):
            try:
                yield _record(msgspec.json.decode(document, type=_Section), piece.source, number)
            except (msgspec.DecodeError, RecursionError) as error:
                yield Note(piece.source, number, "", f"the document is not valid BioC: {error}")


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
        return "\n" + msgspec.json.encode({"id": result.id, "passages": [passage], "annotations": [], **empty}).decode()
