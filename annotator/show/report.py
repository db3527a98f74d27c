"""One offline page for a run.

The page holds a row of plain text for each record. The records' views are in gzipped chunks, and the browser unpacks
one when a row of it is opened.
"""

import base64
import gzip
import hashlib
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import NamedTuple

import msgspec

from annotator.formats.base import Account
from annotator.records import Result
from annotator.show.listing import Listing
from annotator.show.markup import Colours, escaped
from annotator.show.overview import Overview, account_of
from annotator.show.views import view

MOST_RECORDS = 25_000
MOST_BYTES = 60_000_000  # Of packed views and of texts. Past it, no more records are listed.
CHUNK = 100
PROMPT, TEXT_PROMPT = "Search, or type a condition such as length<300", 'Search the texts; "quotes" find whole words'


class Report(NamedTuple):
    """The page, how many records it counts, and how many of them it lists."""

    page: str
    counted: int
    listed: int


def report_of(
    results: Iterable[Result], title: str, most: int = MOST_RECORDS, account: Account | None = None
) -> Report:
    overview, listing, colours = Overview(), Listing(), Colours()
    chunks, views, size = list[str](), list[str](), 0
    for result in results:
        overview.add(result)
        if len(listing.results) < most and size < MOST_BYTES:
            listing.add(result)
            views.append(view(result, False, colours))
            size += len(result.text or "")
        if len(views) == CHUNK:
            chunks.append(_packed(views))
            views, size = [], size + len(chunks[-1])
    listed, script = len(listing.results), "\n".join(map(_resource, ("report_rows.js", "report_page.js")))
    partial = f"The list has only the first {listed:,}; the numbers above count them all."
    page = Template(_resource("report.html")).substitute(
        title=escaped(title),
        style=_resource("report.css"),
        headlines=overview.headlines(),
        account=account_of(account, list(listing.tasks)),
        placeholder=escaped(TEXT_PROMPT if overview.are_texts else PROMPT),
        charts=overview.charts(),
        partial=partial if listed < overview.records else "",
        # No text can close the element.
        data=msgspec.json.encode(listing.data() | {"chunk": CHUNK}).decode().replace("<", "\\u003c"),
        chunks="".join(f'<script type="text/plain" class="views">{one}</script>' for one in (*chunks, _packed(views))),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
    return Report(page, overview.records, listed)


def _packed(views: list[str]) -> str:
    return base64.b64encode(gzip.compress(msgspec.json.encode(views), 6, mtime=0)).decode()


def _resource(name: str) -> str:
    return files(__package__).joinpath(name).read_text("utf-8")
