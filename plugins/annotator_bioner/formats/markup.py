"""Elements of XML, found by name and parsed alone.

A document's prologue never reaches the parser, so no DTD is fetched and no declared entity is expanded.
"""

import re
from collections.abc import Iterator
from xml.etree import ElementTree

from annotator.plugin import DataError, Piece

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_DECLARATION = re.compile("!(?<=<!)")  # Looking for the rarer character first is much quicker.
_PREFIXES = 'xmlns:mml="http://www.w3.org/1998/Math/MathML" xmlns:xlink="http://www.w3.org/1999/xlink"'


def _plainly(match: re.Match[str]) -> str:
    if match[1] is None:
        return "\n" * match[0].count("\n")
    return match[1].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def elements(piece: Piece, opening: re.Pattern[str], root: str) -> Iterator[tuple[int, str, str]]:
    """The line, name and text of each element that the pattern opens; its group 1 is the name."""
    text = _HIDDEN.sub(_plainly, piece.text) if _DECLARATION.search(piece.text) else piece.text
    if piece.last and not re.search(rf"(</{root}\s*>|<{root}\s*/>)\s*\Z", text[-1000:]):
        raise DataError(f"{piece.source}: the file is cut short, since it does not end in </{root}>; fetch it again")
    line, reached, matches = piece.line, 0, list(opening.finditer(text))
    for match, limit in zip(matches, [*(one.start() for one in matches[1:]), len(text)], strict=False):
        line, reached = line + text.count("\n", reached, match.start()), match.start()
        end = text.rfind(f"</{match[1]}", match.end(), limit)
        while end >= 0 and text[end + len(match[1]) + 2] not in "> \t\n":  # A longer name that starts alike.
            end = text.rfind(f"</{match[1]}", match.end(), end)
        if end < 0 and not match[0].endswith("/>"):
            raise DataError(f"{piece.source}:{line}: a <{match[1]}> is cut short; fetch the file again")
        yield line, match[1], text[match.end() : max(end, 0)]


def children(text: str, name: str) -> Iterator[tuple[str, str]]:
    """The attributes and the content of each element with this name. It must not hold another of that name."""
    at, opening = 0, re.compile(rf"<{name}(\s[^<>]*)?>")
    while found := opening.search(text, at):
        attributes, at = found[1] or "", found.end()
        if attributes.endswith("/"):
            continue
        if (at := text.find(f"</{name}>", at)) < 0:
            raise ElementTree.ParseError(f"<{name}> is not closed")
        yield attributes, text[found.end() : at]


def parsed(content: str) -> ElementTree.Element:
    return ElementTree.fromstring(f"<content {_PREFIXES}>{content}</content>")
