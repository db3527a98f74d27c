"""A whole run, and its three ends: results in memory, an output, or a part for `merge`."""

import logging
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import UsageError
from annotator.files import Watch, check_writable, refuse_as_output
from annotator.formats.base import Writer
from annotator.formats.conditions import Selection
from annotator.identity import Identity
from annotator.options import Option
from annotator.records import Result
from annotator.runner.dispatcher import Dispatcher, PartNumber
from annotator.runner.inputs import Inputs
from annotator.runner.journal import Journal
from annotator.runner.merge import Merge
from annotator.runner.outputs import Outputs, state_beside
from annotator.runner.parts import close_part
from annotator.runner.processor import Processor
from annotator.runner.rendering import Renderer
from annotator.runner.result_processor import ResultMaker, ResultProcessor
from annotator.runner.resume import kept_journal, temporary_journal
from annotator.runner.summary import Summary

if TYPE_CHECKING:
    from distributed import Client


@dataclass(frozen=True)
class RunConfig:
    """How a run goes, whatever its models. The fields are keywords of `annotate_to`."""

    input_format: str | None = None
    rename_duplicates: bool = False
    allow_empty: bool = False
    keep: str | Sequence[str] = ()
    resume: bool = False
    jobs: int | None = None
    client: "Client | None" = None
    progress: Progress = silent


@dataclass(frozen=True)
class Run:
    """`started` is the monotonic time from which the summary counts."""

    config: RunConfig
    inputs: Inputs
    pipeline: ResultMaker
    started: float

    def collect(self) -> tuple[list[Result], Summary]:
        self._check_inputs(None, self.config.allow_empty)
        with temporary_journal() as journal:
            merge = self._merged(journal, self._processor())
            results = [result for chunk in merge.summary.counting(merge.chunks()) for result in chunk.results()]
        return results, self._completed(merge.summary)

    def write(self, outputs: Outputs) -> Summary:
        renderers = outputs.renderers(self.pipeline.tasks, self.pipeline.options, self.pipeline.digests)
        outputs.check_keys(self.pipeline.optional_keys, self.inputs.fills)
        self._check_inputs(outputs.state, self.config.allow_empty, outputs.are_folders)
        bound = [step for step in self.pipeline.steps if step.for_one_input]
        if bound and outputs.are_folders and len(self.inputs.paths) > 1:
            raise UsageError(f"{bound[0].title()} is for one input, and -o FOLDER/ takes each input for another")
        # The journal holds one text a record. An id can only be changed before that is rendered.
        on_workers = len(outputs) == 1 and isinstance(outputs[0].writer, Writer) and not self.config.rename_duplicates
        processor = self._processor(renderers[0] if on_workers else None)
        outputs.prepare(self.inputs.paths, self.reads)
        formats = ",".join(one.writer.name for one in outputs)
        with self._journal(outputs.state, format=formats, shard=None, allow_empty=None) as journal:
            merge = self._merged(journal, processor, outputs.are_folders)
            outputs.prepare(self.inputs.paths, self.reads)  # Paths among a generator's records are only known by now.
            outputs.write(merge.chunks, merge.summary, renderers, on_workers)
        return self._completed(merge.summary)

    def write_part(self, path: Path, part: PartNumber) -> Summary:
        check_writable(path)
        state = state_beside(path)
        self._check_inputs(state, allow_empty=True, needs_files=True)
        refuse_as_output(path, self.reads)
        with self._journal(state, path, format=None, shard=part, allow_empty=self.config.allow_empty) as journal:
            with self._dispatcher(journal, self._processor()) as dispatcher:
                for number, fraction in dispatcher.finished(self.inputs.shards(self.pipeline.cost), part):
                    self.config.progress(f"shard {number + 1}", fraction)
            summary = close_part(path, dispatcher, self.pipeline.listed_rows)
        return self._completed(summary)

    @property
    def reads(self) -> list[Path]:
        model_files = map(Path, self.pipeline.digests)  # A model from a file has that path as its name.
        return [*self.inputs.watch.files, *self.pipeline.paths, *model_files]

    def _processor(self, renderer: Renderer | None = None) -> ResultProcessor:
        return ResultProcessor(self.pipeline, Selection(self.config.keep, self.pipeline.tasks), renderer)

    def _check_inputs(self, state: Path | None, allow_empty: bool, needs_files: bool = False) -> None:
        if (needs_files or self.config.resume) and not (self.inputs.only_files and state):
            raise UsageError("--resume, --shard and -o FOLDER/ need files for input and output")
        self.inputs.check_tiny_files(allow_empty)

    def _journal(
        self, state: Path | None, part: Path | None = None, **settings: Any
    ) -> AbstractContextManager[Journal]:
        if state is None:
            return temporary_journal()
        settings |= {"input_format": self.config.input_format, "rename_duplicates": self.config.rename_duplicates}
        settings["keep"] = self.config.keep or None
        own = Identity.of_options([Option(name, "") for name in settings], settings)
        identity = self.inputs.identity() | self.pipeline.identity() | own
        return kept_journal(state, identity, self.config.resume, self.reads, part)

    @contextmanager
    def _dispatcher(self, journal: Journal, processor: Processor) -> Iterator[Dispatcher]:
        option_files = Watch(self.pipeline.paths)
        with Pool(self.config.jobs, self.config.client) as pool:
            dispatcher = Dispatcher(processor, pool, journal)
            yield dispatcher
        self.inputs.watch.check()
        option_files.check()
        if self.config.resume:
            log = logging.getLogger("annotator")
            log.info("resumed with %d of %d shards finished", dispatcher.reused, dispatcher.seen)

    def _merged(self, journal: Journal, processor: Processor, by_source: bool = False) -> Merge:
        merge = Merge(journal, self.config.rename_duplicates, by_source)
        with self._dispatcher(journal, processor) as dispatcher:
            dispatcher.merge_into(merge, self.inputs.shards(self.pipeline.cost), self.config.progress)
        merge.check_found(self.config.allow_empty, self.pipeline.listed_rows)
        return merge

    def _completed(self, summary: Summary) -> Summary:
        summary.add_advice(self.pipeline.tasks)
        summary.models, summary.seconds = self.pipeline.digests, time.monotonic() - self.started
        return summary
