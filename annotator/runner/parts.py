"""The parts that `annotate --shard` writes, and their merge. A part is a journal with an END frame."""

import os
import shutil
import time
from collections.abc import Iterable
from functools import reduce
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from annotator import registry
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, binary_file, complete_file, shown
from annotator.identity import Identity
from annotator.options import resolve
from annotator.runner.chunks import INDEX, LEFT_OUT
from annotator.runner.dispatcher import Dispatcher, extended_checksum
from annotator.runner.journal import (
    END,
    FORMAT,
    INPUT,
    INPUT_FILLS,
    INPUT_TIMES,
    Frame,
    Header,
    Journal,
    frames,
    read_header,
)
from annotator.runner.merge import Merge
from annotator.runner.outputs import Formats, Outputs, Paths, listed_paths
from annotator.runner.resume import kept_journal, temporary_journal
from annotator.runner.summary import Summary
from annotator.tasks.step import optional_keys


def close_part(output: PathLike, dispatcher: Dispatcher, listed_rows: list[str]) -> Summary:
    """The summary counts records as if none were replaced, which only the merge can know."""
    journal, summary = dispatcher.journal, Summary()
    for number in sorted(number for number in journal.shards if number < dispatcher.seen):
        for chunk in journal.chunks(number):
            summary.annotated += int(np.count_nonzero(np.frombuffer(chunk.index, INDEX)["size"] >= 0))
            summary.add_notes(chunk.rejected, chunk.warnings)
            summary.skipped.update(chunk.skipped)
            summary.left_out += chunk.tally.get(LEFT_OUT, 0)
    ending = {
        "shards": dispatcher.seen,
        "checksum": dispatcher.checksum,
        "versions": dict(registry.plugins().loaded),
        "constrained": listed_rows,
    }
    journal.append(Frame(END, 0, msgspec.json.encode(ending)))
    journal.file.seek(0)
    with complete_file(output) as file:
        shutil.copyfileobj(journal.file, file)
    return summary


class Parts:
    """All the parts of one run. Foreign, repeated and missing ones are refused from their headers alone.

    Attributes:
        inputs: The names of the run's inputs.
        reads: The parts themselves, and the files that the run read.
    """

    def __init__(self, paths: Iterable[PathLike]) -> None:
        self.paths: dict[int, PathLike] = {}  # By their numbers.
        self.reads: list[PathLike] = []
        self.identity: dict[str, Any] = {}
        for path in paths:
            self._add(path)
        if not self.paths:
            raise UsageError("give the parts to merge")
        self.count: int = self.identity["--shard"]
        if missing := [str(number) for number in range(1, self.count + 1) if number not in self.paths]:
            listed = missing if len(missing) <= 30 else [*missing[:30], "..."]
            raise DataError(f"of {self.count} parts, these are missing: {', '.join(listed)}")
        # The identity has each name as messages show it, and `reads` has the bytes of those that are not UTF-8.
        stored = {shown(part): part for path in self.reads for part in Path(path).parts}
        names = (name.split("/") for name, _ in self.identity[INPUT])
        self.inputs = ["/".join(stored.get(part, part) for part in parts) for parts in names]
        self.reads = [*self.paths.values(), *self.inputs, *self.reads]

    def _add(self, path: PathLike) -> None:
        with binary_file(path) as file:
            header = _header_of(file, path)
        identity = header.identity
        if not identity.get("--shard"):
            raise DataError(f"{shown(path)} is the state of an unfinished run, and no part")
        number, identity["--shard"] = identity["--shard"]
        identity.pop(INPUT_TIMES, None)  # Each node may have had a copy of its own.
        if not self.paths:
            self.identity, self.reads = identity, list(map(os.fsdecode, header.reads))
        elif changed := Identity(identity).differences(self.identity, FORMAT):
            raise self._mismatch(path, ", ".join(changed))
        if number in self.paths:
            raise DataError(f"{self.paths[number]} and {path} are both part {number} of {identity['--shard']}")
        self.paths[number] = path

    def _mismatch(self, path: PathLike, cause: str) -> DataError:
        return DataError(f"{path} and {next(iter(self.paths.values()))} are from runs that differ in: {cause}")

    def copy_into(self, journal: Journal) -> dict[str, Any]:
        """Add every shard to the journal, and give the ending that the parts have in common."""
        first: dict[str, Any] = {}
        for number, path in self.paths.items():
            ending = self._copy(number, journal)
            first = first or ending
            if ending != first:
                raise self._mismatch(
                    path, "the input's content" if ending["versions"] == first["versions"] else "versions"
                )
        # In format 1 no other checksum covers the frames' tags.
        if (
            reduce(extended_checksum, (journal.shards[shard][0] for shard in range(first["shards"])), 0)
            != first["checksum"]
        ):
            raise DataError("one of the parts is damaged; run each shard again with --resume, which finds it")
        return first

    def _copy(self, number: int, journal: Journal) -> dict[str, Any]:
        path, copied = self.paths[number], set[int]()
        with binary_file(path) as file:
            for frame in frames(file, _header_of(file, path).format):
                if frame.tag == END:
                    ending = msgspec.json.decode(frame.content)
                    if copied.issuperset(range(number - 1, ending["shards"], self.count)):
                        return ending
                elif frame.tag >= 0 and frame.tag % self.count == number - 1:
                    journal.append(frame)
                    copied.add(frame.tag)
        raise _damaged(path)


def _header_of(file: IO[bytes], path: PathLike) -> Header:
    if (header := read_header(file, shown(path))) is None:
        raise _damaged(path)
    return header


def _damaged(path: PathLike) -> DataError:
    return DataError(f"{shown(path)} is cut short or damaged; run that shard again")


def merge(
    parts: Paths,
    output: Paths,
    *,
    format: Formats = None,
    rename_duplicates: bool = False,
    allow_empty: bool = False,
    **options: Any,
) -> Summary:
    """Join all the parts of one run, given in any order, into what a single run would have written."""
    started, outputs = time.monotonic(), Outputs(output, format)
    run = Parts(listed_paths(parts))
    tasks = {name: registry.plugins().tasks[name] for name in run.identity["tasks"]}
    settings = {flag.removeprefix("--").replace("-", "_"): value for flag, value in run.identity.items()}
    steps = [step for step in registry.plugins().steps.values() if step.wanted(settings, tasks)]
    renderers = outputs.renderers(tasks, resolve(options, outputs.options, {}), run.identity["model"])
    outputs.check_keys(optional_keys(settings, steps), run.identity.get(INPUT_FILLS, ()))
    outputs.prepare(run.inputs, run.reads)
    state = outputs.state
    with kept_journal(state, Identity({"command": "merge"}), resume=False) if state else temporary_journal() as journal:
        ending = run.copy_into(journal)
        merged = Merge(journal, rename_duplicates or settings["rename_duplicates"], outputs.are_folders)
        for number in range(ending["shards"]):
            merged.add(number)
        merged.check_found(allow_empty or settings["allow_empty"], ending["constrained"])
        outputs.write(merged.chunks, merged.summary, renderers)
    merged.summary.add_advice(tasks)
    merged.summary.models, merged.summary.seconds = run.identity["model"], time.monotonic() - started
    return merged.summary
