"""The table of `rows` as CSV, with tabs, and as Parquet."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import IO, Any, ClassVar

from annotator.errors import need_extra
from annotator.formats.base import StreamWriter, Writer
from annotator.formats.rows import columns_of, rows_of
from annotator.formats.tsv import inert
from annotator.options import Options
from annotator.records import Result
from annotator.tasks.task import Task

ROW_GROUP = 20_000


class CsvWriter(Writer):
    name = "csv"
    suffixes: ClassVar[tuple[str, ...]] = (".csv",)
    holds_genome = gives_way = True
    delimiter = ","

    def heading(self, tasks: Mapping[str, Task], models: Mapping[str, str]) -> str:
        return self._lines([[column.name for column in columns_of(tasks)]])

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return self._lines(rows_of(result, columns_of(tasks)))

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
        import pyarrow.parquet

        types, columns = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64()}, columns_of(tasks)
        schema = pyarrow.schema([(column.name, types[column.type]) for column in columns])
        rows = (row for result in results for row in rows_of(result, columns))
        with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
            while group := list(islice(rows, ROW_GROUP)):
                writer.write_table(pyarrow.table(list(map(list, zip(*group, strict=True))), schema=schema))
