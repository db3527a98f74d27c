"""PubMed's XML, as in NLM's baseline and update files and from E-utilities."""

import re
from collections.abc import Iterator
from xml.etree.ElementTree import Element, ParseError

from annotator.plugin import Fit, Note, Piece, Reader, Record
from annotator_bioner.formats.markup import children, elements, parsed

_OPENING = re.compile(r"<(PubmedArticle|PubmedBookArticle|DeleteCitation|DeleteDocument)(?:\s[^<>]*|/)?>")
_VERSION = re.compile(r"Version\s*=\s*[\"'](\d{1,9})")
_MATH = "{http://www.w3.org/1998/Math/MathML}"


class PubMed(Reader):
    """A record's text is its title and each section of its abstract, one a line."""

    name = "pubmed"
    content = "text"
    border = re.compile(r"<Pubmed(?:Book)?Article[>\s]")
    bulk = 12

    def fit(self, head: str, suffix: str) -> Fit:
        return Fit.CERTAIN if head.lstrip().startswith("<") and "<PubmedArticleSet" in head else Fit.NONE

    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        for line, name, content in elements(piece, _OPENING, "PubmedArticleSet"):
            record = Record("", "", source=piece.source, line=line)
            try:
                if name.startswith("Delete"):
                    for attributes, id_ in children(content, "PMID"):
                        yield Record(
                            id_.strip(), "", "", piece.source, line, version=_version(attributes), deleted=True
                        )
                    continue
                attributes, id_ = next(children(content, "PMID"), ("", ""))
                record.id, record.version = id_.strip(), _version(attributes)
                record.sequence = _text(content)
                yield record if record.id else record.note("it has no PMID")
            except ParseError as error:
                yield record.note(f"its XML is not well formed: {str(error).partition(': line')[0]}")


def _version(attributes: str) -> int:
    return int(match[1]) if (match := _VERSION.search(attributes)) else 1


def _text(article: str) -> str:
    names = ("ArticleTitle", "VernacularTitle", "BookTitle")
    title = next(filter(None, (_plain(one) for name in names for _, one in children(article, name))), "")
    _, abstract = next(children(article, "Abstract"), ("", ""))
    return "\n".join([title, *filter(None, (_plain(one) for _, one in children(abstract, "AbstractText")))])


def _plain(content: str) -> str:
    """Inline markup leaves its text, and a formula its symbols."""
    if "<" in content or "&" in content:
        root = parsed(content)
        seen: set[Element] = set()  # A formula within another is done with it.
        for formula in (one for one in root.iter(f"{_MATH}math") if one not in seen):
            for node in formula.iter():
                seen.add(node)
                node.text = "" if node.tag.startswith(f"{_MATH}annotation") else (node.text or "").strip()
                node.tail = node.tail if node is formula else ""
        for block in (one for name in ("p", "ListItem", "DispFormula") for one in root.iter(name)):
            block.text, block.tail = f" {block.text or ''}", f" {block.tail or ''}"
        content = "".join(root.itertext())
    return " ".join(filter(None, map(str.strip, content.split("\n"))))
