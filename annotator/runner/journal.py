"""The finished shards of a run, in one file that only grows. It is the resume state, and a part of `--shard`.

The file is MAGIC and then frames. A frame is four little-endian numbers (tag, fingerprint, length, CRC-32) and so
many bytes. The tag is a shard's number for its chunks, HEADER for the JSON that identifies the run, END for the
JSON that closes a part, and BAD_INPUT where the run stopped on its input. What follows a damaged frame counts as
unwritten.
"""

import struct
import zlib
from collections.abc import Iterator
from itertools import takewhile
from typing import IO, Any, NamedTuple

import msgspec

from annotator.errors import DataError
from annotator.runner.chunks import Chunk

FORMAT = 1
MAGIC = b"annotator: finished shards, for 'merge' or '--resume'\n"
HEADER, END, BAD_INPUT = -1, -2, -3
INPUT = ("input", "the input's time of change")  # In an identity.
_FRAME = struct.Struct("<qIII")


class Frame(NamedTuple):
    tag: int
    fingerprint: int
    content: bytes


def frames(file: IO[bytes], name: str) -> Iterator[Frame]:
    if file.read(len(MAGIC)) != MAGIC:
        raise DataError(f"{name} is neither a part that 'annotate --shard' wrote nor the state of an unfinished run")
    while len(numbers := file.read(_FRAME.size)) == _FRAME.size:
        tag, fingerprint, length, checksum = _FRAME.unpack(numbers)
        if not length or len(content := file.read(length)) != length or zlib.crc32(content) != checksum:
            return
        yield Frame(tag, fingerprint, content)


def identity_in(frame: Frame | None, name: str) -> dict[str, Any]:
    if frame is None or frame.tag != HEADER:
        raise DataError(f"{name} is damaged")
    header = msgspec.json.decode(frame.content)
    if header["format"] != FORMAT:
        raise DataError(f"{name} has the format {header['format']}, and this version reads {FORMAT}")
    return header["identity"]


class Journal:
    """`shards` has each finished shard's fingerprint, and the offset and length of its content."""

    def __init__(self, file: IO[bytes]) -> None:
        self.file, self.shards, self.end = file, dict[int, tuple[int, int, int]](), 0

    def start(self, identity: dict[str, Any]) -> None:
        self.file.truncate(0)
        self.file.seek(0)
        self.shards, self.end = {}, self.file.write(MAGIC)
        self.append(Frame(HEADER, 0, msgspec.json.encode({"format": FORMAT, "identity": identity})))

    def recover(self, name: str) -> dict[str, Any] | None:
        """Take up the whole frames. The run's identity, or None if it was stopped before it wrote one."""
        self.file.seek(0)
        if MAGIC.startswith(self.file.read(len(MAGIC) + 1)):
            return None
        self.file.seek(0)
        stored = frames(self.file, name)
        if (header := next(stored, None)) is None:
            return None
        identity, self.end = identity_in(header, name), self.file.tell()
        for frame in takewhile(lambda frame: frame.tag != END, stored):
            self._note(frame)
            if frame.tag == BAD_INPUT:  # It may have been mended since. The fingerprints tell which shards still hold.
                identity = {name: value for name, value in identity.items() if name not in INPUT}
        self.file.truncate(self.end)
        return identity

    def append(self, frame: Frame) -> None:
        self.file.seek(self.end)
        self.file.write(_FRAME.pack(frame.tag, frame.fingerprint, len(frame.content), zlib.crc32(frame.content)))
        self.file.write(frame.content)
        self.file.flush()
        self._note(frame)

    def _note(self, frame: Frame) -> None:
        if frame.tag >= 0:
            self.shards[frame.tag] = (frame.fingerprint, self.end + _FRAME.size, len(frame.content))
        self.end += _FRAME.size + len(frame.content)

    def has(self, number: int, fingerprint: int) -> bool:
        return number in self.shards and self.shards[number][0] == fingerprint

    def chunks(self, number: int) -> list[Chunk]:
        _, offset, length = self.shards[number]
        self.file.seek(offset)
        return msgspec.msgpack.decode(self.file.read(length), type=list[Chunk])
