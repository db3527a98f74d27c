"""Results as a table with one row for each feature, and one for a record that has none."""

from collections.abc import Mapping

from annotator.formats.base import Writer
from annotator.options import Options
from annotator.records import Result
from annotator.tasks.columns import as_text
from annotator.tasks.task import Task


def inert(text: str) -> str:
    """One line that no spreadsheet runs as a formula."""
    text = " ".join(text.split())
    return "'" + text if text.startswith(("=", "+", "-", "@")) else text


def cell(text: str) -> str:
    text = inert(text)
    return '"' + text.replace('"', '""') + '"' if '"' in text else text


class TsvWriter(Writer):
    name = "tsv"
    suffixes = (".tsv",)
    head = "id\ttask\ttype\tstart\tend\tscore\ttext\tattributes\n"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        id_, attributes = cell(result.id), _pairs(result.attributes)
        if not result.features:
            return id_ + "\t" * 7 + f"{attributes}\n"
        return "".join(
            f"{id_}\t{one.task}\t{cell(one.type)}\t{one.start}\t{one.end}\t{'' if one.score is None else one.score}\t"
            f"{cell(one.text or '')}\t{_pairs(result.attributes | own) if (own := one.details()) else attributes}\n"
            for one in result.features
        )


def _pairs(attributes: Mapping[str, object]) -> str:
    return cell(";".join(f"{_escaped(key)}={_value(value)}" for key, value in attributes.items()))


def _value(value: object) -> str:
    return "|".join(map(_value, value)) if isinstance(value, list) else _escaped(as_text(value))


def _escaped(text: str) -> str:
    return text.replace(";", "%3B").replace("=", "%3D")
