"""The probabilities that a grammar gives, as a start for training or for good."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from annotator.errors import DataError
from annotator.grammar.schema import BlockTable, GrammarTable

Choice = tuple[str, str]
TOLERANCE = 1e-3


@dataclass(frozen=True)
class Given:
    """
    Attributes:
        choices: For each choice that is given, the probability of each option, as in `Rule`.
        emissions: By tie, as the grammar has them.
        fixed: The choices, and the ties as ("tie", name), that training leaves alone.
        open_ended: Its choices leave nothing for stopping, so a path stops where its sequence does.
    """

    choices: dict[Choice, dict[Any, float]] = field(default_factory=dict)
    emissions: dict[str, dict[str, Any]] = field(default_factory=dict)
    fixed: frozenset[Choice] = frozenset()
    open_ended: bool = False

    def __bool__(self) -> bool:
        return bool(self.choices or self.emissions)


def check_sum(where: str, total: float) -> None:
    if not abs(total - 1) < TOLERANCE:
        raise DataError(f"the probabilities of {where} sum to {total:g}, and not to 1")


def given_in(grammar: GrammarTable, tables: Mapping[str, BlockTable]) -> Given:
    choices: dict[Choice, dict[Any, float]] = {}
    fixed: set[Choice] = set()
    if isinstance(grammar.begin, dict):
        check_sum("begin", sum(grammar.begin.values()))
        choices["begin", ""] = dict(grammar.begin)
    for name, table in tables.items():
        own = _of_block(name, table, name in grammar.end)
        tie = tables[table.like or name].tie or table.like or name
        ties = {("tie", one) for one in (tie if isinstance(tie, list) else [tie])}
        if table.fixed and not own and not any(tie in grammar.emissions for _, tie in ties):
            raise DataError(f"block '{name}' is fixed, but no probability of it is given")
        choices, fixed = choices | own, fixed | ({*own, *ties} if table.fixed else set())
    if grammar.fixed:
        fixed = {*choices, *(("tie", one) for one in grammar.emissions)}
    stops = {name: choices.get(("next", name), {}).get(None) for name in grammar.end}
    is_open, most = 0 in stops.values(), max(stops, key=lambda name: stops[name] or 0, default="")
    if is_open and stops[most]:
        raise DataError(
            f"'next' of block '{most}' leaves {stops[most]:.3g} for stopping, and that of another block in 'end' "
            "leaves nothing; let all sum to 1, or none"
        )
    return Given(choices, grammar.emissions, frozenset(fixed), is_open)


def _of_block(name: str, table: BlockTable, may_stop: bool) -> dict[Choice, dict[Any, float]]:
    where, choices = f"block '{name}'", dict[Choice, dict[Any, float]]()
    shortest, longest = table.length if isinstance(table.length, tuple) else (0, 0)
    if isinstance(table.next, dict):
        rest = 1 - sum(table.next.values())
        stop: dict[Any, float] = {None: rest if rest > 1e-9 else 0} if may_stop else {}
        choices["next", name] = table.next | stop
        check_sum(f"what follows {where}", sum(choices["next", name].values()))
    if table.stay is not None:
        if longest != math.inf:
            raise DataError(f"{where} has 'stay', which is for a length [a, inf]")
        choices["loop", name] = {"stay": table.stay, "leave": 1 - table.stay}
    if table.lengths is not None:
        if not shortest or len(table.lengths) != longest - shortest + 1:
            raise DataError(
                f"{where} has 'lengths', which needs a length [a, b] and a probability for each from a to b"
            )
        check_sum(f"the lengths of {where}", sum(table.lengths))
        choices["length", name] = dict(enumerate(table.lengths, shortest))
    return choices
