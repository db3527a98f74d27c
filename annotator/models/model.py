"""A trained model, and its file: one .npz of float32 arrays with a JSON header, read without pickle."""

import hashlib
import io
import math
import os
import zipfile
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import msgspec
import numpy as np

from annotator import registry
from annotator.arrays import Floats
from annotator.batch import Batch
from annotator.errors import AnnotatorError, DataError, UsageError, suggestion
from annotator.files import PathLike, complete_file
from annotator.grammar.compiler import compile_grammar
from annotator.lattice.decoders import check_decoder
from annotator.lattice.lattice import Lattice
from annotator.models.labeller import Labeller
from annotator.options import Options, resolve
from annotator.records import Record

if TYPE_CHECKING:
    from annotator.task import Task

FORMAT = 1
MOST_BYTES = 4 << 30


@dataclass(frozen=True)
class BundledModel:
    """A model file that a plugin ships, under the name that `-m` takes."""

    name: str
    path: Path

    @classmethod
    def all_in(cls, folder: Path) -> list[Self]:
        """Each .npz of the folder, named after its file."""
        return [cls(path.stem, path) for path in sorted(folder.glob("*.npz"))]


class _Encoder(msgspec.Struct):
    name: str
    settings: dict[str, Any]


class _Header(msgspec.Struct):
    format: int
    task: str
    kind: str
    decoder: str
    settings: dict[str, Any]
    grammar: str
    encoders: list[_Encoder]
    requires: list[str]
    card: dict[str, Any]
    parts: list[str] = []


@dataclass(eq=False)
class Model:
    """All that is needed to annotate.

    Attributes:
        decoder: The decoder that it uses unless told otherwise.
        card: How it was trained: data, options, seed, scores, credit.
        requires: The bundled models whose annotation it reads from `record.extra`. They run first, unless the
            run has another model for their task.
        parts: The arrays of its task's second stage, by name.
        name: What messages and tables call it.
    """

    task: "Task"
    labeller: Labeller
    weights: Floats
    decoder: str
    card: dict[str, Any] = field(default_factory=dict)
    requires: tuple[str, ...] = ()
    name: str = "model"
    parts: dict[str, Floats] = field(default_factory=dict)

    @property
    def cost(self) -> int:
        return max(encoder.cost for encoder in self.labeller.encoders)

    def decoders(self, wanted: Sequence[str]) -> list[str]:
        """Those of the wanted decoders that it can use, or else its own."""
        wanted = [wanted] if isinstance(wanted, str) else wanted
        for name in wanted:
            check_decoder(name)
        return list(dict.fromkeys(wanted)) if wanted and self.labeller.probabilistic else [self.decoder]

    def prepare(self, record: Record, options: Options) -> None:
        """Make the record ready for this model, or raise RecordError."""
        self.task.prepare(record, options)
        for encoder in self.labeller.encoders:
            encoder.prepare(record, options)

    def lattice(self, batch: Batch) -> Lattice:
        lattice = self.labeller.lattice(self.weights, self.labeller.encode(batch), batch.bounds)
        return lattice.masked(self.task.permitted(batch, self))

    @cached_property
    def digest(self) -> str:
        """The SHA-256 of all that it stores."""
        digest = hashlib.sha256()
        for array in self._arrays().values():
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()

    def save(self, path: PathLike) -> None:
        with complete_file(path) as file:
            np.savez_compressed(file, **self._arrays())

    def _arrays(self) -> dict[str, Any]:
        labeller = self.labeller
        header = _Header(
            FORMAT,
            self.task.name,
            labeller.name,
            self.decoder,
            labeller.settings,
            labeller.grammar.text,
            [_Encoder(encoder.name, msgspec.to_builtins(encoder)) for encoder in labeller.encoders],
            list(self.requires),
            self.card,
            list(self.parts),
        )
        return {
            "header": np.frombuffer(msgspec.json.encode(header), np.uint8),
            **labeller.arrays(self.weights.astype(np.float32, copy=False)),
            **{f"part {name}": np.ascontiguousarray(part, np.float32) for name, part in self.parts.items()},
        }


