"""A whole run: choose the models, stream the shards through the workers, and merge."""

import logging
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from annotator import registry
from annotator.errors import UsageError
from annotator.files import PathLike, check_writable, is_stream
from annotator.lattice.decoders import check_decoder
from annotator.models.model import Model, Models, bundled_model, default_model, load_models
from annotator.options import resolve
from annotator.records import Result
from annotator.run.constraints import Constraints
from annotator.run.driver import Driver, Share
from annotator.run.genes import Genes
from annotator.run.inputs import Inputs, Sources, refuse_as_output
from annotator.run.job import Job, in_running_order, options_of, rendered, rendered_part
from annotator.run.job_arrays import reopen_part, write_part
from annotator.run.merge import Merge
from annotator.run.outputs import UNFINISHED, Output
from annotator.run.parts import Entry, Part
from annotator.run.pool import Pool, Progress, silent
from annotator.run.resume import identity_of, kept_journal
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
        target, part = Output(output, format), Part("")
        if target.is_folder:
            raise UsageError("results in memory go into one file")
        target.check(self._tasks)
        resolved = resolve(options, target.writer.options, {})
        part.fill([Entry(one.id, 0, None, rendered(one, target.writer, self._tasks, resolved), {}) for one in self])
        target.write([part])

    def rows(self) -> list[dict[str, Any]]:
        """For a data frame: `pandas.DataFrame(results.rows())`."""
        return [row for result in self for row in result.rows()]

    def _repr_html_(self) -> str:
        from annotator.show.views import first_views

        return first_views(self, str(self.summary))


def annotate(inputs: Sources, *, tasks: str | Sequence[str] = (), models: Models = (), **settings: Any) -> Results:
    """Annotate the inputs and keep the results in memory. The arguments are those of `annotate_to`."""
    with _run(inputs, None, tasks=tasks, models=models, **settings) as (job, merge, _):
        return Results(map(msgspec.msgpack.Decoder(Result).decode, merge.texts()), merge.summary, job.tasks)


def annotate_to(
    inputs: Sources, output: PathLike, *, format: str | None = None, shard: str | None = None, **settings: Any
) -> Summary:
    """Annotate the inputs into a file, in memory that hardly grows with them.

    Args:
        inputs: A path or a Biopython record; several of those or of (id, sequence) pairs; or a mapping of such pairs.
        output: A path; `-`; or a folder with a final slash. A file appears only when it is complete.
        format: By default the one that the output's suffix means.
        shard: As in "3/20": do that share of the work, and write it as a part for `merge`.
        **settings: The flags of `annotator annotate`, with underscores: `tasks`, `models`, `decoder`,
            `constraints`, `genome_gff`, `posteriors`, `rename_duplicates`, `allow_empty`, `input_format`, `resume`,
            `jobs` and the plugins' options. Also `client`, a Dask client to run on, and `progress`, a function of a
            text and the share done.
    """
    if shard is not None:
        if format or str(output).endswith("/"):
            raise UsageError("a part is one file, with no format yet; give --format or FOLDER/ to 'merge'")
        check_writable(output)
        if settings.get("resume"):
            reopen_part(Path(output))
        with _run(inputs, output, None, _share(shard), **settings) as (job, merge, driver):
            return write_part(output, driver, job, merge.summary)
    target = Output(output, format)
    with _run(inputs, output, target, **settings) as (job, merge, _):
        parts = merge.parts()
        target.write(
            parts if job.writer else (rendered_part(one, target.writer, job.tasks, job.options) for one in parts)
        )
    return merge.summary


