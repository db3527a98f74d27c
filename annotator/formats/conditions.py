"""`--keep`: conditions on the columns of the table."""

import fnmatch
import glob
import math
import operator
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from msgspec.structs import replace

from annotator.errors import UsageError, suggestion
from annotator.formats.rows import cell_of, columns_of, subjects_of_rows
from annotator.records import Result
from annotator.tasks.columns import Column
from annotator.tasks.task import Task

_CONDITION = re.compile(r"([^<>=!]+)(==?|!=|<=?|>=?)(?![<>=])(.*)", re.DOTALL)
_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


@dataclass(frozen=True)
class Condition:
    """`values` are numbers, texts in lower case, and None for an empty cell."""

    key: str
    sign: str
    values: tuple[Any, ...]

    def holds(self, column: Column, subject: Result) -> bool:
        if column.reads_letters:
            subject.letters()  # It raises, where an empty cell would quietly fail the condition.
        cell = cell_of(column, subject)
        if self.sign in _ORDERS:
            return cell is not None and _ORDERS[self.sign](cell, self.values[0])
        items = column.value(subject) if cell and column.attribute else None
        cells = [cell, *items] if isinstance(items, list) else [cell]
        return any(_matches(one, value) for one in cells for value in self.values) != (self.sign == "!=")


def _matches(cell: Any, value: Any) -> bool:
    if isinstance(cell, str) and isinstance(value, str):  # Only the star is special.
        return fnmatch.fnmatchcase(cell.casefold(), "*".join(map(glob.escape, value.split("*"))))
    return cell == value


class Selection:
    """The results that meet all of some conditions. A text stays with those of its features that do."""

    def __init__(self, conditions: str | Sequence[str], tasks: Mapping[str, Task]) -> None:
        texts, self.tasks = [conditions] if isinstance(conditions, str) else conditions, tasks
        self.conditions = [_parsed(text, self._columns()) for text in texts]

    def _columns(self) -> dict[str, Column]:
        """They are made anew, since their functions cannot be sent to a worker."""
        return {column.name: column for column in columns_of(self.tasks)}

    def of(self, result: Result) -> Result | None:
        if not self.conditions:
            return result
        columns = self._columns()
        kept = [
            subject
            for subject in subjects_of_rows(result)
            if all(condition.holds(columns[condition.key], subject) for condition in self.conditions)
        ]
        return replace(result, features=[one for subject in kept for one in subject.features]) if kept else None


def _parsed(text: str, columns: Mapping[str, Column]) -> Condition:
    if not (found := _CONDITION.fullmatch(text)):
        raise UsageError(f"--keep takes a column, one of = != < <= > >=, and a value, as in 'length<300'; not '{text}'")
    key, sign, value = map(str.strip, found.groups())
    if not (column := columns.get(key) or columns.get(key.lower())):
        raise UsageError(f"--keep: this run's table has no column '{key}'; it has {', '.join(columns)}")
    if sign in _ORDERS:
        if column.type is str:
            raise UsageError(f"--keep: {key} is text, so it takes only = and !=")
        return Condition(column.name, sign, (_number(value, key),))
    values = [_value(one.strip(), column) for one in value.split(",")]
    whole = [value.casefold()] if column.type is str else []  # A description may have commas of its own.
    return Condition(column.name, sign, (*values, *whole))


def _value(text: str, column: Column) -> Any:
    if not text:
        return None
    if column.choices and text.casefold() not in map(str.casefold, column.choices):
        raise UsageError(f"--keep: {column.name} is never '{text}'; {suggestion(text, column.choices)}")
    return text.casefold() if column.type is str else _number(text, column.name)


def _number(text: str, key: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise UsageError(f"--keep: {key} takes a number such as 0.5, not '{text}'")
