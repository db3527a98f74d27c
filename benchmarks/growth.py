"""Time and memory as the input grows."""

import tempfile
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path

import msgspec
from measuring import ANNOTATOR, DATA, YEAST, Row, cost, records, write_copies
from proteomes import ANNOTATE, EXAMPLES, FAST

import annotator
from annotator import Record


def _proteins(folder: Path) -> Iterator[Row]:
    proteins, once = records(YEAST), cost([*ANNOTATE, YEAST, *FAST])
    larger = write_copies(folder / "larger.faa", proteins, range(10 * len(proteins)))
    yield _growth("Yeast, and ten times yeast, `--effort fast`", once, cost([*ANNOTATE, larger, *FAST]), "linear; flat")
    titin = records(DATA / "proteins/proteomes/titin_Q8WZ42.fasta.gz")[0].sequence
    paths = [write_copies(folder / f"{n}.faa", [Record("", titin * n)], range(4)) for n in (1, 10)]
    short, long = (cost([*ANNOTATE, path]) for path in paths)
    yield _growth("Every task on four titins, and on four of ten times its length", short, long, "linear; linear")


def _growth(work: str, small, large, target: str) -> Row:
    ours = f"{small.cpu:.1f} and {large.cpu:.1f} s; {small.megabytes:.0f} and {large.megabytes:.0f} MB"
    return Row(work, ours, "", f"{large.cpu / small.cpu:.1f}x; {large.megabytes / small.megabytes:.1f}x", target)


def _parquet(folder: Path) -> Row:
    """The examples' results, over and over under new ids."""
    results, costs = annotator.annotate(EXAMPLES, effort="fast"), []
    for count in (100_000, 1_000_000):
        with (saved := folder / "saved.jsonl").open("wb") as file:
            for number, one in zip(range(count), cycle(results)):
                file.write(msgspec.json.encode(msgspec.structs.replace(one, id=str(number))) + b"\n")
        costs.append(cost([*ANNOTATOR, "convert", saved, "-o", "out.parquet"]))
    return _growth("`convert` to Parquet: 100,000 results, and a million", *costs, "linear; flat")


def rows() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as folder:
        yield from _proteins(Path(folder))
        yield _parquet(Path(folder))
