"""ESM-2's layers (Lin et al. 2023) on BLAS, with no PyTorch. Only `language_model` imports this, and late.

    h  = embedding[start, residues, end]
    h += attention(norm(h)) @ mix                     for each layer, with
    h += gelu(norm(h) @ expand) @ contract            a bias after each product
    vectors = norm(h), with no weights of its own

Queries and keys are rotated by their place (Su et al. 2021), so attention depends on distances alone.
"""

from collections.abc import Mapping
from functools import cache, lru_cache
from pathlib import Path

import numpy as np

from annotator.plugin import Floats, compiled, indices_in
from annotator_proteins.alphabet import LETTERS

FOLDER = Path(__file__).with_name("language_models")
HEAD = 16  # The dimensions of one head of attention.
FREQUENCIES = 10_000 ** -(np.arange(0, HEAD, 2) / HEAD)  # Of each pair of them, in radians a residue.
CACHED_CELLS = 200_000  # Heads attend together as long as their weights fit the CPU's cache.
Weights = Mapping[str, Floats]


@cache
def bundled(name: str) -> Weights:
    with np.load(FOLDER / f"{name}.npz", allow_pickle=False) as archive:
        return {key: archive[key].astype(np.float32) for key in archive.files}


@lru_cache(128)
def embed(name: str, residues: str) -> Floats:
    """`[residue, dimension]` in float16. The cache lets the tasks of a group share their proteins' ends."""
    return vectors(bundled(name), residues).astype(np.float16)


def vectors(weights: Weights, residues: str) -> Floats:
    def linear(values: Floats, name: str) -> Floats:
        product = values @ weights[name]
        product += weights[f"{name} bias"]
        return product

    def normed(values: Floats, name: str) -> Floats:
        return _standardised(values) * weights[name] + weights[f"{name} bias"]

    hidden = weights["embedding"][[len(LETTERS), *indices_in(LETTERS, residues), len(LETTERS) + 1]]
    for layer in range(sum(name.endswith(" mix") for name in weights)):
        projected = linear(normed(hidden, f"{layer} attention norm"), f"{layer} attention")
        hidden += linear(_attention(projected), f"{layer} mix")
        expanded = linear(normed(hidden, f"{layer} feed norm"), f"{layer} expand")
        _gelu(expanded.ravel())
        hidden += linear(expanded, f"{layer} contract")
    return _standardised(hidden[1:-1])


@compiled
def _standardised(rows: Floats) -> Floats:
    standard, width = np.empty_like(rows), rows.shape[1]
    for index in range(len(rows)):
        row, total, squares = rows[index], np.float32(0), np.float32(0)
        for column in range(width):
            total += row[column]
        mean = total / np.float32(width)
        for column in range(width):
            squares += (row[column] - mean) * (row[column] - mean)
        scale = np.float32(1 / np.sqrt(squares / width + 1e-5))
        for column in range(width):
            standard[index, column] = (row[column] - mean) * scale
    return standard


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
