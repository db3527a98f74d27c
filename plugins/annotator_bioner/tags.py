"""Entities as tags on tokens. Each type has four: the Single token of a name, or its Beginning, Inside and End."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from annotator.plugin import Flags, Integers, blocks_of_one_state, ranges
from annotator_bioner.tokens import Tokens

PREFIXES = "SBIE"
SINGLE, BEGINNING, INSIDE, END = range(4)


class Spans(NamedTuple):
    """Entities as ranges of tokens, with the numbers of their types."""

    starts: Integers
    ends: Integers
    types: Integers

    def only(self, chosen: Flags | Integers) -> Self:
        return type(self)(*(values[chosen] for values in self))

    @property
    def tokens(self) -> Integers:
        return ranges(self.starts, self.ends - self.starts)

    @property
    def tags(self) -> Integers:
        """The tag of each of `tokens`, as a place in `tags_of(types)`."""
        lengths, tokens = self.ends - self.starts, self.tokens
        first, last = tokens == np.repeat(self.starts, lengths), tokens == np.repeat(self.ends - 1, lengths)
        prefix = np.where(first, np.where(last, SINGLE, BEGINNING), np.where(last, END, INSIDE))
        return 1 + 4 * np.repeat(self.types, lengths) + prefix

    def tagging(self, positions: int) -> Integers:
        tags = np.zeros(positions, int)
        tags[self.tokens] = self.tags
        return tags


def tags_of(types: Sequence[str]) -> list[str]:
    return ["O", *(f"{prefix}-{type_}" for type_ in types for prefix in PREFIXES)]


def types_of(tags: Sequence[str]) -> list[str]:
    return [tag[2:] for tag in tags[1::4]]


def grammar_of(types: Sequence[str]) -> str:
    tags = tags_of(types)
    opening, closing = [tag for tag in tags if tag[0] in "OSB"], [tag for tag in tags if tag[0] in "OSE"]
    following = {tag: opening if tag in closing else [f"I{tag[1:]}", f"E{tag[1:]}"] for tag in tags}
    return blocks_of_one_state("entities", {tag: tag[2:] or "none" for tag in tags}, opening, closing, following)


def spans_of(tags: Integers, bounds: Integers) -> Spans:
    """The entities of any tagging. Where it breaks the grammar, a change of type also ends one."""
    type_, prefix = np.divmod(tags - 1, 4)
    border = np.ones(len(tags) + 1, bool)
    border[1:-1] = (prefix[1:] <= BEGINNING) | np.isin(prefix[:-1], (SINGLE, END)) | (type_[1:] != type_[:-1])
    border[bounds] = True
    starts = np.flatnonzero(border[:-1] & (tags > 0))
    return Spans(starts, np.flatnonzero(border[1:] & (tags > 0)) + 1, type_[starts])


def known_spans(tokens: Tokens, types: Sequence[str]) -> Spans:
    """The records' own entities, widened to whole tokens. Of overlapping ones, the leftmost-longest stays."""
    number = {type_: index for index, type_ in enumerate(types)}
    rows = [
        (index, one.start, one.end, number[one.type])
        for index, record in enumerate(tokens.records)
        for one in record.features or ()
        if one.type in number
    ]
    records, starts, ends, numbers = np.array(rows, int).reshape(-1, 4).T
    return without_overlaps(Spans(*tokens.covering(records, starts, ends), numbers))


def without_overlaps(spans: Spans) -> Spans:
    kept, reached = [], 0
    starts, ends = spans.starts.tolist(), spans.ends.tolist()
    for index in np.lexsort((-spans.ends, spans.starts)).tolist():
        if reached <= starts[index] < ends[index]:
            kept.append(index)
            reached = ends[index]
    return spans.only(np.array(kept, int))
