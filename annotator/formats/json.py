"""Results as JSON Lines, or as one JSON array."""

from collections.abc import Mapping

import msgspec

from annotator.formats.base import Writer
from annotator.options import Options
from annotator.records import Result
from annotator.tasks.task import Task


def _object(result: Result) -> str:
    text = msgspec.json.encode(result).decode()
    # JSON allows these three raw, but `str.splitlines` and its like would break a line at them.
    for character in "" if text.isascii() else "\x85\u2028\u2029":
        text = text.replace(character, f"\\u{ord(character):04x}")
    return text


class JsonLinesWriter(Writer):
    name = "jsonl"
    suffixes = (".jsonl", ".ndjson")
    holds_posteriors = holds_genome = True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return _object(result) + "\n"


class JsonWriter(Writer):
    name = "json"
    suffixes = (".json",)
    holds_posteriors = holds_genome = True
    head, separator, tail = "[", ",", "\n]\n"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return "\n" + _object(result)
