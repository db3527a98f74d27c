"""The index file: named arrays that are written piece by piece, and read through a memory map.

    MAGIC | each array, padded to 64 bytes | a CRC-32 of each block | JSON header | the header's length and CRC-32

A block is checked when it is first read, so damage is never mistaken for data, and opening costs nothing.
"""

import math
import mmap
import struct
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any

import msgspec
import numpy as np

from annotator.plugin import DataError, PathLike, UsageError, complete_file

FORMAT = 1
MAGIC = b"Annotator index\n".ljust(64, b"\0")
BLOCK = 1 << 16
_END = struct.Struct("<QI")


class _Place(msgspec.Struct):
    dtype: str
    shape: list[int]
    offset: int = 0
    first_block: int = 0


class _Header(msgspec.Struct):
    format: int
    about: dict[str, Any]
    arrays: dict[str, _Place]
    blocks: int


class Arrays:
    """Arrays that grow on disk."""

    def __init__(self, stack: ExitStack, folder: Path) -> None:
        self.stack, self.folder = stack, folder
        self.about: dict[str, Any] = {}
        self.growing: dict[str, tuple[_Place, IO[bytes]]] = {}

    def scratch(self) -> IO[bytes]:
        return self.stack.enter_context(tempfile.TemporaryFile(dir=self.folder))

    def extend(self, name: str, rows: Any, dtype: str) -> None:
        rows = np.asarray(rows, dtype)
        if name not in self.growing:
            self.growing[name] = _Place(dtype, [0, *rows.shape[1:]]), self.scratch()
        place, file = self.growing[name]
        place.shape[0] += len(rows)
        file.write(rows.tobytes())

    def write(self, out: IO[bytes]) -> None:
        offset, checksums = out.write(MAGIC), list[int]()
        for place, file in self.growing.values():
            place.offset, place.first_block = offset, len(checksums)
            file.seek(0)
            while block := file.read(BLOCK):
                checksums.append(zlib.crc32(block))
                offset += out.write(block + bytes(-len(block) % 64))
            file.close()
        places = {name: place for name, (place, _) in self.growing.items()}
        header = msgspec.json.encode(_Header(FORMAT, self.about, places, len(checksums)))
        out.write(np.array(checksums, "<u4").tobytes() + header + _END.pack(len(header), zlib.crc32(header)))


@contextmanager
def writing(path: Path) -> Iterator[Arrays]:
    with ExitStack() as stack:
        yield (arrays := Arrays(stack, path.resolve().parent))
        with complete_file(path) as out:
            arrays.write(out)


def is_index(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(len(MAGIC)) == MAGIC


def damaged(path: PathLike) -> DataError:
    return DataError(f"{path}: the index is damaged or cut short; build it again with 'annotator index'")


class Stored:
    """The arrays of a file."""

    def __init__(self, path: Path) -> None:
        if not path.exists():
            raise UsageError(f"there is no index '{path}'; 'annotator index' builds one")
        if not path.is_file() or not is_index(path):
            raise DataError(f"{path} is not an index; 'annotator index' builds one")
        with path.open("rb") as file:
            self.path, self.bytes = path, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        length, checksum = _END.unpack(self.bytes[-_END.size :])
        start = len(self.bytes) - _END.size - length
        if start < len(MAGIC) or zlib.crc32(text := self.bytes[start : -_END.size]) != checksum:
            raise damaged(path)
        try:
            if (format_ := msgspec.json.decode(text)["format"]) != FORMAT:
                raise DataError(f"{path}: index format {format_} is unknown; this version reads {FORMAT}")
            header = msgspec.json.decode(text, type=_Header)
            self.checksums = np.frombuffer(self.bytes, "<u4", header.blocks, start - 4 * header.blocks)
            self.arrays = {
                name: np.frombuffer(self.bytes, one.dtype, math.prod(one.shape), one.offset).reshape(one.shape)
                for name, one in header.arrays.items()
            }
        except (ValueError, TypeError, KeyError, msgspec.DecodeError):
            raise damaged(path) from None
        self.about, self.places, self.sound = header.about, header.arrays, bytearray(header.blocks)

    def rows(self, name: str, start: int = 0, end: int | None = None) -> Any:
        """`array[start:end]`, once its blocks are known to be sound."""
        array, place = self.arrays[name], self.places[name]
        rows, low = array[start:end], start * array.strides[0]
        block, last = place.first_block + low // BLOCK, place.first_block - (-(low + rows.nbytes) // BLOCK)
        while rows.nbytes and (block := self.sound.find(0, block, last)) >= 0:
            at = (block - place.first_block) * BLOCK
            content = self.bytes[place.offset + at : place.offset + min(at + BLOCK, array.nbytes)]
            if zlib.crc32(content) != self.checksums[block]:
                raise damaged(self.path)
            self.sound[block] = True
        return rows
