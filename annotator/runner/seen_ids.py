"""The ids seen so far, as hashes: 24 bytes a record, and array operations on a chunk at a time."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from annotator.arrays import Integers


class _Block(NamedTuple):
    """Ids in the order of their keys, with the number of the entry that stands for each, or -1."""

    key: Integers
    check: Integers
    number: Integers
    version: Integers


class Standing(NamedTuple):
    """Where one id is kept."""

    block: _Block
    place: int

    def get(self) -> tuple[int, int]:
        return int(self.block.number[self.place]), int(self.block.version[self.place])

    def set(self, number: int, version: int) -> None:
        self.block.number[self.place], self.block.version[self.place] = number, version


class SeenIds:
    """Sorted blocks, each at least four times as long as the next, so that there are few and merging is rare."""

    def __init__(self) -> None:
        self.blocks: list[_Block] = []

    def admit(self, index: Any, first: int) -> Iterator[tuple[int, Standing]]:
        """Note the new ids of these entries, numbered from `first`. For the others, in order, yield their places."""
        while len(self.blocks) > 1 and len(self.blocks[-2].key) < 4 * len(self.blocks[-1].key):
            self._merge_last_two()
        order = np.argsort(index["key"], kind="stable")
        key, check = index["key"][order], index["check"][order]
        home, place = self._find(key, check)
        opens = np.append(True, (key[1:] != key[:-1]) | (check[1:] != check[:-1]))[: len(key)]
        new, unseen = opens & (home < 0), home < 0
        number = np.where(index["size"][order] < 0, -1, first + order)  # A deletion stands for nothing.
        home[unseen], place[unseen] = len(self.blocks), (np.cumsum(new) - 1)[unseen]
        if new.any():
            self.blocks.append(_Block(key[new], check[new], number[new], index["version"][order][new]))
        others = np.flatnonzero(~new)
        for at in others[np.argsort(order[others])].tolist():
            yield int(order[at]), Standing(self.blocks[home[at]], place[at])

    def holds(self, key: int, check: int) -> bool:
        return bool(self._find(np.array([key], np.uint64), np.array([check], np.uint32))[0][0] >= 0)

    def _merge_last_two(self) -> None:
        """Column by column, so that the older block is never held twice."""
        newer, columns = self.blocks.pop(), list(self.blocks.pop())
        places = np.searchsorted(columns[0], newer.key)
        for number, new in enumerate(newer):
            columns[number] = np.insert(columns[number], places, new)
        self.blocks.append(_Block(*columns))

    def _find(self, key: Integers, check: Integers) -> tuple[Integers, Integers]:
        """Each id's block, or -1, and its place there."""
        home, place = np.full(len(key), -1), np.zeros(len(key), int)
        for number, block in enumerate(self.blocks):
            at = np.minimum(np.searchsorted(block.key, key), len(block.key) - 1)
            found = (block.key[at] == key) & (block.check[at] == check)
            home[found], place[found] = number, at[found]
        return home, place
