"""Two Dask workers against two independent processes on the same cores. Start-up is taken out by subtraction."""

import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

from measuring import ANNOTATOR, DATA, ECOLI, Row, cost, in_turn, ratio, records, write_copies


def _compared(work: str, command: Callable[[int], list[Any]], few: int, many: int, suffix: str) -> Row:
    """`command(n)` does n units of the work."""

    def each(jobs: int, copies: int) -> float:
        short, long = (
            cost(*([*ANNOTATOR, *command(count), "-j", jobs, "-o", f"{copy}{suffix}"] for copy in range(copies))).wall
            for count in (few, many)
        )
        return (long - short) / (many - few) / copies

    shared, apart = in_turn(partial(each, 2, 1), partial(each, 1, 2), rounds=3)
    return Row(
        work, f"{median(shared):.2f} s", f"two processes {median(apart):.2f}", ratio(apart, shared, "{:.0%}"), "92%"
    )


def rows() -> Iterator[Row]:
    train = ["train", DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz", "-t", "membrane", "--kind", "grhcrf"]
    yield _compared("An iteration of training", lambda n: [*train, "--iterations", n], 1, 11, ".npz")
    with tempfile.TemporaryDirectory() as folder:
        proteins = records(ECOLI)
        paths = {n: write_copies(Path(folder, f"{n}.faa"), proteins, range(n * len(proteins))) for n in (1, 9)}
        yield _compared(
            "`-t membrane --effort fast` on E. coli",
            lambda n: ["annotate", paths[n], "-t", "membrane", "--effort", "fast"],
            1,
            9,
            ".gff3",
        )
