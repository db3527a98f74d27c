"""A model's weights as arrays whose rows and columns have the grammar's names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from annotator.arrays import Floats
from annotator.grammar.compiler import Grammar

BEGIN, END = "(begin)", "(end)"


@dataclass(frozen=True, eq=False)
class Table:
    """`table[row, column]` takes names, and `pandas.DataFrame(table.values, table.rows, table.columns)` works too.

    Attributes:
        values: NaN where the model has no such weight.
        unit: "probability", "weight" (added to a path's log-score), or "value" (in the data's own unit).
    """

    rows: tuple[str, ...]
    columns: tuple[str, ...]
    values: Floats
    unit: str

    @classmethod
    def of_cells(cls, cells: Iterable[tuple[Any, Any, float]], unit: str) -> Self:
        """Each is its row, its column and its value."""
        cells = list(cells)
        rows, columns = (
            {name: at for at, name in enumerate(dict.fromkeys(one[side] for one in cells))} for side in (0, 1)
        )
        values = np.full((len(rows), len(columns)), np.nan)
        for row, column, value in cells:
            values[rows[row], columns[column]] = value
        return cls(tuple(map(str, rows)), tuple(map(str, columns)), values, unit)

    def __getitem__(self, key: tuple[Any, Any]) -> float:
        row, column = map(str, key)
        if row not in self.rows or column not in self.columns:
            raise KeyError(key)
        return float(self.values[self.rows.index(row), self.columns.index(column)])

    def __array__(self, dtype: Any = None, copy: Any = None) -> Floats:
        return np.array(self.values, dtype)


def rule_tables(grammar: Grammar, values: Sequence[float], unit: str) -> dict[str, Table]:
    """Transitions between blocks, the lengths of those with a range, and the loops of those without an end."""
    cells: dict[str, list[tuple[Any, Any, float]]] = {"transitions": [], "lengths": [], "loops": []}
    for ((kind, block), option), value in zip(grammar.rules, values, strict=True):
        if kind in ("begin", "next"):
            cells["transitions"].append((block or BEGIN, END if option is None else option, value))
        else:
            cells[f"{kind}s"].append((block, option, value))
    place = {name: at for at, name in enumerate([*grammar.blocks.blocks, END])}
    cells["transitions"].sort(key=lambda cell: place[cell[1]])
    cells["lengths"].sort(key=lambda cell: cell[1])
    tables = {name: Table.of_cells(own, unit) for name, own in cells.items() if own}
    return {name: _with_rows_in_order(table, place) for name, table in tables.items()}


def _with_rows_in_order(table: Table, place: dict[str, int]) -> Table:
    order = np.argsort([place.get(row, -1) for row in table.rows])
    return Table(tuple(table.rows[at] for at in order), table.columns, table.values[order], table.unit)


def numbered(name: str, index: int) -> str:
    """The name of a table of the encoder with this index."""
    return f"{name} {index + 1}" if index else name
