"""The rows of the annotated sets, and the folds of their families."""

import gzip
import hashlib
import re
from collections.abc import Iterator
from functools import cache
from typing import Any

import msgspec
from common import DATA, records

from annotator.formats.table import read_table

TEST_FOLD, TUNING_FOLD = "0", "1"
EXPERIMENTAL = {"ECO:0000269", "ECO:0000244", "ECO:0007744", "unqualified"}
Row = dict[str, Any]


@cache
def rows(name: str) -> list[Row]:
    lines = gzip.decompress((DATA / f"annotated/{name}.jsonl.gz").read_bytes()).splitlines()
    return [msgspec.json.decode(line) for line in lines]


def swissprot_rows() -> Iterator[Row]:
    yield from (row for name in ("swissprot_features", "swissprot_location") for row in rows(name))


def features(row: Row, type_: str, note: str = "") -> list[Row]:
    return [one for one in row["features"] if one["type"] == type_ and re.search(note, one["note"])]


def is_in(row: Row, places: str) -> bool:
    return bool(re.search(places, " ".join([*row["location"], *row.get("membrane", ())]), re.IGNORECASE))


@cache
def _folds() -> dict[str, str]:
    return dict(cells for _, cells in read_table(DATA / "annotated/families.tsv.gz", ("md5", "fold")))


def fold_of(sequence: str) -> str:
    """It is empty for a sequence that the families lack."""
    return _folds().get(hashlib.md5(sequence.encode()).hexdigest(), "")


@cache
def yeast() -> set[str]:
    return {one.sequence for one in records(DATA / "proteins/proteomes/yeast_UP000002311.fasta.gz")}


def is_yeast(row: Row) -> bool:
    return row["sequence"] in yeast() or "cerevisiae" in (row.get("organism") or "")
