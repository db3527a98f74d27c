"""Errors of a tagger that a rule can see."""

from collections.abc import Callable

import numpy as np

from annotator.plugin import Floats, bounds_of
from annotator_bioner.hashing import hashes
from annotator_bioner.tags import Spans, without_overlaps
from annotator_bioner.tokens import Tokens

SURE_SHORT_FORM = 0.99


def with_whole_numbers(tokens: Tokens, spans: Spans) -> Spans:
    """A name does not end before its hyphen and number, as in IL-2."""
    is_glued, ends = np.append(~tokens.spaced, [False, False]), spans.ends.copy()
    is_hyphen = np.append(tokens.words.among("-")[tokens.word], False)
    for index in np.flatnonzero(is_hyphen[ends] & is_glued[ends] & is_glued[ends + 1]).tolist():
        last, _, number = (tokens.words.spelled[one] for one in tokens.word[ends[index] - 1 : ends[index] + 2])
        if last.isalpha() and number.isdecimal() and len(number) < 3:
            ends[index] += 2
    return without_overlaps(spans._replace(ends=ends))


def with_whole_brackets(tokens: Tokens, spans: Spans) -> Spans:
    """An entity takes in the bracket that closes its own, or else ends before one that has no partner."""
    steps = (tokens.words.among("([").astype(int) - tokens.words.among(")]"))[tokens.word]
    depth, ends = bounds_of(steps), spans.ends.copy()
    for index in np.flatnonzero(depth[spans.ends] != depth[spans.starts]).tolist():
        start, end = spans.starts[index], spans.ends[index]
        within = depth[start : min(end + 1, tokens.bounds[tokens.sentence[start] + 1]) + 1] - depth[start]
        is_whole = (within == 0) & (np.minimum.accumulate(within) == 0)
        is_whole[end - start + 1 :] &= within[end - start] == 1
        ends[index] = start + np.flatnonzero(is_whole)[-1]
    return without_overlaps(spans._replace(ends=ends))


def with_scientific_names(tokens: Tokens, spans: Spans, species: int, is_species: Callable[[str], bool]) -> Spans:
    """An entity that is just the name of a species is one, though a pathogen stands where a disease might."""
    types = spans.types.copy()
    for index in np.flatnonzero((spans.ends - spans.starts == 2) & (types != species)).tolist():
        first = spans.starts[index]
        if is_species(tokens.records[tokens.record[first]].sequence[tokens.starts[first] : tokens.ends[first + 1]]):
            types[index] = species
    return spans._replace(types=types)


def without_other_abbreviations(tokens: Tokens, spans: Spans, chances: Floats) -> tuple[Spans, Floats]:
    """If the text defines a short form, and no entity is in its long form, it is some other thing's."""
    short_starts, short_ends, long_starts, long_ends = tokens.abbreviations
    tagged = bounds_of(spans.tagging(tokens.positions) > 0)
    other = hashes(tokens.in_record, short_starts, short_ends)[tagged[long_ends] == tagged[long_starts]]
    kept = ~np.isin(hashes(tokens.in_record, spans.starts, spans.ends), other) | (chances >= SURE_SHORT_FORM)
    return spans.only(kept), chances[kept]
