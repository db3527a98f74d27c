"""Where results go, and in which format."""

import hashlib
import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from annotator import registry
from annotator.errors import UsageError
from annotator.files import (
    COMPRESSED,
    PathLike,
    as_path,
    check_writable,
    is_stream,
    refuse_as_outputs,
    shown,
    suffix_of,
)
from annotator.formats.base import OutputFormat
from annotator.runner.chunks import Chunk
from annotator.runner.rendering import Renderer

UNFINISHED = ".unfinished"


def state_beside(output: PathLike) -> Path | None:
    return None if is_stream(output) else Path(f"{output}{UNFINISHED}")


class Output:
    """A file, a stream, or with a final slash a folder that gets one file for each input.

    Attributes:
        state: The file that holds the finished shards until the output is complete. A stream has none.
    """

    def __init__(self, path: PathLike, format: str | None) -> None:
        self.path, self.is_folder = as_path(path), str(path).endswith(("/", os.sep))
        if self.is_folder and self.path.exists() and not self.path.is_dir():
            raise UsageError(f"{self.path} is a file, not a folder")
        check_writable(self.path / UNFINISHED if self.is_folder and self.path.is_dir() else self.path)
        self.writer = _writer(path, format, self.is_folder)
        self.state = self.path / f"run{UNFINISHED}" if self.is_folder else state_beside(path)
        self.files: dict[str, Path] = {}

    def files_for(self, inputs: Sequence[PathLike]) -> dict[str, Path]:
        """In a folder, each input's file has its name and the format's suffix, under what differs of its path."""
        paths = [Path(os.path.abspath(one)) for one in inputs]  # noqa: PTH100 - A link keeps its own name.
        stems = [path.with_suffix("") if path.suffix.lower() in COMPRESSED else path for path in paths]
        names = [Path(stem.name).with_suffix((*self.writer.suffixes, f".{self.writer.name}")[0]) for stem in stems]
        if len(set(names)) < len(names):
            common = os.path.commonpath([path.parent for path in paths])
            names = [path.parent.relative_to(common) / name for path, name in zip(paths, names, strict=True)]
        taken: dict[Path, str] = {}
        for source, name in zip(map(shown, inputs), names, strict=True):
            if name in taken:
                raise UsageError(f"{taken[name]} and {source} would both be written to {self.path / name}")
            taken[name] = source
        return {source: self.path / name for name, source in taken.items()}

    def prepare_folder(self, inputs: Sequence[PathLike], read: Sequence[PathLike]) -> None:
        """If it is a folder: make it, unless one of its files would replace one that is read."""
        if self.is_folder:
            self.files = self.files_for(inputs)
            refuse_as_outputs(self.files.values(), read)
            self.path.mkdir(exist_ok=True)

    def partial(self, path: Path) -> Path | None:
        """The name of one of its files until that is complete. If a run is killed, the next takes that file over."""
        if self.state is None or path.is_symlink():
            return None
        return self.state.with_name(f".{hashlib.sha256(os.fsencode(self.state.name)).hexdigest()[:32]}.partial")

    def write(self, chunks: Iterable[Chunk], renderer: Renderer, is_rendered: bool) -> None:
        for path, own in self._files_of(chunks):
            filled = (chunk for chunk in own if chunk.index)
            if is_rendered:
                renderer.write_members(path, (chunk.body for chunk in filled), self.partial(path))
            else:
                renderer.write_results(path, map(Chunk.results, filled), self.partial(path))

    def _files_of(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Path, Iterable[Chunk]]]:
        if not self.is_folder:
            yield self.path, chunks
            return
        for source, own in groupby(chunks, lambda chunk: chunk.source):
            self.files[source].parent.mkdir(parents=True, exist_ok=True)
            yield self.files[source], own


def _writer(output: PathLike, name: str | None, is_folder: bool) -> OutputFormat:
    writers, suffix = registry.plugins().writers, suffix_of(output)
    if name or is_folder or (not suffix and is_stream(output)):
        return writers[name or "gff3"]
    for writer in writers.values():
        if suffix in writer.suffixes:
            return writer
    suffixes = ", ".join(suffix for writer in writers.values() for suffix in writer.suffixes[:1])
    raise UsageError(f"the name {output} does not say the format; end it in one of {suffixes}, or give --format")
