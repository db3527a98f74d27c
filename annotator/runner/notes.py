"""A run's rejections or warnings, which may be as many as its records."""

import operator
import zlib
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, overload

import msgspec

from annotator.records import Note, Remark

MOST_LISTED = 10_000
BLOCK = 1000


def extended(notes: Sequence[Note], more: Sequence[Note]) -> Sequence[Note]:
    """The notes with more, in place if possible. They are a plain list until they are many."""
    if isinstance(notes, list) and len(notes) + len(more) > MOST_LISTED:
        notes = PackedNotes(notes)
    assert isinstance(notes, list | PackedNotes)
    notes.extend(more)
    return notes


class PackedNotes(Sequence[Note]):
    """They read like a list, and take a few bytes each, in compressed blocks."""

    def __init__(self, notes: Iterable[Note]) -> None:
        self._blocks: list[bytes] = []
        self._last: list[Note] = []
        self._unpacked: tuple[int, list[Note]] = (-1, [])
        self.extend(notes)

    def extend(self, notes: Iterable[Note]) -> None:
        for note in notes:
            self._last.append(note)
            if len(self._last) == BLOCK:
                rows = [(isinstance(one, Remark), one.source, one.line, one.id, one.reason) for one in self._last]
                self._blocks.append(zlib.compress(msgspec.msgpack.encode(list(zip(*rows, strict=True)))))
                self._last = []

    def _block(self, number: int) -> list[Note]:
        if number == len(self._blocks):
            return self._last
        if self._unpacked[0] != number:
            rows = zip(*msgspec.msgpack.decode(zlib.decompress(self._blocks[number])), strict=True)
            self._unpacked = number, [(Remark if is_remark else Note)(*fields) for is_remark, *fields in rows]
        return self._unpacked[1]

    def __len__(self) -> int:
        return BLOCK * len(self._blocks) + len(self._last)

    @overload
    def __getitem__(self, index: int) -> Note: ...
    @overload
    def __getitem__(self, index: slice) -> list[Note]: ...
    def __getitem__(self, index: int | slice) -> Note | list[Note]:
        if isinstance(index, slice):
            return [self[one] for one in range(len(self))[index]]
        number, place = divmod(range(len(self))[index], BLOCK)
        return self._block(number)[place]

    def __iter__(self) -> Iterator[Note]:
        return (note for number in range(len(self._blocks) + 1) for note in self._block(number))

    def __eq__(self, other: Any) -> bool:
        return isinstance(other, Sequence) and len(self) == len(other) and all(map(operator.eq, self, other))

    def __add__(self, other: Iterable[Note]) -> list[Note]:
        return [*self, *other]

    def __radd__(self, other: Iterable[Note]) -> list[Note]:
        return [*other, *self]
