"""A model's file: one .npz of float32 arrays with a JSON header, read without pickle."""

import io
import math
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Self

import msgspec
import numpy as np

from annotator.errors import DataError
from annotator.files import binary_file

FORMAT = 1
SPARSE_FORMAT = 2  # The same, where an array of weights may be stored without its zeros.
MOST_BYTES = 4 << 30


@dataclass(frozen=True)
class BundledModel:
    """A model file that a plugin ships, under the name that `-m` takes.

    Attributes:
        example: A sequence or text that takes it through its kernels. With one, `annotator compile` runs the model.
    """

    name: str
    path: Path
    example: str = ""

    @classmethod
    def all_in(cls, folder: Path, examples: Mapping[str, str] | None = None) -> list[Self]:
        """Each .npz of the folder, named after its file. The examples go by those names."""
        return [cls(path.stem, path, (examples or {}).get(path.stem, "")) for path in sorted(folder.glob("*.npz"))]


class StoredEncoder(msgspec.Struct):
    name: str
    settings: dict[str, Any]


class Header(msgspec.Struct):
    format: int
    task: str
    kind: str
    decoder: str
    settings: dict[str, Any]
    grammar: str
    encoders: list[StoredEncoder]
    requires: list[str]
    card: dict[str, Any]
    parts: list[str] = []


@contextmanager
def opened_archive(path: Path) -> Iterator[tuple[Header, zipfile.ZipFile]]:
    stored, too_large = io.BytesIO(), DataError(f"a model may unpack to at most {MOST_BYTES >> 30} GB")
    with binary_file(path) as file:
        if (start := file.read(2)) != b"PK":
            raise zipfile.BadZipFile("it is no .npz")
        for block in chain([start], iter(lambda: file.read(1 << 20), b"")):
            if stored.tell() + stored.write(block) > MOST_BYTES:
                raise too_large
    with zipfile.ZipFile(stored) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise too_large
        document = msgspec.json.decode(read_array(archive, "header", np.uint8).tobytes(), type=dict[str, Any])
        if document.get("format") not in (FORMAT, SPARSE_FORMAT):
            raise DataError(
                f"model format {document.get('format')} is unknown; this version reads up to {SPARSE_FORMAT}"
            )
        yield msgspec.convert(document, Header), archive


def without_zeros(name: str, array: Any) -> dict[str, Any]:
    """Its other values, and a bit for each place that says whether it has one."""
    return {f"{name} nonzero": array[array != 0], f"{name} places": np.packbits(array != 0)}


def read_weights(archive: zipfile.ZipFile, name: str, shape: tuple[int, ...]) -> Any:
    if f"{name} places.npy" not in archive.namelist():
        return read_array(archive, name)
    places, size = read_array(archive, f"{name} places", np.uint8), math.prod(shape)
    if len(places) != -(-size // 8) or 4 * size > MOST_BYTES:
        raise ValueError(f"the places of '{name}' do not fit its shape")
    array = np.zeros(size, np.float32)
    array[np.unpackbits(places, count=size).astype(bool)] = read_array(archive, f"{name} nonzero")
    return array.reshape(shape)


def read_array(archive: zipfile.ZipFile, name: str, dtype: type = np.float32) -> Any:
    """Unlike `np.load`, this allocates what the member holds, and not what its header claims."""
    member = io.BytesIO(archive.read(f"{name}.npy"))
    np.lib.format.read_magic(member)
    shape, by_column, stored = np.lib.format.read_array_header_1_0(member)
    if stored != dtype or by_column:
        raise ValueError(f"'{name}' is not an array of {np.dtype(dtype)}")
    return np.frombuffer(member.getbuffer(), dtype, math.prod(shape), member.tell()).reshape(shape)
