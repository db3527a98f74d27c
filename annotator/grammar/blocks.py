"""A grammar as its author wrote it: TOML, read and checked."""

import math
import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from graphlib import CycleError, TopologicalSorter

from annotator.arrays import upper_case
from annotator.errors import DataError, suggestion
from annotator.grammar.probabilities import Given, given_in
from annotator.grammar.schema import BlockTable, GrammarTable, LabelTable, converted
from annotator.grammar.spelling import Spelling, spellings_of

FORMAT = 1
MOST_CHARACTERS = 1_000_000
MOST_STATES = 10_000


@dataclass(frozen=True)
class Block:
    """A chain of states with one label, or a silent junction if the label is None.

    Attributes:
        template: The block whose length weights this one uses: its own name, unless it is `like` another.
        spellings: What each state may emit, if that is restricted.
        order: How many letters before it an emission depends on.
        opens: A new feature begins where a path enters it.
    """

    template: str
    next: tuple[str, ...]
    label: str | None = None
    shortest: int = 0
    states: int = 0
    loops: bool = False
    ties: tuple[str, ...] = ()
    spellings: tuple[Spelling, ...] = ()
    order: int = 0
    opens: bool = False


@dataclass(frozen=True)
class Blocks:
    """A checked grammar. `labels` maps each label to its description, and `features` has those that are tables."""

    name: str
    begin: tuple[str, ...]
    end: tuple[str, ...]
    labels: dict[str, str]
    blocks: dict[str, Block]
    features: dict[str, LabelTable] = field(default_factory=dict)
    alphabet: str = ""
    given: Given = field(default_factory=Given)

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

    table = converted(document, GrammarTable, "the grammar")
    tables = {name: converted(block, BlockTable, f"block '{name}'") for name, block in table.blocks.items()}
    _check_names("begin", table.begin, tables)
    _check_names("end", table.end, tables)
    features = {
        label: converted(one, LabelTable, f"label '{label}'")
        for label, one in table.labels.items()
        if isinstance(one, dict)
    }
    labels = {label: one if isinstance(one, str) else features[label].type or "" for label, one in table.labels.items()}
    alphabet = "".join(dict.fromkeys(upper_case(table.alphabet)))
    blocks = {name: _block(name, tables, labels) for name in tables}
    if sum(block.states for block in blocks.values()) > MOST_STATES:
        largest = max(blocks, key=lambda name: blocks[name].states)
        raise DataError(f"a grammar may have at most {MOST_STATES:,} states; block '{largest}' has the most")
    if not any(block.states for block in blocks.values()):
        raise DataError("no block has a label")
    blocks = {name: _with_emissions(block, tables[block.template], alphabet) for name, block in blocks.items()}
    given = given_in(table, tables)
    grammar = Blocks(table.name, tuple(table.begin), tuple(table.end), labels, blocks, features, alphabet, given)
    _check_paths(grammar)
    return grammar


def _check_names(where: str, names: Iterable[str], known: Mapping[str, object]) -> None:
    seen = set()
    for name in names:
        if name not in known:
            raise DataError(f"{where} names '{name}', which is no block; {suggestion(name, known)}")
        if name in seen:
            raise DataError(f"{where} names '{name}' twice")
        seen.add(name)


def _block(name: str, tables: dict[str, BlockTable], labels: dict[str, str]) -> Block:
    where, table, template = f"block '{name}'", tables[name], name
    _check_names(where, table.next, tables)
    successors = tuple(table.next)
    if table.like is not None:
        _check_names(where, [table.like], tables)
        if (table.label, table.length, table.tie) != (None, None, None):
            raise DataError(f"{where} is like another, so it takes no label, length or tie of its own")
        if own := _emitting_keys(table):
            raise DataError(f"{where} is like another, so it takes no '{own[0]}' of its own")
        template, table = table.like, tables[table.like]
        if table.like is not None:
            raise DataError(f"{where} is like '{template}', which is itself a copy; name the original")
    if table.label is None:
        if (table.length, table.tie) != (None, None):
            raise DataError(f"{where} has a length or a tie but no label")
        if own := _emitting_keys(table):
            raise DataError(f"{where} has '{own[0]}' but no label")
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


def _emitting_keys(table: BlockTable) -> list[str]:
    keys = ("letters", "spells", "avoids", "order", "opens", "stay", "lengths")
    return [key for key in keys if getattr(table, key) is not None]


def _with_emissions(block: Block, table: BlockTable, alphabet: str) -> Block:
    where, letters = f"block '{block.template}'", [table.letters] if isinstance(table.letters, str) else table.letters
    letters, spells, avoids = (list(map(upper_case, one or ())) for one in (letters, table.spells, table.avoids))
    if letters and spells:
        raise DataError(f"{where} takes either 'letters' or 'spells'")
    if len(letters) > block.states:
        raise DataError(f"{where} has letters for {len(letters)} positions, and is shorter")
    if any("." in word for word in (*spells, *avoids)):
        raise DataError(f"{where}: a point stands for any letter only in 'letters'")
    if any(block.loops or not block.shortest == block.states == len(word) for word in (*spells, *avoids)):
        raise DataError(f"{where} needs one length, which is that of each word that it spells or avoids")
    if alphabet and (
        foreign := set("".join([*(one for one in letters if one != "."), *spells, *avoids])) - {*alphabet}
    ):
        raise DataError(f"{where} has the letter '{min(foreign)}', which the alphabet lacks")
    spellings = spellings_of(block.states, letters, spells, avoids) if letters or spells or avoids else ()
    return replace(block, spellings=spellings, order=table.order or 0, opens=bool(table.opens))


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