@contextmanager
def _run(
    sources: Sources,
    output: PathLike | None,
    target: Output | None = None,
    share: Share | None = None,
    *,
    tasks: str | Sequence[str] = (),
    models: Models = (),
    decoder: str | None = None,
    constraints: PathLike | None = None,
    genome_gff: PathLike | None = None,
    posteriors: bool = False,
    rename_duplicates: bool = False,
    allow_empty: bool = False,
    input_format: str | None = None,
    resume: bool = False,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
    **options: Any,
) -> Iterator[tuple[Job, Merge, Driver]]:
    """Label everything, or with a share only its shards, and give the merge that holds the outcome."""
    started, inputs = time.monotonic(), Inputs(sources, input_format)
    read = (models, constraints, genome_gff, list(options.values()))
    refuse_as_output(output, sources, *read)
    writer = target.writer if target else None
    if writer and writer.needs and not (tasks or models):
        tasks = writer.needs
    asked = _choose(tasks, models, inputs.content)
    running = in_running_order(asked)
    resolved = resolve(options, [*options_of(running), *(writer.options if writer else ())], {})
    known = Constraints(constraints, running) if constraints else None
    if genome_gff and asked[0].task.content == "text":
        raise UsageError("--genome-gff is for proteins")
    if genome_gff and target and target.is_folder and len(inputs.paths) > 1:
        raise UsageError("--genome-gff is for one genome, and -o FOLDER/ takes each input for another")
    genes = Genes(genome_gff) if genome_gff else None
    # An id can only be changed before its result is rendered, so then the rendering waits for the merge.
    job = Job(asked, running, resolved, None if rename_duplicates else writer, decoder, known, genes, posteriors)
    check_decoder(decoder)
    for model in asked:
        if not model.labeller.probabilistic and (posteriors or decoder not in (None, "viterbi")):
            raise UsageError(f"{model.name} has no probabilities, so it has no posteriors and only one decoder")
    by_source = bool(target and target.is_folder)
    state = target.state if target else None if output is None or is_stream(output) else Path(f"{output}{UNFINISHED}")
    if (resume or share or by_source) and not (inputs.only_files and state):
        raise UsageError("--resume, --shard and -o FOLDER/ need files for input and output")
    if target:
        target.check(job.tasks, posteriors, bool(genes))
        target.name_files(list(map(str, inputs.paths)), *read) if by_source else None
    inputs.check_tiny_files(allow_empty or bool(share))
    settings = {
        "decoder": decoder,
        "constraints": constraints and Path(constraints),
        "genome_gff": genome_gff and Path(genome_gff),
        "posteriors": posteriors,
        "input_format": input_format,
        "rename_duplicates": rename_duplicates,
        "allow_empty": allow_empty if share else None,
        "format": writer and writer.name,
        "shard": share,
    }
    with kept_journal(state, identity_of(job, inputs.paths, settings) if state else {}, resume) as journal:
        merge = Merge(journal, rename_duplicates, by_source)
        with Pool(jobs, client) as pool:
            driver = Driver(job, pool, journal, None if share else merge, progress)
            driver.run(inputs.shards(max(model.cost for model in running)), share or Share())
        if resume:
            logging.getLogger("annotator").info("resumed with %d of %d shards finished", driver.reused, driver.seen)
        if not share:
            merge.check_found(allow_empty, known.ranges if known else ())
        merge.summary.models = {model.name: model.digest for model in running} if output else {}
        yield job, merge, driver
        merge.summary.seconds = time.monotonic() - started


def _share(text: str) -> Share:
    numbers = re.fullmatch(r"(\d{1,6})/(\d{1,6})", text.strip())
    if not numbers or not 1 <= int(numbers[1]) <= int(numbers[2]):
        raise UsageError(f"--shard takes I/N, where I counts from 1 to N, and not '{text}'")
    return Share(int(numbers[1]), int(numbers[2]))


def _choose(tasks: str | Sequence[str], models: Models, content: str | None) -> list[Model]:
    chosen = load_models(models)
    for name in [tasks] if isinstance(tasks, str) else tasks:
        if name not in {model.task.name for model in chosen}:
            required = (bundled_model(one) for model in list(chosen) for one in model.requires)
            chosen.append(next((one for one in required if one.task.name == name), None) or default_model(name))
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
