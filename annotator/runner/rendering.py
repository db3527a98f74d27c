"""The one place where results become the bytes of an output."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

from annotator.errors import UsageError
from annotator.files import complete_file, is_stream
from annotator.files.compression import packed, unpacked
from annotator.formats.base import InputSummary, OutputFormat, StreamWriter, Writer
from annotator.options import Options
from annotator.records import Result
from annotator.runner.summary import Summary
from annotator.tasks.task import Task


def input_summary(summary: Summary, source: str | None = None) -> InputSummary:
    """For the output of one input, or of all."""
    deletions = summary.deletions.get(source, []) if source else chain.from_iterable(summary.deletions.values())
    return InputSummary(summary.attributes, list(deletions))


@dataclass(frozen=True)
class Renderer:
    """A writer, with the tasks and options of a run, and the digests of its models."""

    writer: OutputFormat
    tasks: Mapping[str, Task]
    options: Options
    models: Mapping[str, str]

    def __post_init__(self) -> None:
        writer = self.writer
        if missing := [name for name in writer.needed_tasks if name not in self.tasks]:
            raise UsageError(f"the format '{writer.name}' is for the task '{missing[0]}', which did not run")
        if any(writer.content not in (None, task.content) for task in self.tasks.values()):
            raise UsageError(f"the format '{writer.name}' is for {writer.content} only")

    def text(self, result: Result) -> bytes:
        """With the separator before it. The output drops the very first."""
        assert isinstance(self.writer, Writer)
        return (self.writer.separator + self.writer.render(result, self.tasks, self.options)).encode()

    def write_results(
        self,
        path: Path,
        batches: Iterable[Iterable[Result]],
        partial: Path | None,
        summary: Summary,
        whole: InputSummary,
    ) -> None:
        if isinstance(self.writer, StreamWriter):
            with complete_file(path, partial) as file:
                self.writer.write_run(chain.from_iterable(batches), file, self.tasks, self.options, summary)
        else:
            self.write_members(path, (packed(b"".join(map(self.text, batch))) for batch in batches), partial, whole)

    def write_members(self, path: Path, members: Iterable[bytes], partial: Path | None, whole: InputSummary) -> None:
        """From texts in gzip members. A gzip file is its members end to end, so it takes them as they are."""
        assert isinstance(self.writer, Writer)
        as_members = path.suffix.lower() == ".gz" and not is_stream(path)
        stored = packed if as_members else bytes
        head = self.writer.heading(self.tasks, self.models)
        if revised := self.writer.revised(
            chain([head], (unpacked(one).decode() for one in members)), self.tasks, whole
        ):
            head, members = next(revised), (packed(text.encode()) for text in revised)
        with complete_file(path, partial, compress=not as_members) as file:
            file.write(stored(head.encode()))
            separator = self.writer.separator.encode()
            for member in members:
                if separator and (texts := unpacked(member)):
                    member, separator = packed(texts.removeprefix(separator)), b""
                file.write(member if as_members else unpacked(member))
            file.write(stored(self.writer.tail.encode()))
