"""A kind of model: how weights and features make a lattice, and how the weights are learned."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np

from annotator.arrays import Flags, Floats, Integers, bounds_of
from annotator.batch import Batch
from annotator.errors import UsageError
from annotator.grammar.compiler import Grammar
from annotator.lattice.lattice import Lattice
from annotator.lattice.link import Link
from annotator.models.barring import barred
from annotator.models.encoder import Encoder, Features
from annotator.models.tables import Table
from annotator.options import Option, Options

State = dict[str, Any]  # Arrays and numbers. "point" holds the weights, and "objective" their objective.


class Sum(Protocol):
    """The training data, wherever it is kept."""

    def __call__(self, method: str, weights: Floats) -> Floats:
        """Call the labeller's named method on every shard, with these weights, and add the answers."""

    def passes(self, method: str, states: Sequence[State], noise: float) -> list[State]:
        """For each state, in a task of its own: `method(state, minibatches, random)`, over all the data.

        The state's "seed" starts the generator, which also shuffles the data and changes the fraction `noise` of it.
        """


class Encoded(list[Features]):
    """Each encoder's features of a batch, with what else a lattice needs to know of it.

    Attributes:
        barred: By column of the grammar, the positions whose letter it may not emit.
        link: Where the batch is one window of a long sequence in training, what knows the others.
    """

    def __init__(self, features: Sequence[Features], batch: Batch, grammar: Grammar) -> None:
        super().__init__(features)
        self.barred = barred(grammar, batch)
        self.link: Link | None = None


class Examples(NamedTuple):
    """One encoded shard of training data."""

    features: list[Features]
    bounds: Integers
    allowed: Flags


class Labeller(ABC):
    """A subclass is a kind, and an instance is that kind for one grammar and one set of encoders.

    Weights are one flat vector, which `arrays` cuts into the named arrays of the model file. Training is
    statistics that add over shards, plus an update, so the same code runs in one process or on a cluster.

    Attributes:
        generative: It models the observations, so it needs encoders that give distributions.
        hidden: It can use more states than labels. If not, it is given the flattened grammar.
        probabilistic: Its lattice is a distribution over paths, so posteriors mean something.
        is_network: Its scores come from a network, which sees the context by itself and learns in passes.
        confines: Its lattices go through `confined`, so it keeps to a grammar's letters and trains on long sequences.
        settings: The values of its `options`.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[Option, ...]] = ()
    generative: ClassVar[bool] = False
    hidden: ClassVar[bool] = True
    probabilistic: ClassVar[bool] = True
    is_network: ClassVar[bool] = False
    confines: ClassVar[bool] = False

    def __init__(self, grammar: Grammar, encoders: Sequence[Encoder], settings: Options) -> None:
        self.grammar, self.encoders = grammar, tuple(encoders)
        self.settings = {option.name: settings.get(option.name, option.default) for option in self.options}

    @abstractmethod
    def shapes(self) -> dict[str, tuple[int, ...]]:
        """The arrays, in the order in which the weights hold them."""

    @abstractmethod
    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice: ...

    @abstractmethod
    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        """The shard's loss, followed by its gradient or counts."""

    @abstractmethod
    def start(self, total: Sum, random: np.random.Generator) -> State: ...

    def start_from(self, older: "Labeller", weights: Floats, total: Sum) -> State:
        """As `start`, at the weights of a trained labeller whose encoders this one's have `extended`."""
        raise UsageError(f"a model of the kind '{self.name}' cannot be trained further")

    @abstractmethod
    def step(self, state: State, total: Sum) -> State | None:
        """The state after one iteration, or None if it cannot be improved."""

    def weights_of(self, state: State) -> Floats:
        return state["point"]

    def loss(self, weights: Floats, examples: Examples) -> Floats:
        """What early stopping watches."""
        return self.statistics(weights, examples)[:1]

    def attributes(self, log_z: float) -> dict[str, float]:
        """What the total weight of a record's paths means to users, if anything."""
        return {}

    def tables(self, weights: Floats) -> dict[str, Table]:
        """What `model show` prints. By default the arrays, with numbers for names."""
        matrices = {name: np.atleast_2d(array) for name, array in self.arrays(weights).items() if array.ndim < 3}
        return {
            name: Table(tuple(map(str, range(len(one)))), tuple(map(str, range(one.shape[1]))), one, "weight")
            for name, one in matrices.items()
        }

    def training_notes(self) -> dict[str, str]:
        """What a model's card should say of how it was trained, beyond the options."""
        return {}

    @classmethod
    def learns_unlabelled(cls, options: Options) -> bool:
        return False

    @cached_property
    def size(self) -> int:
        return sum(int(np.prod(shape)) for shape in self.shapes().values())

    def arrays(self, weights: Floats, shapes: dict[str, tuple[int, ...]] | None = None) -> dict[str, Floats]:
        """Views of the weights, by name."""
        shapes = shapes or self.shapes()
        views = np.split(weights, bounds_of(int(np.prod(shape)) for shape in shapes.values())[1:-1])
        return {name: view.reshape(shape) for (name, shape), view in zip(shapes.items(), views, strict=True)}

    def encode(self, batch: Batch) -> list[Features]:
        return Encoded([batch.encode(encoder) for encoder in self.encoders], batch, self.grammar)

    def confined(self, lattice: Lattice, features: Sequence[Features]) -> Lattice:
        """The lattice with what these features know besides scores. Its scores are changed in place."""
        if not isinstance(features, Encoded):
            return lattice
        if features.barred:
            own_columns = self.grammar.graph.column[lattice.graph.origin]
            closed = np.zeros(lattice.scores.shape[::-1], bool)
            for own, positions in features.barred.items():
                closed[lattice.graph.column[own_columns == own]] |= positions
            np.putmask(lattice.scores, np.ascontiguousarray(closed.T), -np.inf)
        return replace(lattice, link=features.link) if features.link else lattice
