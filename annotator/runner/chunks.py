"""What a worker makes of a shard. It is packed so that the driver need not look at single records."""

import io
from collections import Counter
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

import msgspec
import numpy as np

from annotator.files.compression import packed, unpacked
from annotator.records import Note, Remark, Result

# `key` and `check` are a hash of the id. A record without a version, and a deletion's size, have -1.
INDEX = np.dtype([("key", "<u8"), ("check", "<u4"), ("version", "<i4"), ("size", "<i4")])
LEFT_OUT = "left out by --keep"


class Entry(NamedTuple):
    """One record's output, and what the merge must know of it.

    A deletion has no text. A record that `--keep` leaves out has an empty one, and LEFT_OUT as its tally.
    """

    id: str
    line: int
    version: int | None
    text: bytes | None
    tally: dict[str, int]


class Chunk(msgspec.Struct, omit_defaults=True):
    """The outcome for some records of one source.

    Attributes:
        index: One INDEX for each entry.
        body: Their texts, end to end, as one gzip member, which a compressed output takes as it is.
        details: Their ids, lines and tallies, as MessagePack in gzip.
        tally: The sum of their tallies.
        constrained: The keys of the rows of the user's tables that were used.
        skipped: The reason of each record that was skipped.
        empty: The source holds nothing.
        attributes: The names of those that its records came with.
    """

    source: str
    index: bytes = b""
    body: bytes = b""
    details: bytes = b""
    tally: dict[str, int] = {}
    rejected: list[Note] = []
    warnings: list[Remark] = []
    constrained: list[str] = []
    skipped: list[str] = []
    empty: bool = False
    attributes: list[str] = []

    def fill(self, entries: Sequence[Entry]) -> None:
        rows = [
            (*hashed(one.id), -1 if one.version is None else one.version, -1 if one.text is None else len(one.text))
            for one in entries
        ]
        self.index = np.array(rows, INDEX).tobytes()
        self.body = packed(b"".join(one.text or b"" for one in entries))
        self.details = packed(msgspec.msgpack.encode([(one.id, one.line, one.tally) for one in entries]))
        tally = Counter[str]()
        for one in entries:
            for key, count in one.tally.items():
                tally[key] += count
        self.tally = dict(tally)

    def entries(self) -> list[Entry]:
        index, body = np.frombuffer(self.index, INDEX), io.BytesIO(unpacked(self.body))
        details = msgspec.msgpack.decode(unpacked(self.details), type=list[tuple[str, int, dict[str, int]]])
        return [
            Entry(id_, line, None if version < 0 else version, None if size < 0 else body.read(size), tally)
            for (id_, line, tally), (_, _, version, size) in zip(details, index.tolist(), strict=True)
        ]

    def results(self) -> list[Result]:
        """If its texts were not rendered, they are results in MessagePack."""
        return [msgspec.msgpack.decode(entry.text, type=Result) for entry in self.entries() if entry.text]


def hashed(id_: str) -> tuple[int, int]:
    """96 bits: among a billion ids, the chance that any two are taken for one is under 1e-11."""
    digest = blake2b(id_.encode(errors="replace"), digest_size=12).digest()
    return int.from_bytes(digest[:8]), int.from_bytes(digest[8:])
