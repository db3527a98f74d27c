"""One file, cut into pieces of whole records."""

import io
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from msgspec import Struct

from annotator import registry
from annotator.errors import DataError
from annotator.files import PathLike, shown, suffix_of, temporary_place, writing_to
from annotator.formats.base import Fit, InputFormat, Piece, Reader, StreamReader
from annotator.records import Note, Record, Remark
from annotator.tasks.task import Task

HEAD = 100_000
BLOCK = 1 << 20
LONGEST_RECORD = 32_000_000  # Characters of a file. A worker needs several times as many bytes.
MOST_CHARACTERS = 500_000_000  # In a file of a format that cannot be cut.


class Empty(Struct):
    """Stands for a file that holds nothing."""

    source: str


Content = Piece | Record | Note | Empty


class Head(NamedTuple):
    """The first whole lines of a file, from `line` on, and the reader that fits them best. An empty file has none."""

    text: str
    line: int
    reader: InputFormat | None


class Reading(Struct, frozen=True):
    """How a run reads its files.

    Attributes:
        format: The reader that the user named.
        content: What the earlier files hold.
        record_terms: Those of the tasks that will annotate the records.
        options: The values of the readers' options.
        most_letters: How long a record the tasks take.
    """

    format: str | None
    content: str | None
    record_terms: tuple[str, ...] = ()
    options: dict[str, Any] = {}
    most_letters: int = 0

    @property
    def longest(self) -> int:
        """The most characters of a record in its file. It may have a label for each letter, and line ends."""
        return LONGEST_RECORD if self.most_letters <= Task.most_letters else self.most_letters * 21 // 10

    def head_and_reader(self, path: PathLike, file: IO[str]) -> Head:
        head, line = file.read(HEAD), 1
        # However many blank lines come first, the readers must see what follows them.
        while head[: HEAD // 2].isspace() and (more := file.read(HEAD // 2)):
            blank = head.rfind("\n", 0, HEAD // 2) + 1 or HEAD // 2
            head, line = head[blank:] + more, line + head.count("\n", 0, blank)
        head += file.readline(HEAD)
        readers, suffix = registry.plugins().readers, suffix_of(path)
        if not head.strip():
            return Head(head, line, None)
        if "\0" in head:
            raise DataError(f"{shown(path)}: not text, or saved as UTF-16; save it as plain text in UTF-8")
        try:
            serving = (one for one in readers.values() if one.record_term in (None, *self.record_terms))
            fits = {self.format: Fit.CERTAIN} if self.format else {one.name: one.fit(head, suffix) for one in serving}
        except DataError as error:
            raise DataError(f"{shown(path)}: {error}") from None
        reader = readers[max(fits, key=lambda name: (fits[name], readers[name].record_term is not None))]
        if fits[reader.name] == Fit.NONE:
            raise DataError(
                f"{shown(path)}:1: not in a format that can be read ({', '.join(fits)}); "
                "FASTA has '>name' before each sequence, and JSON Lines or a table's header 'text' or 'title'; "
                "see also --input-format"
            )
        if reader.content != (self.content or reader.content):
            raise DataError(f"{shown(path)} holds {reader.content} and an earlier input {self.content}; run each alone")
        return Head(head, line, reader)

    def contents(self, source: str, head: Head, file: IO[str], sizes: Iterator[int]) -> Iterator[Content]:
        if isinstance(head.reader, Reader):
            yield from streamed(source, head.reader, head.text, file, sizes, self.longest, head.line)
            return
        is_empty = True
        if isinstance(head.reader, StreamReader):
            for one in head.reader.read(_lines(source, head, file), source, self.options):
                is_empty &= isinstance(one, Remark)
                yield one
        if is_empty:
            yield Empty(source)


def _lines(source: str, head: Head, file: IO[str]) -> Iterator[tuple[int, str]]:
    def more() -> str:
        if len(line := file.readline(MOST_CHARACTERS)) == MOST_CHARACTERS:
            raise DataError(f"{source}: a line must have less than {MOST_CHARACTERS:,} characters")
        return line

    return enumerate(chain(io.StringIO(head.text + more()), iter(more, "")), head.line)


def streamed(
    source: str,
    reader: Reader,
    text: str,
    file: IO[str],
    sizes: Iterator[int],
    longest: int,
    line: int = 1,
    head: str | None = None,
) -> Iterator[Piece | Note]:
    """Each piece ends at the first border past the next size.

    Args:
        text: What has been read already. It starts on `line`.
        head: The start of the file, if the text is not that.
    """
    first, head = head is None, head or text[:1000]
    if reader.border is None:
        yield Piece(source, reader.name, line, _whole(source, text, file), first, True, head)
        return
    limit = next(sizes) * reader.bulk
    while True:
        if border := reader.border.search(text, limit):
            yield Piece(source, reader.name, line, text[: border.start()], first, False, head)
            line, first, text = line + text.count("\n", 0, border.start()), False, text[border.start() :]
            limit = next(sizes) * reader.bulk
        elif len(text) - limit > longest:
            start = max((one.start() for one in reader.border.finditer(text, 0, limit + HEAD)), default=0)
            if start:
                yield Piece(source, reader.name, line, text[:start], first, False, head)
            note, line, text = _skip_record(
                source, reader, line + text.count("\n", 0, start), text[start:], file, longest
            )
            yield note
            first = False
        # Past the limit each read adds half as much again, which keeps the searching linear.
        elif more := file.read(max(limit + 20_000 - len(text), len(text) // 2)):
            text, more = "".join([text, more, file.readline(HEAD)]), ""
        else:
            yield Piece(source, reader.name, line, text, first, True, head)
            return


def _whole(source: str, text: str, file: IO[str]) -> str:
    """A large file waits on disk until it is known to end."""
    with tempfile.SpooledTemporaryFile(LONGEST_RECORD, "w+", encoding="utf-8", newline="") as spool:
        length = 0
        for block in chain([text], iter(lambda: file.read(BLOCK), "")):
            if (length := length + len(block)) > MOST_CHARACTERS:
                raise DataError(f"{source}: a file of this format may have at most {MOST_CHARACTERS:,} characters")
            with writing_to(temporary_place()):
                spool.write(block)
        spool.seek(0)
        return spool.read()


def _skip_record(
    source: str, reader: Reader, line: int, text: str, file: IO[str], longest: int
) -> tuple[Note, int, str]:
    """For a text that starts with an overlong record: its rejection, and the line and text that follow it.

    The run stops unless it is certain that no other record goes with it.
    """
    reason = f"it has more than {longest:,} characters"
    refusal = DataError(f"{source}:{line}: no record ends here within {longest:,} characters")
    header_end = text.find("\n")
    if reader.opening is None or not text.startswith(reader.opening) or not 0 <= header_end < HEAD:
        raise refusal
    note = Note(source, line, "".join(text[len(reader.opening) : header_end].split()[:1]), reason)
    text = text[header_end:]
    while (at := text.find(reader.opening)) < 0:
        if not (more := file.read(BLOCK)):
            return note, line, ""
        line, text = line + text.count("\n", 0, -1), text[-1] + more
    if text[at - 1] != "\n":
        raise refusal
    return note, line + text.count("\n", 0, at), text[at:]
