"""The one way of a record through the models. Annotation, evaluation, training and indexing all take it."""

from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any, cast

from annotator.batch import Batch
from annotator.errors import RecordError, UsageError
from annotator.files import PathLike, as_path
from annotator.identity import Identity
from annotator.lattice.lattice import Lattice
from annotator.listed_rows import CONSTRAINTS, row_key
from annotator.loading import bundled_model
from annotator.options import Option, Options, files_named, resolve
from annotator.pipeline.choice import providers_of, replaced
from annotator.pipeline.constraints import Constraints
from annotator.pipeline.copies import copy_key, labels_copies_alike, result_of_copy
from annotator.pipeline.findings import Findings, given_annotations
from annotator.pipeline.labelling import Labelled, groups, label
from annotator.pipeline.paths import add_paths
from annotator.pipeline.results import add_annotations, add_posteriors, add_sections, blank_result, from_bins_to_bases
from annotator.records import Annotation, Note, Record, Result
from annotator.tasks.step import Step, optional_keys
from annotator.tasks.task import Model
from annotator.tasks.windows import chain_of, check_reach


class Pipeline:
    """Prepares records, labels them with each model after those that it requires, and makes their results.

    Args:
        asked: The models whose annotation is wanted.
        options: Values for the options of the tasks and encoders of all the models that run, and of the steps.
        other_options: Further ones that `options` may set, such as a writer's. Any other name is refused.
        requires: The bundled models that a model will require once it is trained; see `meet_requirements`.
        steps: Each one that the options ask for runs after the models.
        decoders: Those of the asked models, in place of their own.

    Attributes:
        models: All that run, in order.
        tasks: Those of the asked models, by name.
    """

    def __init__(
        self,
        asked: Sequence[Model],
        options: Options | None = None,
        *,
        other_options: Iterable[Option] = (),
        requires: Sequence[str] = (),
        steps: Iterable[type[Step]] = (),
        decoders: str | Sequence[str] = (),
        constraints: PathLike | None = None,
        posteriors: bool = False,
    ) -> None:
        options = options or {}
        self.asked = [replaced(model, options) for model in asked]
        self.tasks = {model.task.name: model.task for model in asked}
        self._required = [replaced(bundled_model(name), options) for name in requires]
        self._providers = providers_of(self.asked, self._required, options)
        self.models = list(self._providers)
        self._decoders = {model: model.decoders(decoders) for model in self.asked}
        self._decoder_names = [decoders] if isinstance(decoders, str) else list(decoders)
        self._posteriors, self._constraints_path = posteriors, as_path(constraints) if constraints else None
        self._constraints = Constraints(self._constraints_path, self.models) if self._constraints_path else None

        steps = sorted(steps, key=lambda step: (step.runs_last, step.name))
        owners: list[Any] = [one for model in self.models for one in (model.task, *model.labeller.encoders)]
        own = [one for owner in (*owners, *steps) for one in owner.options if not (one.training or one.labelled)]
        self._declared = [*own, *other_options]
        self.options = resolve(options, self._declared, {})
        self._tables: dict[str, Collection[str]] = {CONSTRAINTS: self._constraints.ranges} if self._constraints else {}
        for model in self.models:
            self._tables |= model.task.listed_ids(self.options)
        self.steps = [self._started(step) for step in steps if step.wanted(self.options, self.tasks)]

    def _started(self, step: type[Step]) -> Step:
        if any(step.content not in (None, task.content) for task in self.tasks.values()):
            raise UsageError(f"{step.title()} does not apply to {self.asked[0].task.content}")
        started = step(self.options, self.tasks)
        started.set_models(self.asked)
        return started

    @property
    def cost(self) -> int:
        """How many times smaller than usual a shard must be."""
        return max(model.cost for model in self.models)

    @property
    def digests(self) -> dict[str, str]:
        return {model.name: model.digest for model in self.models}

    @property
    def paths(self) -> list[Path]:
        """The files that it reads."""
        return [*files_named(self._declared, self.options), *filter(None, [self._constraints_path])]

    def identity(self) -> Identity:
        """All that its results depend on, besides the records."""
        own = {
            "decoder": ",".join(self._decoder_names) or None,
            "constraints": self._constraints_path,
            "posteriors": self._posteriors,
        }
        options = Identity.of_options([*self._declared, *(Option(name, "") for name in own)], self.options | own)
        return Identity({"model": self.digests, "tasks": list(self.tasks)}) | options

    @property
    def optional_keys(self) -> dict[str, str]:
        return optional_keys(self.options | {"posteriors": self._posteriors}, map(type, self.steps))

    @property
    def listed_rows(self) -> list[str]:
        """A key for each id in each of the user's tables."""
        return [row_key(flag, id_) for flag, ids in self._tables.items() for id_ in ids]

    def rows_of(self, record: Record) -> list[str]:
        """Those of the `listed_rows` that mean this record."""
        return [row_key(flag, name) for flag, ids in self._tables.items() for name in record.names() if name in ids]

    def check_file(self, records: Sequence[Record]) -> None:
        """Raise DataError if the first records of a file show that all of it is the wrong thing."""
        for task in self.tasks.values():
            task.check_file(records, self.options)

    def prepare(self, record: Record) -> None:
        """Make the record ready for every model that runs, or raise RecordError."""
        for model in self.models:
            model.prepare(record, self.options)
        if self._constraints:
            self._constraints.check(record)

    def results(self, records: Sequence[Record]) -> Iterator[tuple[int, Result | Note]]:
        """Each record's index, with its result or the note that rejects it. They come in no particular order."""
        alike: dict[Hashable, list[int]] = {}
        may_share = all(map(labels_copies_alike, self.models)) and not self._wants_paths
        for index, record in enumerate(records):
            try:
                self.prepare(record)
            except RecordError as error:
                yield index, record.note(str(error), error.position)
            else:
                is_free = may_share and not (self._constraints and self._constraints.names(record))
                alike.setdefault((is_free and copy_key(record, self.models)) or index, []).append(index)
        copies = list(alike.values())
        for places, _ in self.groups([records[first] for first, *_ in copies]):
            indices = [copies[place] for place in places]
            outcomes = self._results([[records[index] for index in own] for own in indices])
            yield from zip(chain.from_iterable(indices), outcomes, strict=True)

    @property
    def _wants_paths(self) -> bool:
        return bool(self.options.get("best_paths") or self.options.get("sampled_paths"))

    def groups(self, records: Sequence[Record]) -> Iterator[tuple[list[int], list[Record]]]:
        """The records that `label` should take together, with their indices."""
        alike: dict[Hashable, list[int]] = {}
        for index, record in enumerate(records):
            alike.setdefault(tuple(model.task.group_key(record) for model in self.models), []).append(index)
        for members in alike.values():
            for places in groups([records[index] for index in members], min(one.task.group for one in self.models)):
                indices = [members[place] for place in places]
                yield indices, [records[index] for index in indices]

    def label(self, records: Sequence[Record]) -> Iterator[Labelled]:
        """What each model makes of a group of prepared records, under each of its decoders.

        While a model's outcome is being looked at, the records hold the annotations that it requires. An annotation
        that a record came with takes the place of a required model's, unless that model was asked for.
        """
        findings = Findings(records)
        try:
            yield from self._run_models(records, findings)
        finally:
            findings.withdraw()

    def _run_models(self, records: Sequence[Record], findings: Findings) -> Iterator[Labelled]:
        batches: dict[object, Batch] = {}  # By `split`. Models that share a batch share its encodings.
        for model, providers in self._providers.items():
            is_asked, split = model in self.asked, type(model.task).split
            if not is_asked and findings.take_given(model):
                continue
            for provider in providers:
                if findings.put_on_records(provider):
                    batches.clear()  # An encoding may rest on the annotations that are now hidden.
            if split not in batches:
                batches[split] = model.task.split(records)
            batch = batches[split]
            lattice = self._lattice(model, batch, providers)
            for decoder in self._decoders.get(model, [model.decoder]):
                labelled = label(model, batch, lattice, decoder)
                yield labelled
            findings.add(model, labelled.annotations, keep_given=not is_asked)

    def _lattice(self, model: Model, batch: Batch, providers: Sequence[Model]) -> Lattice:
        """For a long record, which is alone in its batch, a `Chain` stands in."""

        def constrained(own: Batch) -> Lattice:
            mask = self._constraints.mask(own, model, providers) if self._constraints else None
            return model.lattice(own).masked(mask)

        if not any(map(model.task.is_long, batch.records)):
            return constrained(batch)
        [record] = batch.records
        if providers:
            raise RecordError(f"it is too long for {model.name}, which requires another model")
        check_reach(model.labeller.encoders, record, model.task.split)
        return cast(Lattice, chain_of(record, model.task.split, constrained))

    def meet_requirements(self, records: Sequence[Record]) -> None:
        """Leave the annotations of the models in `requires` with the prepared records, to train a model on them."""
        if not self.models:
            return
        for _, group in self.groups(records):
            findings = Findings(group)
            for _ in self._run_models(group, findings):
                pass  # Only the findings are wanted.
            for model in self._required:
                findings.put_on_records(model)

    def _results(self, copies: list[list[Record]]) -> list[Result | Note]:
        """For the records of all the lists, end to end. The first of each is labelled for them all."""
        labelled, dead_ends = self._labelled([first for first, *_ in copies])
        records, results = list(chain.from_iterable(copies)), list[Result]()
        for (_, *others), result in zip(copies, labelled, strict=True):
            results += [result, *(result_of_copy(result, one) for one in others)]
        for step in self.steps:
            step.apply(records, results)
            for result in results:
                result.features.sort(key=lambda feature: feature.start)
        for result in results:
            add_sections(result)
        ends = (dead_ends.get(index) for index, own in enumerate(copies) for _ in own)
        outcomes = zip(records, results, ends, strict=True)
        return [self._dead_end(record, *end) if end else result for record, result, end in outcomes]

    def _labelled(self, records: list[Record]) -> tuple[list[Result], dict[int, tuple[Model, int]]]:
        """The models' results. By each record that has no legal path, the first such model, and where its paths end."""
        results = [blank_result(record, self.asked[0].task.content, self.tasks) for record in records]
        dead_ends: dict[int, tuple[Model, int]] = {}
        for labelled in self.label(records):
            model = labelled.model
            for index, position in labelled.dead_ends.items():
                dead_ends.setdefault(index, (model, position))
            if model in self.asked:
                has_rivals = sum(other.task.name == model.task.name for other in self.asked) > 1
                add_annotations(results, labelled, has_rivals)
                if self._posteriors:
                    add_posteriors(results, labelled, has_rivals)
                if self._wants_paths:
                    add_paths(results, labelled, model.name if has_rivals else model.task.name, self.options)
        for record, result in zip(records, results, strict=True):
            from_bins_to_bases(result, record)
        return results, dead_ends

    def _dead_end(self, record: Record, model: Model, position: int) -> Note:
        cause = "meets its constraints" if self._constraints and self._constraints.names(record) else "fits it"
        return record.note(f"no path through the grammar of {model.name} {cause}; the last ends at {position + 1}")


def annotations_of(model: Model, records: Sequence[Record], options: Options | None = None) -> list[Annotation]:
    """What the model says of each record that is prepared for it. One with no legal path has no features.

    Args:
        options: For the models that it requires, which run on the records that lack their annotations.
    """
    required = Pipeline([], options, requires=model.requires)
    for record in records:
        if any(one.task.name not in given_annotations(record) for one in required.models):
            required.prepare(record)
    required.meet_requirements(records)
    pipeline, found = Pipeline([model]), dict[int, Annotation]()
    for indices, group in pipeline.groups(records):
        *_, last = pipeline.label(group)
        found.update(zip(indices, last.annotations, strict=True))
    return [found[index] for index in range(len(records))]
