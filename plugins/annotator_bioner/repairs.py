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
    spelled = tokens.words.spelled
    is_hyphen, is_number, is_letters = (
        np.append(np.array(list(map(rule, spelled)), bool)[tokens.word], [False, False])
        for rule in ("-".__eq__, lambda word: word.isdecimal() and len(word) < 3, str.isalpha)
    )
    is_glued, ends = np.append(~tokens.spaced, [False, False]), spans.ends
    goes_on = is_letters[ends - 1] & is_hyphen[ends] & is_glued[ends] & is_number[ends + 1] & is_glued[ends + 1]
    return without_overlaps(spans._replace(ends=ends + 2 * goes_on))


def with_whole_brackets(tokens: Tokens, spans: Spans) -> Spans:
    """An entity takes in the bracket that closes its own, or else ends before one that has no partner."""
    steps = np.array([(one in "([") - (one in ")]") for one in tokens.words.spelled], int)[tokens.word]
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
