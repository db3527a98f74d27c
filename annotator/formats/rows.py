"""Results as a table with one row for each sequence, or for each feature of a text."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from annotator.records import Result
from annotator.tasks.columns import Column
from annotator.tasks.task import Task

_ID = Column("id", str, lambda result: result.id, order=0)
_OF_SEQUENCE = (
    _ID,
    Column("description", str, lambda result: result.description, order=0),
    Column("length", int, lambda result: result.length, order=0),
)


def _of_mention(field: str, type_: type) -> Column:
    return Column(field, type_, lambda result: getattr(result.features[0], field), order=0)


_OF_TEXT = (_ID, *map(_of_mention, ("type", "start", "end", "text", "score"), (str, int, int, str, float)))


def columns_of(tasks: Mapping[str, Task]) -> list[Column]:
    common = _OF_TEXT if any(task.content == "text" for task in tasks.values()) else _OF_SEQUENCE
    named: dict[str, Column] = {}
    for column in (*common, *(one for task in tasks.values() for one in task.columns())):
        named.setdefault(column.name, column)
    return sorted(named.values(), key=lambda column: column.order)


def subjects_of_rows(result: Result) -> list[Result]:
    """What the columns see of each of its rows."""
    return [result] if result.text is None else [replace(result, features=[one]) for one in result.features]


def cell_of(column: Column, subject: Result) -> Any:
    value = None if column.reads_letters and subject.sequence is None else column.value(subject)
    return None if value in (None, "") else column.type(value)


def rows_of(result: Result, columns: list[Column]) -> list[list[Any]]:
    return [[cell_of(column, subject) for column in columns] for subject in subjects_of_rows(result)]
