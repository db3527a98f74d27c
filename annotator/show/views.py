"""Results as HTML that needs no style sheet, for the report and for notebooks."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap

from annotator.records import Feature, Result
from annotator.show.diagram import diagram
from annotator.show.markup import (
    Colours,
    caption,
    count_of_spans,
    escaped,
    first_of,
    mention_of,
    spaced,
    title_of,
    wording,
)
from annotator.tasks.columns import as_text

MOST_ROWS, MOST_VIEWS, MOST_UNDERLINES = 200, 5, 3


def view(result: Result, titled: bool = True, colours: Colours | None = None) -> str:
    facts = _facts(result)
    if result.text is None:
        rows = [(spaced(one.type), one.start + 1, one.end, one.score) for one in result.features]
        figure = f'<figure style="margin:0;overflow-x:auto">{diagram(result, titled)}</figure>'
        listing = _listing("Features", ("Type", "First", "Last", "Score"), rows)
        return f"{figure}{facts}{''.join(_chances_of_the_whole(result))}{listing}"
    colours = Colours() if colours is None else colours
    types = sorted({one.type for one in result.features})
    key = " ".join(f'<mark style="{_tint([colours[name]])}">{escaped(spaced(name))}</mark>' for name in types)
    title = f"<p><b>{escaped(result.id)}</b></p>" if titled else ""
    text = "".join(_marked(result.text, result.features, colours))
    listing = _listing("Things mentioned", ("Type", "Name", "Identifier", "As written", "Mentions"), _things(result))
    return f'{title}<div>{key}</div><p style="white-space:pre-wrap;line-height:2">{text}</p>{facts}{listing}'


def first_views(results: Sequence[Result], summary: str) -> str:
    more = f"<p>These are the first {MOST_VIEWS} of {len(results):,} results.</p>" if len(results) > MOST_VIEWS else ""
    colours = Colours()
    return f"<pre>{escaped(summary)}</pre>{''.join(view(one, True, colours) for one in results[:MOST_VIEWS])}{more}"


def _facts(result: Result) -> str:
    def fact(name: str, value: object) -> str:
        is_class = isinstance(value, str) and result.text is None and name != "original_id"
        return f"<div>{escaped(title_of(name))}: <b>{escaped(spaced(value) if is_class else as_text(value))}</b></div>"

    return f'<div style="columns:20em;margin:1em 0">{"".join(starmap(fact, result.attributes.items()))}</div>'


def _chances_of_the_whole(result: Result) -> Iterator[str]:
    """The posteriors that have one position for all the sequence."""
    for key, by_label in result.posteriors.items():
        if list(map(tuple, result.positions.get(key, ()))) == [(0, result.length)]:
            likely = sorted((one for one in by_label.items() if one[1][0] >= 0.01), key=lambda one: -one[1][0])
            listed = ", ".join(f"{escaped(spaced(label))} <b>{chance:.2f}</b>" for label, [chance] in likely)
            yield f"<p>{escaped(wording().panels.get(key) or title_of(key))}: {listed}</p>"


def _things(result: Result) -> list[tuple[object, ...]]:
    groups: dict[tuple[str, str], list[Feature]] = {}
    for one in result.features:
        groups.setdefault((one.type, mention_of(one)[0]), []).append(one)
    rows: list[tuple[object, ...]] = []
    for own in sorted(groups.values(), key=count_of_spans, reverse=True):
        first, spellings = own[0], "; ".join(dict.fromkeys(one.text or "" for one in own))
        identifier = (first.attributes or {}).get("identifier")
        rows.append((spaced(first.type), mention_of(first)[1], identifier, spellings, count_of_spans(own)))
    return rows


def _listing(title: str, header: Sequence[str], rows: Sequence[Iterable[object]]) -> str:
    head = "".join(f"<th>{name}</th>" for name in header)
    cells = ("".join(f"<td>{escaped('' if cell is None else cell)}</td>" for cell in row) for row in rows[:MOST_ROWS])
    count = f"{title}: {first_of(len(rows), MOST_ROWS)}"
    table = f"<table><tr>{head}</tr>{''.join(f'<tr>{row}</tr>' for row in cells)}</table>"
    return f"<details><summary>{count}</summary>{table}</details>"


def _tint(colours: Sequence[str]) -> str:
    """A line for each, one under the other."""
    lines = ",".join(
        f"0 {3 * at + 2}px {one},0 {3 * at + 3}px #fff" for at, one in enumerate(colours[:MOST_UNDERLINES])
    )
    return f"background:color-mix(in srgb,{colours[-1]} 20%,#fff);color:#222;box-shadow:{lines}"


def _marked(text: str, features: Sequence[Feature], colours: Colours) -> Iterator[str]:
    """Several models' features may overlap, so the text is cut at every border, and a piece names all that cover it."""
    waiting, open_ = sorted(features, key=lambda one: -one.start), list[Feature]()
    for start, end in pairwise(sorted({0, len(text), *(at for one in features for at in (one.start, one.end))})):
        while waiting and waiting[-1].start <= start:
            open_.append(waiting.pop())
        open_, piece = [one for one in open_ if one.end > start], escaped(text[start:end])
        title, own = "; ".join(map(caption, open_[:10])), [colours[one.type] for one in open_[:10]]
        yield f'<mark style="{_tint(own)}" title="{title}">{piece}</mark>' if open_ else piece
