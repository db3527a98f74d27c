"""Results as JSON Lines, or as one JSON array."""

from collections.abc import Iterator, Mapping
from typing import ClassVar

import msgspec

from annotator.formats.base import InputSummary, Writer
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
    suffixes: ClassVar[tuple[str, ...]] = (".jsonl", ".ndjson")
    holds_posteriors = holds_genome = True

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return _object(result) + "\n"

    def revised(self, texts: Iterator[str], tasks: Mapping[str, Task], whole: InputSummary) -> Iterator[str] | None:
        return self._with_deletions(texts, tasks, whole) if whole.deletions else None

    def _with_deletions(self, texts: Iterator[str], tasks: Mapping[str, Task], whole: InputSummary) -> Iterator[str]:
        """They go into the first result, so that every object of the file is still an annotated record."""
        yield next(texts)
        blank = Result(id="", text="", tasks=list(tasks), attributes={}, features=[])
        text = next(filter(None, texts), self.separator + self.render(blank, tasks, {}))
        first = text[text.index("{") :].partition("\n")[0].removesuffix(",")
        result = msgspec.json.decode(first, type=Result)
        result.deletions = list(whole.deletions)
        yield text.replace(first, _object(result), 1)
        yield from texts


class JsonWriter(JsonLinesWriter):
    name = "json"
    suffixes = (".json",)
    head, separator, tail = "[", ",", "\n]\n"

    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        return "\n" + _object(result)
