"""ESM-2's layers (Lin et al. 2023) with no PyTorch. Only `language_model` imports this, and late.

    h  = embedding[start, residues, end]
    h += attention(norm(h)) @ mix                     for each layer, with
    h += gelu(norm(h) @ expand) @ contract            a bias after each product
    vectors = norm(h), with no weights of its own

Queries and keys are rotated by their place (Su et al. 2021), so attention depends on distances alone.
Only norms read h, so its mean is taken out of all that is added to it, and a norm is a mere scaling.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from annotator.plugin import Floats, Integers, attention, compiled, indices_in
from annotator_proteins.alphabet import LETTERS
from annotator_proteins.integer_product import Dense

FOLDER = Path(__file__).with_name("language_models")
HEAD = 16  # The dimensions of one head of attention.
FREQUENCIES = 10_000 ** -(np.arange(0, HEAD, 2) / HEAD)  # Of each pair of them, in radians a residue.
Weights = Mapping[str, Floats]


class Layer(NamedTuple):
    """A norm's own weights are folded into the product that follows it."""

    attention: Dense
    mix: Dense
    expand: Dense
    contract: Dense


class Transformer:
    def __init__(self, weights: Weights) -> None:
        def centred(name: str) -> Dense:
            return Dense(_centred(weights[name]), _centred(weights[f"{name} bias"]))

        def after_norm(norm: str, name: str, columns: Integers | slice = slice(None)) -> Dense:
            matrix, bias = weights[name][:, columns], weights[f"{name} bias"][columns]
            return Dense(weights[norm][:, None] * matrix, weights[f"{norm} bias"] @ matrix + bias)

        self._embedding = _centred(weights["embedding"])
        self._layers = [
            Layer(
                after_norm(f"{layer} attention norm", f"{layer} attention", _paired(self._embedding.shape[1])),
                centred(f"{layer} mix"),
                after_norm(f"{layer} feed norm", f"{layer} expand"),
                centred(f"{layer} contract"),
            )
            for layer in range(sum(name.endswith(" mix") for name in weights))
        ]
        # The first queries, keys and values depend on the letter alone.
        self._projected = self._layers[0].attention(_standardised(self._embedding))

    def vectors(self, residues: str, places: Integers) -> Floats:
        """Those of the residues at these places. In the last layer, the others need only keys and values."""
        tokens = np.append(len(LETTERS), np.append(indices_in(LETTERS, residues), len(LETTERS) + 1))
        hidden, width = self._embedding[tokens], self._embedding.shape[1]
        turns = _turns(1 << len(tokens).bit_length(), width)[: len(tokens)]
        for number, layer in enumerate(self._layers):
            projected = layer.attention(_standardised(hidden)) if number else self._projected[tokens]
            projected.view(np.complex64)[:, :width] *= turns
            queries, keys, values = projected.reshape(len(tokens), 3, -1, HEAD).transpose(1, 2, 0, 3)
            if layer is self._layers[-1]:
                hidden, queries = hidden[places + 1], queries[:, places + 1]
            hidden += layer.mix(attention(queries, keys, values).reshape(hidden.shape))
            expanded = layer.expand(_standardised(hidden))
            _gelu(expanded.ravel())
            hidden += layer.contract(expanded)
        return _standardised(hidden)


def stored(name: str) -> Weights:
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as archive:
        return {key: archive[key].astype(np.float32) for key in archive.files}


@cache
def bundled(name: str) -> Transformer:
    return Transformer(stored(name))


@lru_cache(128)
def embed(name: str, residues: str, places: tuple[int, ...]) -> Floats:
    """`[place, dimension]` in float16. The cache lets the tasks of a group share their proteins' ends."""
    return bundled(name).vectors(residues, np.array(places)).astype(np.float16)


def _centred(rows: Floats) -> Floats:
    return rows - rows.mean(axis=-1, keepdims=True)


def _standardised(centred: Floats) -> Floats:
    return centred * (np.vecdot(centred, centred)[:, None] / centred.shape[1] + 1e-5) ** -0.5


def _paired(width: int) -> Integers:
    """An order of the queries, keys and values in which the two dimensions that turn together are a complex number."""
    columns = np.arange(3 * width)
    columns[: 2 * width] = columns[: 2 * width].reshape(-1, 2, HEAD // 2).mT.ravel()
    return columns


@cache
def _turns(tokens: int, width: int) -> NDArray[np.complex64]:
    """For each token, what its queries and keys are multiplied by."""
    return np.tile(np.exp(1j * np.outer(np.arange(tokens), FREQUENCIES)).astype(np.complex64), 2 * width // HEAD)


@compiled
def _gelu(values: Floats) -> None:
    """x P(X < x) for a standard normal X, in place.

    P(X > |x|) is (1 + a polynomial in |x|) ** -16 / 2, to 1.5e-7 (Abramowitz and Stegun 26.2.19). That calls no
    function, so the loop is vectorised.
    """
    for index in range(len(values)):
        x = values[index]
        size, power = min(abs(x), np.float32(8)), np.float32(0)
        for coefficient in (5.383e-6, 4.88906e-5, 3.80036e-5, 0.0032776263, 0.0211410061, 0.049867347, 1.0):
            power = power * size + np.float32(coefficient)
        for _ in range(4):
            power *= power
        values[index] = max(x, np.float32(0)) - size * np.float32(0.5) / power
