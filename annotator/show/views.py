"""Results as HTML that needs no style sheet, for the report and for notebooks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

from annotator.records import Feature, Result
from annotator.show.diagram import diagram
from annotator.show.markup import caption, escaped, look_of

MOST_ROWS, MOST_VIEWS = 200, 5


def view(result: Result, titled: bool = True) -> str:
    attributes = ", ".join(f"{escaped(name)} <b>{escaped(value)}</b>" for name, value in result.attributes.items())
    if result.text is None:
        rows = [(one.type, one.start + 1, one.end, one.score) for one in result.features]
        listing = _table(("type", "first", "last", "score"), rows[:MOST_ROWS])
        count = f"Features: {len(rows):,}"
        if len(rows) > MOST_ROWS:
            count += f", of which the first {MOST_ROWS} are listed"
        return f"{diagram(result, titled)}<p>{attributes}</p><details><summary>{count}</summary>{listing}</details>"
    kinds = {one.type: one for one in result.features}
    key = " ".join(f'<mark style="{_tint(one)}">{escaped(name)}</mark>' for name, one in sorted(kinds.items()))
    title = f"<p><b>{escaped(result.id)}</b></p>" if titled else ""
    text = "".join(_marked(result.text, result.features))
    return f'{title}<p style="white-space:pre-wrap;line-height:1.7">{text}</p><p>{key} {attributes}</p>'


def first_views(results: Sequence[Result], summary: str) -> str:
    more = f"<p>These are the first {MOST_VIEWS} of {len(results):,} results.</p>" if len(results) > MOST_VIEWS else ""
    return f"<pre>{escaped(summary)}</pre>{''.join(map(view, results[:MOST_VIEWS]))}{more}"


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    head = "".join(f"<th>{escaped(name)}</th>" for name in header)
    cells = ("".join(f"<td>{escaped('' if cell is None else cell)}</td>" for cell in row) for row in rows)
    return f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"


def _tint(feature: Feature) -> str:
    colour = escaped(look_of(feature.task, feature.type).colour)
    return f"background:color-mix(in srgb,{colour} 22%,transparent);color:inherit;border-bottom:2px solid {colour}"


def _marked(text: str, features: Sequence[Feature]) -> Iterator[str]:
    """Several models' features may overlap, so the text is cut at every border, and a piece names all that cover it."""
    waiting, open_ = sorted(features, key=lambda one: -one.start), list[Feature]()
    for start, end in pairwise(sorted({0, len(text), *(at for one in features for at in (one.start, one.end))})):
        while waiting and waiting[-1].start <= start:
            open_.append(waiting.pop())
        open_, piece = [one for one in open_ if one.end > start], escaped(text[start:end])
        title = "; ".join(map(caption, open_[:10]))
        yield f'<mark style="{_tint(open_[-1])}" title="{title}">{piece}</mark>' if open_ else piece
