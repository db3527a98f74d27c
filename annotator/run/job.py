"""What `annotate` makes of each record: prepare, label, render."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from graphlib import TopologicalSorter
from typing import Any

import msgspec
import numpy as np

from annotator.batch import Batch
from annotator.errors import RecordError
from annotator.formats.base import Writer
from annotator.lattice.decoders import Decoded
from annotator.models.model import Model, bundled_model
from annotator.options import Option, Options
from annotator.records import Annotation, Note, Record, Result
from annotator.run.constraints import Constraints
from annotator.run.genes import Genes
from annotator.run.labelling import groups, label
from annotator.run.parts import Part
from annotator.run.work import Outcome, Work
from annotator.task import Task


def in_running_order(asked: Sequence[Model]) -> list[Model]:
    """The models, each after those that it requires."""
    models, needs = list(asked), {}
    for model in models:  # The list grows as it is walked.
        required = [bundled_model(name) for name in model.requires]
        models += [one for one in required if all(one.task is not other.task for other in models)]
        needs[model] = [one for one in models if any(one.task is other.task for other in required)]
    return list(TopologicalSorter(needs).static_order())


def options_of(models: Iterable[Model], labelled: bool = False) -> list[Option]:
    """The options that the models read when they label, and with `labelled` when they are evaluated."""
    owners: list[Any] = [one for model in models for one in (model.task, *model.labeller.encoders)]
    return [one for owner in owners for one in owner.options if not one.training and one.labelled <= labelled]


@dataclass(eq=False)
class Job(Work):
    """A run's settings, which each worker gets once.

    Attributes:
        asked: The models whose annotation is written.
        models: Those and the ones that they require, in running order.
        writer: Without one, an entry's text is its `Result` in MessagePack.
    """

    asked: list[Model]
    models: list[Model]
    options: Options
    writer: Writer | None
    decoder: str | None = None
    constraints: Constraints | None = None
    genes: Genes | None = None
    posteriors: bool = False

    @cached_property
    def tasks(self) -> dict[str, Task]:
        return {model.task.name: model.task for model in self.asked}

    def inspect(self, records: Sequence[Record], starts_file: bool, part: Part) -> None:
        for task in self.tasks.values() if starts_file else ():
            task.check_file(records, self.options)
        if self.constraints:
            part.constrained += (name for record in records for name in self.constraints.names(record))

    def outcomes(self, records: Sequence[Record]) -> Sequence[Outcome]:
        outcomes: dict[int, Outcome] = {}
        for index, record in enumerate(records):
            try:
                self._prepare(record)
            except RecordError as error:
                outcomes[index] = record.note(str(error), error.position)
        live = [index for index in range(len(records)) if index not in outcomes]
        for group in groups([records[index] for index in live], min(model.task.group for model in self.models)):
            members = [live[place] for place in group]
            for index, result in zip(members, self._label([records[index] for index in members]), strict=True):
                outcomes[index] = result if isinstance(result, Note) else (self._render(result), self._tally(result))
        return [outcomes[index] for index in range(len(records))]

    def _prepare(self, record: Record) -> None:
        for model in self.models:
            model.prepare(record, self.options)
        if self.constraints:
            self.constraints.check(record)

    def _label(self, records: list[Record]) -> list[Result | Note]:
        results = [self._blank(record) for record in records]
        notes: dict[int, Note] = {}
        batches: dict[object, Batch] = {}
        for model in self.models:
            task, asked = model.task, model in self.asked
            if type(task).split not in batches:
                batches[type(task).split] = task.split(records)
            batch = batches[type(task).split]
            allowed = self.constraints.mask(batch, model) if self.constraints else None
            decoded, annotations, dead_ends = label(model, batch, self.decoder if asked else None, allowed)
            for index, position in dead_ends.items():
                bound = self.constraints and self.constraints.names(records[index])
                cause = "meets its constraints" if bound else "fits it"
                reason = f"no path through the grammar of {model.name} {cause}; the last ends at {position + 1}"
                notes.setdefault(index, records[index].note(reason))
            rivals = sum(other.task is task for other in self.asked) > 1
            for index, annotation in enumerate(annotations):
                records[index].extra[task.name] = annotation or Annotation([])
                if annotation and asked:
                    _add(results[index], task, annotation, model.name if rivals else None)
                if asked and self.posteriors:
                    _add_posteriors(results[index], model.name if rivals else task.name, batch, index, decoded)
        if self.genes:
            for record, result in zip(records, results, strict=True):
                self.genes.place(record, result, self.tasks)
        return [notes.get(index, result) for index, result in enumerate(results)]

    def _blank(self, record: Record) -> Result:
        result = Result(id=record.id, attributes={}, features=[])
        if self.asked[0].task.content == "text":
            result.text = record.sequence
        else:
            result.description, result.length = record.description, len(record.sequence)
            result.sequence = record.sequence
        return result

    def _render(self, result: Result) -> bytes:
        if self.writer is None:
            return msgspec.msgpack.encode(result)
        return rendered(result, self.writer, self.tasks, self.options)

    def _tally(self, result: Result) -> dict[str, int]:
        """The feature types, and as `name=value` the attributes that name a class."""
        classes = (f"{key}={value}" for key, value in result.attributes.items() if isinstance(value, str))
        return dict(Counter([*classes, *(feature.type for feature in result.features)]))


def rendered(result: Result, writer: Writer, tasks: Mapping[str, Task], options: Options) -> bytes:
    """With the separator before it. The output drops the very first."""
    return (writer.separator + writer.render(result, tasks, options)).encode()


def rendered_part(part: Part, writer: Writer, tasks: Mapping[str, Task], options: Options) -> Part:
    """For a part whose texts are results in MessagePack."""
    decode = msgspec.msgpack.Decoder(Result).decode
    part.fill([one._replace(text=rendered(decode(one.text or b""), writer, tasks, options)) for one in part.entries()])
    return part


def _add(result: Result, task: Task, annotation: Annotation, model: str | None) -> None:
    for feature in annotation.features if model else ():
        feature.model = model
    several = bool(result.features)
    result.features += annotation.features
    if several:
        result.features.sort(key=lambda feature: feature.start)
    result.attributes.update(annotation.attributes)
    if annotation.labels is not None:
        result.labels[task.name] = annotation.labels


def _add_posteriors(result: Result, key: str, batch: Batch, index: int, decoded: Decoded) -> None:
    own = slice(*batch.record_bounds[index : index + 2])
    columns = np.round(decoded.posteriors[own].T.astype(np.float64), 4).tolist()
    result.posteriors[key] = dict(zip(decoded.lattice.graph.labels, columns, strict=True))
    if own.stop - own.start != result.length:
        result.positions[key] = list(zip(batch.starts[own].tolist(), batch.ends[own].tolist(), strict=True))
