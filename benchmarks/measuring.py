"""Timing, and the rows of the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from xopen import xopen

from annotator import Record
from annotator.runner.inputs import read_records

DATA = Path(os.environ["ANNOTATOR_DATA"])
YEAST = DATA / "proteins/proteomes/yeast_UP000002311.fasta.gz"
ECOLI = DATA / "proteins/proteomes/ecoli_k12_UP000000625.fasta.gz"
PUBMED = sorted((DATA / "text/pubmed").glob("*.xml.gz"))
ANNOTATOR = [sys.executable, "-m", "annotator"]


class Row(NamedTuple):
    work: str
    ours: str
    peer: str = ""
    result: str = ""
    target: str = ""


class Cost(NamedTuple):
    """Of whole processes: the CPU seconds of all, and the peak memory of the largest."""

    wall: float
    cpu: float
    megabytes: float


def records(*paths: Path) -> list[Record]:
    return list(read_records(paths))


def seconds(work: Callable[[], Any], repeats: int = 3) -> float:
    """The least CPU time of some calls."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def cost(*commands: Sequence[Any], **environment: str) -> Cost:
    """Run the commands side by side. GNU time is their parent, so that this process's memory does not count."""
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        running = [
            subprocess.Popen(
                ["time", "-f", "%U %S %M", "-ao", "usage", *map(str, command)],
                cwd=folder, env=os.environ | environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
            )
            for command in commands
        ]  # fmt: skip
        if any([process.wait() for process in running]):  # noqa: C419 - every one must be waited for.
            raise RuntimeError(f"{commands[0]} failed")
        wall = time.perf_counter() - started
        usage = [list(map(float, line.split())) for line in Path(folder, "usage").read_text().splitlines()]
    return Cost(wall, sum(user + system for user, system, _ in usage), max(peak for *_, peak in usage) / 1000)


def least(command: Sequence[Any], repeats: int = 2) -> Cost:
    return min((cost(command) for _ in range(repeats)), key=lambda one: one.cpu)


def write_copies(path: Path, proteins: Sequence[Record], numbers: Iterable[int]) -> Path:
    """The proteins, over and over, each under its number as its id."""
    with xopen(path, "w", threads=0) as file:
        file.writelines(f">p{number}\n{proteins[number % len(proteins)].sequence}\n" for number in numbers)
    return path


def rates(work: str, unit: str, ours: float, peer: str, theirs: float, target: float) -> Row:
    return Row(work, f"{rounded(ours)} {unit}/s", f"{peer} {rounded(theirs)}", f"{ours / theirs:.1f}x", f"{target}x")


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}"
