"""The twin of `annotator_proteins.transformer` in PyTorch, which gives its gradient."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
import torch
from safetensors.torch import load_file
from torch.nn import functional

from annotator_proteins import LETTERS
from annotator_proteins.esm_weights import Weights
from annotator_proteins.language_model import DIMENSIONS
from annotator_proteins.stretches import View

PRETRAINED, LAYERS, HEADS = "facebook/esm2_t6_8M_UR50D", 2, 20
HEAD = DIMENSIONS // HEADS
PRECISION = "bfloat16" if torch.cpu.get_capabilities().get("avx512_bf16") else "float32"


def pretrained() -> dict[str, torch.Tensor]:
    """The first layers of ESM-2, under our names. A matrix is `[input, output]`."""
    folder = Weights(PRETRAINED).folder()
    stored, vocabulary = load_file(folder / "model.safetensors"), (folder / "vocab.txt").read_text().split()
    tokens = [vocabulary.index(one) for one in (*LETTERS.translate(str.maketrans("JUO", "LCK")), "<cls>", "<eos>")]
    # ESM-2 scales its input by the fraction of tokens that its training left unmasked.
    weights = {"embedding": stored["esm.embeddings.word_embeddings.weight"][tokens] * (1 - 0.15 * 0.8)}
    theirs = {
        "attention norm": ["attention.LayerNorm"],
        "attention": [f"attention.self.{one}" for one in ("query", "key", "value")],
        "mix": ["attention.output.dense"],
        "feed norm": ["LayerNorm"],
        "expand": ["intermediate.dense"],
        "contract": ["output.dense"],
    }
    for layer in range(LAYERS):
        for name, modules in theirs.items():
            weight, bias = (
                torch.cat([stored[f"esm.encoder.layer.{layer}.{module}.{part}"] for module in modules])
                for part in ("weight", "bias")
            )
            weights |= {f"{layer} {name}": weight.t().contiguous(), f"{layer} {name} bias": bias}
    return weights


def embed(weights: dict[str, torch.Tensor], texts: Sequence[str]) -> list[torch.Tensor]:
    """The vectors of each text's residues."""
    tokens = [[len(LETTERS), *map(LETTERS.index, text), len(LETTERS) + 1] for text in texts]
    sizes = list(map(len, tokens))
    spare = -sum(sizes) % 256 + 256  # Few sizes, since oneDNN builds its kernels anew for each.
    places = torch.cat([torch.arange(size) for size in (*sizes, spare)])
    angles = torch.outer(places, 10_000 ** -(torch.arange(0, HEAD, 2) / HEAD))
    hidden = functional.embedding(torch.tensor([*chain(*tokens), *[0] * spare]), weights["embedding"])
    dtype = getattr(torch, PRECISION)
    cosines, sines = (one.repeat(1, 2 * HEADS).to(dtype) for one in (angles.cos(), angles.sin()))
    # The first halves of all heads come before the second, so that the rotation runs along whole rows.
    by_half = torch.arange(2 * DIMENSIONS).view(2 * HEADS, 2, -1).transpose(0, 1).flatten()
    order = torch.cat([by_half, torch.arange(2 * DIMENSIONS, 3 * DIMENSIONS)])

    def linear(values: torch.Tensor, name: str, columns: torch.Tensor | slice = slice(None)) -> torch.Tensor:
        return torch.addmm(weights[f"{name} bias"][columns].to(dtype), values, weights[name][:, columns].to(dtype))

    def normed(values: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(values, [DIMENSIONS], weights[name], weights[f"{name} bias"]).to(dtype)

    for layer in range(LAYERS):
        inputs, name = normed(hidden, f"{layer} attention norm"), f"{layer} attention"
        first, second, values = linear(inputs, name, order).chunk(3, 1)
        halves = (first * cosines - second * sines, second * cosines + first * sines)
        rotated = torch.cat([one.unflatten(1, (2 * HEADS, -1)) for one in halves], 2)
        by_head = (*rotated.chunk(2, 1), values.unflatten(1, (HEADS, HEAD)))
        *pieces, rest = zip(*(one.split([*sizes, spare]) for one in by_head), strict=True)
        attended = torch.cat([*(_attended(*piece) for piece in pieces), rest[0] * 0]).flatten(1)
        hidden = hidden + linear(attended, f"{layer} mix")
        expanded = functional.gelu(linear(normed(hidden, f"{layer} feed norm"), f"{layer} expand"))
        hidden = hidden + linear(expanded, f"{layer} contract")
    return [one[1:-1] for one in functional.layer_norm(hidden, [DIMENSIONS]).split([*sizes, spare])[:-1]]


def _attended(*inputs: torch.Tensor) -> torch.Tensor:
    """In float32, which is faster for heads this narrow."""
    by_head = (one.float().transpose(0, 1)[None] for one in inputs)
    return functional.scaled_dot_product_attention(*by_head)[0].transpose(0, 1).to(inputs[0].dtype)


class Trainable:
    """Features whose `counts` also passes the gradient on to the vectors that they were made of.

    Args:
        vectors, gradients: By the residues of a view. Each gradient is added to.
    """

    def __init__(
        self, views: Sequence[View], positions: int, vectors: dict[str, np.ndarray], gradients: dict[str, np.ndarray]
    ) -> None:
        self._views, self._gradients = views, gradients
        self._rows = np.zeros((positions, DIMENSIONS), np.float32)
        for view in views:
            self._rows[view.rows] = vectors[view.residues][view.places]

    def scores(self, weights: np.ndarray) -> np.ndarray:
        self._weights = weights
        return self._rows @ weights

    def counts(self, gradient: np.ndarray) -> np.ndarray:
        for view in self._views:
            self._gradients[view.residues][view.places] += gradient[view.rows] @ self._weights.T
        return self._rows.T @ gradient
