"""Which letters a state may emit, given those before."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from annotator.arrays import Flags, Integers


class Spelling(NamedTuple):
    """The letters up to the state's own must end in one of `required`, if there are any, and in none of `forbidden`."""

    required: tuple[str, ...] = ()
    forbidden: tuple[str, ...] = ()

    @property
    def order(self) -> int:
        """How many letters it looks back."""
        return max(map(len, (*self.required, *self.forbidden)), default=1) - 1

    def allows(self, letters: Callable[[int], Integers]) -> Flags:
        """For many positions at once. `letters(back)` has the code points that far before each."""

        def ends_in(words: tuple[str, ...]) -> Flags:
            found = np.zeros(len(letters(0)), bool)
            for word in words:
                found |= np.logical_and.reduce([letters(back) == ord(one) for back, one in enumerate(word[::-1])])
            return found

        return (ends_in(self.required) if self.required else True) & ~ends_in(self.forbidden)


def spellings_of(length: int, letters: list[str], spells: list[str], avoids: list[str]) -> tuple[Spelling, ...]:
    """For each state of a block. Like ties, a list of letters repeats, and ends at the last state."""
    found = []
    for place in range(length):
        own = letters[(place - length) % len(letters)] if letters else "."
        starts = {word[: place + 1] for word in spells}
        required = starts if spells else set() if own == "." else set(own)
        found.append(Spelling(tuple(sorted(required)), tuple(sorted(avoids)) if place == length - 1 else ()))
    return tuple(found)
