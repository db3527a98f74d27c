"""Where a run's time goes, and how well the kernels and the network use the CPU."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from measuring import DATA, ECOLI, PUBMED, YEAST, Row, records, seconds

import annotator
from annotator.lattice.lanes import schedule_of
from annotator.lattice.lattice import Lattice
from annotator.models.networks import unet
from annotator.pipeline.labelling import groups
from annotator.registry import plugins
from annotator.runner.chunks import Chunk
from annotator.runner.outputs import Output
from annotator.runner.rendering import Renderer


def _time_by_stage(name: str, inputs: Path, task: str) -> Row:
    """Reading is all that is not timed: unpacking, parsing, checking and splitting."""
    spent = Counter[str]()

    def timed(stage: str, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any) -> Any:
            started, outcome = time.process_time(), function(*arguments)
            spent[stage] += time.process_time() - started
            return outcome

        return call

    stages = [
        ("scoring", annotator.Model, "lattice"),
        ("decoding", type(plugins().tasks[task]), "decode_lattice"),
        ("making features", type(plugins().tasks[task]), "annotate"),
        *(("writing", *where) for where in ((Renderer, "text"), (Chunk, "fill"), (Output, "write"))),
    ]
    with ExitStack() as stack:
        output = Path(stack.enter_context(tempfile.TemporaryDirectory()), "out.jsonl.gz")
        annotator.annotate({"warm": "MKT"}, tasks=task)
        for stage, owner, attribute in stages:
            stack.enter_context(patch.object(owner, attribute, timed(stage, getattr(owner, attribute))))
        total = seconds(lambda: annotator.annotate_to(inputs, output, tasks=task, jobs=1), 1)
    times = {"reading": total - spent.total(), **spent}
    return Row(f"Time of a run on {name}", ", ".join(f"{stage} {own / total:.0%}" for stage, own in times.items()))


def _lanes_and_fallback() -> Iterator[Row]:
    used = room = redone = sequences = 0

    def watched(lattice: Lattice, *arguments: Any, marginals: Any = Lattice.marginals) -> Any:
        nonlocal used, room, redone, sequences
        lengths, found = schedule_of(lattice.bounds, lattice.graph.states).length, marginals(lattice, *arguments)
        used, room = used + lengths.sum(), room + lengths.max(axis=1).sum() * lengths.shape[1]
        redone, sequences = redone + found.redone, sequences + len(found.log_z)
        return found

    with patch.object(Lattice, "marginals", watched):
        annotator.annotate(
            [YEAST, ECOLI, DATA / "proteins/proteomes/human_membrane.fasta.gz"], tasks="membrane", jobs=1, effort="fast"
        )
    yield Row("Vector lanes in use: yeast, E. coli and human membrane proteins", f"{used / room:.0%}")
    yield Row("Of those proteins, redone in log space", f"{redone:,} of {sequences:,}")


def _network() -> Row:
    """A weight costs a multiplication and an addition a position, or at the coarse level one in POOL positions."""
    model, proteins = annotator.load_model("membrane"), records(YEAST)[::4]
    shapes = unet.shapes(model.labeller.settings["channels"], model.labeller.grammar.graph.columns)
    sizes = {name: int(np.prod(shape)) for name, shape in shapes.items() if "bias" not in name}
    each = sum(2 * size / (unet.POOL if name in ("down", "coarse", "up") else 1) for name, size in sizes.items())
    batches = [model.task.split([proteins[index] for index in group]) for group in groups(proteins, model.task.group)]
    operations = each * model.labeller.settings["members"] * sum(batch.positions for batch in batches)
    ours = operations / sum(seconds(partial(model.task.first_look, batch, model)) for batch in batches) / 1e9
    left, right, product = np.ones((3, 1500, 1500), np.float32)
    peak = 2 * len(left) ** 3 / seconds(lambda: np.matmul(left, right, out=product), 5) / 1e9
    peer = f"a large float32 matrix product {peak:.0f}"
    return Row("Scoring by the small network of `membrane`", f"{ours:.0f} GFLOP/s", peer, f"{ours / peak:.0%}", "50%")


def rows() -> Iterator[Row]:
    yield _network()
    yield _time_by_stage("yeast, `-t membrane`", YEAST, "membrane")
    yield _time_by_stage(f"`{PUBMED[0].name}`", PUBMED[0], "bio-ner")
    yield from _lanes_and_fallback()
