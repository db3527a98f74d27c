"""The index file: segments of named arrays, which are written piece by piece and read through a memory map.

    file     MAGIC | where the last whole segment ends, with a CRC-32, padded to 64 bytes | segment...
    segment  each array, padded to 64 bytes | a CRC-32 of each block | JSON header | the header's length and CRC-32

An update appends a segment, and then moves the end. So nothing that a reader sees ever changes, and what a killed
update leaves is past the end. Format 1 is MAGIC and one segment.

A block is checked when it is first read, so damage is never mistaken for data, and opening costs nothing.
"""

import math
import mmap
import os
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from annotator.plugin import DataError, Integers, PathLike, UsageError, complete_file

FORMAT = 2
MAGIC = b"Annotator index\n".ljust(64, b"\0")
BLOCK = 1 << 16
_CHECKED = struct.Struct("<QI")  # A length, and a CRC-32.


class _Place(msgspec.Struct):
    dtype: str
    shape: list[int]
    offset: int = 0
    first_block: int = 0


class _Header(msgspec.Struct):
    """`previous` is where the segment before it ends, or 0."""

    format: int
    about: dict[str, Any]
    arrays: dict[str, _Place]
    blocks: int
    previous: int = 0


class Arrays(ExitStack):
    """A segment's arrays, which grow on disk in this folder."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.folder = folder
        self.about: dict[str, Any] = {}
        self.growing: dict[str, tuple[_Place, IO[bytes]]] = {}

    def scratch(self) -> IO[bytes]:
        return self.enter_context(tempfile.TemporaryFile(dir=self.folder))

    def extend(self, name: str, rows: Any, dtype: str) -> None:
        rows = np.asarray(rows, dtype)
        if name not in self.growing:
            self.growing[name] = _Place(dtype, [0, *rows.shape[1:]]), self.scratch()
        place, file = self.growing[name]
        place.shape[0] += len(rows)
        file.write(rows.tobytes())

    def save(self, path: Path) -> None:
        """As the only segment of a new file."""
        with complete_file(path) as out:
            out.write(MAGIC + bytes(64))
            self.append_to(out, previous=0)

    def append_to(self, out: IO[bytes], previous: int) -> None:
        offset, checksums = out.seek(previous or 2 * len(MAGIC)), list[int]()
        out.truncate()
        offset += out.write(bytes(-offset % 64))
        for place, file in self.growing.values():
            place.offset, place.first_block = offset, len(checksums)
            file.seek(0)
            while block := file.read(BLOCK):
                checksums.append(zlib.crc32(block))
                offset += out.write(block + bytes(-len(block) % 64))
            file.close()
        places = {name: place for name, (place, _) in self.growing.items()}
        header = msgspec.json.encode(_Header(FORMAT, self.about, places, len(checksums), previous))
        out.write(np.array(checksums, "<u4").tobytes() + header + _CHECKED.pack(len(header), zlib.crc32(header)))
        out.flush()
        os.fsync(out.fileno())  # The segment must be on disk before the end points past it.
        os.pwrite(out.fileno(), _end_mark(out.tell()), len(MAGIC))
        os.fsync(out.fileno())


def _end_mark(end: int) -> bytes:
    return _CHECKED.pack(end, zlib.crc32(end.to_bytes(8, "little"), zlib.crc32(MAGIC)))


def is_index(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def damaged(path: PathLike) -> DataError:
    return DataError(f"{path}: the index is damaged or cut short; build it again with 'annotator index'")


@contextmanager
def opened(path: Path, mode: str = "rb") -> Iterator[IO[bytes]]:
    if not path.exists():
        raise UsageError(f"there is no index '{path}'; 'annotator index' builds one")
    if not path.is_file() or not is_index(path):
        raise DataError(f"{path} is not an index; 'annotator index' builds one")
    with path.open(mode) as file:
        yield file


def segments_of(file: IO[bytes], path: Path) -> list["Segment"]:
    """The oldest first."""
    end = _stated_end(file) or _stated_end(file)  # The first reading may meet an update's writing.
    content = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
    segments = [Segment(content, end or len(content), path)]
    if (segments[0].format == 1) == bool(end):
        raise damaged(path)
    while segments[-1].previous:
        segments.append(Segment(content, segments[-1].previous, path))
    return segments[::-1]


def _stated_end(file: IO[bytes]) -> int:
    mark = os.pread(file.fileno(), _CHECKED.size, len(MAGIC))
    return end if mark == _end_mark(end := int.from_bytes(mark[:8], "little")) else 0


class Segment:
    """The arrays that one build or update wrote. `size` counts its documents."""

    def __init__(self, content: memoryview, end: int, path: Path) -> None:
        self.path, self.bytes, self.end = path, content, end
        if not len(MAGIC) < end <= len(content):
            raise damaged(path)
        length, checksum = _CHECKED.unpack(content[end - _CHECKED.size : end])
        start = end - _CHECKED.size - length
        if start < len(MAGIC) or zlib.crc32(text := content[start : end - _CHECKED.size]) != checksum:
            raise damaged(path)
        try:
            if (format_ := msgspec.json.decode(text)["format"]) not in (1, FORMAT):
                raise DataError(f"{path}: index format {format_} is unknown; this version reads up to {FORMAT}")
            header = msgspec.json.decode(text, type=_Header)
            self.checksums = np.frombuffer(content, "<u4", header.blocks, start - 4 * header.blocks)
            self.arrays = {
                name: np.frombuffer(content, one.dtype, math.prod(one.shape), one.offset).reshape(one.shape)
                for name, one in header.arrays.items()
            }
            self.size: int = header.about["documents"]
        except (ValueError, TypeError, KeyError, msgspec.DecodeError):
            raise damaged(path) from None
        if not 0 <= header.previous < start:
            raise damaged(path)
        self.format, self.previous = header.format, header.previous
        self.about, self.places, self.sound = header.about, header.arrays, bytearray(header.blocks)

    def rows(self, name: str, start: int = 0, end: int | None = None) -> Any:
        """`array[start:end]`, once its blocks are known to be sound."""
        array = self.arrays[name]
        rows, low = array[start:end], start * array.strides[0]
        if rows.nbytes:
            self._check(name, low // BLOCK, -(-(low + rows.nbytes) // BLOCK))
        return rows

    def take(self, name: str, indices: Integers) -> Any:
        """Likewise `array[indices]`, for an array of single numbers."""
        array = self.arrays[name]
        for block in np.flatnonzero(np.bincount(indices // (BLOCK // array.itemsize))).tolist():
            self._check(name, block, block + 1)
        return array[indices]

    def find(self, name: str, keys: Integers) -> tuple[Integers, Integers]:
        """Which of the keys a sorted array has, and where. A bisection is right if its last two rows are sound."""
        if not len(array := self.arrays[name]):
            return np.zeros(0, int), np.zeros(0, int)
        at = np.minimum(np.searchsorted(array, keys), len(array) - 1)
        self.take(name, np.maximum(at - 1, 0))
        found = np.flatnonzero(self.take(name, at) == keys)
        return found, at[found]

    def _check(self, name: str, first: int, last: int) -> None:
        place, size = self.places[name], self.arrays[name].nbytes
        block = place.first_block + first
        while (block := self.sound.find(0, block, place.first_block + last)) >= 0:
            at = (block - place.first_block) * BLOCK
            if (
                zlib.crc32(self.bytes[place.offset + at : place.offset + min(at + BLOCK, size)])
                != self.checksums[block]
            ):
                raise damaged(self.path)
            self.sound[block] = True
