"""Two million names with their identifiers, in arrays that are memory-mapped, so that workers share them."""

from bisect import bisect_left
from collections.abc import Sequence
from enum import IntEnum
from functools import cache, cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotator.plugin import Integers, bounds_of
from annotator_bioner.linking.spelling import plain
from annotator_bioner.tokens import Tokens

FOLDER = Path(__file__).parent.with_name("vocabularies")
# No name begins or ends with one of these, as spelled here.
_FUNCTION_WORDS = {
    "of", "the", "in", "and", "to", "with", "for", "was", "were", "by", "on", "that", "is", "as", "from", "or", "at",
    "be", "are", "an", "we", "this", "these", "not", "than", "has", "have", "had", "which", "between", "but", "their",
    "its", "after", "during", "can", "may", "also", "both", "into",
}  # fmt: skip


class Kind(IntEnum):
    """What a key is. The last four are words that many names of a type have, and belong to no concept."""

    HUMAN_SYMBOL, OTHER_SYMBOL, HUMAN_SYNONYM, OTHER_SYNONYM = range(4)
    MESH_DISEASE, OTHER_DISEASE, CHEMICAL_HEADING, OTHER_CHEMICAL, MESH_PROTEIN, SPECIES, CELL_LINE = range(4, 11)
    GENE_WORD, DISEASE_WORD, CHEMICAL_WORD, SPECIES_WORD = range(11, 15)


KINDS_OF_TYPE = {
    "Gene": (Kind.HUMAN_SYMBOL, Kind.OTHER_SYMBOL, Kind.HUMAN_SYNONYM, Kind.OTHER_SYNONYM),
    "Disease": (Kind.MESH_DISEASE, Kind.OTHER_DISEASE),
    "Chemical": (Kind.CHEMICAL_HEADING, Kind.OTHER_CHEMICAL, Kind.MESH_PROTEIN),
    "Species": (Kind.SPECIES,),
    "CellLine": (Kind.CELL_LINE,),
}


class Concept(NamedTuple):
    """`species` is a gene's, as an identifier."""

    identifier: str
    name: str
    species: str = ""


class Matches(NamedTuple):
    """Ranges of tokens that are names, with a bit for each `Kind`. They come by start, and then by end."""

    starts: Integers
    ends: Integers
    kinds: Integers


class Vocabulary:
    """A folder of four arrays. `buckets` and `entries` are a hash table, and `text` has a line for each concept.

    The concepts are in the order of their identifiers. The first is empty, for the names that have none.
    """

    def __init__(self, folder: Path) -> None:
        self._buckets, self._entries, offsets, text = (
            np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
            for name in ("buckets", "entries", "offsets", "text")
        )
        self._offsets, self._text = offsets.data, text.data  # Python indexes these faster than arrays.

    @staticmethod
    def write(folder: Path, concepts: Sequence[Concept], names: Sequence[tuple[str, Kind, str]]) -> None:
        """A name is its key, its kind and an identifier or "". Those of one key keep their order."""
        from annotator_bioner.linking import kernels

        concepts = [Concept("", ""), *sorted(concepts)]
        number = {one.identifier: index for index, one in enumerate(concepts)}
        buckets, checks = kernels.bucket_and_check(_polynomials([key for key, _, _ in names])[:, 0])
        values = [number[identifier] << kernels.KIND_BITS | kind for _, kind, identifier in names]
        order, lines = np.argsort(buckets, kind="stable"), ["\t".join(one).rstrip("\t").encode() for one in concepts]
        arrays = {
            "buckets": np.searchsorted(buckets[order], np.arange((1 << kernels.BUCKET_BITS) + 1)).astype("<u4"),
            "entries": np.column_stack([checks, np.array(values, np.uint64)])[order].astype("<u4"),
            "offsets": bounds_of(map(len, lines)).astype("<u4"),
            "text": np.frombuffer(b"".join(lines), np.uint8),
        }
        folder.mkdir(parents=True, exist_ok=True)
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)

    @cached_property
    def _sieve(self) -> Integers:
        from annotator_bioner.linking import kernels

        return kernels.sieve_of(self._entries)

    def _line(self, number: int) -> bytes:
        return bytes(self._text[self._offsets[number] : self._offsets[number + 1]])

    def _concept(self, number: int) -> Concept:
        return Concept(*self._line(number).decode().split("\t"))

    def concept(self, identifier: str) -> Concept | None:
        number = bisect_left(range(len(self._offsets) - 2), identifier.encode(errors="replace"), 1, key=self._line)
        return found if (found := self._concept(number)).identifier == identifier else None

    def named(self, key: str, kinds: Sequence[Kind]) -> list[tuple[Kind, Concept]]:
        """The concepts that have a name with this key, the likeliest first."""
        from annotator_bioner.linking import kernels

        values = kernels.entries_of(self._buckets, self._entries, np.frombuffer(key.encode(), np.uint8)).tolist()
        pairs = (divmod(value, 1 << kernels.KIND_BITS) for value in values)
        return [(Kind(kind), self._concept(number)) for number, kind in pairs if number and kind in kinds]

    def matches(self, tokens: Tokens) -> tuple[Integers, Matches]:
        """The kinds of each distinct word, and all the names. None runs past a comma or a stop that a blank follows."""
        from annotator_bioner.linking import kernels

        words, table = _polynomials(list(map(plain, tokens.words.spelled))), (self._buckets, self._entries)
        kinds = kernels.kinds_of_words(*table, words)
        is_edge = (words[:, 0] != 0) & ~tokens.words.among(_FUNCTION_WORDS)
        is_pause = tokens.words.among(",;:.")[tokens.word]
        stops = np.roll(is_pause, 1) & tokens.spaced
        stops[tokens.bounds[:-1]] = True
        names = kernels.names_in_text(self._sieve, *table, words, kinds, tokens.word, is_edge[tokens.word], stops)
        return kinds, Matches(*names.T)


@cache
def bundled(name: str) -> Vocabulary:
    return Vocabulary(FOLDER / name)


def _polynomials(keys: Sequence[str]) -> Integers:
    from annotator_bioner.linking.kernels import polynomials

    return polynomials(np.frombuffer("".join(keys).encode(), np.uint8), bounds_of(map(len, keys)))
