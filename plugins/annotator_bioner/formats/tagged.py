"""Exports with a tag before each field: MEDLINE's (.nbib), RIS, and the plain text of Web of Science."""

import re
from collections.abc import Iterator

from annotator.plugin import Fit, Note, Piece, Reader, Record, Remark
from annotator_bioner.formats.citation import article, identified, mesh_heading


class Fields(dict[str, list[str]]):
    """By tag, the values of one entry. Each is on one line."""

    def __init__(self, entry: str, tag: re.Pattern[str]) -> None:
        _, *cells = tag.split(entry)
        for name, value in zip(cells[::2], cells[1::2], strict=True):
            self.setdefault(name.upper(), []).append(" ".join(value.split()))

    def all(self, *tags: str) -> list[str]:
        """The values of the first of these tags that has any."""
        return next(filter(None, (list(filter(None, self.get(tag, ()))) for tag in tags)), [])

    def first(self, *tags: str) -> str:
        return "".join(self.all(*tags)[:1])


def _entries(piece: Piece, start: re.Pattern[str]) -> Iterator[tuple[int, str]]:
    """Each after its line."""
    before, *entries = start.split(piece.text)
    line = piece.line + before.count("\n")
    for entry in entries:
        yield line, entry
        line += entry.count("\n")


class Medline(Reader):
    name = "medline"
    content = "text"
    border = _START = re.compile(r"^(?=\ufeff?PMID {0,2}- )", re.MULTILINE)
    bulk = 3
    _TAG = re.compile(r"^\ufeff?([A-Z]{2,4}) {0,2}- ", re.MULTILINE)
    _STRAY = re.compile(r"\n(?![A-Z]{2,4} {0,2}-(?: |\n|\Z))\S")

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if self._START.search(head) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        if self._START.split(piece.text, 1)[0].strip():
            yield Remark(piece.source, piece.line, "", "the text before the first PMID is skipped")
        for line, entry in _entries(piece, self._START):
            fields = Fields(entry, self._TAG)
            record = self._record(fields, piece.source, line)
            if stray := self._STRAY.search(entry):
                place = line + entry.count("\n", 0, stray.end())
                yield Note(piece.source, place, record.id, "this line is neither a field such as 'AB  - ' nor indented")
            elif len(fields.all("TI")) > 1:
                yield record.note("it has two titles; the PMID of the next record must start a line")
            else:
                yield record if record.id.isdecimal() else record.note("its PMID is not a number")

    def _record(self, fields: Fields, source: str, line: int) -> Record:
        others, languages = fields.all("OAB"), fields.all("OABL")
        english = [one for one, language in zip(others, languages, strict=False) if language == "eng"]
        given = {
            "year": fields.first("DP"),
            "journal": fields.first("JT", "TA", "BTI"),
            "doi": next((one for one in (*fields.all("AID"), *fields.all("LID")) if one.endswith("[doi]")), None),
            "pmcid": fields.first("PMC"),
            "publication_types": fields.all("PT"),
            "mesh": list(map(mesh_heading, fields.all("MH"))),
        }
        record = article(
            fields.first("TI", "TT", "BTI"), fields.all("AB") or (english or others)[:1], source, line, given
        )
        record.id, record.version = fields.first("PMID"), 1
        return record


