"""`convert`: saved results into other formats, with no model."""

import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice
from typing import Any

import msgspec

from annotator import registry
from annotator.errors import DataError
from annotator.files import PathLike, shown
from annotator.formats.conditions import Selection
from annotator.options import resolve
from annotator.records import Result
from annotator.runner.chunks import Chunk, Entry
from annotator.runner.journal import Frame, Journal
from annotator.runner.merge import Merge
from annotator.runner.outputs import Formats, Outputs, Paths, listed_paths
from annotator.runner.result_processor import text_and_tally
from annotator.runner.resume import temporary_journal
from annotator.runner.sources import listed
from annotator.runner.summary import Summary
from annotator.show.reading import numbered_results
from annotator.tasks.min_score import MinScore
from annotator.tasks.task import Task

CHUNK = 200


def convert(
    results: Paths,
    output: Paths,
    *,
    format: Formats = None,
    keep: str | Sequence[str] = (),
    rename_duplicates: bool = False,
    allow_empty: bool = False,
    **options: Any,
) -> Summary:
    """Write results that were saved as JSON Lines or JSON as `annotate_to` would have, with its keywords."""
    started, outputs, paths = time.monotonic(), Outputs(output, format), list(listed(listed_paths(results)))
    values = resolve(options, [*MinScore.options, *outputs.options], {})
    outputs.prepare(paths, paths)
    with temporary_journal() as journal:
        merge, survey = Merge(journal, rename_duplicates, outputs.are_folders), _Survey()
        _read(paths, survey, journal, merge)
        merge.check_found(allow_empty)
        tasks = survey.tasks()
        renderers, selection = outputs.renderers(tasks, values, {}), Selection(keep, tasks)
        outputs.check_keys({}, survey.keys)

        def selected(chunk: Chunk) -> Chunk:
            found = chunk.results()
            if MinScore.wanted(values, tasks):
                MinScore(values, tasks).apply([], found)
            chunk.fill([Entry(one.id, 0, None, *text_and_tally(selection.of(one), given=_given(one))) for one in found])
            return chunk

        outputs.write(lambda: map(selected, merge.chunks()), merge.summary, renderers)
    merge.summary.seconds = time.monotonic() - started
    return merge.summary


class _Survey:
    """Which tasks made some results, and which optional keys those have."""

    def __init__(self) -> None:
        self.keys, self._content = set[str](), "sequence"
        self._stated: tuple[list[str], str] | None = None
        self._shown: dict[str, None] = {}

    def add(self, result: Result, place: str) -> None:
        self.keys.update(["genome"] if result.genome else [])
        self._content = "sequence" if result.text is None else "text"
        self._shown |= dict.fromkeys([*result.labels, *(one.task for one in result.features), *result.attributes])
        self._stated = tasks, first = self._stated or (result.tasks, place)
        if set(tasks) != set(result.tasks):
            raise DataError(f"{place} is from a run of other tasks than {first}; convert each alone")

    def tasks(self) -> Mapping[str, Task]:
        """Results of format 1 name none, and show them only by what they have found."""
        known = registry.plugins().tasks
        usual = [name for name, task in known.items() if task.default_model and task.content == self._content]
        names = (self._stated and self._stated[0]) or [name for name in self._shown if name in known] or usual
        return {name: known[name] for name in names}


def _read(paths: Sequence[PathLike], survey: _Survey, journal: Journal, merge: Merge) -> None:
    for number, chunk in enumerate(chunk for path in paths for chunk in _chunks(path, survey)):
        journal.append(Frame(number, 0, msgspec.msgpack.encode([chunk])))
        merge.add(number)


def _chunks(path: PathLike, survey: _Survey) -> Iterator[Chunk]:
    numbered, is_empty = numbered_results(path), True
    while batch := list(islice(numbered, CHUNK)):
        for line, result in batch:
            survey.add(result, f"{shown(path)}:{line}")
        chunk, is_empty = Chunk(shown(path)), False
        chunk.fill([entry for line, result in batch for entry in _entries(result, line)])
        chunk.attributes = list(dict.fromkeys(name for _, result in batch for name in _given(result)))
        yield chunk
    if is_empty:
        yield Chunk(shown(path), empty=True)


def _entries(result: Result, line: int) -> Iterator[Entry]:
    yield from (Entry(one.id, line, one.version, None, {}) for one in result.deletions)
    if result.id or not result.deletions:
        result.deletions = []
        yield Entry(result.id, line, result.version, msgspec.msgpack.encode(result), {})


def _given(result: Result) -> Collection[str]:
    """A saved result does not tell which attributes came with its record. Those of a text are taken to."""
    return () if result.text is None else result.attributes
