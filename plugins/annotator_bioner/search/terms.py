"""What a text is found by. An index stores the hashes of these terms, so a change here needs a new format."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from hashlib import blake2b

import numpy as np
from Stemmer import Stemmer

from annotator.plugin import Integers

LONGEST_NAME = 8  # Words.
_WORD = re.compile(r"[^\W_]+")
_GREEK = {code: f" {unicodedata.name(chr(code)).split()[-1].lower()} " for code in range(0x3B1, 0x3CA)}
_PLAINLY = _GREEK | {0x3BB: " lambda "} | dict.fromkeys([0xAD, *range(0x300, 0x370)])  # Soft hyphen and accents go.
_COMMON = """
    a about after all also although am among an and any are as at be because been before being between both but by
    can could did do does during each either for from had has have he her here his how however i if in into is it its
    may might more most much must no nor not of on only or other our over she should since so some such than that the
    their them then there these they this those through thus to under upon us very was we were what when where whereas
    whether which while who whom whose why will with within without would
"""
STOP_WORDS = frozenset(_COMMON.split())


def words_of(text: str) -> list[str]:
    """Runs of letters and digits, in lower case and the singular, with Greek letters spelled out."""
    plain = text.lower() if text.isascii() else unicodedata.normalize("NFKD", text).casefold().translate(_PLAINLY)
    return [_singular(word) if word[-1] == "s" else word for word in _WORD.findall(plain)]


def _singular(word: str) -> str:
    if len(word) < 4 or word in STOP_WORDS or word.endswith(("ss", "us", "is")):
        return word
    return word[:-3] + "y" if word.endswith("ies") else word[:-1]


def content_stems(words: Iterable[str]) -> list[str]:
    """The stems of all but the stop words."""
    return [stem_of(word) for word in words if word not in STOP_WORDS]


@lru_cache(100_000)
def stem_of(word: str) -> str:
    """Porter's algorithm is frozen, unlike Snowball's English, so an index outlives the library's version."""
    return Stemmer("porter", 0).stemWord(word) if len(word) > 3 else word


def name_of(mention: str) -> str:
    """One name for "NF-kappa B", "NF-kappaB" and the same in Greek."""
    return "".join(words_of(mention))


def possible_names(words: list[str]) -> Iterator[str]:
    """Each run of words as a name."""
    for start in range(len(words)):
        for end in range(start + 1, min(start + LONGEST_NAME, len(words)) + 1):
            if not STOP_WORDS.issuperset(words[start:end]):
                yield "".join(words[start:end])


@lru_cache(100_000)
def key_of(term: str) -> bytes:
    return blake2b(term.encode(errors="replace"), digest_size=8).digest()


def keys_of(terms: Iterable[str]) -> Integers:
    return np.frombuffer(b"".join(map(key_of, terms)), "<u8")
