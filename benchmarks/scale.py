"""Large runs on two workers: whether time is linear, and what the driver needs."""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from measuring import ECOLI, PUBMED, Row, records, rounded, write_copies
from xopen import xopen

MILLION, PER_FILE, FILES = 1_000_000, 200, 20
LONGEST = 150  # Short proteins make a quick run, and the most work for the driver beside that of the workers.
# What is measured starts when the first shard is back, so that start-up does not count. A child would inherit this
# process's peak memory in `getrusage`, but not in /proc.
DRIVER = """
import json, re, sys, time
import annotator
marks = []
summary = annotator.annotate_to(
    sys.stdin.read().split(), sys.argv[1], models=sys.argv[2], jobs=2,
    progress=lambda text, share: marks.append((time.monotonic(), int(re.sub(r"\\D", "", text)))),
)
started, done = marks[0]
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1000
rest = summary.read - done
print(json.dumps([summary.read, rest / (time.monotonic() - started), peak]))
"""


class Run(NamedTuple):
    """The rate is in records a second."""

    records: int
    rate: float
    megabytes: float


def _run(inputs: Sequence[Path], model: str) -> Run:
    command = [sys.executable, "-c", DRIVER, inputs[0].with_name("out.jsonl.gz"), model]
    return Run(*json.loads(subprocess.check_output(command, input=" ".join(map(str, inputs)), text=True)))


def _row(work: str, tenth: Run, whole: Run) -> Row:
    ours = f"{rounded(whole.rate)} records/s; driver {whole.megabytes:.0f} MB"
    result = f"{whole.rate / tenth.rate:.0%}"
    return Row(work, ours, f"a tenth {rounded(tenth.rate)}; {tenth.megabytes:.0f} MB", result, "85%; 500 MB")


def _proteins(folder: Path) -> Iterator[Row]:
    proteins = [one for one in records(ECOLI) if len(one.sequence) <= LONGEST]
    layouts = {
        "one gzip": lambda count: [write_copies(folder / "all.faa.gz", proteins, range(count))],
        "one uncompressed file": lambda count: [write_copies(folder / "all.faa", proteins, range(count))],
        f"{MILLION // PER_FILE:,} files": lambda count: [
            write_copies(folder / f"{first}.faa", proteins, range(first, first + PER_FILE))
            for first in range(0, count, PER_FILE)
        ],
    }
    for name, written in layouts.items():
        tenth, whole = (_run(written(count), "membrane-linear") for count in (MILLION // 10, MILLION))
        assert whole.records == MILLION
        yield _row(f"A million proteins in {name}", tenth, whole)


def _abstracts(folder: Path) -> Row:
    paths = [folder / f"{number}.xml.gz" for number in range(FILES)]
    for number, path in enumerate(paths):
        with xopen(PUBMED[number % len(PUBMED)], "rb") as source, xopen(path, "wb", threads=0) as copy:
            copy.write(re.sub(rb"(<PMID [^>]*>)", rb"\g<1>%d" % (10 + number), source.read()))
    tenth, whole = _run(paths[: FILES // 10], "jnlpba"), _run(paths, "jnlpba")
    return _row(f"{FILES} PubMed files, {whole.records:,} records", tenth, whole)


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _proteins(Path(folder))
        yield _abstracts(Path(folder))
