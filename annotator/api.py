"""`annotate` and `annotate_to`: they choose the models, build their pipeline, and hand it to the runner."""

import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import fields
from pathlib import Path
from typing import Any

from annotator import registry
from annotator.errors import UsageError
from annotator.files import PathLike, as_path, refuse_as_output
from annotator.loading import Models, load_models
from annotator.options import Option, resolve
from annotator.pipeline.choice import chosen_models, possible_tasks
from annotator.pipeline.paths import PATH_OPTIONS, check_has_paths
from annotator.pipeline.pipeline import Pipeline
from annotator.records import Result
from annotator.runner.dispatcher import PartNumber
from annotator.runner.inputs import Inputs, reader_options
from annotator.runner.outputs import Formats, Outputs, Paths, listed_paths
from annotator.runner.rendering import input_summary
from annotator.runner.run import Run, RunConfig
from annotator.runner.sources import Sources, listed
from annotator.runner.summary import Summary
from annotator.tasks.task import Task


class Results(list[Result]):
    """One result for each annotated record, in input order, and the `summary` of the run."""

    def __init__(
        self, results: Iterable[Result], summary: Summary, tasks: Mapping[str, Task], reads: Sequence[PathLike] = ()
    ) -> None:
        super().__init__(results)
        self.summary, self._tasks, self._reads = summary, tasks, [Path(one).absolute() for one in reads]

    def write(self, output: Paths, format: Formats = None, **options: Any) -> None:
        """Write the results in the named format, or in the one that the output's suffix means."""
        outputs = Outputs(output, format)
        if outputs.are_folders:
            raise UsageError("results in memory go into one file")
        renderers = outputs.renderers(self._tasks, resolve(options, outputs.options, {}), self.summary.models)
        asked = {"posteriors": any(one.posteriors or one.best_paths or one.sampled_paths for one in self)}
        asked["genome"] = any(one.genome and not one.translated for one in self)
        outputs.check_keys({key: key for key in asked if asked[key]}, {"genome" for one in self if one.translated})
        outputs.prepare([], self._reads)
        for target, renderer in zip(outputs, renderers, strict=True):
            batches = (self[at : at + 1000] for at in range(0, len(self), 1000))
            renderer.write_results(target.path, batches, None, self.summary, input_summary(self.summary))

    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: `pandas.DataFrame(results.rows())`."""
        return [row for result in self for row in result.rows()]

    def _repr_html_(self) -> str:
        from annotator.show.views import first_views

        return first_views(self, str(self.summary))


def annotate(inputs: Sources, *, tasks: str | Sequence[str] = (), models: Models = (), **settings: Any) -> Results:
    """Annotate the inputs and keep the results in memory. The arguments are those of `annotate_to`."""
    run = _run(inputs, (), tasks=tasks, models=models, **settings)
    return Results(*run.collect(), run.pipeline.tasks, run.reads)


def annotate_to(
    inputs: Sources, output: Paths, *, format: Formats = None, shard: str | None = None, **settings: Any
) -> Summary:
    """Annotate the inputs into a file, in memory that hardly grows with them.

    Args:
        inputs: A path or a Biopython record; several of those or of (id, sequence) pairs; or a mapping of such pairs.
        output: A path; `-`; or a folder with a final slash; or several. A file appears only when it is complete.
        format: By default the one that the output's suffix means. Several go with the outputs in order.
        shard: As in "3/20": do that part of the work, and write it for `merge`.
        **settings: The flags of `annotator annotate`, with underscores: `tasks`, `models`, `decoder`,
            `constraints`, `posteriors`, `keep`, `rename_duplicates`, `allow_empty`, `input_format`, `resume`,
            `jobs` and the plugins' options. Also `client`, a Dask client to run on, and `progress`, a function of a
            text and the fraction done.
    """
    inputs = listed(inputs)
    for path in (paths := listed_paths(output)):
        refuse_as_output(path, inputs, *settings.values())
    if shard is not None:
        if format or len(paths) != 1 or str(paths[0]).endswith("/"):
            raise UsageError("a part is one file, with no format yet; give --format or FOLDER/ to 'merge'")
        return _run(inputs, (), **settings).write_part(as_path(paths[0]), PartNumber.parse(shard))
    outputs = Outputs(paths, format)
    if not any(map(settings.get, ("tasks", "models", "keep"))):
        settings["tasks"] = outputs.needed_tasks
    return _run(inputs, outputs.options, **settings).write(outputs)


def _run(sources: Sources, writer_options: Sequence[Option], /, **settings: Any) -> Run:
    """Each setting belongs to the run's configuration or to its pipeline. The readers see theirs among the latter."""
    config = RunConfig(**{one.name: settings.pop(one.name) for one in fields(RunConfig) if one.name in settings})
    started, settings["models"] = time.monotonic(), load_models(settings.get("models", ()))
    tasks = possible_tasks(settings.get("tasks", ()), settings["models"])
    terms, letters = [one.record_term for one in tasks], max((one.most_letters for one in tasks), default=0)
    inputs = Inputs(sources, config.input_format, terms, settings, letters)
    return Run(config, inputs, _pipeline(inputs.content, [*reader_options(), *writer_options], **settings), started)


def _pipeline(
    content: str | None,
    format_options: Sequence[Option],
    /,
    tasks: str | Sequence[str] = (),
    models: Models = (),
    decoder: str | None = None,
    constraints: PathLike | None = None,
    posteriors: bool = False,
    **options: Any,
) -> Pipeline:
    asked = chosen_models(tasks, models, content)
    for model in asked:
        if not model.labeller.probabilistic and (posteriors or decoder not in (None, "viterbi")):
            raise UsageError(f"{model.name} has no probabilities, so it has no posteriors and only one decoder")
        if options.get("best_paths") or options.get("sampled_paths"):
            check_has_paths(model)
    return Pipeline(
        asked,
        options,
        other_options=[*format_options, *PATH_OPTIONS],
        steps=registry.plugins().steps.values(),
        decoders=decoder or (),
        constraints=constraints,
        posteriors=posteriors,
    )