Models = Model | PathLike | Sequence[Model | PathLike]


def load_model(name: PathLike) -> Model:
    """A model file, or a bundled model by name."""
    bundled, path = registry.plugins().models, Path(name)
    if str(name) in bundled and not path.is_file():
        path = bundled[str(name)].path
    elif not path.exists():
        raise UsageError(f"'{name}' is neither a file nor a bundled model; {suggestion(str(name), bundled)}")
    return _load(path, str(name))


def _load(path: Path, name: str) -> Model:
    try:
        return _read(path, name)
    except OSError as error:
        raise DataError(f"{name}: cannot be read: {error.strerror or error}") from None
    except AnnotatorError as error:
        raise DataError(f"{name}: {error}") from None
    except (ValueError, TypeError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name}: not a model file, or a damaged one ({error})") from None


def load_models(models: Models) -> list[Model]:
    given = [models] if isinstance(models, Model | str | os.PathLike) else dict.fromkeys(models)
    return [one if isinstance(one, Model) else load_model(one) for one in given]


def default_model(task: str) -> Model:
    name = registry.plugins().tasks[task].default_model
    if name is None:
        raise UsageError(f"the task '{task}' has no default model; give -m a file, or a name from 'annotator plugins'")
    return bundled_model(name)


def bundled_model(name: str) -> Model:
    """Unlike in `load_model`, no file of that name can stand in for it."""
    return _load(registry.plugins().models[name].path, name)


def _read(path: Path, name: str) -> Model:
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise DataError(f"a model may unpack to at most {MOST_BYTES >> 30} GB")
        document = msgspec.json.decode(_array(archive, "header", np.uint8).tobytes(), type=dict[str, Any])
        if document.get("format") != FORMAT:
            raise DataError(f"model format {document.get('format')} is unknown; this version reads {FORMAT}")
        header, plugins = msgspec.convert(document, _Header), registry.plugins()
        task, kind = plugins.tasks[header.task], plugins.kinds[header.kind]
        grammar = compile_grammar(header.grammar, "its grammar")
        task.check_grammar(grammar)
        encoders = [msgspec.convert(one.settings, plugins.encoders[one.name]) for one in header.encoders]
        labeller = kind(grammar, encoders, resolve(header.settings, kind.options, {}))
        arrays = {key: _array(archive, key, np.float32) for key in labeller.shapes()}
        parts = {key: _array(archive, f"part {key}", np.float32) for key in header.parts}
    if {key: array.shape for key, array in arrays.items()} != labeller.shapes() or not encoders:
        raise ValueError("its arrays do not fit its grammar and encoders")
    weights = np.concatenate([array.ravel() for array in arrays.values()])
    finite = [np.maximum(weights, 0) if kind.generative else weights, *parts.values()]  # An HMM has log 0.
    if not all((abs(array) < 1e30).all() for array in finite):
        raise ValueError("some weights are not finite")
    check_decoder(header.decoder)
    model = Model(task, labeller, weights, header.decoder, header.card, tuple(header.requires), name, parts)
    task.check_parts(model)
    return model


def _array(archive: zipfile.ZipFile, name: str, dtype: type) -> Any:
    """Unlike `np.load`, this allocates what the member holds, and not what its header claims."""
    member = io.BytesIO(archive.read(f"{name}.npy"))
    np.lib.format.read_magic(member)
    shape, by_column, stored = np.lib.format.read_array_header_1_0(member)
    if stored != dtype or by_column:
        raise ValueError(f"'{name}' is not an array of {np.dtype(dtype)}")
    return np.frombuffer(member.getbuffer(), dtype, math.prod(shape), member.tell()).reshape(shape)
