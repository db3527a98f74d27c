"""The text of a passage of XML. Inline markup leaves its letters, and a formula its symbols."""

from itertools import pairwise
from xml.etree.ElementTree import Element

from annotator_bioner.formats.markup import parsed

_BLOCKS = ("p", "ListItem", "DispFormula", "disp-formula", "break", "td", "th", "label", "title")
_BETWEEN = {"mfrac": "/", "mfenced": ",", "mtable": " ", "mtr": " "}
_INVISIBLE = dict.fromkeys(range(0x2061, 0x2065), " ")  # MathML's operators for applying, times, comma and plus.


def plain_text(content: str) -> str:
    return text_of(parsed(content)) if "<" in content or "&" in content else _one_line(content)


def text_of(root: Element) -> str:
    """It changes the element."""
    seen: set[Element] = set()  # A formula within another is done with it.
    for formula in (one for one in root.iter("math") if one not in seen):
        seen.update(nodes := list(formula.iter()))
        for node in reversed(nodes):
            _spell(node)
    for block in (one for one in root.iter() if one.tag in _BLOCKS and one is not root):
        block.text, block.tail = f"\n{block.text or ''}", f"\n{block.tail or ''}"
    return _one_line("".join(root.itertext()))


def _spell(node: Element) -> None:
    """In MathML the blanks between elements mean nothing, and the layout says what parts one symbol from the next."""
    text = (node.text or "").translate(_INVISIBLE)
    node.text = text if node.tag in ("mtext", "mo") and "\n" not in text else text.strip()
    for child in node:
        child.tail = ""
    if node.tag.startswith("annotation"):
        node.clear()
    elif node.tag == "mspace":
        node.text = "\n"
    elif node.tag == "mfenced" and len(node):
        node.text, node[-1].tail = node.get("open", "("), node.get("close", ")")
    for before, after in pairwise(node):
        if node.tag in _BETWEEN:
            before.tail = _BETWEEN[node.tag]
        elif node.tag == "msup" and before.tag == "mn":
            before.tail = "^"
        elif not node.tag.startswith(("msub", "msup")) and _is_word(before) and _is_word(after):
            before.tail = "\n"


def _is_word(node: Element) -> bool:
    return node.tag == "mtext" or (node.tag == "mi" and len(node.text or "") > 1)


def _one_line(text: str) -> str:
    return " ".join(filter(None, map(str.strip, text.split("\n")))) if "\n" in text else text.strip()
