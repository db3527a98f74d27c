"""What a worker of `annotate` makes of each record: its result, rendered or packed."""

from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

import msgspec

from annotator.formats.conditions import Selection
from annotator.identity import Identity
from annotator.records import Note, Record, Result
from annotator.runner.chunks import LEFT_OUT, Chunk
from annotator.runner.processor import Outcome, Processor
from annotator.runner.rendering import Renderer
from annotator.tasks.step import Step
from annotator.tasks.task import Task


class ResultMaker(Protocol):
    """What the runner needs of a `Pipeline`, which has the details."""

    @property
    def tasks(self) -> Mapping[str, Task]: ...
    @property
    def steps(self) -> Sequence[Step]: ...
    @property
    def options(self) -> Mapping[str, Any]: ...
    @property
    def paths(self) -> list[Path]: ...
    @property
    def digests(self) -> dict[str, str]: ...
    @property
    def optional_keys(self) -> dict[str, str]: ...
    @property
    def cost(self) -> int: ...
    @property
    def listed_rows(self) -> list[str]: ...
    def identity(self) -> Identity: ...
    def rows_of(self, record: Record) -> list[str]: ...
    def check_file(self, records: Sequence[Record]) -> None: ...
    def results(self, records: Sequence[Record]) -> Iterator[tuple[int, Result | Note]]: ...


@dataclass(frozen=True)
class ResultProcessor(Processor):
    """Without a renderer, an entry's text is its `Result` in MessagePack."""

    pipeline: ResultMaker
    selection: Selection
    renderer: Renderer | None = None

    def inspect(self, records: Sequence[Record], starts_file: bool, chunk: Chunk) -> None:
        if starts_file:
            self.pipeline.check_file(records)
        chunk.constrained += (name for record in records for name in self.pipeline.rows_of(record))
        chunk.attributes = list(
            dict.fromkeys([*chunk.attributes, *(name for one in records for name in one.attributes)])
        )

    def outcomes(self, records: Sequence[Record]) -> Sequence[Outcome]:
        encode = self.renderer.text if self.renderer else msgspec.msgpack.encode
        found: dict[int, Outcome] = {}
        for index, result in self.pipeline.results(records):
            if isinstance(result, Note):
                found[index] = result
            else:
                found[index] = text_and_tally(self.selection.of(result), encode, records[index].attributes)
        return [found[index] for index in range(len(records))]


def text_and_tally(
    result: Result | None, encode: Callable[[Result], bytes] = msgspec.msgpack.encode, given: Container[str] = ()
) -> tuple[bytes, dict[str, int]]:
    """The tally has the feature types, and as `name=value` the attributes that name a class. None was left out.

    Args:
        given: The attributes that came with the record, and are no classes.
    """
    if result is None:
        return b"", {LEFT_OUT: 1}
    classes = (
        f"{key}={value}" for key, value in result.attributes.items() if isinstance(value, str) and key not in given
    )
    return encode(result), dict(Counter([*classes, *(feature.type for feature in result.features)]))
