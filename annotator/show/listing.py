"""The report's list of records: its columns, and a row for each record."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from annotator.formats.rows import cell_of, columns_of
from annotator.records import Result
from annotator.registry import plugins
from annotator.show.markup import count_of_spans, is_counted, mention_of, title_of, wording
from annotator.tasks.columns import Column

MOST_FURTHER, MOST_CHOICES = 40, 30
_OF_TEXT = (
    Column("id", str, lambda result: result.id, order=0),
    Column("title", str, lambda result: (result.text or "").partition("\n")[0][:300], order=0),
)


class Listing:
    """The columns are known only once all the records have been seen, since saved results may not name their tasks."""

    def __init__(self) -> None:
        self.results: list[Result] = []
        self.tasks: dict[str, None] = {}

    def add(self, result: Result) -> None:
        self.results.append(replace(result, posteriors={}, positions={}))
        names = result.tasks or [*result.labels, *(one.task for one in result.features), *result.attributes]
        self.tasks |= {name: None for name in names if name in plugins().tasks}

    def data(self) -> dict[str, Any]:
        """For the page's script. A text's row has two more cells: all of it, and the things that it mentions."""
        tasks = {name: task for name in self.tasks if (task := plugins().tasks[name]).content == "sequence"}
        texts = sum(one.text is not None for one in self.results)
        table: list[Column] = [*_OF_TEXT] if texts else []
        if texts < len(self.results) or not texts:
            table += (column for column in columns_of(tasks) if column.name != "id" or not texts)
        further = list(self._further(table))[:MOST_FURTHER]
        cells = [[cell_of(column, result) for result in self.results] for column in (*table, *further)]
        shown = {"id", "description", "title", "length", "year", *wording().shown}
        if texts or not any(one.name in wording().shown for one in table):
            shown.update(one.name for one in further if one.counts)
        columns = [
            _described(column, own, is_shown=column.name in shown, is_saved=bool(texts) or column in table)
            for column, own in zip((*table, *further), cells, strict=True)
        ]
        rows = [[*row, *_searched(result)] for result, *row in zip(self.results, *cells, strict=True)]
        return {"columns": columns, "rows": rows}

    def _further(self, table: Sequence[Column]) -> Iterator[Column]:
        """For the feature types and the attributes that the tasks give none."""
        names, counted = {one.name for one in table}, {one.counts for one in table}
        types = Counter(one.type for result in self.results for one in result.features)
        for type_, _ in types.most_common():
            if is_counted(type_) and type_ not in counted:
                yield Column(f"{type_}_count", int, partial(_count, type_), counts=type_)
        kinds: dict[str, set[type]] = {}
        for name, value in (pair for result in self.results for pair in result.attributes.items()):
            kinds.setdefault(name, set()).add(type(value))
        for name, own in kinds.items():
            if name not in names and own <= {str, int, float}:
                yield Column.of_attribute(name, str if str in own else float)


def _count(type_: str, result: Result) -> int:
    return count_of_spans(result.features_of(type_))


def _described(column: Column, cells: Sequence[Any], is_shown: bool, is_saved: bool) -> Mapping[str, Any]:
    values = {one for one in cells if one is not None}
    is_free_text = column.name in ("id", "description", "title")
    has_few_values = column.type is str and not is_free_text and len(values) <= min(MOST_CHOICES, len(cells) / 2)
    return {
        "name": column.name,
        "title": title_of(column.name),
        "isNumber": column.type is not str,
        "isEmpty": not values,
        "isShown": is_shown,
        "isSaved": is_saved,
        "isClass": bool(column.choices),
        "counts": column.counts,
        "choices": sorted(values) if column.choices or has_few_values else None,
    }


def _searched(result: Result) -> list[Any]:
    if result.text is None:
        return []
    things = {(one.type, *mention_of(one)) for one in result.features}
    text = result.text.casefold()
    named = sorted({words for _, key, name in things for words in (key, name) if words.casefold() not in text})
    return ["\n".join([result.text, *named]), sorted({f"{type_}:{key}" for type_, key, _ in things})]
