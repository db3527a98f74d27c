"""The parts that `annotate --shard` writes, and their merge. A part is a journal with an END frame."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from annotator import registry
from annotator.errors import DataError, UsageError
from annotator.files import PathLike, binary_file, complete_file
from annotator.options import resolve
from annotator.runner.chunks import INDEX
from annotator.runner.dispatcher import Dispatcher
from annotator.runner.inputs import refuse_as_output
from annotator.runner.journal import END, Frame, Journal, frames, identity_in
from annotator.runner.merge import Merge
from annotator.runner.outputs import UNFINISHED, Output
from annotator.runner.rendering import Renderer
from annotator.runner.resume import differences, kept_journal
from annotator.runner.summary import Summary
from annotator.tasks.step import optional_keys


def reopen_part(path: Path) -> None:
    """A finished part becomes the state of its run, so that resuming checks it against the input and redoes nothing."""
    if path.is_file() and not (state := Path(f"{path}{UNFINISHED}")).exists():
        with path.open("rb") as file:
            identity_in(next(frames(file, str(path)), None), str(path))
        path.rename(state)


def close_part(output: PathLike, dispatcher: Dispatcher, constrained_ids: list[str]) -> Summary:
    """The summary counts records as if none were replaced, which only the merge can know."""
    journal, summary = dispatcher.journal, Summary()
    for chunk in (chunk for number in sorted(journal.shards) for chunk in journal.chunks(number)):
        summary.annotated += int(np.count_nonzero(np.frombuffer(chunk.index, INDEX)["size"] >= 0))
        summary.rejected += chunk.rejected
    ending = {
        "shards": dispatcher.seen,
        "checksum": dispatcher.checksum,
        "versions": dict(registry.plugins().loaded),
        "constrained": constrained_ids,
    }
    journal.append(Frame(END, 0, msgspec.json.encode(ending)))
    journal.file.seek(0)
    with complete_file(output) as file:
        file.writelines(iter(lambda: journal.file.read(1 << 20), b""))
    return summary


def merge(
    parts: PathLike | Sequence[PathLike],
    output: PathLike,
    *,
    format: str | None = None,
    rename_duplicates: bool = False,
    allow_empty: bool = False,
    **options: Any,
) -> Summary:
    """Join all the parts of one run, given in any order, into what a single run would have written."""
    started, target = time.monotonic(), Output(output, format)
    parts = [parts] if isinstance(parts, str | os.PathLike) else list(parts)
    refuse_as_output(output, parts)
    identity = _common_identity(parts)
    tasks = {name: registry.plugins().tasks[name] for name in identity["tasks"]}
    settings = {flag.removeprefix("--").replace("-", "_"): value for flag, value in identity.items()}
    steps = [step for step in registry.plugins().steps.values() if step.wanted(settings, tasks)]
    renderer = Renderer(target.writer, tasks, resolve(options, target.writer.options, {}))
    renderer.check(optional_keys(settings["posteriors"], steps))
    if target.is_folder:
        target.name_files([name for name, _ in identity["input"]])
    with kept_journal(target.state, {"command": "merge"}, resume=False) as journal:
        endings = [_copy(path, journal) for path in parts]
        for path, ending in zip(parts, endings, strict=True):
            if ending != endings[0]:
                cause = "the input's content" if ending.get("versions") == endings[0].get("versions") else "versions"
                raise DataError(f"{path} and {parts[0]} are from runs that differ in: {cause}")
        merged = Merge(journal, rename_duplicates or identity["--rename-duplicates"], target.is_folder)
        for number in range(endings[0]["shards"]):
            merged.add(number)
        merged.check_found(allow_empty or identity["--allow-empty"], endings[0]["constrained"])
        target.write(merged.chunks(), renderer, is_rendered=False)
    merged.summary.models, merged.summary.seconds = identity["model"], time.monotonic() - started
    return merged.summary


def _common_identity(parts: Sequence[PathLike]) -> dict[str, Any]:
    """Refuses foreign, repeated and missing parts, from their headers alone."""
    first: dict[str, Any] = {}
    given: dict[int, PathLike] = {}
    for path in parts:
        with binary_file(path) as file:
            identity = identity_in(next(frames(file, str(path)), None), str(path))
        if not identity.get("--shard"):
            raise DataError(f"{path} is the state of an unfinished run, and no part")
        index, identity["--shard"] = identity["--shard"]
        del identity["the input's time of change"]  # Each node may have had a copy of its own.
        if changed := differences(first := first or identity, identity):
            raise DataError(f"{path} and {parts[0]} are from runs that differ in: {', '.join(changed)}")
        if index in given:
            raise DataError(f"{given[index]} and {path} are both part {index} of {first['--shard']}")
        given[index] = path
    if not given:
        raise UsageError("give the parts to merge")
    if missing := [str(index) for index in range(1, first["--shard"] + 1) if index not in given]:
        listed = missing if len(missing) <= 30 else [*missing[:30], "..."]
        raise DataError(f"of {first['--shard']} parts, these are missing: {', '.join(listed)}")
    return first


def _copy(path: PathLike, journal: Journal) -> dict[str, Any]:
    """Add the part's shards to the journal, and give its ending."""
    with binary_file(path) as file:
        for frame in frames(file, str(path)):
            if frame.tag == END:
                return msgspec.json.decode(frame.content)
            if frame.tag >= 0:
                journal.append(frame)
    raise DataError(f"{path} is cut short or damaged; run that shard again")
