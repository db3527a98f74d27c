"""bedGraph: numbers along each chromosome. Further columns, as from `bedtools unionbedg`, are further dimensions."""

import re
from array import array
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from annotator.errors import DataError
from annotator.formats.base import Fit, StreamReader
from annotator.formats.table import whole_number
from annotator.observations import BASES, BIN, observe
from annotator.options import Options
from annotator.records import Note, Record

MOST_VALUES = 300_000_000
_MISSING = ("", ".", "na", "n/a")
_HEADER = re.compile(r"\s*(#|(track|browser)\s|chr(om)?\s+(chrom)?start\s)", re.IGNORECASE)
_ROW = re.compile(r"\S+\s+\d+\s+\d+(\s+([-+]?[\d.]+(e[-+]?\d+)?|nan?))+\s*", re.IGNORECASE)


@dataclass
class _Chromosome:
    line: int
    starts: "array[int]" = field(default_factory=lambda: array("q"))
    ends: "array[int]" = field(default_factory=lambda: array("q"))
    values: "array[float]" = field(default_factory=lambda: array("f"))


class BedGraph(StreamReader):
    """A position is a bin: the longest stretch that no interval of the file cuts. One that none covers is missing."""

    name = "bedgraph"
    gives_way = True

    def fit(self, head: str, suffix: str) -> Fit:
        if suffix in (".bedgraph", ".bdg", ".bg") or re.search(r"^track .*type=bedGraph", head[:2000], re.I | re.M):
            return Fit.CERTAIN
        rows = [row for row in head.split("\n")[:50] if row.strip() and not _HEADER.match(row)]
        return Fit.LIKELY if rows and suffix != ".bed" and all(map(_ROW.fullmatch, rows)) else Fit.NONE

    def read(self, lines: Iterator[tuple[int, str]], source: str, options: Options) -> Iterator[Record | Note]:
        chromosomes, dimensions = _chromosomes(lines, source)
        # The last interval stops where its chromosome does, which need not be at the edge of a bin.
        edges = [np.append(one.starts, np.sort(one.ends)[:-1]) for one in chromosomes.values()]
        size = int(np.gcd.reduce(np.concatenate([np.zeros(0, int), *edges]))) or 1
        for name, one in chromosomes.items():
            yield _filled(Record(name, "", source=source, line=one.line), one, dimensions, size)


def _chromosomes(lines: Iterator[tuple[int, str]], source: str) -> tuple[dict[str, _Chromosome], int]:
    chromosomes, dimensions = dict[str, _Chromosome](), 0
    for number, line in lines:
        if not line.strip() or _HEADER.match(line):
            continue
        name, *cells = line.split()
        start, end = map(whole_number, [*cells, "", ""][:2])
        if start is None or end is None or start >= end or len(cells) < 3:
            raise DataError(f"{source}:{number}: a line has a chromosome, a start from 0, a greater end, and a value")
        if len(cells) - 2 != (dimensions := dimensions or len(cells) - 2):
            raise DataError(f"{source}:{number}: this line has {len(cells) - 2} values, and those above {dimensions}")
        own = chromosomes.get(name) or chromosomes.setdefault(name, _Chromosome(number))
        try:
            own.values.extend(np.nan if cell.lower() in _MISSING else float(cell) for cell in cells[2:])
        except ValueError as error:
            raise DataError(f"{source}:{number}: a value is no number: {str(error).rpartition(': ')[2]}") from None
        own.starts.append(start)
        own.ends.append(end)
    return chromosomes, dimensions


def _filled(record: Record, chromosome: _Chromosome, dimensions: int, size: int) -> Record | Note:
    order = np.argsort(chromosome.starts, kind="stable")
    starts, ends = np.array(chromosome.starts)[order], np.array(chromosome.ends)[order]
    if len(overlapping := np.flatnonzero(starts[1:] < ends[:-1])):
        return record.note(f"two of its intervals overlap at {starts[overlapping[0] + 1]:,}; give one track a file")
    if -(-int(ends[-1]) // size) * dimensions > MOST_VALUES:
        return record.note(f"it has more than {MOST_VALUES:,} values")
    # A gap comes before each interval.
    rows = np.full((2 * len(order), dimensions), np.nan, np.float32)
    rows[1::2] = np.reshape(chromosome.values, (-1, dimensions))[order]
    edges = np.column_stack([starts // size, -(-ends // size)]).ravel()
    observe(record, np.repeat(rows, np.diff(edges, prepend=0), axis=0))
    if size > 1:
        BIN[record], BASES[record] = size, int(ends[-1])
    return record
