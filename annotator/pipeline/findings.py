"""What the models have found so far in a group of records, and how much of it the next model gets to see."""

from collections.abc import Sequence

from annotator.records import Annotation, Record
from annotator.tasks.task import Model


def given_annotations(record: Record) -> dict[str, Annotation]:
    """Those that it came with, by task. A program that is older than `Record.annotations` gives them in `extra`."""
    return {task: one for task, one in record.extra.items() if isinstance(one, Annotation)} | record.annotations


class Findings:
    """Annotations are kept by model, since two models of one task may run. A record shows one for each task."""

    def __init__(self, records: Sequence[Record]) -> None:
        self._records, self._given = records, list(map(given_annotations, records))
        self._found: dict[Model, Sequence[Annotation]] = {}
        self._shown: dict[str, Model] = {}

    def take_given(self, model: Model) -> bool:
        """If every record came with an annotation for the model's task, those count as its own."""
        if complete := all(model.task.name in own for own in self._given):
            self.add(model, [own[model.task.name] for own in self._given])
        return complete

    def add(self, model: Model, annotations: Sequence[Annotation], keep_given: bool = False) -> None:
        task = model.task.name
        if keep_given:
            annotations = [own.get(task, one) for own, one in zip(self._given, annotations, strict=True)]
        self._found[model] = annotations
        if task not in self._shown:
            self.put_on_records(model)

    def put_on_records(self, model: Model) -> bool:
        """Let the records hold this model's annotations. True if they held another model's for its task."""
        task = model.task.name
        earlier, self._shown[task] = self._shown.get(task), model
        if earlier is not model:
            for record, annotation in zip(self._records, self._found[model], strict=True):
                record.annotations[task] = record.extra[task] = annotation  # Released plugins look in `extra`.
        return earlier not in (None, model)

    def withdraw(self) -> None:
        """Leave the records with the annotations that they came with, so that they can be labelled again."""
        for record, own in zip(self._records, self._given, strict=True):
            for task in self._shown:
                record.extra.pop(task, None)
            record.annotations = own
            record.extra |= own
