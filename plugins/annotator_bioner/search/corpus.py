"""The documents of all the segments of an index, under one numbering."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np

from annotator.plugin import Flags, Integers, UsageError, bounds_of
from annotator_bioner.search.documents import Document
from annotator_bioner.search.storage import Segment


class Corpus:
    """A document that a later segment has withdrawn keeps its number. `size` counts those too, and `len` does not."""

    def __init__(self, segments: list[Segment]) -> None:
        self.segments, self.starts = segments, bounds_of(one.size for one in segments).tolist()
        self.base, self.size = segments[0], self.starts[-1]
        self.withdrawn = np.concatenate([np.zeros(0, int), *(one.rows("withdrawn") for one in segments[1:])])

    def __len__(self) -> int:
        return self.size - len(self.withdrawn)

    def __iter__(self) -> Iterator[tuple[int, Segment]]:
        """Each segment, after the number of its first document."""
        return zip(self.starts, self.segments, strict=False)

    @cached_property
    def standing(self) -> Flags:
        standing = np.ones(self.size, bool)
        standing[self.withdrawn] = False
        return standing

    @property
    def types(self) -> list[str]:
        return sorted(set().union(*(one.about["types"] for one in self.segments)))

    def column(self, name: str) -> Any:
        """An array with a row for each document."""
        parts = [one.rows(name) for one in self.segments]
        return np.concatenate(parts) if len(parts) > 1 else parts[0]

    def document(self, number: int) -> Document:
        at = bisect_right(self.starts, number) - 1
        segment, own = self.segments[at], number - self.starts[at]
        stored = segment.rows("shown", *segment.rows("shown bounds", own, own + 2).tolist())
        return Document.of_format_1(stored) if segment.format == 1 else Document.unpacked(stored)

    def find(self, ids: Integers) -> tuple[Integers, Integers]:
        """For the key of each id, the number and the version of the document that stands, or -1."""
        numbers, versions = np.full(len(ids), -1), np.full(len(ids), -1)
        for start, segment in self:
            found, at = segment.find("ids/keys", ids)
            own = segment.take("ids/documents", at).astype(int)
            numbers[found], versions[found] = start + own, segment.take("versions", own)
        numbers[np.isin(numbers, self.withdrawn)] = -1
        return numbers, versions

    def need_format_2(self, what: str) -> None:
        if self.base.format == 1:
            raise UsageError(f"{self.base.path} is of format 1, which lacks what {what} needs; build it again")
