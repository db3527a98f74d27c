"""A whole run: choose the models, stream the shards through the workers, and merge."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from annotator import registry
from annotator.errors import UsageError
from annotator.files import PathLike, check_writable, complete_file, is_stream, suffix_of
from annotator.formats.base import Writer
from annotator.lattice.decoders import check_decoder
from annotator.models.model import Model, Models, default_model, load_models
from annotator.options import Options, resolve
from annotator.records import Note, Result
from annotator.run.constraints import Constraints
from annotator.run.inputs import Inputs, Sources, refuse_as_output
from annotator.run.job import Job, in_running_order, options_of
from annotator.run.merge import Merge, merging
from annotator.run.pool import Pool, Progress, silent
from annotator.run.summary import Summary
from annotator.task import Task

if TYPE_CHECKING:
    from distributed import Client


class Results(list[Result]):
    """One result for each annotated record, in input order, and the `summary` of the run."""

    def __init__(self, results: Iterable[Result], summary: Summary, tasks: Mapping[str, Task]) -> None:
        super().__init__(results)
        self.summary, self._tasks = summary, tasks

    def write(self, output: PathLike, format: str | None = None, **options: Any) -> None:
        """Write the results in the named format, or in the one that the output's suffix means."""
        check_writable(output)
        writer = _writer(output, format)
        _check_writer(writer, self._tasks, posteriors=False)
        resolved = resolve(options, writer.options, {})
        _write(output, writer, (writer.render(result, self._tasks, resolved).encode() for result in self))


def annotate(inputs: Sources, *, tasks: str | Sequence[str] = (), models: Models = (), **settings: Any) -> Results:
    """Annotate the inputs and keep the results in memory. The arguments are those of `annotate_to`."""
    with _run(inputs, None, None, tasks=tasks, models=models, **settings) as (job, merge):
        return Results(_unpacked(merge), merge.summary, job.tasks)


def annotate_to(inputs: Sources, output: PathLike, *, format: str | None = None, **settings: Any) -> Summary:
    """Annotate the inputs into a file, in memory that does not grow with them.

    Args:
        inputs: A path or a Biopython record; several of those or of (id, sequence) pairs; or a mapping of such pairs.
        output: A path, or `-`. The file appears only when it is complete.
        format: By default the one that the output's suffix means.
        **settings: The flags of `annotator annotate`, with underscores: `tasks`, `models`, `decoder`,
            `constraints`, `posteriors`, `rename_duplicates`, `allow_empty`, `input_format`, `jobs` and the
            plugins' options. Also `client`, a Dask client to run on, and `progress`, a function of a text and
            the share done.
    """
    check_writable(output)
    writer = _writer(output, format)
    with _run(inputs, output, writer, **settings) as (job, merge):
        texts = merge.texts()
        if job.writer is None:
            texts = (writer.render(result, job.tasks, job.options).encode() for result in _unpacked(merge))
        _write(output, writer, texts)
        return merge.summary


@contextmanager
def _run(
    sources: Sources,
    output: PathLike | None,
    writer: Writer | None,
    *,
    tasks: str | Sequence[str] = (),
    models: Models = (),
    decoder: str | None = None,
    constraints: PathLike | None = None,
    posteriors: bool = False,
    rename_duplicates: bool = False,
    allow_empty: bool = False,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[tuple[Job, Merge]]:
    """Label everything, and give the merge that holds the outcome."""
    inputs = Inputs(sources, input_format)
    refuse_as_output(output, sources, models, constraints, list(options.values()))
    asked = _choose(tasks, models, inputs.content)
    running = in_running_order(asked)
    resolved: Options = resolve(options, [*options_of(running), *(writer.options if writer else ())], {})
    known = Constraints(constraints, running) if constraints else None
    # An id can only be changed before its result is rendered, so then the rendering waits for the merge.
    job = Job(asked, running, resolved, None if rename_duplicates else writer, decoder, known, posteriors)
    check_decoder(decoder)
    for model in asked:
        if not model.labeller.probabilistic and (posteriors or decoder not in (None, "viterbi")):
            raise UsageError(f"{model.name} has no probabilities, so it has no posteriors and only one decoder")
    if writer:
        _check_writer(writer, job.tasks, posteriors)

    cost = max(model.cost for model in running)
    with merging(_spool_folder(output), rename_duplicates) as merge:
        with Pool(jobs, client) as pool:
            merge.add_all(pool.ordered(job.run, inputs.shards(cost)), progress)
        for name in known.ranges if known else ():
            if name not in merge.constrained:
                merge.warn(Note(str(constraints), 0, name, "no record has this id, so its constraints were not used"))
        merge.check_found(inputs, allow_empty)
        yield job, merge


def _choose(tasks: str | Sequence[str], models: Models, content: str | None) -> list[Model]:
    chosen = load_models(models)
    for name in [tasks] if isinstance(tasks, str) else tasks:
        if name not in {model.task.name for model in chosen}:
            chosen.append(default_model(name))
    bundled = (task for task in registry.plugins().tasks.values() if task.default_model)
    chosen = chosen or [default_model(task.name) for task in bundled if task.content == (content or "sequence")]
    if not chosen:
        raise UsageError(f"no installed plugin has a model for {content}; give one with -m")
    for model in chosen:
        task = model.task
        if task.content != (content or chosen[0].task.content):
            raise UsageError(f"{model.name} labels {task.content}, but this run is on {content or 'other input'}")
        if task.content == "sequence" and sum(other.task.name == task.name for other in chosen) > 1:
            raise UsageError(f"a sequence has one labelling for the task '{task.name}', so give it one model")
    return chosen


def _writer(output: PathLike, name: str | None) -> Writer:
    writers, suffix = registry.plugins().writers, suffix_of(output)
    if name or (not suffix and is_stream(output)):
        return writers[name or "gff3"]
    for writer in writers.values():
        if suffix in writer.suffixes:
            return writer
    suffixes = ", ".join(suffix for writer in writers.values() for suffix in writer.suffixes[:1])
    raise UsageError(f"the name {output} does not say the format; end it in one of {suffixes}, or give --format")


def _check_writer(writer: Writer, tasks: Mapping[str, Task], posteriors: bool) -> None:
    if writer.needs not in (None, *tasks):
        raise UsageError(f"the format '{writer.name}' is for the task '{writer.needs}'")
    if any(writer.content not in (None, task.content) for task in tasks.values()):
        raise UsageError(f"the format '{writer.name}' is for {writer.content} only")
    if posteriors and not writer.holds_posteriors:
        raise UsageError(f"the format '{writer.name}' has no place for posteriors; use jsonl or json")


def _spool_folder(output: PathLike | None) -> Path | None:
    """Beside the output, where there is room for a file of its size."""
    return None if output is None or is_stream(output) else Path(output).resolve().parent


def _unpacked(merge: Merge) -> Iterator[Result]:
    return map(msgspec.msgpack.Decoder(Result).decode, merge.texts())


def _write(output: PathLike, writer: Writer, texts: Iterable[bytes]) -> None:
    with complete_file(output) as file:
        file.write(writer.head.encode())
        separator = b""
        for text in texts:
            file.write(separator + text)
            separator = writer.separator.encode()
        file.write(writer.tail.encode())
