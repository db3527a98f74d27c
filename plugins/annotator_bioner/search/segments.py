"""From counted documents to the arrays of one segment."""

from collections.abc import Iterable, Iterator

import numpy as np

from annotator_bioner.search.documents import FIELDS, Counted
from annotator_bioner.search.latent import write_latent
from annotator_bioner.search.postings import Postings
from annotator_bioner.search.storage import Arrays, Segment

RUN_BYTES = 4_000_000  # Of packed documents.


def runs(documents: Iterable[Counted]) -> Iterator[list[Counted]]:
    """There is always one, though it may be empty."""
    run, size = list[Counted](), 0
    for one in documents:
        if size > RUN_BYTES:
            yield run
            run, size = [], 0
        run.append(one)
        size += len(one.document) + 100
    yield run


def write_segment(documents: Iterable[Counted], arrays: Arrays, dimensions: int, base: Segment | None = None) -> int:
    """Gives the number of documents. Without any, there can be no first segment, and nothing is written."""
    fields, ids, types = [Postings(name, arrays) for name in FIELDS], bytearray(), dict[str, int]()
    for name in ("shown bounds", "concepts/bounds"):
        arrays.extend(name, [0], "<i8")
    for run in runs(documents):
        for number, field in enumerate(fields):
            field.add([one.fields[number] for one in run])
        ids += b"".join(one.id for one in run)
        arrays.extend("versions", [one.version for one in run], "<i4")
        arrays.extend("years", [one.year for one in run], "<u2")
        arrays.extend("concepts/types", [types.setdefault(own, len(types)) for one in run for own in one.types], "<u2")
        _extend_ragged(arrays, "shown", "shown bounds", [one.document for one in run], "u1")
        _extend_ragged(arrays, "concepts/keys", "concepts/bounds", [one.concepts for one in run], "<u8")
    if not ids and base is None:
        return 0
    order = np.argsort(keys := np.frombuffer(ids, "<u8"))
    arrays.extend("ids/keys", keys[order], "<u8")
    arrays.extend("ids/documents", order, "<u4")
    for field in fields:
        field.write(base)
    for field in fields[:2]:
        write_latent(field, dimensions, base)
    arrays.about |= {"documents": len(keys), "types": list(types), "dimensions": dimensions}
    return len(keys)


def _extend_ragged(arrays: Arrays, name: str, bounds: str, rows: list[bytes], dtype: str) -> None:
    arrays.extend(name, values := np.frombuffer(b"".join(rows), dtype), dtype)
    before = arrays.growing[name][0].shape[0] - len(values)
    arrays.extend(bounds, before + np.cumsum(list(map(len, rows)), dtype=int) // values.itemsize, "<i8")
