"""A grammar as its author wrote it: TOML, read and checked."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Any, TypeVar

import msgspec

from annotator.errors import DataError, suggestion

FORMAT = 1
MOST_CHARACTERS = 1_000_000
MOST_STATES = 10_000

Table = TypeVar("Table", bound=msgspec.Struct)


class _BlockTable(msgspec.Struct):
    label: str | None = None
    length: int | tuple[int, int | float] | None = None
    tie: str | list[str] | None = None
    like: str | None = None
    next: list[str] = []


class _GrammarTable(msgspec.Struct):
    format: int
    name: str
    begin: list[str]
    end: list[str]
    labels: dict[str, str]
    blocks: dict[str, Any]


@dataclass(frozen=True)
class Block:
    """A chain of states with one label, or a silent junction if the label is None.

    Attributes:
        template: The block whose length weights this one uses: its own name, unless it is `like` another.
    """

    template: str
    next: tuple[str, ...]
    label: str | None = None
    shortest: int = 0
    states: int = 0
    loops: bool = False
    ties: tuple[str, ...] = ()


@dataclass(frozen=True)
class Blocks:
    """A checked grammar. `labels` maps each label to its description."""

    name: str
    begin: tuple[str, ...]
    end: tuple[str, ...]
    labels: dict[str, str]
    blocks: dict[str, Block]

    def silent_order(self) -> list[str]:
        """The silent blocks, each after all the silent blocks that it leads to."""
        silent = {name: block.next for name, block in self.blocks.items() if block.label is None}
        try:
            return [name for name in TopologicalSorter(silent).static_order() if name in silent]
        except CycleError as error:
            cycle = " -> ".join(reversed(error.args[1]))
            raise DataError(f"silent blocks form a cycle ({cycle}); give one of them a label") from None


def parse(text: str) -> Blocks:
    if len(text) > MOST_CHARACTERS:
        raise DataError(f"a grammar may have at most {MOST_CHARACTERS:,} characters")
    try:
        document = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise DataError(f"not a grammar, since it is not valid TOML: {error}") from None
    if "format" not in document:
        raise DataError(f"not a grammar: it has no line 'format = {FORMAT}'")
    if document["format"] != FORMAT:
        raise DataError(f"grammar format {document['format']!r} is unknown; this version reads {FORMAT}")

    table = _convert(document, _GrammarTable, "the grammar")
    tables = {name: _convert(block, _BlockTable, f"block '{name}'") for name, block in table.blocks.items()}
    _check_names("begin", table.begin, tables)
    _check_names("end", table.end, tables)
    blocks = {name: _block(name, tables, table.labels) for name in tables}
    if sum(block.states for block in blocks.values()) > MOST_STATES:
        largest = max(blocks, key=lambda name: blocks[name].states)
        raise DataError(f"a grammar may have at most {MOST_STATES:,} states; block '{largest}' has the most")
    if not any(block.states for block in blocks.values()):
        raise DataError("no block has a label")
    grammar = Blocks(table.name, tuple(table.begin), tuple(table.end), table.labels, blocks)
    _check_paths(grammar)
    return grammar


def _convert(table: Any, type_: type[Table], where: str) -> Table:
    for key in table if isinstance(table, dict) else ():
        if key not in type_.__struct_fields__:
            raise DataError(f"{where} has the unknown key '{key}'; {suggestion(key, type_.__struct_fields__)}")
    try:
        return msgspec.convert(table, type_)
    except msgspec.ValidationError as error:
        raise DataError(f"{where}: {error}") from None


def _check_names(where: str, names: list[str], known: Mapping[str, object]) -> None:
    seen = set()
    for name in names:
        if name not in known:
            raise DataError(f"{where} names '{name}', which is no block; {suggestion(name, known)}")
        if name in seen:
            raise DataError(f"{where} names '{name}' twice")
        seen.add(name)


def _block(name: str, tables: dict[str, _BlockTable], labels: dict[str, str]) -> Block:
    where, table, template = f"block '{name}'", tables[name], name
    _check_names(where, table.next, tables)
    successors = tuple(table.next)
    if table.like is not None:
        _check_names(where, [table.like], tables)
        if (table.label, table.length, table.tie) != (None, None, None):
            raise DataError(f"{where} is like another, so it takes no label, length or tie of its own")
        template, table = table.like, tables[table.like]
        if table.like is not None:
            raise DataError(f"{where} is like '{template}', which is itself a copy; name the original")
    if table.label is None:
        if (table.length, table.tie) != (None, None):
            raise DataError(f"{where} has a length or a tie but no label")
        return Block(template, successors)
    if table.label not in labels:
        raise DataError(
            f"{where} has the label '{table.label}', which [labels] lacks; {suggestion(table.label, labels)}"
        )

    length = 1 if table.length is None else table.length
    shortest, longest = (length, length) if isinstance(length, int) else length
    loops = longest == math.inf
    if not 1 <= shortest <= longest or not (loops or isinstance(longest, int)):
        raise DataError(f"{where} needs a length n, [a, b] or [a, inf], in whole numbers with 1 <= a <= b")
    if table.tie == []:
        raise DataError(f"{where} has an empty list of ties")
    ties = table.tie if isinstance(table.tie, list) else [table.tie or template]
    return Block(template, successors, table.label, shortest, shortest if loops else int(longest), loops, tuple(ties))


def _reachable(start: Iterable[str], neighbours: Mapping[str, Iterable[str]]) -> set[str]:
    found = set(start)
    waiting = list(found)
    while waiting:
        new = set(neighbours[waiting.pop()]) - found
        found |= new
        waiting.extend(new)
    return found


def _check_paths(grammar: Blocks) -> None:
    predecessors: dict[str, list[str]] = {name: [] for name in grammar.blocks}
    for name, block in grammar.blocks.items():
        for successor in block.next:
            predecessors[successor].append(name)
    reached = _reachable(grammar.begin, {name: block.next for name, block in grammar.blocks.items()})
    ending = _reachable(grammar.end, predecessors)
    for name in grammar.blocks:
        if name not in reached:
            raise DataError(f"block '{name}' cannot be reached; name it in 'begin' or in a block's 'next'")
    # A block with no successor at all is the likeliest cause, so it is named first.
    for name in sorted(grammar.blocks, key=lambda name: bool(grammar.blocks[name].next)):
        if name not in ending:
            raise DataError(f"block '{name}' is a dead end; name it in 'end' or give it a 'next' that leads there")