class _Export(Reader):
    """Each entry runs from its first tag to the tag ER. A file is read whole, since an id depends on those before."""

    content = "text"
    gives_way = True
    _START: re.Pattern[str]
    _TAG: re.Pattern[str]

    def fit(self, head: str, suffix: str) -> Fit:
        start = self._START.search(head)
        is_first = start and head.count("\n", 0, start.start()) < 50
        has_title = start and Fields(head[start.start() :], self._TAG).all("TI", "T1", "AB")
        return Fit.CERTAIN if is_first and has_title else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        if "ER" in Fields(before := self._START.split(piece.text, 1)[0], self._tag(before)):
            yield Note(piece.source, piece.line, "", "the first record lacks its first line")
        yield from identified(self._checked(entry, piece.source, line) for line, entry in _entries(piece, self._START))

    def _tag(self, entry: str) -> re.Pattern[str]:
        return self._TAG

    def _checked(self, entry: str, source: str, line: int) -> Record | Note:
        fields = Fields(entry, self._tag(entry))
        record = self._record(fields, source, line)
        if "ER" not in fields:
            return record.note("it does not end in the tag ER, so it may be cut short")
        if len(fields["ER"]) > 1:
            return record.note("it has the tag ER twice; the next record lacks its first line")
        return record if record.sequence.strip() else record.note("it has neither a title nor an abstract")

    def _record(self, fields: Fields, source: str, line: int) -> Record:
        raise NotImplementedError


_PMID_TAGS = {"pubmed": ["AN"], "nlm": ["AN"], "medline": ["AN", "ID"], "scopus": ["C2"], "embase": ["C5"]}


class Ris(_Export):
    name = "ris"
    _START = re.compile(r"^(?=\ufeff?TY {1,2}-)", re.MULTILINE | re.IGNORECASE)
    _TAG = re.compile(r"^\ufeff?([A-Za-z][A-Za-z\d](?=  )|[A-Z][A-Z\d]) {1,2}-(?: |$)", re.MULTILINE)
    _STRICT_TAG = re.compile(r"^\ufeff?([A-Za-z][A-Za-z\d])  -(?: |$)", re.MULTILINE)
    _LINK = re.compile(r"(?:pubmed\.ncbi\.nlm\.nih\.gov|/pubmed)/(\d+)")

    def _tag(self, entry: str) -> re.Pattern[str]:
        """A line of an abstract may start "ER - positive", so one blank counts only where TY has just one."""
        return self._STRICT_TAG if self._STRICT_TAG.match(entry) else self._TAG

    def _record(self, fields: Fields, source: str, line: int) -> Record:
        given = {
            "pmid": self._pmid(fields),
            "year": fields.first("PY", "Y1", "DA"),
            "journal": fields.first("JF", "T2", "JO", "J2", "JA"),
            "doi": fields.first("DO"),
            "pmcid": next((one for one in fields.all("C2") if one.startswith("PMC")), None),
            "keywords": fields.all("KW"),
            "accession": None if self._pmid(fields) == fields.first("AN") else fields.first("AN"),
        }
        record = article(fields.first("TI", "T1", "CT", "BT"), fields.all("AB", "N2"), source, line, given)
        record.id = record.id or record.attributes.pop("accession", "")
        return record

    def _pmid(self, fields: Fields) -> str:
        """Each database has its own tag for it. A bare accession number need not be one."""
        if link := self._LINK.search(" ".join(fields.all("UR"))):
            return link[1]
        database = " ".join([*fields.all("DB"), *fields.all("DP")]).lower()
        tags = ["PM", *(tag for name, own in _PMID_TAGS.items() if name in database for tag in own)]
        return next((one for one in map(fields.first, tags) if re.fullmatch(r"\d{1,8}", one)), "")


class WebOfScience(_Export):
    name = "web-of-science"
    _START = re.compile(r"^(?=PT [A-Z]\s*$)", re.MULTILINE)
    _TAG = re.compile(r"^\ufeff?([A-Z][A-Z\d])(?: |$)", re.MULTILINE)

    def _record(self, fields: Fields, source: str, line: int) -> Record:
        given = {name: fields.first(tag) for tag, name in WEB_OF_SCIENCE.items()}
        return article(given.pop("title"), [given.pop("abstract")], source, line, given)


WEB_OF_SCIENCE = {
    "TI": "title", "AB": "abstract", "PM": "pmid", "PY": "year", "SO": "journal", "DI": "doi",
    "DT": "publication_types", "UT": "accession",
}  # fmt: skip
