"""From blocks to states and arcs, with the silent blocks eliminated.

Model files store weights in the order in which rules and ties are numbered here, so that order is fixed.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from annotator.errors import DataError
from annotator.grammar.blocks import Blocks, parse
from annotator.lattice.graph import Graph

MOST_ARCS = 200_000
MOST_RULE_USES = 10 * MOST_ARCS


class Rule(NamedTuple):
    """One weight: taking `option` at a choice.

    The choices are ("begin", ""), ("next", block), ("length", block) and ("loop", block). At "next", the
    option None stops the path.
    """

    choice: tuple[str, str]
    option: str | int | None


class _Step(NamedTuple):
    """A way to the next state, through silent blocks only, and the rules that it uses."""

    target: int
    rules: tuple[Rule, ...]


@dataclass(frozen=True, eq=False)
class Grammar:
    """A compiled grammar. `ties` names the graph's columns, and `rules` its rules."""

    text: str
    blocks: Blocks
    graph: Graph
    ties: tuple[str, ...]
    rules: tuple[Rule, ...]


def compile_grammar(text: str, source: str = "grammar") -> Grammar:
    """Compile TOML. An error names the `source` and the block."""
    try:
        blocks = parse(text)
        return Grammar(text, blocks, *compile_blocks(blocks))
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def compile_blocks(grammar: Blocks) -> tuple[Graph, tuple[str, ...], tuple[Rule, ...]]:
    labels = tuple(grammar.labels)
    label_number = {name: number for number, name in enumerate(labels)}
    ties: dict[str, int] = {}
    label: list[int] = []
    first_state, column = {}, []
    for name, block in grammar.blocks.items():
        first_state[name] = len(label)
        for remaining in range(block.states, 0, -1):  # The list of ties ends at the last state.
            label.append(label_number[str(block.label)])
            column.append(ties.setdefault(block.ties[-remaining % len(block.ties)], len(ties)))

    arcs = _Arcs(grammar, first_state, boundary=len(label)).all()
    rules: dict[Rule, int] = {}
    choices: dict[tuple[str, str], int] = {}
    uses = [(arc, rules.setdefault(rule, len(rules))) for arc, (_, step) in enumerate(arcs) for rule in step.rules]
    use_arc, use_rule = np.array(uses).T
    graph = Graph(
        labels,
        np.array(label),
        np.array(column),
        origin=np.arange(len(label)),
        source=np.array([source for source, _ in arcs]),
        target=np.array([step.target for _, step in arcs]),
        use_arc=use_arc,
        use_rule=use_rule,
        choice=np.array([choices.setdefault(rule.choice, len(choices)) for rule in rules]),
    )
    return graph, tuple(ties), tuple(rules)


class _Arcs:
    """Lists the arcs. Silent blocks can multiply them without bound, so the work is counted as it is done."""

    def __init__(self, grammar: Blocks, first_state: dict[str, int], boundary: int) -> None:
        self.grammar, self.first_state, self.boundary = grammar, first_state, boundary
        self.ending = set(grammar.end)
        self.rule_uses = 0
        self.entries = {name: self._lengths(name) for name, block in grammar.blocks.items() if block.states}
        for name in grammar.silent_order():
            self.entries[name] = self._exits(name)

    def all(self) -> list[tuple[int, _Step]]:
        arcs = [(self.boundary, step) for step in self._into(self.grammar.begin, ("begin", ""))]
        for name, block in self.grammar.blocks.items():
            if not block.states:
                continue
            last = self.first_state[name] + block.states - 1
            arcs += [(state, _Step(state + 1, ())) for state in range(self.first_state[name], last)]
            leave: tuple[Rule, ...] = ()
            if block.loops:
                arcs.append((last, _Step(last, (Rule(("loop", block.template), "stay"),))))
                leave = (Rule(("loop", block.template), "leave"),)
            arcs += [(last, _Step(step.target, leave + step.rules)) for step in self._exits(name)]
            if len(arcs) > MOST_ARCS:
                raise _too_many(name)
        return arcs

    def _lengths(self, name: str) -> list[_Step]:
        """A chain is entered further along for a shorter length."""
        block, first = self.grammar.blocks[name], self.first_state[name]
        if block.shortest == block.states:
            return [_Step(first, ())]
        return [
            _Step(first + block.states - length, (Rule(("length", block.template), length),))
            for length in range(block.shortest, block.states + 1)
        ]

    def _exits(self, name: str) -> list[_Step]:
        steps = self._into(self.grammar.blocks[name].next, ("next", name))
        if name in self.ending:
            steps.append(_Step(self.boundary, (Rule(("next", name), None),)))
        return steps

    def _into(self, names: tuple[str, ...], choice: tuple[str, str]) -> list[_Step]:
        steps: list[_Step] = []
        for name in names:
            steps += [_Step(step.target, (Rule(choice, name), *step.rules)) for step in self.entries[name]]
            self.rule_uses += sum(len(step.rules) + 1 for step in self.entries[name])
            if len(steps) > MOST_ARCS or self.rule_uses > MOST_RULE_USES:
                raise _too_many(name)
        return steps


def _too_many(name: str) -> DataError:
    return DataError(
        f"the grammar is too large at block '{name}': it may have {MOST_ARCS:,} arcs, "
        f"which together take {MOST_RULE_USES:,} steps through blocks"
    )
