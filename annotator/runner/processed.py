"""A run whose work on the records is a plugin's own, such as counting words for an index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import TYPE_CHECKING

from annotator.cluster.pool import Pool, Progress, silent
from annotator.errors import UsageError
from annotator.files import PathLike
from annotator.records import Note, Record
from annotator.runner.dispatcher import Dispatcher
from annotator.runner.inputs import Inputs
from annotator.runner.merge import Merge
from annotator.runner.processor import Outcome, Processor
from annotator.runner.resume import temporary_journal
from annotator.runner.sources import Sources
from annotator.runner.summary import Summary

if TYPE_CHECKING:
    from distributed import Client

Function = Callable[[Sequence[Record]], Sequence[bytes | Note]]


@contextmanager
def processed(
    inputs: Sources,
    content: str,
    work: Function,
    *,
    folder: PathLike | None = None,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
) -> Iterator[tuple[Iterator[bytes], Summary]]:
    """The work's bytes for each record, in input order, and the summary, which is complete once they are read.

    Rejected, superseded and deleted records are left out.

    Args:
        content: What the inputs must hold: "sequence" or "text".
        work: Runs on the workers. For each record of a shard it gives bytes, or the note that rejects it.
        folder: Where the bytes wait until the whole input has been seen.
    """
    opened = Inputs(inputs, input_format)
    if opened.content not in (None, content):
        raise UsageError(f"this command takes {content}, but the input holds {opened.content}")
    with temporary_journal(folder) as journal:
        merge = Merge(journal, advice=False)
        with Pool(jobs, client) as pool:
            Dispatcher(_PluginProcessor(work), pool, journal).merge_into(merge, opened.shards(), progress)
        opened.watch.check()
        merge.check_found(allow_empty=False)
        yield merge.texts(), merge.summary


@dataclass
class _PluginProcessor(Processor):
    function: Function

    def outcomes(self, records: Sequence[Record]) -> Sequence[Outcome]:
        return [one if isinstance(one, Note) else (one, {}) for one in self.function(records)]
