"""The networks, against the rate of a large matrix product and against PyTorch."""

import math
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from statistics import median

import numpy as np
import torch
from measuring import DATA, YEAST, Row, in_turn, rate_of, rates, ratio, records

import annotator
from annotator import Record
from annotator.models.networks import unet
from annotator.pipeline.labelling import groups
from annotator_proteins import LanguageModel, esm_network, transformer
from annotator_proteins.esm_weights import Weights

sys.path.append(str(Path(__file__).parent.parent / "recipes"))
import transformer_torch

ESM = "facebook/esm2_t12_35M_UR50D"
VIEW = 134  # The mean length of what the language model sees in a run on yeast.


def _share(work: str, operations: float, run: Callable[[], object], target: str) -> Row:
    left, right, product = np.ones((3, 1500, 1500), np.float32)
    run()
    products = rate_of(10 * 2 * len(left) ** 3, lambda: [np.matmul(left, right, out=product) for _ in range(10)])
    ours, peak = in_turn(rate_of(operations, run), products)
    peer = f"a large float32 matrix product {median(peak) / 1e9:.0f}"
    return Row(work, f"{median(ours) / 1e9:.0f} GFLOP/s", peer, ratio(ours, peak, "{:.0%}"), target)


def _small(proteins: Sequence[Record]) -> Row:
    """A weight costs a multiplication and an addition a position, or at the coarse level one in POOL positions."""
    model = annotator.load_model("membrane")
    shapes = unet.shapes(model.labeller.settings["channels"], model.labeller.grammar.graph.columns)
    sizes = {name: math.prod(shape) for name, shape in shapes.items() if "bias" not in name}
    each = sum(2 * size / (unet.POOL if name in ("down", "coarse", "up") else 1) for name, size in sizes.items())
    batches = [model.task.split([proteins[index] for index in group]) for group in groups(proteins, model.task.group)]
    operations = each * model.labeller.settings["members"] * sum(batch.positions for batch in batches)
    work = "The small network of `membrane`"
    return _share(work, operations, lambda: [model.task.first_look(one, model).bounds for one in batches], "60%")


def _operations(texts: Sequence[str], layers: int, width: int, matrices: int) -> float:
    """Each token meets so many square matrices in all, and in each layer every key and value."""
    return sum(
        2 * tokens * width * (matrices * width + 2 * layers * tokens) for tokens in (len(one) + 2 for one in texts)
    )


def _language_model(proteins: Sequence[Record]) -> Iterator[Row]:
    """The first layer's queries, keys and values are looked up, and so are not counted."""
    name = LanguageModel().weights
    views, network = [one.sequence[:VIEW] for one in proteins[:128]], transformer.bundled(name)
    weights = {key: torch.from_numpy(array) for key, array in transformer.stored(name).items()}

    def ours() -> None:
        for view in views:
            network.vectors(view, np.arange(len(view)))

    def theirs() -> None:
        with torch.inference_mode():
            for first in range(0, len(views), 32):
                transformer_torch.embed(weights, views[first : first + 32])

    yield _share("The bundled language model", _operations(views, 2, 320, 2 * 12 - 3), ours, "75%")
    theirs()
    own, other = in_turn(*(rate_of(sum(map(len, views)), one) for one in (ours, theirs)))
    yield rates("The same", "residues", own, f"PyTorch in {transformer_torch.PRECISION}, 32 at once", other, "2x")


def _esm(proteins: Sequence[Record]) -> Row:
    texts = [one.sequence[: esm_network.LONGEST] for one in proteins[:8]]
    operations = _operations(texts, 12, 480, 12 * 12)
    return _share(
        "ESM-2 35M", operations, lambda: [esm_network.embed(one, Weights(ESM), "cpu", 8) for one in texts], "70%"
    )


def _training() -> Row:
    known, marks = records(DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz")[::3], []
    annotator.train(
        known, "membrane", "neural", iterations=6, jobs=1, progress=lambda *_: marks.append(time.process_time())
    )
    each = sum(len(one.sequence) for one in known) / np.diff(marks)
    ours = f"{median(each):,.0f} residues/s ({min(each):,.0f} to {max(each):,.0f})"
    return Row("A pass of training the small network", ours, "", "", "240,000")


def rows() -> Iterator[Row]:
    torch.set_num_threads(1)
    proteins = records(YEAST)[::4]
    yield _small(proteins)
    yield from _language_model(proteins)
    yield _esm(proteins)
    yield _training()
