"""The whole command on proteins: against pyTMHMM, and from a cold start."""

import compileall
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median, median_low

import pyTMHMM
from measuring import ANNOTATOR, YEAST, Row, cost, in_turn, rate_of, rates, ratio, records, rounded, write_copies

from annotator import Record

ANNOTATE = [*ANNOTATOR, "annotate", "-j", 1, "-o", "out.gff3"]
FAST, BEST = ["--effort", "fast"], ["--effort", "best"]
EXAMPLES = Path(__file__).parent.parent.resolve() / "examples/proteins.faa"
UNIPROT = 250e6


def _speed(proteins: list[Record]) -> Iterator[Row]:
    few, residues = [one.sequence for one in proteins[::100]], sum(len(one.sequence) for one in proteins)
    commands = {
        "Every task on yeast": ([], "10x"),
        "Every task, `--effort fast`": (FAST, "50x"),
        "`-m membrane-linear`": (["-m", "membrane-linear"], "40x"),
    }
    costs = {work: [] for work in commands}

    def rate(work: str) -> float:
        costs[work].append(cost([*ANNOTATE, YEAST, *commands[work][0]]))
        return residues / costs[work][-1].cpu

    peer = rate_of(sum(map(len, few)), lambda: [pyTMHMM.predict(one, compute_posterior=True) for one in few])
    theirs, *ours = in_turn(peer, *(partial(rate, work) for work in commands), rounds=3)
    for (work, (_, target)), own in zip(commands.items(), ours, strict=True):
        yield rates(work, "residues", own, "pyTMHMM", theirs, target)
    every = median_low(costs["Every task on yeast"])
    yield Row(
        "Time and memory of every task on yeast", f"{every.cpu:.0f} s; {every.megabytes:.0f} MB", "", "", "600 MB"
    )
    yield Row("Projected: every task on 250 million proteins like yeast's", _hours(every.cpu / len(proteins)))


def _hours(seconds_each: float) -> str:
    return f"{rounded(UNIPROT * seconds_each / 3600)} core-hours"


def _start(folder: Path) -> Iterator[Row]:
    """A copy of the packages stands for a new installation: it has bytecode, as pip leaves it, and no kernels."""
    site, root = folder / "site", EXAMPLES.parents[1]
    for package in (root / "annotator", *root.glob("plugins/*"), *root.glob("grammars/*")):
        shutil.copytree(package, site / package.name, ignore=shutil.ignore_patterns("__pycache__"))
    compileall.compile_dir(site, quiet=1)

    def run(is_first: bool) -> float:
        if is_first:
            shutil.rmtree(folder / "cache", ignore_errors=True)
        return cost([*ANNOTATE, EXAMPLES], PYTHONPATH=str(site), NUMBA_CACHE_DIR=str(folder / "cache")).wall

    importing, first, later = in_turn(
        lambda: cost([sys.executable, "-c", "import numpy, numba"]).wall, partial(run, True), partial(run, False)
    )
    for work, walls, target in (("the first run", first, "12x"), ("with the kernels compiled", later, "4x")):
        peer = f"`import numpy, numba` {median(importing):.2f} s"
        yield Row(
            f"Ten proteins, {work}", f"{median(walls):.2f} s", peer, f"{ratio(walls, importing)} the time", target
        )


def _esm(proteins: list[Record], folder: Path) -> Iterator[Row]:
    """Start-up is taken out by subtraction."""
    few = proteins[::100]
    one, all_ = (write_copies(folder / f"esm{count}.faa", few, range(count)) for count in (1, len(few)))
    start_up = cost([*ANNOTATE, one, *BEST]).cpu
    rate = sum(len(one.sequence) for one in few[1:]) / (cost([*ANNOTATE, all_, *BEST]).cpu - start_up)
    mean = sum(len(one.sequence) for one in proteins) / len(proteins)
    yield Row("Every task, `--effort best`, without a GPU", f"{rounded(rate)} residues/s")
    yield Row("Projected: that on 250 million proteins like yeast's", _hours(mean / rate))


def rows() -> Iterator[Row]:
    proteins = records(YEAST)
    with tempfile.TemporaryDirectory() as folder:
        yield from _speed(proteins)
        yield from _start(Path(folder))
        yield from _esm(proteins, Path(folder))
