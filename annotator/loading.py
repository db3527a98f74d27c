"""Models and grammars by path or by bundled name. Their files name tasks, kinds and encoders that plugins offer."""

import os
import zipfile
import zlib
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import msgspec
import numpy as np

from annotator import registry
from annotator.errors import AnnotatorError, DataError, MachineError, UsageError, suggestion
from annotator.files import PathLike, shown, suffix_of, text_file
from annotator.grammar.blocks import MOST_CHARACTERS
from annotator.grammar.compiler import Grammar, compile_grammar
from annotator.lattice.decoders import check_decoder
from annotator.models.storage import opened_archive, read_array, read_weights
from annotator.options import resolve
from annotator.tasks.given import model_of_grammar
from annotator.tasks.task import Model

Models = Model | PathLike | Sequence[Model | PathLike]


def load_grammar(name: PathLike) -> Grammar:
    """A grammar from a file, a registered name, or TOML text (which has more than one line)."""
    if "\n" in str(name):
        return compile_grammar(str(name))
    registered, path = registry.plugins().grammars, Path(name)
    if str(name) in registered and not path.is_file():
        path = registered[str(name)]
    elif not path.exists():
        raise UsageError(f"'{name}' is neither a file nor a bundled grammar; {suggestion(str(name), registered)}")
    with text_file(path) as file:
        return compile_grammar(file.read(MOST_CHARACTERS + 1), str(path))


def load_model(name: PathLike) -> Model:
    """A model file, a bundled model by name, or a `.toml` grammar that gives all the probabilities of an HMM."""
    bundled, path = registry.plugins().models, Path(name)
    if str(name) in bundled and not path.is_file():
        path = bundled[str(name)].path
    elif not path.exists():
        raise UsageError(f"'{name}' is neither a file nor a bundled model; {suggestion(str(name), bundled)}")
    if suffix_of(path) == ".toml":
        return model_of_grammar(load_grammar(path), shown(name))
    return _load(path, shown(name))


def load_models(models: Models) -> list[Model]:
    given = [models] if isinstance(models, Model | str | os.PathLike) else dict.fromkeys(models)
    return [one if isinstance(one, Model) else load_model(one) for one in given]


def default_model(task: str) -> Model:
    name = registry.plugins().tasks[task].default_model
    if name is None:
        raise UsageError(f"the task '{task}' has no default model; give -m a file, or a name from 'annotator plugins'")
    return bundled_model(name)


@cache
def bundled_model(name: str) -> Model:
    """Unlike in `load_model`, no file of that name can stand in for it, and all callers get one object."""
    return _load(registry.plugins().models[name].path, name)


def _load(path: Path, name: str) -> Model:
    try:
        return _read(path, name)
    except MachineError:
        raise
    except AnnotatorError as error:
        raise DataError(str(error) if str(error).startswith(f"{name}: ") else f"{name}: {error}") from None
    except (OSError, ValueError, TypeError, KeyError, EOFError, RuntimeError, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{name}: not a model file, or a damaged one ({error})") from None


def _read(path: Path, name: str) -> Model:
    plugins = registry.plugins()
    with opened_archive(path) as (header, archive):
        task, kind = plugins.tasks[header.task], plugins.kinds[header.kind]
        grammar = compile_grammar(header.grammar, "its grammar")
        task.check_grammar(grammar)
        encoders = [msgspec.convert(one.settings, plugins.encoders[one.name]) for one in header.encoders]
        labeller = kind(grammar, encoders, resolve(header.settings, kind.options, {}))
        arrays = {key: read_weights(archive, key, shape) for key, shape in labeller.shapes().items()}
        parts = {key: read_array(archive, f"part {key}") for key in header.parts}
    if {key: array.shape for key, array in arrays.items()} != labeller.shapes() or not encoders:
        raise ValueError("its arrays do not fit its grammar and encoders")
    weights = np.concatenate([array.ravel() for array in arrays.values()])
    finite = [np.maximum(weights, 0) if kind.generative else weights, *parts.values()]  # An HMM has log 0.
    if not all((abs(array) < 1e30).all() for array in finite):
        raise ValueError("some weights are not finite")
    check_decoder(header.decoder)
    implied = frozenset(labeller.settings.keys() - header.settings.keys())
    model = Model(task, labeller, weights, header.decoder, header.card, tuple(header.requires), name, parts, implied)
    task.check_parts(model)
    return model
