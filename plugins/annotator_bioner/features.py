"""Sparse indicator features of tokens."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self, cast

import numpy as np
from msgspec.structs import replace

from annotator.plugin import Batch, Encoder, Features, Floats, Indicators, Integers, bounds_of
from annotator_bioner import templates
from annotator_bioner.classes import WordClasses
from annotator_bioner.hashing import Numbering, joined, packed, unpacked
from annotator_bioner.lexicon import Lexicon
from annotator_bioner.tags import Spans
from annotator_bioner.tokens import Tokens, shifted


class Table(NamedTuple):
    """Rows of features, and the row that each token takes.

    Attributes:
        keys: An array for each template.
        bounds: Row i has each template's `keys[bounds[i]:bounds[i + 1]]`.
    """

    keys: list[Integers]
    bounds: Integers
    taken: Integers


class Product:
    """X = left @ right. Many tokens take one row of `right`, whose weights are then summed only once."""

    def __init__(self, left: Indicators, right: Indicators) -> None:
        self.left, self.right = left, right

    def scores(self, weights: Floats) -> Floats:
        return self.left.scores(self.right.scores(weights))

    def counts(self, flow: Floats) -> Floats:
        return self.right.counts(self.left.counts(flow))


class WordFeatures(Encoder, frozen=True):
    """The words two to each side of a token, or with `rich` all the templates.

    Attributes:
        lexicons: The training data's entities, and any lists of the user's.
        keys: The features that training saw at least `least_count` times.
    """

    name = "words"
    rich: bool = True
    products: bool = False
    least_count: int = 2
    classes: WordClasses = WordClasses()
    lexicons: tuple[Lexicon, ...] = ()
    keys: bytes = b""

    @property
    def width(self) -> int:
        return len(self.keys) // 8

    @cached_property
    def _numbering(self) -> Numbering:
        return Numbering(unpacked(self.keys))

    def fitted(self, batch: Batch) -> Self:
        tokens = cast(Tokens, batch)
        own = replace(self, lexicons=(Lexicon.learned(tokens, True), *self.lexicons)) if self.rich else self
        return replace(own, keys=packed(own._common_keys(tokens)))

    def extended(self, batch: Batch) -> Self:
        """The new entities join the first lexicon."""
        tokens, own = cast(Tokens, batch), self
        if self.rich:
            own = replace(self, lexicons=(Lexicon.learned(tokens, True).after(self.lexicons[0]), *self.lexicons[1:]))
        keys = own._common_keys(tokens)
        return replace(own, keys=self.keys + packed(keys[self._numbering[keys] < 0]))

    def _common_keys(self, tokens: Tokens) -> Integers:
        kept, uses = [], []
        for table in self.tables(tokens):
            keys, sizes = np.column_stack(table.keys).ravel(), np.diff(table.bounds) * len(table.keys)
            numbering = Numbering(keys)
            counts = np.bincount(numbering.numbers, np.repeat(np.bincount(table.taken, None, len(sizes)), sizes))
            kept.append(keys[numbering.firsts][counts >= self.least_count])
            uses.append(counts[counts >= self.least_count])
        # With the common features first, their weights share the CPU's cache.
        return np.concatenate(kept)[np.argsort(-np.concatenate(uses), kind="stable")]

    def encode(self, batch: Batch) -> Features:
        from annotator_bioner.kernels import append_rows

        tables = list(self.tables(cast(Tokens, batch)))
        first_row = bounds_of(len(table.bounds) - 1 for table in tables).tolist()
        taken = np.empty((len(tables), batch.positions), np.int32)
        columns = np.empty(sum(len(keys) for table in tables for keys in table.keys) + 1, np.int32)
        bounds = np.zeros(first_row[-1] + 1, np.int64)
        for table, first, own in zip(tables, first_row, taken, strict=False):
            np.add(table.taken, first, out=own)
            append_rows(np.array([self._numbering[keys] for keys in table.keys]), table.bounds, columns, bounds[first:])
        left = Indicators(taken.T.ravel(), np.arange(batch.positions + 1) * len(tables), first_row[-1])
        return Product(left, Indicators(columns[: bounds[-1]], bounds, self.width))

    def tables(self, tokens: Tokens, more_matches: tuple[Spans, ...] = ()) -> Iterator[Table]:
        words = tokens.words
        classes = self.classes.of(words.lower)[: None if self.classes.words else 0]
        for offset in templates.OFFSETS:
            values = templates.of_word(words, classes, offset) if self.rich else [("exact", words.exact)]
            # A last row stands for what lies beyond the sentence.
            named = [(f"{name} at {offset}", np.append(one, one.dtype.type(0))) for name, one in values]
            yield table_of(named, shifted(tokens.word, tokens.bounds, offset, len(words)))
        each = np.arange(tokens.positions)
        yield table_of([("bias", np.zeros(1, int))], np.zeros_like(each))
        if self.products:
            yield table_of(templates.products(tokens), each)
        if self.rich:
            word, grams = words.grams(4)
            yield Table([grams], np.searchsorted(word, np.arange(len(words) + 1)), tokens.word)
            yield table_of(templates.of_chunk(tokens), tokens.chunk)
            matches = [*(one.find(tokens) for one in self.lexicons), *more_matches]
            yield table_of(templates.of_token(tokens, classes, matches), each)
            short_forms, named = templates.of_short_forms(tokens, classes, matches)
            row = np.zeros_like(each)
            row[short_forms] = np.arange(1, len(short_forms) + 1)  # All other tokens share a row of zeros.
            yield table_of(((name, np.append(np.uint64(0), values)) for name, values in named), row)
            yield table_of([("long form", np.arange(5))], templates.long_form_tags(tokens))


def table_of(named: Iterable[tuple[str, Integers]], taken: Integers) -> Table:
    keys = [joined(values, name) for name, values in named]
    return Table(keys, np.arange(len(keys[0]) + 1), taken)
