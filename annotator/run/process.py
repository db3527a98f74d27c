"""A run whose work on the records is a plugin's own, such as counting words for an index."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from annotator.errors import UsageError
from annotator.files import PathLike
from annotator.records import Note, Record
from annotator.run.inputs import Inputs, Shard, Sources
from annotator.run.job import Entry, Part, read_shard
from annotator.run.merge import merging
from annotator.run.pool import Pool, Progress, silent
from annotator.run.summary import Summary

if TYPE_CHECKING:
    from distributed import Client

Work = Callable[[Sequence[Record]], Sequence[bytes | Note]]


@contextmanager
def processed(
    inputs: Sources,
    content: str,
    work: Work,
    *,
    folder: PathLike | None = None,
    input_format: str | None = None,
    jobs: int | None = None,
    client: "Client | None" = None,
    progress: Progress = silent,
) -> Iterator[tuple[Iterator[bytes], Summary]]:
    """What the work makes of each record that stands, in input order, and the summary, complete after the last.

    Args:
        content: What the inputs must hold: "sequence" or "text".
        work: Runs on the workers. For each record of a shard it gives bytes, or the note that rejects it.
        folder: Where the bytes wait until the whole input has been seen.
    """
    opened = Inputs(inputs, input_format)
    if opened.content not in (None, content):
        raise UsageError(f"this command takes {content}, but the input holds {opened.content}")
    with merging(folder, rename=False) as merge:
        with Pool(jobs, client) as pool:
            merge.add_all(pool.ordered(partial(_run, work), opened.shards()), progress)
        merge.check_found(opened, allow_empty=False)
        yield merge.texts(), merge.summary


def _run(work: Work, shard: Shard) -> Part:
    part = Part([], [], [], [], shard.progress)
    records = read_shard(shard, part, (), {})
    outcomes = iter(work([record for record in records if not record.deleted]))
    for record in records:
        if isinstance(outcome := None if record.deleted else next(outcomes), Note):
            part.rejected.append(outcome)
        else:
            part.entries.append(Entry(record.id, record.source, record.line, record.version, outcome, {}))
    return part
