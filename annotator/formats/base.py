"""What a plugin tells the engine about an input or output format."""

import re
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from enum import IntEnum
from typing import IO, ClassVar, NamedTuple, Protocol

from msgspec import Struct

from annotator.options import Option, Options
from annotator.records import Deletion, Note, Record, Result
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


class Format:
    """For input or for output.

    Attributes:
        gives_way: Another plugin's format takes over its name or its suffix. So adding it breaks no plugin.
    """

    name: ClassVar[str]
    options: ClassVar[tuple[Option, ...]] = ()
    gives_way: ClassVar[bool] = False


class InputFormat(Format, ABC):
    """What the two sorts of reader have in common.

    Attributes:
        content: What its records hold: "sequence" or "text".
        bulk: About how many characters of the file go with each one of a record's own.
        record_term: If it makes its records of something else, as proteins of genes, their Sequence Ontology term.
            Then it serves only to annotate with tasks for that term, and wins a tie with a reader that has none.
        fills: The keys of a result that a step fills from its records.
    """

    content: ClassVar[str] = "sequence"
    bulk: ClassVar[int] = 1
    record_term: ClassVar[str | None] = None
    fills: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def fit(self, head: str, suffix: str) -> Fit:
        """Judge a file by its first whole lines, and by its suffix in lower case. In doubt, raise DataError."""

    def is_asked_for(self, options: Options) -> bool:
        """Whether these values of its options name it, as `--input-format` would."""
        return False


class Reader(InputFormat):
    """The engine cuts a file at its borders, and the workers parse the pieces.

    Attributes:
        border: Matches where a record starts. Without one, a file is a single piece.
        opening: A character that starts each record's first line, before its id, and stands on none of its others.
            With one, an overlong record is rejected unread. Without, it stops the run.
    """

    border: ClassVar[re.Pattern[str] | None] = None
    opening: ClassVar[str | None] = None

    @abstractmethod
    def parse(self, piece: Piece) -> Iterator[Record | Note]:
        """Each record, or the note that rejects it. A DataError stops the run."""


class StreamReader(InputFormat):
    """For a file whose records cannot be told without the rest of it. One process reads it, and many annotate it."""

    @abstractmethod
    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        """As `Reader.parse`, from all the lines, each after its number."""


class OutputFormat(Format):
    """What the two sorts of writer have in common.

    Attributes:
        suffixes: The endings of output names that choose this format.
        also_named: Endings that choose another format, and are usual for this one too.
        content: The only content that it can write, if it cannot write both.
        needs: The task or tasks whose results it writes, if it is made for some.
        holds_posteriors, holds_genome: It has a place for these keys of a result.
        needs_genome: It writes nothing else.
    """

    suffixes: ClassVar[tuple[str, ...]] = ()
    also_named: ClassVar[tuple[str, ...]] = ()
    content: ClassVar[str | None] = None
    needs: ClassVar[str | tuple[str, ...] | None] = None
    holds_posteriors: ClassVar[bool] = False
    holds_genome: ClassVar[bool] = False
    needs_genome: ClassVar[bool] = False

    @property
    def needed_tasks(self) -> tuple[str, ...]:
        return (self.needs,) if isinstance(self.needs, str) else self.needs or ()

    def check(self) -> None:
        """Before any work, raise UsageError if it cannot be written here."""


class InputSummary(NamedTuple):
    """What only the whole input tells: the names of its records' attributes, and its deletions."""

    attributes: Sequence[str]
    deletions: Sequence[Deletion]


class Writer(OutputFormat, ABC):
    """An output is `head`, each result's text with `separator` between them, and `tail`. The workers render it."""

    head: ClassVar[str] = ""
    separator: ClassVar[str] = ""
    tail: ClassVar[str] = ""

    def heading(self, tasks: Mapping[str, Task], models: Mapping[str, str]) -> str:
        """For a head that depends on the run. `models` has the SHA-256 of each, where they are known."""
        return self.head

    @abstractmethod
    def render(self, result: Result, tasks: Mapping[str, Task], options: Options) -> str:
        """The text of one result, given the tasks of the run."""

    def revised(self, texts: Iterator[str], tasks: Mapping[str, Task], whole: InputSummary) -> Iterator[str] | None:
        """What to write in place of the texts, or None if they stand. The first is the head."""
        return None


class Account(Protocol):
    """What a writer may know of the summary of its run. It is complete once the results have been read."""

    models: dict[str, str]
    rejected: Sequence[Note]
    skipped: Counter[str]
    left_out: int
    attributes: list[str]


class StreamWriter(OutputFormat, ABC):
    """For a format that is binary, or that must see all the results. One process writes it, at the end of the run."""

    @abstractmethod
    def write(self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options) -> None:
        """Write all the results, which come in input order. The file may be a pipe, and is closed by the engine."""

    def write_run(
        self, results: Iterator[Result], file: IO[bytes], tasks: Mapping[str, Task], options: Options, account: Account
    ) -> None:
        """For a format that also tells of the run."""
        self.write(results, file, tasks, options)
