"""Sentences and tokens, with their offsets.

A token is a run of letters and digits, or any other single character but a blank. So an entity can end inside
"IL-2-dependent". Tokens with no blank between them make a chunk.
"""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np

from annotator.plugin import Batch, Flags, Integers, Record, Slot, bounds_of, code_points, ranges
from annotator_bioner.abbreviations import definitions
from annotator_bioner.hashing import Numbering, hashes, joined
from annotator_bioner.words import Words

TOKENISED = Slot[bool]("tokenised")  # Its lines are its sentences, and blanks separate its own tokens.
LONGEST_SENTENCE = 250  # Tokens. Longer ones are cut, which keeps the work on spans linear.
_BLANK, _WORD, _MARK = range(3)
_NO_END = {"al", "approx", "ca", "cf", "dr", "eq", "fig", "figs", "no", "ref", "resp", "sp", "spp", "st", "viz", "vs"}


@dataclass(eq=False)
class Tokens(Batch):
    """A batch whose sequences are sentences.

    Attributes:
        words: The distinct words, and `word` each token's.
        spaced: Whether a blank comes before each token.
        record: Each token's record.
        offsets: Where each record would start, if their texts were joined.
    """

    words: Words
    word: Integers
    spaced: Flags
    record: Integers
    offsets: Integers

    @cached_property
    def lower(self) -> Integers:
        return self.words.lower[self.word]

    @cached_property
    def in_record(self) -> Integers:
        """Hashes that are equal for the same word in the same record."""
        return joined(self.words.exact[self.word], self.record)

    @cached_property
    def sentence(self) -> Integers:
        return np.repeat(np.arange(len(self.owners)), np.diff(self.bounds))

    @cached_property
    def chunk_bounds(self) -> Integers:
        return np.append(np.flatnonzero(self.spaced), self.positions)

    @cached_property
    def chunk(self) -> Integers:
        return np.cumsum(self.spaced) - 1

    def covering(self, records: Integers, starts: Integers, ends: Integers) -> tuple[Integers, Integers]:
        """The ranges of tokens that touch these characters of these records."""
        shift, own = self.offsets[records], self.offsets[self.record]
        return np.searchsorted(self.ends + own, starts + shift, "right"), np.searchsorted(
            self.starts + own, ends + shift
        )

    @cached_property
    def definitions(self) -> list[list[tuple[int, int, int, int]]]:
        """For each record, the characters of each short form and of its long form."""
        return [list(definitions(record.sequence)) for record in self.records]

    def long_forms(self, record: int) -> dict[str, str]:
        """By short form."""
        text = self.records[record].sequence
        return {text[one[0] : one[1]]: text[one[2] : one[3]] for one in self.definitions[record]}

    @cached_property
    def abbreviations(self) -> Integers:
        """Four arrays: the first token and the end of each short form, and the same of its long form."""
        found = [(index, *one) for index, own in enumerate(self.definitions) for one in own]
        records, *places = np.array(found, int).reshape(-1, 5).T
        return np.array([*self.covering(records, *places[:2]), *self.covering(records, *places[2:])])


def shifted(values: Integers, bounds: Integers, offset: int, beyond: int = 0) -> Integers:
    """At each position, the value `offset` further on in its sequence."""
    moved, reach = np.roll(values, -offset), np.minimum(abs(offset), np.diff(bounds))
    moved[ranges(bounds[1:] - reach if offset > 0 else bounds[:-1], reach)] = beyond
    return moved


def tokenise(records: Sequence[Record]) -> Tokens:
    text = "".join(record.sequence + "\n" for record in records)
    offsets, codes = bounds_of(len(record.sequence) + 1 for record in records), code_points(text)
    kinds = _kinds(codes)
    edge = np.ones(len(kinds), bool)
    edge[1:] = (kinds[1:] != _WORD) | (kinds[:-1] != _WORD)
    solid = kinds != _BLANK
    starts, ends = np.flatnonzero(edge & solid), np.flatnonzero(edge[1:] & solid[:-1]) + 1

    numbering = Numbering(hashes(codes, starts, ends))
    firsts, word = numbering.firsts, numbering.numbers
    words = Words([text[start:end] for start, end in zip(starts[firsts].tolist(), ends[firsts].tolist(), strict=True)])
    record = np.repeat(np.arange(len(records)), np.diff(np.searchsorted(starts, offsets)))
    spaced = starts != np.roll(ends, 1)
    on_new_line = np.zeros(len(starts) + 1, bool)
    on_new_line[np.searchsorted(starts, np.flatnonzero(codes == ord("\n")))] = True

    given = np.array([one in TOKENISED for one in records], bool)[record]
    opens = np.where(given, on_new_line[:-1], _opens_sentence(words, word, codes[starts], spaced, on_new_line[:-1]))
    bounds = np.append(np.flatnonzero(opens | (np.diff(record, prepend=-1) != 0)), len(starts))
    pieces = -(-np.diff(bounds) // LONGEST_SENTENCE)
    firsts = np.repeat(bounds[:-1], pieces) + LONGEST_SENTENCE * ranges(np.zeros_like(pieces), pieces)
    spaced[firsts] = True
    starts, ends, bounds = starts - offsets[record], ends - offsets[record], np.append(firsts, len(starts))
    return Tokens(records, bounds, record[firsts], starts, ends, words, word, spaced, record, offsets)


def _opens_sentence(words: Words, word: Integers, initial: Integers, spaced: Flags, on_new_line: Flags) -> Flags:
    """After a full stop or a line end, unless a word in lower case follows, as in "E. coli" or a wrapped line."""
    plain = words.all_lower[word]
    after_stop = np.roll((initial == ord(".")) | (initial == ord("?")) | (initial == ord("!")), 1) & spaced
    stops = np.flatnonzero(after_stop & ~plain)
    before = [words.spelled[one].lower() for one in word.take(stops - 2, mode="wrap").tolist()]
    dotted = (initial.take(stops - 3, mode="wrap") == ord(".")) & plain.take(stops - 2, mode="wrap")  # "e.g."
    opens = on_new_line & (after_stop | ~plain)
    opens[stops[~(np.array([one in _NO_END for one in before], bool) | dotted)]] = True
    return opens


@cache
def _kind(code: int) -> int:
    character = chr(code)
    if character.isspace() or unicodedata.category(character) in ("Cc", "Cf"):
        return _BLANK
    return _WORD if character.isalnum() or unicodedata.combining(character) else _MARK


def _kinds(codes: Integers) -> Integers:
    kinds = np.array([_kind(code) for code in range(128)], np.uint8).take(codes, mode="clip")
    rare = np.flatnonzero(codes > 127)
    kinds[rare] = list(map(_kind, codes[rare].tolist()))
    return kinds


def tokenised(record: Record) -> Record:
    """The record, marked as one that came in tokens."""
    TOKENISED[record] = True
    return record
