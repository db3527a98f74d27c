"""ESM-2's layers (Lin et al. 2023) with no PyTorch. Only `language_model` imports this, and late.

    h  = embedding[start, residues, end]
    h += attention(norm(h)) @ mix                     for each layer, with
    h += gelu(norm(h) @ expand) @ contract            a bias after each product
    vectors = norm(h), with no weights of its own

Queries and keys are rotated by their place (Su et al. 2021), so attention depends on distances alone.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotator.plugin import Floats, compiled, indices_in
from annotator_proteins.alphabet import LETTERS
from annotator_proteins.integer_product import Dense

FOLDER = Path(__file__).with_name("language_models")
HEAD = 16  # The dimensions of one head of attention.
FREQUENCIES = 10_000 ** -(np.arange(0, HEAD, 2) / HEAD)  # Of each pair of them, in radians a residue.
CACHED_CELLS = 200_000  # Heads attend together as long as their weights fit the CPU's cache.
Weights = Mapping[str, Floats]


class Layer(NamedTuple):
    """A norm's own weights are folded into the product that follows it."""

    attention: Dense
    mix: Dense
    expand: Dense
    contract: Dense


class Transformer:
    def __init__(self, weights: Weights) -> None:
        def dense(name: str) -> Dense:
            return Dense(weights[name], weights[f"{name} bias"])

        def after_norm(norm: str, name: str) -> Dense:
            matrix = weights[name]
            return Dense(weights[norm][:, None] * matrix, weights[f"{norm} bias"] @ matrix + weights[f"{name} bias"])

        self._embedding = weights["embedding"]
        self._layers = [
            Layer(
                after_norm(f"{layer} attention norm", f"{layer} attention"),
                dense(f"{layer} mix"),
                after_norm(f"{layer} feed norm", f"{layer} expand"),
                dense(f"{layer} contract"),
            )
            for layer in range(sum(name.endswith(" mix") for name in weights))
        ]
        # The first queries, keys and values depend on the letter alone.
        self._projected = self._layers[0].attention(_standardised(self._embedding))

    def vectors(self, residues: str) -> Floats:
        tokens = np.array([len(LETTERS), *indices_in(LETTERS, residues), len(LETTERS) + 1])
        hidden = self._embedding[tokens]
        for number, layer in enumerate(self._layers):
            projected = layer.attention(_standardised(hidden)) if number else self._projected[tokens]
            hidden += layer.mix(_attention(projected))
            expanded = layer.expand(_standardised(hidden))
            _gelu(expanded.ravel())
            hidden += layer.contract(expanded)
        return _standardised(hidden[1:-1])


def stored(name: str) -> Weights:
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as archive:
        return {key: archive[key].astype(np.float32) for key in archive.files}


@cache
def bundled(name: str) -> Transformer:
    return Transformer(stored(name))


@lru_cache(128)
def embed(name: str, residues: str) -> Floats:
    """`[residue, dimension]` in float16. The cache lets the tasks of a group share their proteins' ends."""
    return bundled(name).vectors(residues).astype(np.float16)


def _standardised(rows: Floats) -> Floats:
    centred = rows - rows.mean(axis=1, keepdims=True)
    centred *= (np.vecdot(centred, centred)[:, None] / rows.shape[1] + 1e-5) ** -0.5
    return centred


def _attention(projected: Floats) -> Floats:
    """softmax(Q K' / sqrt(HEAD)) V for each head, from `[token, queries keys values]`.

    The tokens are the last axis throughout, so every pass runs along whole rows.
    """
    tokens = len(projected)
    queries, keys, values = np.ascontiguousarray(projected.T).reshape(3, -1, HEAD, tokens)
    angles = np.outer(FREQUENCIES, np.arange(tokens)).astype(np.float32)
    for by_head in (queries, keys):
        _rotate(by_head, np.cos(angles), np.sin(angles))
    attended, step = np.empty_like(values), max(CACHED_CELLS // tokens**2, 1)
    for heads in (slice(first, first + step) for first in range(0, len(values), step)):
        weights = keys[heads].mT @ queries[heads]
        totals = _exponentiate(weights)
        attended[heads] = values[heads] @ weights / totals
    return attended.reshape(-1, tokens).T


@compiled
def _rotate(by_head: Floats, cosines: Floats, sines: Floats) -> None:
    """Dimensions i and i + HEAD / 2 turn by each token's angle, in place."""
    for head in range(len(by_head)):
        for dimension in range(HEAD // 2):
            first, second = by_head[head, dimension], by_head[head, dimension + HEAD // 2]
            for token in range(len(first)):
                x, y, cosine, sine = first[token], second[token], cosines[dimension, token], sines[dimension, token]
                first[token], second[token] = x * cosine - y * sine, y * cosine + x * sine


@compiled
def _exponentiate(products: Floats) -> Floats:
    """Turns `[head, key, query]` into the numerators of the softmax over the keys, and gives its denominators.

    exp(x) is Taylor's polynomial at x / 32, squared five times. That calls no function, so the loop is vectorised. The
    floor under x keeps denormals out of the next product.
    """
    heads, tokens, _ = products.shape
    totals, scale = np.zeros((heads, 1, tokens), np.float32), np.float32(HEAD**-0.5 / 32)
    for head in range(heads):
        largest, total = products[head, 0].copy(), totals[head, 0]
        for key in range(tokens):
            for query in range(tokens):
                largest[query] = max(largest[query], products[head, key, query])
        for key in range(tokens):
            row = products[head, key]
            for query in range(tokens):
                x, power = max((row[query] - largest[query]) * scale, np.float32(-1)), np.float32(1 / 120)
                for coefficient in (1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
                    power = power * x + np.float32(coefficient)
                for _ in range(5):
                    power *= power
                row[query] = power
                total[query] += power
    return totals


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
