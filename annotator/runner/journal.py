"""The finished shards of a run, in one file that only grows. It is the resume state, and a part of `--shard`.

The file is MAGIC and then frames. A frame is four little-endian numbers (tag, fingerprint, length, CRC-32) and so
many bytes. The tag is a shard's number for its chunks, HEADER for the JSON that identifies the run, END for the
JSON that closes a part, and BAD_INPUT where the run stopped on its input. The CRC covers the first three numbers
and the bytes; in the header, and throughout format 1, only the bytes. What follows a damaged frame counts as unwritten.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import IO, Any, NamedTuple

import msgspec

from annotator.errors import DataError
from annotator.files import writing_to
from annotator.runner.chunks import Chunk

FORMAT = 2
MAGIC = b"annotator: finished shards, for 'merge' or '--resume'\n"
HEADER, END, BAD_INPUT = -1, -2, -3
INPUT, INPUT_TIMES = "input", "the input's time of change"  # In an identity. Only format 1 has the second.
INPUT_FILLS = "the kind of input"
_NUMBERS, _FRAME = struct.Struct("<qII"), struct.Struct("<qIII")


class Frame(NamedTuple):
    tag: int
    fingerprint: int
    content: bytes

    def checksum(self, format: int) -> int:
        numbers = _NUMBERS.pack(self.tag, self.fingerprint, len(self.content))
        return zlib.crc32(self.content, 0 if format == 1 or self.tag == HEADER else zlib.crc32(numbers))


class Header(msgspec.Struct):
    """`reads` has the absolute paths of the run's files, which a merge must not overwrite."""

    format: int
    identity: dict[str, Any]
    reads: list[bytes] = []


def read_header(file: IO[bytes], name: str) -> Header | None:
    """None if the file ends before it, or if it is damaged."""
    if not MAGIC.startswith(start := file.read(len(MAGIC))):
        raise DataError(f"{name} is neither a part that 'annotate --shard' wrote nor the state of an unfinished run")
    frame = next(frames(file, 1), None) if start == MAGIC else None
    if frame is None or frame.tag != HEADER:
        return None
    try:
        if (format := msgspec.json.decode(frame.content)["format"]) not in (1, FORMAT):
            raise DataError(f"{name} has the format {format}, and this version reads up to {FORMAT}")
        return msgspec.json.decode(frame.content, type=Header)
    except (msgspec.DecodeError, KeyError, TypeError):
        return None


def frames(file: IO[bytes], format: int) -> Iterator[Frame]:
    while len(numbers := file.read(_FRAME.size)) == _FRAME.size:
        tag, fingerprint, length, checksum = _FRAME.unpack(numbers)
        frame = Frame(tag, fingerprint, file.read(length))
        if not length or len(frame.content) != length or frame.checksum(format) != checksum:
            return
        yield frame


class Journal:
    """A journal of an older format goes on in that format.

    Args:
        place: What an error calls the file.

    Attributes:
        shards: Each finished shard's fingerprint, and the offset and length of its content.
    """

    def __init__(self, file: IO[bytes], place: str) -> None:
        self.file, self.place, self.header = file, place, Header(FORMAT, {})
        self.shards, self.end = dict[int, tuple[int, int, int]](), 0

    def start(self, header: Header) -> None:
        self.file.truncate(0)
        self.file.seek(0)
        self.header, self.shards, self.end = header, {}, self.file.write(MAGIC)
        self.append(Frame(HEADER, 0, msgspec.json.encode(header)))

    def recover(self) -> bool:
        """Take up the whole frames. False if the run was stopped before it wrote its header."""
        self.file.seek(0)
        if (header := read_header(self.file, self.place)) is None:
            return False
        self.header, self.end = header, self.file.tell()
        for frame in takewhile(lambda frame: frame.tag != END, frames(self.file, header.format)):
            self._note(frame)
            if frame.tag == BAD_INPUT:  # It may have been mended since. The fingerprints tell which shards still hold.
                header.identity.pop(INPUT, None)
                header.identity.pop(INPUT_TIMES, None)
        self.file.truncate(self.end)
        return True

    def append(self, frame: Frame) -> None:
        with writing_to(self.place):
            self.file.seek(self.end)
            checksum = frame.checksum(self.header.format)
            self.file.write(_FRAME.pack(frame.tag, frame.fingerprint, len(frame.content), checksum))
            self.file.write(frame.content)
            self.file.flush()
        self._note(frame)

    def _note(self, frame: Frame) -> None:
        if frame.tag >= 0:
            self.shards[frame.tag] = (frame.fingerprint, self.end + _FRAME.size, len(frame.content))
        self.end += _FRAME.size + len(frame.content)

    def has(self, number: int, fingerprint: int) -> bool:
        return number in self.shards and self.shards[number][0] == fingerprint

    def content(self, number: int) -> bytes:
        _, offset, length = self.shards[number]
        self.file.seek(offset)
        return self.file.read(length)

    def chunks(self, number: int) -> list[Chunk]:
        return msgspec.msgpack.decode(self.content(number), type=list[Chunk])
