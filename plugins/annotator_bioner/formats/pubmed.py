"""PubMed's XML, as in NLM's baseline and update files and from E-utilities."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from xml.etree.ElementTree import ParseError

from annotator.plugin import Fit, Note, Piece, Reader, Record
from annotator_bioner.formats.citation import citation
from annotator_bioner.formats.inline import plain_text
from annotator_bioner.formats.markup import children, elements, not_well_formed

_ROOTS = ("PubmedArticleSet", "PubmedBookArticleSet", "BookDocumentSet")
_RECORDS = ("PubmedArticle", "BookDocument", "DeleteCitation", "DeleteDocument")
_VERSION = re.compile(r"Version\s*=\s*[\"'](\d{1,9})")
_ENGLISH = re.compile(r"Language\s*=\s*[\"']eng")
_OTHER_ID = re.compile(r"IdType\s*=\s*[\"'](doi|pmc)[\"'][^<>]*>([^<]*)")
_MESH = re.compile(r"<DescriptorName[^<>]*>([^<]+)")
_PUBLICATION_TYPE = re.compile(r"<PublicationType(?:\s[^<>]*)?>([^<]+)")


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
                    for attributes, id_ in children(content, "PMID"):
                        yield Record(
                            id_.strip(), "", "", piece.source, line, version=_version(attributes), deleted=True
                        )
                    continue
                content = content.partition("<ReferenceList")[0]  # It comes last, and has other articles' ids.
                attributes, id_ = next(children(content, "PMID"), ("", ""))
                record.id, record.version = id_.strip(), _version(attributes)
                record.sequence, record.attributes = _text(content), _attributes(content)
                yield record if record.id else record.note("it has no PMID")
            except ParseError as error:
                yield record.note(not_well_formed(error))


def _version(attributes: str) -> int:
    return int(match[1]) if (match := _VERSION.search(attributes)) else 1


def _first(article: str, *names: str) -> str:
    return next(filter(None, (plain_text(one) for name in names for _, one in children(article, name))), "")


def _text(article: str) -> str:
    title = _first(article, "ArticleTitle", "VernacularTitle", "BookTitle")
    return "\n".join([title, *next(filter(None, map(_passages, _abstracts(article))), [])])


def _abstracts(article: str) -> Iterator[str]:
    """The author's own, and then those that others wrote, English first."""
    yield from (content for _, content in children(article, "Abstract"))
    others = sorted(children(article, "OtherAbstract"), key=lambda one: not _ENGLISH.search(one[0]))
    yield from (content for _, content in others)


def _passages(abstract: str) -> list[str]:
    return [text for _, one in children(abstract, "AbstractText") if (text := plain_text(one))]


def _attributes(article: str) -> dict[str, Any]:
    _, date = next(children(article, "PubDate"), ("", ""))
    _, journal = next(children(article, "Journal"), ("", ""))
    ids = {kind: plain_text(one) for kind, one in _all(_OTHER_ID, "IdType", article) if one.strip()}
    year, name = _first(date, "Year", "MedlineDate"), _first(journal, "Title", "ISOAbbreviation")
    cited = citation(
        {"year": year, "journal": name or _first(article, "BookTitle"), "doi": ids.get("doi"), "pmcid": ids.get("pmc")}
    )
    types, headings = _all(_PUBLICATION_TYPE, "<PublicationType", article), _all(_MESH, "<DescriptorName", article)
    for key, found in (("publication_types", types), ("mesh", headings)):
        if found:
            cited[key] = list(dict.fromkeys(map(_term, found)))
    return cited


def _all(pattern: re.Pattern[str], start: str, article: str) -> list[Any]:
    """For a pattern that has this start and ends in an element's text. It searches only where that start occurs."""
    if (first := article.find(start)) < 0:
        return []
    end = article.find("<", article.rfind(start) + 1)
    return pattern.findall(article, first, end if end >= 0 else len(article))


@lru_cache(1 << 16)
def _term(content: str) -> str:
    """Headings and types come from short lists."""
    return plain_text(content)
