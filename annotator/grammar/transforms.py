"""Grammars and graphs made from other ones."""

import json
from collections.abc import Container, Iterable, Mapping
from typing import Any

import msgspec
import numpy as np

from annotator.arrays import Integers
from annotator.errors import DataError
from annotator.grammar.blocks import FORMAT
from annotator.grammar.compiler import MOST_ARCS, Grammar, compile_grammar
from annotator.lattice.graph import Graph, matching_pairs


def blocks_of_one_state(
    name: str,
    labels: Mapping[str, str | Mapping[str, Any]],
    begin: Iterable[str],
    end: Iterable[str],
    following: Mapping[str, Iterable[str]],
    label_of: Mapping[str, str] | None = None,
    tie_of: Mapping[str, str] | None = None,
    *,
    opening: Container[str] = (),
    alphabet: str = "",
) -> str:
    """The TOML of a grammar. `labels` maps each label to its description.

    Each block is named after its label, unless `label_of` is given: then the blocks that it lacks are silent.
    Each has its own emission class, unless `tie_of` names one. Those in `opening` open a feature.
    """

    def toml(value: Any) -> str:  # JSON's strings and lists are TOML's too.
        if isinstance(value, Mapping):
            return "{" + ", ".join(f"{key} = {toml(one)}" for key, one in value.items()) + "}"
        return json.dumps(value, ensure_ascii=False)

    lines = [f"format = {FORMAT}", f"name = {toml(name)}"]
    lines += [f"alphabet = {toml(alphabet)}"] if alphabet else []
    lines += [f"begin = {toml(list(begin))}", f"end = {toml(list(end))}", "", "[labels]"]
    lines += [f"{toml(label)} = {toml(description)}" for label, description in labels.items()]
    lines += ["", "[blocks]"]
    for block, successors in following.items():
        label = block if label_of is None else label_of.get(block)
        own = "" if label is None else f"label = {toml(label)}, "
        own += f"tie = {toml(tie_of[block])}, " if tie_of and block in tie_of else ""
        own += "opens = true, " if block in opening else ""
        lines.append(f"{toml(block)} = {{ {own}next = {toml(list(successors))} }}")
    return "\n".join(lines) + "\n"


def flatten(grammar: Grammar) -> Grammar:
    """One state a label, with the successions that the grammar allows."""
    graph, boundary = grammar.graph, len(grammar.graph.labels)
    label = np.append(graph.label, boundary)
    follows = np.zeros((boundary + 1, boundary + 1), bool)
    follows[label[graph.source], label[graph.target]] = True

    def named(flags: Iterable[bool]) -> list[str]:
        return [name for name, flag in zip(graph.labels, flags, strict=False) if flag]

    following = {name: named(row) for name, row in zip(graph.labels, follows, strict=False) if row.any()}
    begin, end = named(follows[boundary]), named(follows[:, boundary])
    blocks, own = grammar.blocks, list(grammar.blocks.labels)
    tables = {label: msgspec.to_builtins(one) for label, one in blocks.features.items()}
    label_of = {name: own[number] for name, number in zip(graph.labels, grammar.own_labels, strict=True)}
    more: dict[str, Any] = {"opening": graph.labels[len(own) :], "alphabet": blocks.alphabet}
    return compile_grammar(
        blocks_of_one_state(blocks.name, blocks.labels | tables, begin, end, following, label_of, **more)
    )


def _expand(keys: Integers, wanted: Integers) -> tuple[Integers, Integers]:
    if np.bincount(keys, minlength=int(wanted.max()) + 1)[wanted].sum() > 10 * MOST_ARCS:
        raise DataError("the grammar is too large to be paired; use a smaller one, or another kind")
    return matching_pairs(keys, wanted)


def pairs(graph: Graph, second_order: bool = False) -> tuple[Graph, Integers]:
    """The graph whose states are the arcs of this one, and which arc each of its states is.

    A path is in the state (r, s) where it was in s and came from r, so a score can depend on the step taken.
    Paths and their weights correspond one to one. With `second_order`, each new arc also gets a rule of its
    own, which weighs three states in a row.
    """
    arc = np.flatnonzero(graph.target != graph.states)
    state_of_arc = np.full(graph.arcs, len(arc))
    state_of_arc[arc] = np.arange(len(arc))
    head = graph.target[arc]
    source, taken = _expand(graph.source, np.append(head, graph.states))
    use_arc, use = _expand(graph.use_arc, taken)
    use_rule, choice = graph.use_rule[use], graph.choice
    if second_order:
        use_arc = np.append(use_arc, np.arange(len(taken)))
        use_rule = np.append(use_rule, graph.rules + np.arange(len(taken)))
        choice = np.append(choice, choice.max() + 1 + source)
    label, column, origin = graph.label[head], graph.column[head], graph.origin[head]
    target = state_of_arc[taken]
    return Graph(graph.labels, label, column, origin, source, target, use_arc, use_rule, choice, graph.restricted), arc
