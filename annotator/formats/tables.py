"""The table of `rows` as CSV, with tabs, and as Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import IO, Any, ClassVar

import msgspec

from annotator.errors import need_extra
from annotator.formats.base import Account, InputSummary, StreamWriter, Writer
from annotator.formats.rows import are_for_text, cell_of, columns_of, own_columns, rows_of
from annotator.formats.tsv import inert
from annotator.options import Options
from annotator.records import Result
from annotator.tasks.columns import Column
from annotator.tasks.task import Task

ROW_GROUP = 20_000
_WAITING = "\x1f"  # It counts as a blank, so no cell has it.


class CsvWriter(Writer):
    name = "csv"
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)
    holds_genome = gives_way = True
    delimiter = ","

    def heading(self, tasks: Mapping[str, Task], models: Mapping[str, str]) -> str:
        return self._lines([[column.name for column in columns_of(tasks)]])

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        """A text's own attributes wait after each row, since only the whole input tells which columns they have."""
        lines = self._lines(rows_of(result, columns_of(tasks)))
        own = {one.name: cell_of(one, result) for one in own_columns(tasks, result.attributes)}
        return lines.replace("\n", f"{_WAITING}{msgspec.json.encode(own).decode()}\n") if own else lines

    def revised(self, texts: Iterator[str], tasks: Mapping[str, Task], whole: InputSummary) -> Iterator[str] | None:
        names = [one.name for one in own_columns(tasks, whole.attributes)]
        return self._widened(texts, names) if are_for_text(tasks) else None

    def _widened(self, texts: Iterator[str], names: list[str]) -> Iterator[str]:
        def ending(cells: Iterable[Any]) -> str:
            return self._lines([["", *cells]]) if names else "\n"

        @lru_cache(1)
        def ending_for(waiting: str) -> str:
            return ending(map(msgspec.json.decode(waiting or "{}").get, names))

        yield next(texts).removesuffix("\n") + ending(names)
        for text in texts:
            if names or _WAITING in text:
                rows = (line.partition(_WAITING) for line in text.split("\n")[:-1])
                text = "".join(row + ending_for(waiting) for row, _, waiting in rows)
            yield text

    def _lines(self, rows: Iterable[list[Any]]) -> str:
        writer = csv.writer(text := io.StringIO(), delimiter=self.delimiter, lineterminator="\n")
        writer.writerows(map(_inert, row) for row in rows)
        return text.getvalue()


def _inert(cell: Any) -> Any:
    """A strand's lone sign is no formula."""
    return inert(cell) if isinstance(cell, str) and cell not in ("+", "-") else cell


class TableWriter(CsvWriter):
    name = "table"
    suffixes, also_named = (), (".tsv",)
    delimiter = "\t"


class ParquetWriter(StreamWriter):
    name = "parquet"
    suffixes = (".parquet",)
    holds_genome = gives_way = True

    def check(self) -> None:
        need_extra("parquet", "Parquet", "pyarrow")

    def write(self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options) -> None:
        self._write(results, file, columns_of(tasks))

    def write_run(
        self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options, account: Account
    ) -> None:
        self._write(results, file, [*columns_of(tasks), *own_columns(tasks, account.attributes)])

    def _write(self, results: Iterator[Result], file: IO[bytes], columns: list[Column]) -> None:
        import pyarrow.parquet

        types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}
        schema = pyarrow.schema([(column.name, types[column.type]) for column in columns])
        rows = (row for result in results for row in rows_of(result, columns))
        with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            while group := list(islice(rows, ROW_GROUP)):
                writer.write_table(pyarrow.table(list(map(list, zip(*group, strict=True))), schema=schema))
