"""A hidden neural network (Krogh and Riis 1999): a small network gives the lattice its scores.

The loss is the GRHCRF's. The lattice kernels give its gradient by the scores, the architecture takes that back through
its layers, and the encoders' own products are the first layer, so any task's features will do.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property

import numpy as np

from annotator.arrays import Floats, Integers, native
from annotator.errors import UsageError
from annotator.lattice.lattice import Lattice
from annotator.models.encoder import Features, summed_scores
from annotator.models.labeller import Examples, Labeller, State, Sum
from annotator.models.networks.architectures import ARCHITECTURES, Architecture, Layers
from annotator.models.tables import Table, rule_tables
from annotator.options import Option

AVERAGING = 6  # The weights of step t count as t to this power in the average that is kept.
_OWN = ("point", "live", "mean", "square", "steps", "seed")  # What each member has in the state.


class Neural(Labeller):
    """An iteration is one pass of each member over the data, in minibatches, by AdamW."""

    name = "neural"
    is_network = confines = True
    options = (
        Option("channels", "The width of a network's layers.", int, 48, least=2, most=512, training=True),
        Option("members", "How many networks are trained and averaged.", int, 1, least=1, most=64, training=True),
        Option("learning_rate", "The step size of a network's training.", float, 0.003, least=0, most=1, training=True),
        Option("decay", "A network's weight decay.", float, 0.05, least=0, most=10, training=True),
        Option("dropout", "The fraction of a network's units left out.", float, 0.1, least=0, most=0.9, training=True),
        Option(
            "noise", "The fraction of a network's input that is changed.", float, 0.1, least=0, most=0.9, training=True
        ),
        # A file that names none is older than this option, so its default can never change.
        Option("architecture", "A network's layout.", str, "unet", tuple(ARCHITECTURES), training=True),
    )

    @property
    def _architecture(self) -> Architecture:
        return ARCHITECTURES[self.settings["architecture"]]

    @cached_property
    def _inner_shapes(self) -> dict[str, tuple[int, ...]]:
        return self._architecture.shapes(self.settings["channels"], self.grammar.graph.columns)

    @cached_property
    def _member_shapes(self) -> dict[str, tuple[int, ...]]:
        channels, graph = self.settings["channels"], self.grammar.graph
        first = {f"features{index}": (one.width, channels) for index, one in enumerate(self.encoders)}
        return {"rules": (graph.rules,), **first, **self._inner_shapes}

    def shapes(self) -> dict[str, tuple[int, ...]]:
        return {"members": (self.settings["members"], sum(map(math.prod, self._member_shapes.values())))}

    def _layers(self, member: Floats) -> dict[str, Floats]:
        return self.arrays(member, self._member_shapes)

    def _inputs(self, layers: Layers, features: Sequence[Features]) -> Floats:
        matrices = [layers[f"features{index}"] for index in range(len(features))]
        return native(summed_scores(features, matrices), np.float32)

    def _lattice(self, rules: Floats, scores: Floats, bounds: Integers, features: Sequence[Features]) -> Lattice:
        graph = self.grammar.graph
        return self.confined(Lattice(graph, graph.arc_weights(rules), scores, bounds), features)

    def tables(self, weights: Floats) -> dict[str, Table]:
        """A network's layers have no names in the grammar."""
        rules = np.mean([self._layers(member)["rules"] for member in self.arrays(weights)["members"]], axis=0)
        return rule_tables(self.grammar, rules.tolist(), "weight")

    def lattice(self, weights: Floats, features: Sequence[Features], bounds: Integers) -> Lattice:
        """The members' scores are averaged, which multiplies their distributions over paths."""
        members = [self._layers(member) for member in self.arrays(weights)["members"]]
        scores, *rest = (self._architecture.scores(own, self._inputs(own, features), bounds) for own in members)
        scores = sum(rest, scores) / np.float32(len(members)) if rest else scores
        return self._lattice(np.mean([layers["rules"] for layers in members], axis=0), scores, bounds, features)

    def statistics(self, weights: Floats, examples: Examples) -> Floats:
        """The loss alone, since nothing here is summed over shards but for early stopping."""
        lattice = self.lattice(weights, examples.features, examples.bounds)
        return np.array([lattice.expectations().log_z - lattice.masked(examples.allowed).expectations().log_z])

    def gradient(self, member: Floats, examples: Examples, random: np.random.Generator) -> tuple[float, Floats]:
        """One member's loss on a minibatch, and its gradient."""
        layers = self._layers(member)
        inner = {name: layers[name] for name in self._inner_shapes}
        inputs, dropout = self._inputs(layers, examples.features), self.settings["dropout"]
        scores, backward = self._architecture.differentiable_scores(inner, inputs, examples.bounds, dropout, random)
        lattice = self._lattice(layers["rules"], scores, examples.bounds, examples.features)
        free, clamped = lattice.expectations(), lattice.masked(examples.allowed).expectations()
        by_inputs, by_layer = backward(native(free.columns - clamped.columns, np.float32))
        pieces = [free.rules - clamped.rules, *(one.counts(by_inputs) for one in examples.features), *by_layer.values()]
        return free.log_z - clamped.log_z, np.concatenate([piece.ravel() for piece in pieces], dtype=np.float32)

    def start(self, total: Sum, random: np.random.Generator) -> State:
        point = np.zeros(self.shapes()["members"], np.float32)
        for member in point:
            for name, array in self._layers(member).items():
                if array.ndim > 1 and not name.endswith("bias"):
                    # Small enough that each residual layer starts near the identity.
                    fan_in = 3 * array.shape[2] if array.ndim == 4 else len(array)
                    array[:] = random.normal(0, 0.5 / np.sqrt(fan_in), array.shape)
        return self._started(point, random)

    def start_from(self, older: Labeller, weights: Floats, total: Sum) -> State:
        assert isinstance(older, Neural)
        if changed := [
            one for one in ("channels", "members", "architecture") if self.settings[one] != older.settings[one]
        ]:
            raise UsageError(f"--from keeps its network, so --{changed[0]} does not apply")
        point = np.zeros(self.shapes()["members"], np.float32)
        for member, old in zip(point, older.arrays(weights)["members"], strict=True):
            for own, layer in zip(self._layers(member).values(), older._layers(old).values(), strict=True):
                own[: len(layer)] = layer
        return self._started(point, np.random.default_rng(0))

    def _started(self, point: Floats, random: np.random.Generator) -> State:
        counts = {"steps": np.zeros(len(point), int), "seed": random.integers(1 << 62, size=len(point))}
        moments = {"mean": np.zeros_like(point), "square": np.zeros_like(point)}
        return {"point": point, "live": point, "objective": 0.0, **moments, **counts}

    def step(self, state: State, total: Sum) -> State | None:
        before = [{key: state[key][index] for key in _OWN} for index in range(self.settings["members"])]
        after = total.passes("learn", before, self.settings["noise"])
        objective = float(np.mean([member["objective"] for member in after]))
        return {key: np.array([member[key] for member in after]) for key in _OWN} | {"objective": objective}

    def training_notes(self) -> dict[str, str]:
        return {"precision": "float32"}

    def weights_of(self, state: State) -> Floats:
        return state["point"].ravel()

    def learn(self, member: State, minibatches: Iterable[Examples], random: np.random.Generator) -> State:
        """One member's pass (Loshchilov and Hutter 2019). Averaging the weights stands in for a falling rate."""
        point, live, mean, square = (member[key].copy() for key in ("point", "live", "mean", "square"))
        decays = np.zeros_like(live)
        for array in self._layers(decays).values():
            array[:] = self.settings["decay"] * (array.ndim > 1)
        objective, steps = 0.0, int(member["steps"])
        for examples in minibatches:
            loss, gradient = self.gradient(live, examples, random)
            objective, steps = objective + loss, steps + 1
            # One badly labelled record must not undo the rest, so a gradient is cut to twice the usual length.
            length, usual = float(gradient @ gradient) ** 0.5, float(square.sum() / (1 - 0.99**steps)) ** 0.5
            gradient *= min(1, 2 * usual / length) if usual and length else 1
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient * gradient - square)
            rate = self.settings["learning_rate"] * min(1, steps / 30)
            direction = mean / (1 - 0.9**steps) / (np.sqrt(square / (1 - 0.99**steps)) + 1e-8)
            live -= rate * (direction + decays * live)
            point += (AVERAGING + 1) / (steps + AVERAGING) * (live - point)
        moved = {"point": point, "live": live, "mean": mean, "square": square, "steps": steps}
        return moved | {"objective": objective, "seed": random.integers(1 << 62)}
