"""One key for the many spellings of a name. A released vocabulary stores these keys, so the rules can never change."""

import re
from functools import lru_cache

from annotator_bioner.words import in_ascii

_WORD = re.compile("[A-Za-z0-9]+")
_BRITISH = re.compile("(?<=[a-z])[ao](?=e[a-z]{3})|^o(?=e[ds])|(?<=[a-z]{3}o)u(?=rs?$)")  # Anaemia, oedema, tumour.


def words_of(name: str) -> list[str]:
    return _WORD.findall(in_ascii(name))


@lru_cache(1 << 16)
def plain(word: str) -> str:
    """In lower case, singular and American. NOS and Kras keep their s, and that of "Crohn's" is nothing."""
    if word == "s" or not word.isalnum():
        return ""
    if len(word) > (4 if word.istitle() else 3) and word.endswith("s") and not word.endswith(("ss", "is", "us")):
        word = word[:-3] + "y" if word.endswith("ies") and len(word) > 5 else word[:-1]
    return _BRITISH.sub("", word.lower()) if len(word) > 4 and word[1:].islower() else word.lower()


def key_of(name: str) -> str:
    """Blanks and punctuation do not count: "TNF-α" and "Tnf alpha" are one."""  # noqa: RUF002
    return "".join(map(plain, words_of(name)))
