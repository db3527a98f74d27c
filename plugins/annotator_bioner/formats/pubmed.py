"""PubMed's XML, as in NLM's baseline and update files and from E-utilities."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import ParseError

from annotator.plugin import Fit, Note, Piece, Reader, Record
from annotator_bioner.formats.citation import citation
from annotator_bioner.formats.inline import plain_text
from annotator_bioner.formats.markup import Fields, Found, elements, not_well_formed

_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "BookDocumentSet")
_RECORDS = ("PubmedArticle", "BookDocument", "DeleteCitation", "DeleteDocument")
_PMID = re.compile(r"<PMID(\s[^<>]*+|)>([^<]*)")
_VERSION = re.compile(r"Version\s*=\s*[\"'](\d{1,9})")
_ENGLISH = re.compile(r"Language\s*=\s*[\"']eng")
_ID_TYPE = re.compile(r"IdType\s*=\s*[\"'](doi|pmc)[\"']")
_TITLES = ("ArticleTitle", "VernacularTitle", "BookTitle")
_JOURNALS = ("Title", "ISOAbbreviation", "BookTitle")
_TERMS = {"publication_types": "PublicationType", "mesh": "DescriptorName"}
_IDS = ("ELocationID", "ArticleId")  # An ArticleId's DOI outranks an ELocationID's.
_OF_RECORD = Fields(*_TERMS.values(), *_IDS, *_TITLES, *_JOURNALS, "PMID", "PubDate", "Abstract", "OtherAbstract")
_OF_DATE, _OF_ABSTRACT, _OF_DELETION = Fields("Year", "MedlineDate"), Fields("AbstractText"), Fields("PMID")


class PubMed(Reader):
    """A record's text is its title and each section of its abstract, one a line."""

    name = "pubmed"
    content = "text"
    border = re.compile(r"<(?:PubmedArticle|BookDocument)[>\s]")
    bulk = 12

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if head.lstrip().startswith("<") and any(f"<{one}" in head for one in _ROOTS) else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        for line, tag, content in elements(piece, _RECORDS, *_ROOTS):
            record = Record("", "", source=piece.source, line=line)
            try:
                if tag.startswith("<Delete"):
                    for attributes, id_ in _OF_DELETION.of(content)["PMID"]:
                        yield Record(
                            id_.strip(), "", "", piece.source, line, version=_version(attributes), deleted=True
                        )
                    continue
                content = content.partition("<ReferenceList")[0]  # It comes last, and has other articles' ids.
                if pmid := _PMID.search(content):  # It is read first, so that a rejection can name it.
                    record.id, record.version = pmid[2].strip(), _version(pmid[1])
                fields = _OF_RECORD.of(content)
                record.sequence, record.attributes = _text(fields), _attributes(fields)
                yield record if record.id else record.note("it has no PMID")
            except ParseError as error:
                yield record.note(not_well_formed(error))


def _version(attributes: str) -> int:
    return int(match[1]) if (match := _VERSION.search(attributes)) else 1


def _first(fields: Found, *names: str) -> str:
    for name in names:
        for _, content in fields[name]:
            if text := plain_text(content):
                return text
    return ""


def _text(fields: Found) -> str:
    """The abstract is the author's own, or else one that others wrote, in English if there is one."""
    title = _first(fields, *_TITLES)
    others = sorted(fields["OtherAbstract"], key=lambda one: not _ENGLISH.search(one[0]))
    for _, abstract in (*fields["Abstract"], *others):
        if passages := [text for _, one in _OF_ABSTRACT.of(abstract)["AbstractText"] if (text := plain_text(one))]:
            return "\n".join([title, *passages])
    return title


def _attributes(fields: Found) -> dict[str, Any]:
    _, date = next(iter(fields["PubDate"]), ("", ""))
    given = [(_ID_TYPE.search(attributes), id_) for name in _IDS for attributes, id_ in fields[name]]
    ids = {kind[1]: plain_text(id_) for kind, id_ in given if kind and id_.strip()}
    year, journal = _first(_OF_DATE.of(date), "Year", "MedlineDate"), _first(fields, *_JOURNALS)
    cited = citation({"year": year, "journal": journal, "doi": ids.get("doi"), "pmcid": ids.get("pmc")})
    for key, name in _TERMS.items():
        if terms := {_term(one): None for _, one in fields[name] if one}:
            cited[key] = list(terms)
    return cited


@lru_cache(1 << 16)
def _term(content: str) -> str:
    """Headings and types come from short lists."""
    return plain_text(content)
