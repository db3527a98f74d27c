"""The loops over characters and hashes. Model files store these hashes, so they can never change.

A table is open-addressed: each row is a key and its number plus one, or zeros. Its length is a power of two, and
it is never full.
"""

import numpy as np

from annotator.plugin import Integers, compiled

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@compiled
def _extended(value: np.uint64, more: np.uint64) -> np.uint64:
    value = (value ^ more) * _ODD
    return value ^ (value >> _HALF)


@compiled
def _first_slot(table: Integers, key: np.uint64) -> np.uint64:
    return (key * _ODD >> _HALF) & np.uint64(len(table) - 1)


@compiled
def _slot(table: Integers, key: np.uint64) -> np.uint64:
    """Where the key is, or would go."""
    slot, last = _first_slot(table, key), np.uint64(len(table) - 1)
    while table[slot, 1] and table[slot, 0] != key:
        slot = (slot + np.uint64(1)) & last
    return slot


@compiled
def span_hashes(values: Integers, starts: Integers, ends: Integers) -> Integers:
    hashes = np.empty(len(starts), np.uint64)
    for span in range(len(starts)):
        value = _ODD
        for at in range(starts[span], ends[span]):
            value = _extended(value, values[at])
        hashes[span] = value
    return hashes


@compiled
def filled(table: Integers, keys: Integers) -> Integers:
    """Each key's number, once an empty table has taken the keys and numbered them as they first come."""
    found, count = np.empty(len(keys), np.int32), 0
    for index in range(len(keys)):
        slot = _slot(table, keys[index])
        if not table[slot, 1]:
            count += 1
            table[slot, 0], table[slot, 1] = keys[index], count
        found[index] = np.int32(table[slot, 1]) - 1
    return found


@compiled
def numbers(table: Integers, keys: Integers) -> Integers:
    """Each key's number, or -1.

    The first pass tries each key's first slot without a branch, so that the CPU waits for many slots at once.
    """
    found, displaced, count = np.empty(len(keys), np.int32), np.empty(len(keys) + 1, np.uint32), 0
    for index in range(len(keys)):
        slot = _first_slot(table, keys[index])
        found[index], displaced[count] = np.int32(table[slot, 1]) - 1, index
        count += (table[slot, 1] != 0) & (table[slot, 0] != keys[index])
    for other in displaced[:count]:
        found[other] = np.int32(table[_slot(table, keys[other]), 1]) - 1
    return found


@compiled
def append_rows(by_template: Integers, own_bounds: Integers, columns: Integers, bounds: Integers) -> None:
    """Appends each `by_template[:, own_bounds[i]:own_bounds[i + 1]]` as a row, without its -1s.

    The rows start at `columns[bounds[0]]`, and `bounds[i + 1]` becomes the end of row i. One more column is written.
    """
    count = np.uint64(bounds[0])
    for row in range(len(own_bounds) - 1):
        for at in range(np.uint64(own_bounds[row]), np.uint64(own_bounds[row + 1])):
            for template in range(len(by_template)):
                columns[count] = column = by_template[template, at]
                count += np.uint64(column >= 0)
        bounds[row + 1] = count


@compiled
def leftmost_longest(
    table: Integers, phrase: Integers, owner: Integers, keys: Integers, bounds: Integers, readers: Integers
) -> Integers:
    """Rows of start, end and phrase.

    The table has the hash of every beginning of a phrase, and `phrase[number]` is -1 unless that is a whole one.
    A phrase is not found in a sentence whose reader is its owner.
    """
    found, count = np.empty((len(keys), 3), np.int64), 0
    for sentence in range(len(bounds) - 1):
        start = bounds[sentence]
        while start < bounds[sentence + 1]:
            value, end, best = _ODD, start + 1, -1
            for at in range(start, bounds[sentence + 1]):
                value = _extended(value, keys[at])
                number = np.int64(table[_slot(table, value), 1]) - 1
                if number < 0:
                    break
                if phrase[number] >= 0 and owner[phrase[number]] != readers[sentence]:
                    end, best = at + 1, phrase[number]
            if best >= 0:
                found[count, 0], found[count, 1], found[count, 2] = start, end, best
                count += 1
            start = end
    return found[:count]
