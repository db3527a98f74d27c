"""What the taggers notice of a token. A feature is the hash of a template's name and its values.

Model files store these hashes, so a template may be added under a new feature set, but never changed.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from annotator.plugin import Integers
from annotator_bioner.hashing import Phrases, hashes, joined
from annotator_bioner.tags import Spans
from annotator_bioner.tokens import Tokens, shifted
from annotator_bioner.words import Words

OFFSETS = (-2, -1, 0, 1, 2)
Templates = Iterator[tuple[str, Integers]]


def of_word(words: Words, classes: Integers, offset: int) -> Templates:
    """What depends on one word and its offset alone: one value for each distinct word."""
    yield "lower", words.lower
    yield "brief", words.brief
    for size, values in enumerate(classes[: 2 if abs(offset) == 2 else None]):
        yield f"class {size}", values
    if abs(offset) == 1:
        yield "suffix 3", words.suffix(3)
    if offset == 0:
        yield "exact", words.exact
        yield "shape", words.shape
        yield "without digits", words.without_digits
        yield "length", np.minimum(words.lengths, 12)
        for length in (2, 3, 4, 5, 6):
            yield f"prefix {length}", words.prefix(length)
            yield f"suffix {length - 1}", words.suffix(length - 1)


def of_chunk(tokens: Tokens) -> Templates:
    """One value for each chunk. All its tokens have them."""
    edges = tokens.chunk_bounds
    bounds, lower = np.searchsorted(edges, tokens.bounds), hashes(tokens.lower, edges[:-1], edges[1:])
    # Without its punctuation, a neighbour is more often a known word.
    solid = tokens.words.solid[tokens.word]
    before = np.append(0, np.cumsum(solid))[edges]
    bare = hashes(tokens.lower[solid], before[:-1], before[1:])
    yield "chunk", lower
    for offset in (-2, -1, 1, 2, 3):
        yield f"chunk {offset}", shifted(bare, bounds, offset)


def of_token(tokens: Tokens, classes: Integers, matches: list[Spans]) -> Templates:
    """What depends on several words: one value for each token."""

    def at(values: Integers, offset: int) -> Integers:
        return shifted(values, tokens.bounds, offset)

    lower, brief, edges = tokens.lower, tokens.words.brief[tokens.word], tokens.chunk_bounds
    spacing = 2 * tokens.spaced + np.roll(tokens.spaced, -1)
    previous, following = at(lower, -1), at(lower, 1)
    yield "spacing", joined(lower, spacing)
    yield "pair before", joined(previous, lower)
    yield "pair after", joined(lower, following)
    yield "two after", joined(following, at(lower, 2))
    yield "shapes", joined(at(brief, -1), brief, at(brief, 1), spacing)
    yield "shape and next", joined(brief, following)
    yield "shape and previous", joined(brief, previous)
    yield "chunk shape", joined(hashes(brief, edges[:-1], edges[1:])[tokens.chunk], spacing)
    if len(classes):
        coarse = classes[1][tokens.word]
        yield "classes before", joined(at(coarse, -1), coarse)
        yield "classes after", joined(coarse, at(coarse, 1))
    for number, spans in enumerate(matches):
        tags = spans.tagging(tokens.positions)
        yield f"list {number}", joined(tags, brief)
        yield f"list {number} around", joined(at(tags, -1), tags, at(tags, 1))


def of_short_forms(
    tokens: Tokens, classes: Integers, matches: list[Spans]
) -> tuple[Integers, list[tuple[str, Integers]]]:
    """The tokens at which a text uses a short form, and for each of them how the long form ends."""
    short_starts, short_ends, _, long_ends = tokens.abbreviations
    keys = tokens.in_record
    uses = Spans(*Phrases(keys, short_starts, short_ends).find(keys, tokens.bounds))
    last, lengths = long_ends[uses.types] - 1, uses.ends - uses.starts
    prefix = uses._replace(types=np.zeros_like(last)).tags
    values = {"head": tokens.lower[last], "head suffix": tokens.words.suffix(3)[tokens.word[last]]}
    values |= {f"head class {size}": one[tokens.word[last]] for size, one in enumerate(classes[1:2])}
    values |= {f"head list {n}": spans.tagging(tokens.positions)[last] for n, spans in enumerate(matches)}
    return uses.tokens, [(name, joined(np.repeat(value, lengths), prefix)) for name, value in values.items()]


def long_form_tags(tokens: Tokens) -> Integers:
    _, _, starts, ends = tokens.abbreviations
    return Spans(starts, ends, np.zeros_like(ends)).tagging(tokens.positions)


def products(tokens: Tokens) -> Templates:
    """The terms of degree 2 in (<x, y> + 1)^2, for the indicators x of the words in the window."""
    window = {offset: shifted(tokens.words.exact[tokens.word], tokens.bounds, offset) for offset in OFFSETS}
    for one, other in combinations(OFFSETS, 2):
        yield f"product {one} {other}", joined(window[one], window[other])
