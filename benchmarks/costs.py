"""Where a run's time goes, and how well the kernels fill their lanes."""

import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

from measuring import DATA, ECOLI, PUBMED, YEAST, Row, seconds

import annotator
from annotator.lattice.lanes import schedule_of
from annotator.lattice.lattice import LONGEST_IN_LANES, Lattice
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
        lengths, found = (
            schedule_of(lattice.bounds, lattice.graph.states, LONGEST_IN_LANES).length,
            marginals(lattice, *arguments),
        )
        used, room = used + lengths.sum(), room + lengths.max(axis=1).sum() * lengths.shape[1]
        redone, sequences = redone + found.redone, sequences + len(found.log_z)
        return found

    with patch.object(Lattice, "marginals", watched):
        annotator.annotate(
            [YEAST, ECOLI, DATA / "proteins/proteomes/human_membrane.fasta.gz"], tasks="membrane", jobs=1, effort="fast"
        )
    yield Row("Vector lanes in use: yeast, E. coli and human membrane proteins", f"{used / room:.0%}")
    yield Row("Of those proteins, redone in log space", f"{redone:,} of {sequences:,}")


def rows() -> Iterator[Row]:
    yield _time_by_stage("yeast, `-t membrane`", YEAST, "membrane")
    yield _time_by_stage(f"`{PUBMED[0].name}`", PUBMED[0], "bio-ner")
    yield from _lanes_and_fallback()
