"""The residues of a batch, and those of them that fold together and can form bonds."""

import re
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from annotator.plugin import Batch, DenseWindow, Features, Flags, Floats, Integers, Record, bounds_of, code_points
from annotator_proteins import BACKGROUND, LETTERS, STANDARD, class_members, mixtures, substituted, symbols_of

CYSTEINE, BEYOND = LETTERS.index("C"), len(LETTERS)
# For each of LETTERS and for BEYOND: its residue, and then its classes.
RESIDUES = np.vstack([mixtures(), np.zeros(len(STANDARD), np.float32)])
CLASSES = RESIDUES @ class_members()
_SOLUBLE = str.maketrans("IOP", "+++")
_CROSSING = re.compile("(?<=(.))([MB]+)(?=(.?))")


class Chains:
    """Proteins end to end: protein i has the residues `bounds[i]:bounds[i + 1]`.

    Args:
        whole: They are full-length, and have their membrane annotation.
    """

    def __init__(self, records: Sequence[Record], whole: bool) -> None:
        self.records, self.whole, self.symbols = records, whole, symbols_of(records)
        self.bounds = bounds_of(len(record.sequence) for record in records)

    def vary(self, fraction: float, random: np.random.Generator) -> "Chains":
        """Replace this fraction of the residues. No cysteine comes or goes."""
        varied = substituted(self.symbols, fraction, random)
        self.symbols = np.where((varied == CYSTEINE) | (self.symbols == CYSTEINE), self.symbols, varied)
        return self

    @cached_property
    def owner(self) -> Integers:
        return np.repeat(np.arange(len(self.records)), np.diff(self.bounds))

    @cached_property
    def exposed(self) -> Flags:
        if not self.whole:
            return np.ones(len(self.symbols), bool)
        return code_points("".join(map(_exposure, self.records))) == ord("+")

    def around(self, owners: Integers, places: Integers, offsets: Integers) -> Integers:
        """`[place, offset]`: the symbol there, or BEYOND."""
        at = (self.bounds[owners] + places)[:, None] + offsets
        within = (at >= self.bounds[owners, None]) & (at < self.bounds[owners + 1, None])
        return np.where(within, self.symbols.take(at, mode="clip"), BEYOND)

    def counts(self, chosen: Flags) -> Floats:
        """`[protein, residue]`, among the chosen positions."""
        return tallies(self.owner[chosen], self.symbols[chosen], len(self.records))


def cysteines_of(records: Sequence[Record]) -> Batch:
    """One sequence for each protein that has any."""
    chains = Chains(records, False)
    cysteines = np.flatnonzero(chains.symbols == CYSTEINE)
    counts = np.diff(np.searchsorted(cysteines, chains.bounds))
    starts, owners = cysteines - np.repeat(chains.bounds[:-1], counts), np.flatnonzero(counts)
    return Batch(records, bounds_of(counts[owners]), owners, starts, starts + 1)


def dense(features: Features, width: int) -> Floats:
    """`[position, feature]`."""
    return features.spaced if isinstance(features, DenseWindow) else features.scores(np.eye(width, dtype=np.float32))


def tallies(rows: Integers, symbols: Integers, count: int) -> Floats:
    """`[row, residue]`: how often each residue goes with each row."""
    pairs = np.bincount(rows * len(RESIDUES) + symbols, minlength=count * len(RESIDUES))
    return pairs.reshape(count, len(RESIDUES)).astype(np.float32) @ RESIDUES


def enrichment(counts: Floats) -> Floats:
    """How far each residue and class is from its usual frequency, as a log-ratio that few counts keep near 0."""
    usual = np.append(BACKGROUND, BACKGROUND @ class_members())
    seen = np.hstack([counts, counts @ class_members()])
    return np.log((seen + 30 * usual) / ((counts.sum(axis=1, keepdims=True) + 30) * usual))


def one_of(values: Integers, edges: Sequence[int]) -> Floats:
    """An indicator for each band. A band starts at each edge, and one comes before the first."""
    return np.eye(len(edges) + 1, dtype=np.float32)[np.searchsorted(edges, values, side="right")]


def _exposure(record: Record) -> str:
    """A + for each residue that may be in a bond.

    No signal peptide is. Of a helical membrane protein only the outside is, and of a barrel the side with more
    cysteines. Half of each membrane segment counts with either side, since bonds often hold the end of a helix.
    """
    labels = record.annotations["membrane"].labels or "I" * len(record.sequence)
    if "M" not in labels and "B" not in labels:
        return labels.translate(_SOLUBLE)
    sides = _CROSSING.sub(lambda run: (run[1] * (len(run[2]) // 2)).ljust(len(run[2]), run[3] or "-"), labels)
    cysteines = (
        [side for side, residue in zip(sides, record.sequence, strict=True) if residue == "C"] if "P" in sides else []
    )
    open_ = "P" if cysteines.count("P") > cysteines.count("O") else "O"
    return sides.replace(open_, "+")
