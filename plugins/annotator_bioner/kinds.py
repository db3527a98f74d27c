"""Two taggers without probabilities. Their scores still go through the lattice, so their tags are legal."""

from collections.abc import Sequence
from typing import Self, cast

import numpy as np
from msgspec.structs import replace

from annotator.plugin import (
    Batch,
    Encoder,
    Examples,
    Features,
    Floats,
    Integers,
    Labeller,
    Lattice,
    Linear,
    Option,
    Options,
    State,
    Sum,
    UsageError,
    Window,
)
from annotator_bioner.lexicon import Lexicon
from annotator_bioner.tags import tags_of
from annotator_bioner.tokens import Tokens

DEGREE = Option("degree", "The degree of an SVM's kernel on the word window.", int, 1, least=1, most=2, training=True)


class SVM(Linear):
    """One soft-margin machine for each label against the rest.

    With y = 1 for a position's own label and -1 for the others, the loss is the sum of max(0, 1 - y score)^2.
    The prior's variance is the usual C.
    """

    name = "svm"
    options = (*Linear.options, DEGREE)
    hidden = probabilistic = False

    @property
    def rules(self) -> int:
        return 0

    @property
    def columns(self) -> int:
        return self.grammar.graph.states

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        graph = self.grammar.graph.tied(np.arange(self.columns))
        return Lattice(graph, np.zeros(graph.arcs), self.scores(weights, features), bounds)

    def _signs(self, examples: Examples) -> Floats:
        """y, and 0 for the labels that a position may or may not have."""
        allowed = examples.allowed[:, self.grammar.graph.label]
        return np.where(allowed, allowed.sum(axis=1, keepdims=True) == 1, np.float32(-1))

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        signs = self._signs(examples)
        slack = np.maximum(abs(signs) - signs * self.scores(weights, examples.features), 0)
        gradient = self.counts(np.zeros(0), -2 * signs * slack, examples.features)
        return np.append(np.square(slack).sum(dtype=np.float64), gradient)

    def usage(self, weights: Floats, examples: Examples) -> Floats:
        return self.counts(np.zeros(0), np.maximum(self._signs(examples), np.float32(0.1)), examples.features)


class Matches(Encoder, frozen=True):
    """The tag that the leftmost-longest matches of a list give each token. By default it lists the known entities."""

    name = "matches"
    lexicon: Lexicon = Lexicon()

    @property
    def width(self) -> int:
        return len(tags_of(self.lexicon.types))

    def fitted(self, batch: Batch) -> Self:
        if not self.lexicon.terms:
            return replace(self, lexicon=Lexicon.learned(cast(Tokens, batch), False))
        types = {one.type for record in batch.records for one in record.features or ()}
        return replace(self, lexicon=self.lexicon.spelled_as(types))

    def encode(self, batch: Batch) -> Features:
        tags = self.lexicon.find(cast(Tokens, batch)).tagging(batch.positions)
        design = np.eye(self.width + 1, self.width, dtype=np.float32)
        return Window(tags, self.width, batch.bounds, np.zeros(1, int), design)


class Dictionary(Labeller):
    """Gives each token the tag of its match. It has nothing to learn but the list."""

    name = "dictionary"
    hidden = probabilistic = False

    @classmethod
    def learns_unlabelled(cls, options: Options) -> bool:
        return options.get("terms") is not None

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"tags": (self.encoders[0].width, len(self.grammar.graph.labels))}

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        graph = self.grammar.graph.tied(self.grammar.graph.label)
        return Lattice(graph, np.zeros(graph.arcs), features[0].scores(self.arrays(weights)["tags"]), bounds)

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        """The number of tokens that get a wrong tag."""
        tags = self.lattice(weights, examples.features, examples.bounds).scores.argmax(axis=1)
        return np.array([np.sum(~examples.allowed[np.arange(len(tags)), tags])], float)

    def start(self, total: Sum, random: np.random.Generator) -> State:
        if not isinstance(matches := self.encoders[0], Matches):
            raise UsageError("the kind 'dictionary' is for the task 'bio-ner'")
        point = np.equal.outer(tags_of(matches.lexicon.types), self.grammar.graph.labels).astype(np.float32).ravel()
        return {"point": point, "objective": float(total("statistics", point)[0])}

    def step(self, state: State, total: Sum) -> State | None:
        return None
