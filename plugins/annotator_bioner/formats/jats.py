"""JATS, the XML of PubMed Central's full texts. Each heading, paragraph, caption and row of a table is a line."""

import re
from collections.abc import Iterator
from html.entities import html5
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from annotator.plugin import Fit, Note, Piece, Reader, Record, Section
from annotator_bioner.formats.citation import article, place_of
from annotator_bioner.formats.inline import text_of
from annotator_bioner.formats.markup import elements, not_well_formed, parsed
from annotator_bioner.formats.sections import add_section, section_name

_PASSAGES = ("p", "title", "tr", "term", "disp-formula", "preformat")
_NAMED = {
    "abstract": "abstract", "trans-abstract": "abstract",
    "fig": "figure", "table-wrap": "table", "ack": "acknowledgements", "app": "supplement",
    "supplementary-material": "supplement",
}  # fmt: skip
_WITHIN_PASSAGES = (*_NAMED, "list", "boxed-text", "def-list")
_DATES = (
    *(f"[@{key}='{one}']" for one in ("ppub", "collection", "epub", "pub") for key in ("pub-type", "date-type")),
    "",
)
_SKIPPED = ("ref-list", "tex-math", "object-id")


class _Passage(NamedTuple):
    text: str
    section: str
    heading: str


class Jats(Reader):
    name = "jats"
    content = "text"
    border = re.compile(r"<article[>\s]")
    bulk = 3
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        is_jats = head.lstrip().startswith("<") and all(
            re.search(rf"<{one}[>\s]", head) for one in ("article", "article-meta")
        )
        return Fit.CERTAIN if is_jats else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        for line, tag, content in elements(piece, ["article"], "pmc-articleset", "OAI-PMH", "article"):
            try:
                yield _record(parsed(_with_named_characters(f"{tag}{content}</article>"))[0], piece.source, line)
            except ParseError as error:
                yield Note(piece.source, line, "", not_well_formed(error))
            except RecursionError:
                yield Note(piece.source, line, "", "its elements are nested hundreds deep")


def _with_named_characters(text: str) -> str:
    """The DTD, which is never fetched, declares those of HTML."""
    return re.sub(
        r"&(\w+;)", lambda match: "".join(f"&#{ord(one)};" for one in html5.get(match[1], "")) or match[0], text
    )


def _record(root: Element, source: str, line: int) -> Record:
    for node in [one for one in root.iter() if one.tag in _SKIPPED]:
        node[:], node.text = [], ""
    for parent in root.iter():
        for before, node in zip([parent.text, *(one.tail for one in parent)], parent, strict=False):
            if _is_raised_reference(node, (before or "")[-1:].isalnum()):  # It would join the word before it.
                node.text = f" {node.text or ''}"

    def text(*paths: str) -> str:
        return next(filter(None, (text_of(one) for path in paths for one in root.iterfind(f"front/{path}"))), "")

    def id_(*kinds: str) -> str:
        return text(*(f"article-meta/article-id[@pub-id-type='{kind}']" for kind in kinds))

    given = {
        "pmid": id_("pmid"),
        "year": text(*(f"article-meta/pub-date{kind}/year" for kind in _DATES)),
        "journal": text("journal-meta//journal-title"),
        "doi": id_("doi"),
        "pmcid": id_("pmc", "pmcid"),
        "publication_types": root.get("article-type"),
    }
    titles = (text(f"article-meta/title-group/{name}") for name in ("article-title", "subtitle"))
    title = _Passage(": ".join(filter(None, titles)), "title", "")
    abstract = "abstract" if root.find("front/article-meta/abstract") is not None else "trans-abstract"
    parts = (
        one
        for path in (f"front/article-meta/{abstract}", "body", "back", "floats-group")
        for one in root.iterfind(path)
    )
    passages = [one for part in parts for one in _passages(part, None, "") if one.text]
    record, start = article(title.text, (one.text for one in passages), source, line, given), 0
    record.id = record.id or record.attributes.get("pmcid") or record.attributes.get("doi") or place_of(record)
    for one in (title, *passages):
        add_section(record, Section(start, start + len(one.text), one.section, one.heading))
        start += len(one.text) + 1
    return record


def _is_raised_reference(node: Element, touches_word: bool) -> bool:
    if node.tag == "xref":
        is_note = node.get("ref-type") in ("fn", "table-fn")
        return is_note or node.find("sup") is not None or (node.get("ref-type") == "bibr" and touches_word)
    return node.tag == "sup" and node.find("xref") is not None


def _passages(node: Element, section: str | None, heading: str) -> Iterator[_Passage]:
    """A section within another belongs to the outermost."""
    if node.tag in _NAMED:
        section, heading = _NAMED[node.tag], "".join(text_of(one) for one in node.iterfind("label"))
    elif node.tag == "sec" and section is None:
        heading = "".join(text_of(one) for one in node.iterfind("title"))
        section = section_name(node.get("sec-type", ""), heading)
    if node.tag not in _PASSAGES:
        yield from (one for child in node for one in _passages(child, section, heading))
        return
    within = [child for child in node if child.tag in _WITHIN_PASSAGES]
    later = [one for child in within for one in _passages(child, section, heading)]
    for child in within:
        child[:], child.text = [], "\n"
    yield _Passage(text_of(node), section or "other", heading)
    yield from later
