"""One offline page for a run.

The page holds a row of plain text for each record. The records' views are in gzipped chunks, and the browser unpacks
one when a row of it is opened.
"""

import base64
import gzip
import hashlib
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import NamedTuple

import msgspec

from annotator.records import Result
from annotator.show.markup import escaped
from annotator.show.overview import Overview, classes_of, is_counted
from annotator.show.views import view

MOST_RECORDS = 25_000
MOST_BYTES = 60_000_000  # Of packed views. Past it, no more records are listed.
CHUNK = 100


class Report(NamedTuple):
    """The page, how many records it counts, and how many of them it lists."""

    page: str
    counted: int
    listed: int


def report_of(results: Iterable[Result], title: str, most: int = MOST_RECORDS) -> Report:
    overview, rows, chunks, views, size = Overview(), list[object](), list[str](), list[str](), 0
    for result in results:
        overview.add(result)
        if len(rows) < most and size < MOST_BYTES:
            rows.append(_row(result))
            views.append(view(result, titled=False))
        if len(views) == CHUNK:
            chunks.append(_packed(views))
            views, size = [], size + len(chunks[-1])
    partial = f"The table lists only the first {len(rows):,}; the charts count them all."
    script, data = _resource("report.js"), {"rows": rows, "chunks": [*chunks, _packed(views)], "chunk": CHUNK}
    page = Template(_resource("report.html")).substitute(
        title=escaped(title),
        records=f"{overview.records:,}",
        partial=partial if len(rows) < overview.records else "",
        overview=overview.html(),
        data=msgspec.json.encode(data).decode().replace("<", "\\u003c"),  # No text can close the element.
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return Report(page, overview.records, len(rows))


def _row(result: Result) -> list[object]:
    """The cells, and then the further words that a search finds."""
    about = result.description or "" if result.text is None else result.text.partition("\n")[0]
    counts = Counter(one.type for one in result.features if is_counted(one.type))
    return [
        result.id,
        about[:300],
        result.length or len(result.text or ""),
        ", ".join(classes_of(result).values()),
        ", ".join(f"{count} {type_.replace('_', ' ')}" for type_, count in counts.items()),
        "\n".join(dict.fromkeys(one.text for one in result.features if one.text)),
    ]


def _packed(views: list[str]) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(views), 6, mtime=0)).decode()


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
