"""The report as one of a run's outputs."""

from collections.abc import Iterator, Mapping
from typing import IO

from annotator.formats.base import Account, StreamWriter
from annotator.options import Option, Options
from annotator.records import Result
from annotator.tasks.task import Task


class ReportWriter(StreamWriter):
    name = "html"
    suffixes = (".html", ".htm")
    options = (Option("report_title", "The title of a report.", str, "Results", affects_results=False),)
    holds_posteriors = holds_genome = gives_way = True

    def write(self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options) -> None:
        self.write_run(results, file, tasks, options, None)

    def write_run(
        self,
        results: Iterator[Result],
        file: IO[bytes],
        tasks: Mapping[str, Task],
        options: Options,
        account: Account | None,
    ) -> None:
        from annotator.show.report import report_of

        file.write(report_of(results, options["report_title"], account=account).page.encode())
