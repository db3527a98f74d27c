"""Where results go, and in which format."""

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from annotator import registry
from annotator.errors import UsageError
from annotator.files import COMPRESSED, PathLike, check_writable, complete_file, is_stream, suffix_of
from annotator.formats.base import Writer
from annotator.run.inputs import Sources, refuse_as_output
from annotator.run.parts import Part, packed, unpacked
from annotator.task import Task

UNFINISHED = ".unfinished"


class Output:
    """A file, a stream, or with a final slash a folder that gets one file for each input.

    Attributes:
        state: The file that holds the finished shards until the output is complete. A stream has none.
    """

    def __init__(self, path: PathLike, format: str | None) -> None:
        self.path, self.is_folder = Path(path), str(path).endswith(("/", os.sep))
        if self.is_folder and self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, not a folder")
        check_writable(self.path / UNFINISHED if self.is_folder and self.path.is_dir() else self.path)
        self.writer = _writer(path, format, self.is_folder)
        state = self.path / f"run{UNFINISHED}" if self.is_folder else Path(f"{path}{UNFINISHED}")
        self.state = None if is_stream(path) else state
        self.files: dict[str, Path] = {}

    def check(self, tasks: Mapping[str, Task], posteriors: bool = False, genome: bool = False) -> None:
        writer = self.writer
        if writer.needs not in (None, *tasks):
            raise UsageError(f"the format '{writer.name}' is for the task '{writer.needs}'")
        if any(writer.content not in (None, task.content) for task in tasks.values()):
            raise UsageError(f"the format '{writer.name}' is for {writer.content} only")
        if posteriors and not writer.holds_posteriors:
            raise UsageError(f"the format '{writer.name}' has no place for posteriors; use jsonl or json")
        if genome and not writer.holds_genome:
            raise UsageError(f"the format '{writer.name}' has no place for --genome-gff; use gff3, jsonl or json")

    def name_files(self, inputs: Sequence[str], *also_read: Sources) -> None:
        """In a folder, each input's file has its name and the format's suffix, under what differs of its path."""
        paths = [Path(os.path.abspath(one)) for one in inputs]  # noqa: PTH100 - A link keeps its own name.
        stems = [path.with_suffix("") if path.suffix.lower() in COMPRESSED else path for path in paths]
        names = [Path(stem.name).with_suffix((*self.writer.suffixes, f".{self.writer.name}")[0]) for stem in stems]
        if len(set(names)) < len(names):
            common = os.path.commonpath([path.parent for path in paths])
            names = [path.parent.relative_to(common) / name for path, name in zip(paths, names, strict=True)]
        taken: dict[Path, str] = {}
        for source, name in zip(inputs, names, strict=True):
            if name in taken:
                raise UsageError(f"{taken[name]} and {source} would both be written to {self.path / name}")
            taken[name], self.files[source] = source, self.path / name
            refuse_as_output(self.files[source], source, *also_read)
        if both := {path.resolve() for path in paths} & {path.resolve() for path in self.files.values()}:
            raise UsageError(f"{min(both)} is an input, and would be overwritten")
        self.path.mkdir(exist_ok=True)

    def write(self, parts: Iterable[Part]) -> None:
        partial = self.state and self.state.with_name(f".{self.state.name[-100:]}.partial")
        if not self.is_folder:
            self._write(self.path, parts, partial)
            return
        for source, own in groupby(parts, lambda part: part.source):
            self.files[source].parent.mkdir(parents=True, exist_ok=True)
            self._write(self.files[source], own, partial)

    def _write(self, path: Path, parts: Iterable[Part], partial: Path | None) -> None:
        """A gzip file is its members end to end, so the workers' own are copied into it."""
        as_members = path.suffix.lower() == ".gz" and not is_stream(path)
        stored = packed if as_members else bytes
        with complete_file(path, partial if not path.is_symlink() else None, compress=not as_members) as file:
            file.write(stored(self.writer.head.encode()))
            separator = self.writer.separator.encode()
            for part in (part for part in parts if part.index):
                if separator:
                    part.body, separator = packed(unpacked(part.body).removeprefix(separator)), b""
                file.write(part.body if as_members else unpacked(part.body))
            file.write(stored(self.writer.tail.encode()))


def _writer(output: PathLike, name: str | None, is_folder: bool) -> Writer:
    writers, suffix = registry.plugins().writers, suffix_of(output)
    if name or is_folder or (not suffix and is_stream(output)):
        return writers[name or "gff3"]
    for writer in writers.values():
        if suffix in writer.suffixes:
            return writer
    suffixes = ", ".join(suffix for writer in writers.values() for suffix in writer.suffixes[:1])
    raise UsageError(f"the name {output} does not say the format; end it in one of {suffixes}, or give --format")
