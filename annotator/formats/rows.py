"""Results as a table with one row for each sequence, or for each feature of a text."""

import dataclasses
import re
from collections.abc import Container, Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from annotator.records import Result
from annotator.tasks.columns import Column, as_text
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


def are_for_text(tasks: Mapping[str, Task]) -> bool:
    return any(task.content == "text" for task in tasks.values())


def columns_of(tasks: Mapping[str, Task]) -> list[Column]:
    common = _OF_TEXT if are_for_text(tasks) else _OF_SEQUENCE
    named: dict[str, Column] = {}
    for column in (*common, *(one for task in tasks.values() for one in task.columns())):
        named.setdefault(column.name, column)
    return sorted(named.values(), key=lambda column: column.order)


def own_columns(tasks: Mapping[str, Task], attributes: Iterable[str]) -> list[Column]:
    """For the attributes that texts came with, and that no task gives a column."""
    if not are_for_text(tasks):
        return []
    columns = {one.name: one for one in columns_of(tasks)}
    own = (name for name in attributes if name not in columns or columns[name].attribute != name)
    return [dataclasses.replace(Column.of_attribute(name), name=_free_name(name, columns)) for name in own]


def _free_name(name: str, taken: Container[str]) -> str:
    """`type` becomes `record_type`, and so that becomes `record_record_type`."""
    return f"record_{name}" if re.sub("^(record_)+", "", name) in taken else name


def subjects_of_rows(result: Result) -> list[Result]:
    """What the columns see of each of its rows."""
    return [result] if result.text is None else [replace(result, features=[one]) for one in result.features]


def cell_of(column: Column, subject: Result) -> Any:
    value = None if column.reads_letters and subject.sequence is None else column.value(subject)
    if value in (None, "", []):
        return None
    return as_text(value) if column.type is str else column.type(value)


def rows_of(result: Result, columns: list[Column]) -> list[list[Any]]:
    return [[cell_of(column, subject) for column in columns] for subject in subjects_of_rows(result)]
