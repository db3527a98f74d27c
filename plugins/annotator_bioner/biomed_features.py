"""The rich features, with those of a bundled vocabulary and of the notation of variants.

Model files store these features as hashes, so none may ever change.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Literal, Self

import numpy as np
from msgspec.structs import replace

from annotator.plugin import Batch, Integers, native
from annotator_bioner.features import Table, WordFeatures, table_of
from annotator_bioner.hashing import Numbering, hashes, joined
from annotator_bioner.linking.known_names import KnownNames
from annotator_bioner.linking.linker import Linker
from annotator_bioner.linking.vocabulary import KINDS_OF_TYPE, Kind, Matches, bundled
from annotator_bioner.tags import Spans
from annotator_bioner.templates import Templates
from annotator_bioner.tokens import Tokens, shifted
from annotator_bioner.variants import variant_class

_GROUPS = (
    KINDS_OF_TYPE["Gene"],
    KINDS_OF_TYPE["Disease"],
    (Kind.CHEMICAL_HEADING, Kind.OTHER_CHEMICAL),
    (Kind.MESH_PROTEIN,),
    (Kind.SPECIES,),
    (Kind.CELL_LINE,),
)
_OF_NAMES = (1 << Kind.GENE_WORD) - 1


class BiomedFeatures(WordFeatures, frozen=True):
    """A model on these also links its entities.

    Attributes:
        vocabulary: Which of the bundled ones. A released one never changes, so a model that was trained on it holds.
        known: The names that had identifiers in training.
    """

    name = "words-and-vocabulary"
    vocabulary: Literal["biomed-1"] = "biomed-1"
    known: KnownNames = KnownNames()

    @cached_property
    def linker(self) -> Linker:
        return Linker(bundled(self.vocabulary), self.known)

    def fitted(self, batch: Batch) -> Self:
        return replace(super().fitted(batch), known=KnownNames.learned(batch.records))

    def extended(self, batch: Batch) -> Self:
        return replace(super().extended(batch), known=KnownNames.learned(batch.records).before(self.known))

    def tables(self, tokens: Tokens, more_matches: tuple[Spans, ...] = ()) -> Iterator[Table]:
        words, (kinds, names) = tokens.words, bundled(self.vocabulary).matches(tokens)
        longest, longest_kinds = _longest(names, _OF_NAMES)
        # The type of a match is here the set of the groups that have it.
        groups = np.sum([((longest_kinds & _bits(group)) > 0) << number for number, group in enumerate(_GROUPS)], 0)
        yield from super().tables(tokens, (longest._replace(types=groups),))
        yield _by_distinct(list(_of_groups(tokens, names)))
        classes = np.array(list(map(variant_class, words.spelled)), int)
        for offset in (-1, 0, 1):
            values = {"word of": kinds >> Kind.GENE_WORD, "variant class": classes}
            named = [(f"{name} at {offset}", np.append(one, 0)) for name, one in values.items()]
            yield table_of(named, shifted(tokens.word, tokens.bounds, offset, len(words)))
        yield _by_distinct(list(_of_variants(tokens, classes)))


def _bits(kinds: tuple[Kind, ...]) -> int:
    return sum(1 << kind for kind in kinds)


def _longest(names: Matches, bits: int) -> tuple[Spans, Integers]:
    """The leftmost-longest names of some kinds, and which of those kinds each has."""
    from annotator_bioner.linking.kernels import leftmost_longest

    own = np.flatnonzero(names.kinds & bits)
    own = own[leftmost_longest(native(names.starts[own], np.int64), native(names.ends[own], np.int64))]
    return Spans(names.starts[own], names.ends[own], np.zeros_like(own)), names.kinds[own] & bits


def _by_distinct(named: list[tuple[str, Integers]]) -> Table:
    """For templates of tokens that come in few combinations, so that each combination is looked up once."""
    rows = Numbering(joined(*(values for _, values in named)))
    firsts = rows.firsts
    return table_of([(name, values[firsts]) for name, values in named], rows.numbers)


def _of_groups(tokens: Tokens, names: Matches) -> Templates:
    """For each group: the token's place in a name, the kinds of that name, and if it is short, its length."""
    brief, every = tokens.words.brief[tokens.word], np.zeros(tokens.positions, int)
    for number, group in enumerate(_GROUPS):
        spans, kinds = _longest(names, _bits(group))
        tags, details, sizes = spans.tagging(tokens.positions), np.zeros_like(every), spans.ends - spans.starts
        characters = np.minimum(tokens.ends[spans.ends - 1] - tokens.starts[spans.starts], 6)
        details[spans.tokens] = np.repeat(kinds * 8 + characters, sizes)
        every = every * 5 + tags
        yield f"group {number}", details * 5 + tags
        yield f"group {number} shape", joined(brief, details // 8 * 5 + tags)
    yield "groups", every
    yield "groups and shape", joined(brief, every)


def _of_variants(tokens: Tokens, classes: Integers) -> Templates:
    """Runs of word classes and shapes. They are zero where no token of the run could be in a variant."""
    own, edges = classes[tokens.word], tokens.chunk_bounds
    marks = np.where(tokens.words.solid, tokens.words.brief, tokens.words.exact)[tokens.word]
    shape = np.where(own > 0, own.astype(np.uint64), marks)
    for offsets in ((-2, -1, 0), (-1, 0, 1), (0, 1, 2)):
        is_near = sum(shifted(own, tokens.bounds, one) for one in offsets) > 0
        yield f"variant run {offsets[0]}", joined(*(shifted(shape, tokens.bounds, one) for one in offsets)) * is_near
    is_in_chunk = (np.add.reduceat(own, edges[:-1]) > 0)[tokens.chunk]
    yield "variant chunk", joined(hashes(shape, edges[:-1], edges[1:])[tokens.chunk], shape) * is_in_chunk
    yield (
        "variant sentence",
        joined(shape, np.minimum(np.bincount(tokens.sentence, own > 0), 4)[tokens.sentence]) * (own > 0),
    )
