"""What a plugin tells the engine about an input or output format."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from enum import IntEnum
from typing import IO, ClassVar

from msgspec import Struct

from annotator.options import Option, Options
from annotator.records import Note, Record, Result
from annotator.tasks.task import Task


class Piece(Struct):
    """Whole records of one file, as text that starts on `line`.

    Attributes:
        head: The start of the file, for a format whose records depend on it.
    """

    source: str
    reader: str
    line: int
    text: str
    first: bool = True
    last: bool = True
    head: str = ""


class Fit(IntEnum):
    """How well a reader fits a file. The best fit reads it."""

    NONE = 0
    POSSIBLE = 1
    LIKELY = 2
    CERTAIN = 3


class Reader(ABC):
    """The engine cuts a file at its borders, and the workers parse the pieces.

    Attributes:
        content: What its records hold: "sequence" or "text".
        border: Matches where a record starts. Without one, a file is a single piece.
        opening: A character that starts each record's first line, before its id, and stands on none of its others.
            With one, an overlong record is rejected unread. Without, it stops the run.
        bulk: About how many characters of the file go with each one of a record's own.
    """

    name: ClassVar[str]
    content: ClassVar[str] = "sequence"
    border: ClassVar[re.Pattern[str] | None] = None
    opening: ClassVar[str | None] = None
    bulk: ClassVar[int] = 1

    @abstractmethod
    def fit(self, head: str, suffix: str) -> Fit:
        """Judge a file by its first whole lines, and by its suffix in lower case. In doubt, raise DataError."""

    @abstractmethod
    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        """Each record, or the note that rejects it. A DataError stops the run."""


class OutputFormat:
    """What the two sorts of writer have in common.

    Attributes:
        suffixes: The endings of output names that choose this format.
        content: The only content that it can write, if it cannot write both.
        needs: The task whose results it writes, if it is made for one.
        holds_posteriors, holds_genome: It has a place for these keys of a result.
    """

    name: ClassVar[str]
    suffixes: ClassVar[tuple[str, ...]] = ()
    options: ClassVar[tuple[Option, ...]] = ()
    content: ClassVar[str | None] = None
    needs: ClassVar[str | None] = None
    holds_posteriors: ClassVar[bool] = False
    holds_genome: ClassVar[bool] = False


class Writer(OutputFormat, ABC):
    """An output is `head`, each result's text with `separator` between them, and `tail`. The workers render it."""

    head: ClassVar[str] = ""
    separator: ClassVar[str] = ""
    tail: ClassVar[str] = ""

    @abstractmethod
    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        """The text of one result, given the tasks of the run."""


class StreamWriter(OutputFormat, ABC):
    """For a format that is binary, or that must see all the results. One process writes it, at the end of the run."""

    @abstractmethod
    def write(self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options) -> None:
        """Write all the results, which come in input order. The file may be a pipe, and is closed by the engine."""
