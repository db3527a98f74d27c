"""What a record's known features say beyond one label a letter: where they overlap, and where two of a kind meet."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags, Integers
from annotator.grammar.openings import OPENING
from annotator.records import Slot


class Span(NamedTuple):
    start: int
    end: int
    label: str
    type: str


@dataclass
class Known:
    """
    Attributes:
        labels: The record's, as they were made from the spans. If a task has changed them since, this is out of date.
        uncovered: The label of what no span covers.
        excused: The starts and ends of the stretches that train as unknown, since the grammar cannot have them.
    """

    spans: list[Span]
    labels: str
    uncovered: str
    excused: Integers = field(default_factory=lambda: np.zeros((0, 2), int))

    @cached_property
    def overlaps(self) -> list[tuple[int, int, str]]:
        """The start, the end and the two labels of each."""
        found, active = [], list[Span]()
        for span in self.spans:
            active = [one for one in active if one.end > span.start]
            found += [(span.start, min(one.end, span.end), one.label + span.label) for one in active]
            active.append(span)
        return found

    @cached_property
    def _overlap_ranges(self) -> Integers:
        return np.array([one[:2] for one in self.overlaps], int).reshape(-1, 2)

    @cached_property
    def _starts(self) -> Integers:
        return np.array([one.start for one in self.spans], int)

    def refine(self, allowed: Flags, offset: int, labels: Sequence[str]) -> None:
        """Changes the mask that the letters of `labels` give for the positions from `offset` on."""
        opening = np.array([one.endswith(OPENING) and len(one) > 1 for one in labels])
        is_known, own = ~allowed.all(axis=1), allowed.copy()
        allowed[np.ix_(is_known, opening)] = False
        within = slice(*np.searchsorted(self._starts, [offset, offset + len(allowed)]))
        for start in self._starts[within].tolist() if opening.any() else ():
            meets_its_like = start and self.labels[start - 1] == self.labels[start]
            row = own[start - offset]
            allowed[start - offset] = row & opening if meets_its_like and (row & opening).any() else row
        touching = [self.overlaps[at] for at in _touching(self._overlap_ranges, offset, offset + len(allowed))]
        for start, end, members in touching:
            allowed[max(start - offset, 0) : end - offset] |= [one[0] in members or "?" in members for one in labels]

    def excuse(self, positions: Integers) -> int:
        """Excuse these positions, and each feature that has one. Gives the number of such features."""
        ranges = np.array([one[:2] for one in self.spans], int).reshape(-1, 2)
        is_hit = np.searchsorted(positions, ranges[:, 0]) < np.searchsorted(positions, ranges[:, 1])
        self.excused = np.vstack([ranges[is_hit], np.column_stack([positions, positions + 1])])
        return int(is_hit.sum())

    def allow_excused(self, allowed: Flags, offset: int) -> None:
        changes = np.zeros(len(allowed) + 1, int)
        for column, change in zip((self.excused - offset).clip(0, len(allowed)).T, (1, -1), strict=True):
            np.add.at(changes, column, change)
        allowed[np.cumsum(changes[:-1]) > 0] = True

    def segments(self, label: str, opens: bool) -> Iterator[tuple[int, int]]:
        """The features of a label. One within another is left out.

        Two of different types that touch are one, unless the grammar `opens` features of this label.
        """
        last = None
        for span in (one for one in self.spans if one.label == label):
            if last and (span.end <= last.end or (span.start <= last.end and span.type != last.type and not opens)):
                last = last if span.end <= last.end else span._replace(start=last.start)
                continue
            yield from [last[:2]] if last else []
            last = span
        yield from [last[:2]] if last else []


KNOWN = Slot[Known]("known features")


def _touching(ranges: Integers, low: int, high: int) -> list[int]:
    return np.flatnonzero((ranges[:, 0] < high) & (ranges[:, 1] > low)).tolist()


def known_of(spans: Iterable[Span], length: int, uncovered: str) -> Known:
    """Where spans overlap, `labels` has the later one's."""
    ordered = sorted(set(spans), key=lambda one: (one.start, -one.end, one.label, one.type))
    letters = [uncovered, *{one.label: None for one in ordered}]
    codes = np.zeros(length, np.min_scalar_type(len(letters)))
    for span in ordered:
        codes[span.start : span.end] = letters.index(span.label)
    text = str(codes.data, "latin-1" if codes.itemsize == 1 else "utf-16-le")
    return Known(ordered, text.translate(dict(enumerate(letters))), uncovered)
