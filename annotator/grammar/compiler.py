"""From blocks to states and arcs, with the silent blocks eliminated.

Model files store weights in the order in which rules and ties are numbered here, so that order is fixed.
"""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from annotator.arrays import Integers
from annotator.errors import DataError, suggestion
from annotator.grammar.blocks import Blocks, parse
from annotator.grammar.openings import OPENING, with_openings
from annotator.grammar.spelling import Spelling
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
    enters: bool = True  # It comes from outside the target's block, or starts that block again.


class Emitter(NamedTuple):
    """What a column of scores stands for. States of one tie that may emit different letters have a column each."""

    tie: str
    spelling: Spelling
    order: int


@dataclass(frozen=True, eq=False)
class Grammar:
    """A compiled grammar. `ties` names the graph's columns, `rules` its rules, and `block_names` its states.

    Where a block opens a feature, the graph has a further label, as `G^` beside `G`, for its first position.
    """

    text: str
    blocks: Blocks
    graph: Graph
    ties: tuple[str, ...]
    rules: tuple[Rule, ...]
    emitters: tuple[Emitter, ...] = ()
    block_names: tuple[str, ...] = ()

    @cached_property
    def own_labels(self) -> Integers:
        """For each label of the graph, the number of the grammar's label that it is."""
        own = list(self.blocks.labels)
        return np.array([own.index(one if one in own else one.removesuffix(OPENING)) for one in self.graph.labels])

    def by_own_label(self, values: Any) -> Any:
        """`[position, label]`, with the column of each opening added to that of its label."""
        own = len(self.blocks.labels)
        if len(self.graph.labels) == own:
            return values
        summed = values[:, :own].copy()
        summed[:, self.own_labels[own:]] += values[:, own:]
        return summed

    @property
    def order(self) -> int:
        """How many letters before it any emission depends on."""
        return max(max(one.order, one.spelling.order) for one in self.emitters)


def compile_grammar(text: str, source: str = "grammar") -> Grammar:
    """Compile TOML. An error names the `source` and the block."""
    try:
        return _compiled(text, parse(text))
    except DataError as error:
        raise DataError(f"{source}: {error}") from None


def _columns(grammar: Blocks) -> tuple[list[int], tuple[Emitter, ...]]:
    """Each state's, and what each stands for."""
    numbers: dict[tuple[str, Spelling], int] = {}
    column, orders = [], Counter[str]()
    for block in grammar.blocks.values():
        for place in range(block.states):
            tie = block.ties[(place - block.states) % len(block.ties)]  # The list of ties ends at the last state.
            spelling, orders[tie] = (
                block.spellings[place] if block.spellings else Spelling(),
                max(orders[tie], block.order),
            )
            column.append(numbers.setdefault((tie, spelling), len(numbers)))
    for tie in grammar.given.emissions:
        if tie not in orders:
            raise DataError(f"[emissions] names '{tie}', which is no tie; {suggestion(tie, orders)}")
    return column, tuple(Emitter(tie, spelling, orders[tie]) for tie, spelling in numbers)


def _names(emitters: tuple[Emitter, ...]) -> tuple[str, ...]:
    totals, seen, names = Counter(one.tie for one in emitters), Counter[str](), []
    for one in emitters:
        seen[one.tie] += 1
        names.append(one.tie if totals[one.tie] == 1 else f"{one.tie}.{seen[one.tie]}")
    return tuple(names)


def _compiled(text: str, grammar: Blocks) -> Grammar:
    labels = tuple(grammar.labels)
    label_number = {name: number for number, name in enumerate(labels)}
    block_names = [name for name, block in grammar.blocks.items() for _ in range(block.states)]
    label = [label_number[str(grammar.blocks[name].label)] for name in block_names]
    first_state = {name: state for state, name in reversed(list(enumerate(block_names)))}
    column, emitters = _columns(grammar)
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
        restricted=any(block.spellings for block in grammar.blocks.values()),
    )
    opens = [*(grammar.blocks[name].opens for name in block_names), False]
    graph, originals = with_openings(graph, np.array([step.enters and opens[step.target] for _, step in arcs]))
    names = tuple(block_names[state] for state in originals.tolist())
    return Grammar(text, grammar, graph, _names(emitters), tuple(rules), emitters, names)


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
            arcs += [(state, _Step(state + 1, (), enters=False)) for state in range(self.first_state[name], last)]
            leave: tuple[Rule, ...] = ()
            if block.loops:
                arcs.append((last, _Step(last, (Rule(("loop", block.template), "stay"),), enters=False)))
                leave = (Rule(("loop", block.template), "leave"),)
            for step in self._exits(name):
                is_cut_off = self.grammar.given.open_ended and step.target == self.boundary  # It never left the loop.
                arcs.append((last, _Step(step.target, step.rules if is_cut_off else leave + step.rules)))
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
