"""Where results go, and in which format."""

import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from itertools import combinations, groupby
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
    same_destination,
    shown,
    suffix_of,
)
from annotator.formats.base import OutputFormat
from annotator.options import Options
from annotator.runner.chunks import Chunk
from annotator.runner.rendering import Renderer, input_summary
from annotator.runner.summary import Summary
from annotator.tasks.task import Task

UNFINISHED = ".unfinished"
Paths = PathLike | Sequence[PathLike]
Formats = str | Sequence[str | None] | None


def listed_paths(paths: Paths) -> list[PathLike]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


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
        self.writer.check()
        self.state = self.path / f"run{UNFINISHED}" if self.is_folder else state_beside(path)
        self.files: dict[str, Path] = {}

    @property
    def usual_suffix(self) -> str:
        return (*self.writer.suffixes, *self.writer.also_named, f".{self.writer.name}")[0]

    def collides_with(self, other: "Output") -> bool:
        is_apart = self.is_folder and self.usual_suffix != other.usual_suffix
        return same_destination(self.path, other.path) and not is_apart

    def files_for(self, inputs: Sequence[PathLike]) -> dict[str, Path]:
        """In a folder, each input's file has its name and the format's suffix, under what differs of its path."""
        paths = [Path(os.path.abspath(one)) for one in inputs]  # noqa: PTH100 - A link keeps its own name.
        stems = [path.with_suffix("") if path.suffix.lower() in COMPRESSED else path for path in paths]
        names = [Path(stem.name).with_suffix(self.usual_suffix) for stem in stems]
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

    def write(self, chunks: Iterable[Chunk], renderer: Renderer, is_rendered: bool, summary: Summary) -> None:
        for path, source, own in self._files_of(chunks):
            filled = (chunk for chunk in own if chunk.index)
            whole = input_summary(summary, source)
            if is_rendered:
                renderer.write_members(path, (chunk.body for chunk in filled), self.partial(path), whole)
            else:
                renderer.write_results(path, map(Chunk.results, filled), self.partial(path), summary, whole)

    def _files_of(self, chunks: Iterable[Chunk]) -> Iterator[tuple[Path, str | None, Iterable[Chunk]]]:
        """In a folder, each comes with its input."""
        if not self.is_folder:
            yield self.path, None, chunks
            return
        for source, own in groupby(chunks, lambda chunk: chunk.source):
            self.files[source].parent.mkdir(parents=True, exist_ok=True)
            yield self.files[source], source, own


class Outputs(list[Output]):
    """All those of one run.

    Attributes:
        state: That of the first that has one.
    """

    def __init__(self, paths: Paths, formats: Formats) -> None:
        if not (paths := listed_paths(paths)):
            raise UsageError("give an output")
        super().__init__(map(Output, paths, _formats_for(paths, formats)))
        if len({one.is_folder for one in self}) > 1:
            raise UsageError("the outputs of one run are all files, or all folders")
        for one, other in combinations(self, 2):
            if one.collides_with(other):
                raise UsageError(f"two outputs would both be written to {shown(other.path)}")
        self.are_folders, self.state = self[0].is_folder, next((one.state for one in self if one.state), None)
        self.options = [option for one in self for option in one.writer.options]

    @property
    def needed_tasks(self) -> list[str]:
        """Those that suffice, if every format is made for some."""
        needed = [one.writer.needed_tasks for one in self]
        return list(dict.fromkeys(task for own in needed for task in own)) if all(needed) else []

    def renderers(self, tasks: Mapping[str, Task], options: Options, models: Mapping[str, str]) -> list[Renderer]:
        return [Renderer(one.writer, tasks, options, models) for one in self]

    def check_keys(self, asked: Mapping[str, str], present: Collection[str] = ()) -> None:
        """Refuse to lose what was asked for, and to write a track of nothing.

        Args:
            asked: Keys of the results, each with what asked for it.
            present: Further ones that they have.
        """
        for key, cause in asked.items():
            writers = registry.plugins().writers.items()
            holders = [name for name, one in writers if getattr(one, f"holds_{key}", True)]
            if not any(one.writer.name in holders for one in self):
                name = self[0].writer.name
                raise UsageError(f"the format '{name}' has no place for {cause}; use one of {', '.join(holders)}")
        for one in self:
            if one.writer.needs_genome and "genome" not in (*asked, *present):
                raise UsageError(f"the format '{one.writer.name}' needs a genome as the input, or --genome-gff")

    def prepare(self, inputs: Sequence[PathLike], read: Sequence[PathLike]) -> None:
        """Refuse to replace a file that is read, and make the folders."""
        refuse_as_outputs([one.path for one in self], read)
        for one in self:
            one.prepare_folder(inputs, read)

    def write(
        self,
        chunks: Callable[[], Iterable[Chunk]],
        summary: Summary,
        renderers: Sequence[Renderer],
        is_rendered: bool = False,
    ) -> None:
        """Each goes through the chunks, and the first completes the summary."""
        summary.models = dict(renderers[0].models)
        for one, renderer in zip(self, renderers, strict=True):
            one.write(summary.counting(chunks()) if one is self[0] else chunks(), renderer, is_rendered, summary)


def _formats_for(paths: Sequence[PathLike], formats: Formats) -> Sequence[str | None]:
    """As many formats as outputs go with them in order. A single one goes with the output whose name allows it."""
    formats = [formats] if isinstance(formats, str) else formats or [None] * len(paths)
    if len(formats) == len(paths):
        pairs = zip(formats, paths, strict=True)
        at_odds = [(name, path) for name, path in pairs if name and not _allows(path, name)]
        if not any(_allows(path, name) for _, path in at_odds for name, _ in at_odds):  # Then they were swapped.
            return formats
    elif len(formats) == 1 and (name := formats[0]) and sum(_allows(path, name) for path in paths) == 1:
        return [name if _allows(path, name) else None for path in paths]
    raise UsageError("it is not clear which output has which format; give one --format for each -o, in the same order")


def _allows(output: PathLike, name: str) -> bool:
    writer = registry.plugins().writers[name]
    return _by_suffix(output) in (None, writer) or suffix_of(output) in writer.also_named


def _by_suffix(output: PathLike) -> OutputFormat | None:
    claims = (one for one in registry.plugins().writers.values() if suffix_of(output) in one.suffixes)
    return min(claims, key=lambda one: one.gives_way, default=None)


def _writer(output: PathLike, name: str | None, is_folder: bool) -> OutputFormat:
    writers = registry.plugins().writers
    if name or is_folder or (not suffix_of(output) and is_stream(output)):
        return writers[name or "gff3"]
    if writer := _by_suffix(output):
        return writer
    suffixes = ", ".join(suffix for writer in writers.values() for suffix in writer.suffixes[:1])
    raise UsageError(f"the name {output} does not say the format; end it in one of {suffixes}, or give --format")
