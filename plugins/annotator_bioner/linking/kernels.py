"""Looking names up in a vocabulary. Released ones store these hashes, so they can never change.

A key's hash is a polynomial in its letters, so that of several words follows from theirs:
hash(ab) = hash(a) BASE ** len(b) + hash(b). Once mixed, its top bits choose a bucket, and its low 32 are the check.
"""

from typing import Any

import numpy as np

from annotator.plugin import Flags, Integers, compiled

BUCKET_BITS, KIND_BITS = 18, 4
MOST_WORDS = 10  # Of a name that is sought in a text.
_SIEVE_BYTES = 1 << 21
_BASE, _ODD = np.uint64(0x100000001B3), np.uint64(0x9E3779B97F4A7C15)


@compiled
def polynomials(letters: Integers, bounds: Integers) -> Integers:
    """For each key, its hash and BASE to the power of its length."""
    found = np.empty((len(bounds) - 1, 2), np.uint64)
    for key in range(len(found)):
        value, power = np.uint64(0), np.uint64(1)
        for at in range(bounds[key], bounds[key + 1]):
            value, power = value * _BASE + np.uint64(letters[at]), power * _BASE
        found[key, 0], found[key, 1] = value, power
    return found


@compiled
def bucket_and_check(value: Any) -> tuple[Any, Any]:
    """Of a number of 64 bits, or of an array of them."""
    value = (value ^ (value >> np.uint64(29))) * _ODD
    return value >> np.uint64(64 - BUCKET_BITS), (value ^ (value >> np.uint64(32))) & np.uint64(0xFFFFFFFF)


@compiled
def entries_of(buckets: Integers, entries: Integers, letters: Integers) -> Integers:
    """Those of one key. An entry is its check, and then its concept and kind in one number."""
    bucket, check = bucket_and_check(polynomials(letters, np.array([0, len(letters)]))[0, 0])
    own = entries[buckets[bucket] : buckets[bucket + np.uint64(1)]]
    return own[:, 1][own[:, 0] == check]


@compiled
def _kinds_of(buckets: Integers, entries: Integers, value: np.uint64) -> int:
    """A bit for each kind of entry that has this hash."""
    bucket, check = bucket_and_check(value)
    kinds = 0
    for at in range(buckets[bucket], buckets[bucket + np.uint64(1)]):
        if entries[at, 0] == check:
            kinds |= 1 << (int(entries[at, 1]) & ((1 << KIND_BITS) - 1))
    return kinds


@compiled
def kinds_of_words(buckets: Integers, entries: Integers, words: Integers) -> Integers:
    return np.array([_kinds_of(buckets, entries, value) for value in words[:, 0]])


@compiled
def _place_in_sieve(check: Any) -> tuple[Any, Any]:
    """A byte, and one bit of it."""
    return (np.int64(check) >> 3) & (_SIEVE_BYTES - 1), 1 << (np.int64(check) & 7)


@compiled
def sieve_of(entries: Integers) -> Integers:
    """A bit for each check. It fits the CPU's cache, as the entries do not, and rules out most keys that they lack."""
    sieve = np.zeros(_SIEVE_BYTES, np.uint8)
    for check in entries[:, 0]:
        byte, bit = _place_in_sieve(np.uint64(check))
        sieve[byte] |= bit
    return sieve


@compiled
def names_in_text(
    sieve: Integers,
    buckets: Integers,
    entries: Integers,
    words: Integers,
    kinds: Integers,
    word: Integers,
    edges: Flags,
    stops: Flags,
) -> Integers:
    """Rows of start, end and kinds, for every run of tokens that is a name. They come by start, and then by end.

    Args:
        words, kinds: The `polynomials` and the `kinds_of_words` of the distinct words; `word` is each token's.
        edges: By token, whether a name may begin or end with it.
        stops: By token, whether no name goes on into it.
    """
    found: list[Any] = [(0, 0, 0)]  # It tells Numba the type.
    for start in np.flatnonzero(edges):
        value, count = words[word[start], 0], 1
        if kinds[word[start]]:
            found.append((start, start + 1, kinds[word[start]]))
        for last in range(start + 1, len(word)):
            if stops[last] or count == MOST_WORDS:
                break
            own, power = words[word[last], 0], words[word[last], 1]
            value, count = value * power + own, count + (own != 0)
            byte, bit = _place_in_sieve(bucket_and_check(value)[1])
            together = _kinds_of(buckets, entries, value) if edges[last] & (sieve[byte] & bit != 0) else 0
            if together:
                found.append((start, last + 1, together))
    return np.array(found)[1:]


@compiled
def leftmost_longest(starts: Integers, ends: Integers) -> Integers:
    """The indices of the spans that stay, of some that come by start and then by end."""
    kept, count, reached = np.empty(len(starts), np.int64), 0, 0
    for index in range(len(starts)):
        if starts[index] >= reached and (index + 1 == len(starts) or starts[index + 1] != starts[index]):
            kept[count], count, reached = index, count + 1, ends[index]
    return kept[:count]
