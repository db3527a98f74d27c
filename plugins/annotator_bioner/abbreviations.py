"""Abbreviations that a text defines as "long form (SF)", by the rule of Schwartz and Hearst (2003)."""

import re
from collections.abc import Iterator

_SHORT_FORM = re.compile(r"\((?<=\s\() ?(\w[\w/+-]{1,9}(?: \w{1,5})?) ?[);,]")
_REACH = 150


def definitions(text: str) -> Iterator[tuple[int, int, int, int]]:
    """The start and end of each short form, and those of its long form."""
    for match in _SHORT_FORM.finditer(text):
        short, end = match[1], match.start() - 1
        if short.islower() and short.isalpha() and len(short) > 4:
            continue
        before = text[max(0, end - _REACH) : end].rpartition(". ")[2].rpartition("\n")[2]
        lower, letters = before.lower(), [letter for letter in short.lower() if letter.isalnum()]
        if len(lower) != len(before) or short.lower() == short.upper():
            continue
        start = _long_form(letters, lower)
        if start >= 0 and len(before) - start > len(short) and lower.count(" ", start) < len(letters) + 4:
            yield *match.span(1), end - len(before) + start, end


def _long_form(letters: list[str], before: str) -> int:
    """Match the letters from the right, the first at the start of a word. Where that is, or -1."""
    at = len(before)
    for letter in reversed(letters):
        at = before.rfind(letter, 0, at)
        if at < 0:
            return -1
    while at > 0 and before[at - 1].isalnum():
        at = before.rfind(letters[0], 0, at)
    return at
