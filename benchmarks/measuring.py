"""Timing, and the rows of the table."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

from xopen import xopen

from annotator import Record
from annotator.runner.inputs import read_records

DATA = Path(os.environ["ANNOTATOR_DATA"])
YEAST = DATA / "proteins/proteomes/yeast_UP000002311.fasta.gz"
ECOLI = DATA / "proteins/proteomes/ecoli_k12_UP000000625.fasta.gz"
PUBMED = sorted((DATA / "text/pubmed").glob("*.xml.gz"))
ANNOTATOR = [sys.executable, "-m", "annotator"]
AS_RESIDUES = str.maketrans("0123456789", "DEGKNPQRST")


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


def write_copies(path: Path, proteins: Sequence[Record], numbers: Iterable[int]) -> Path:
    """The proteins, over and over. Each ends in its number, spelled in residues, so that no two are the same."""
    with xopen(path, "w", threads=0) as file:
        file.writelines(
            f">p{number}\n{proteins[number % len(proteins)].sequence}{str(number).translate(AS_RESIDUES)}\n"
            for number in numbers
        )
    return path


def in_turn(*measures: Callable[[], float], rounds: int = 5) -> list[list[float]]:
    """Each measure's values. Every round takes them all, so that a slow minute of the machine meets them alike."""
    return [list(own) for own in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)]


def rate_of(count: float, work: Callable[[], Any]) -> Callable[[], float]:
    return lambda: count / seconds(work, 1)


def rate_of_command(count: float, command: Sequence[Any]) -> Callable[[], float]:
    return lambda: count / cost(command).cpu


def ratio(ours: Sequence[float], theirs: Sequence[float], form: str = "{:.1f}x") -> str:
    """The median of the rounds' ratios, with the least and the greatest."""
    ratios = [one / other for one, other in zip(ours, theirs, strict=True)]
    return f"{form.format(median(ratios))} ({form.format(min(ratios))} to {form.format(max(ratios))})"


def rates(work: str, unit: str, ours: Sequence[float], peer: str, theirs: Sequence[float], target: str = "") -> Row:
    own, other = f"{rounded(median(ours))} {unit}/s", f"{peer} {rounded(median(theirs))}"
    return Row(work, own, other, ratio(ours, theirs), target)


def rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.0f}"
