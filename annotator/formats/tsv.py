"""Results as a table with one row for each feature, and one for a record that has none."""

from collections.abc import Mapping

from annotator.formats.base import Writer
from annotator.options import Options
from annotator.records import Result
from annotator.task import Task


def cell(text: str) -> str:
    """Text that stays one cell, and that no spreadsheet runs as a formula."""
    text = " ".join(text.split())
    if text.startswith(("=", "+", "-", "@")):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


class TsvWriter(Writer):
    name = "tsv"
    suffixes = (".tsv",)
    head = "id\ttask\ttype\tstart\tend\tscore\ttext\tattributes\n"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        id_ = cell(result.id)
        attributes = cell(";".join(f"{key}={value}" for key, value in result.attributes.items()))
        rows = [
            f"{one.task}\t{cell(one.type)}\t{one.start}\t{one.end}\t"
            f"{'' if one.score is None else one.score}\t{cell(one.text or '')}"
            for one in result.features
        ]
        return "".join(f"{id_}\t{row}\t{attributes}\n" for row in rows or ["\t" * 5])
