"""Elements of XML, found by name and parsed alone.

A document's prologue never reaches the parser, so no DTD is fetched and no declared entity is expanded.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from xml.etree import ElementTree

from annotator.plugin import DataError, Piece

_HIDDEN = re.compile(r"<!--.*?(?:-->|\Z)|<!\[CDATA\[(.*?)(?:\]\]>|\Z)", re.DOTALL)
_DECLARATION = re.compile("!(?<=<!)")  # Looking for the rarer character first is much quicker.
_PREFIX = re.compile(r"[<\s](?!xml)([A-Za-z][A-Za-z0-9_]*):[A-Za-z]")
Found = defaultdict[str, list[tuple[str, str]]]  # By name, the attributes and the content of each element.


def _plainly(match: re.Match[str]) -> str:
    if match[1] is None:
        return "\n" * match[0].count("\n")
    return match[1].replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def elements(piece: Piece, names: Sequence[str], *roots: str) -> Iterator[tuple[int, str, str]]:
    """The line, the opening tag and the content of each element that has one of these names."""
    text = _HIDDEN.sub(_plainly, piece.text) if _DECLARATION.search(piece.text) else piece.text
    if piece.last and not any(re.search(rf"(</{root}\s*>|<{root}\s*/>)\s*\Z", text[-1000:]) for root in roots):
        root = next((one for one in roots if f"<{one}" in piece.head), roots[0])
        raise DataError(f"{piece.source}: the file is cut short, since it does not end in </{root}>; fetch it again")
    line, reached = piece.line, 0
    matches = sorted((one for name in names for one in _openings(text, name)), key=lambda one: one.start())
    for match, limit in zip(matches, [*(one.start() for one in matches[1:]), len(text)], strict=False):
        line, reached = line + text.count("\n", reached, match.start()), match.start()
        end = text.rfind(f"</{match[1]}", match.end(), limit)
        while end >= 0 and text[end + len(match[1]) + 2] not in "> \t\n":  # A longer name that starts alike.
            end = text.rfind(f"</{match[1]}", match.end(), end)
        if end < 0 and not match[0].endswith("/>"):
            raise DataError(f"{piece.source}:{line}: a <{match[1]}> is cut short; fetch the file again")
        yield line, match[0], text[match.end() : max(end, 0)]


def _openings(text: str, name: str) -> Iterator[re.Match[str]]:
    """`str.find` skips most characters, where a pattern's own search would stop at every tag."""
    at, start, pattern = -1, f"<{name}", re.compile(rf"<({name})(?:\s[^<>]*|/)?>")
    while (at := text.find(start, at + 1)) >= 0:
        if found := pattern.match(text, at):
            yield found


class Fields:
    """Finds the elements that have some names, in one pass that does not look inside them.

    None may hold another of its own name: that is taken for a missing end tag.
    """

    def __init__(self, *names: str) -> None:
        start_tag = rf"<({'|'.join(names)})(\s[^<>]*+)?(?<!/)>"
        # The group is atomic and not possessive, since Python 3.11.2 runs a possessive one past a failed lookahead.
        up_to_own_name = r"[^<]*+(?>(?:<(?!/?\1[\s>])[^<]*+)*)"
        self._pattern = re.compile(f"{start_tag}({up_to_own_name})(</)?")

    def of(self, text: str) -> Found:
        found: Found = defaultdict(list)
        for name, attributes, content, is_closed in self._pattern.findall(text):
            if not is_closed:
                raise ElementTree.ParseError(f"<{name}> is not closed")
            found[name].append((attributes, content))
        return found


def parsed(content: str) -> ElementTree.Element:
    """Its prefixes may have been declared outside it, so they are declared again. Names lose their namespaces."""
    prefixes = "".join(f' xmlns:{one}="{one}"' for one in set(_PREFIX.findall(content))) if ":" in content else ""
    root = ElementTree.fromstring(f"<content{prefixes}>{content}</content>")
    for node in root.iter() if prefixes or "xmlns" in content else ():
        node.tag = node.tag.rpartition("}")[2]
    return root


def not_well_formed(error: ElementTree.ParseError) -> str:
    return f"its XML is not well formed: {str(error).partition(': line')[0]}"
