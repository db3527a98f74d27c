"""`--min-score`, for the features of any task."""

from collections.abc import Mapping, Sequence

from annotator.options import Option, Options
from annotator.records import Record, Result
from annotator.tasks.step import Step
from annotator.tasks.task import Task


class MinScore(Step):
    name = "min-score"
    content = None
    options = (Option("min_score", "Leave out the features with a lower score.", float, least=0, most=1),)
    runs_last = True

    def __init__(self, options: Options, tasks: Mapping[str, Task]) -> None:
        super().__init__(options, tasks)
        self.least = options["min_score"]

    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        for result in results:
            result.features = [one for one in result.features if one.score is None or one.score >= self.least]
