"""A model's card and its tables of weights, as text and as a picture."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from annotator.arrays import Floats, Integers
from annotator.models.tables import Table
from annotator.show.diagram import FONTS
from annotator.show.markup import escaped
from annotator.tasks.task import Model

MOST_DRAWN = 64  # Rows, and columns.
CELL, LETTER = 16, 6.6


def facts_of(model: Model) -> dict[str, Any]:
    labeller, graph = model.labeller, model.labeller.grammar.graph
    return {
        "task": model.task.name,
        "kind": labeller.name,
        "grammar": f"{labeller.grammar.blocks.name}, with {graph.states:,} states and {graph.arcs:,} arcs",
        "labels": dict(labeller.grammar.blocks.labels),
        "encoders": [f"{one.name}, with {one.width:,} features" for one in labeller.encoders],
        "weights": f"{model.weights.size:,}, of which {np.count_nonzero(model.weights):,} are not zero",
        "decoder": model.decoder,
        "requires": list(model.requires),
        "sha256": model.digest,
        **model.card,
    }


def card_lines(facts: Mapping[str, Any], indent: str = "") -> Iterator[str]:
    for name, value in facts.items():
        if isinstance(value, Mapping) and any(
            isinstance(one, Mapping | list) or len(str(one)) > 30 for one in value.values()
        ):
            yield f"{indent}{name}"
            yield from card_lines(value, indent + "  ")
        elif isinstance(value, Mapping):
            yield f"{indent}{name}: " + ", ".join(
                f"{key} {one}".strip() for key, one in value.items() if one is not None
            )
        elif isinstance(value, list):
            yield from (f"{indent}{name}: {one}" for one in value)
        else:
            yield f"{indent}{name}: {value}"


def _strengths(table: Table, name: str) -> Floats:
    """A feature's weight counts only beside its weight in the other rows, and a probability likewise."""
    values = table.values
    is_compared = name.startswith(("features", "emissions")) & (np.sum(~np.isnan(values), axis=0) > 1)
    return np.nan_to_num(values - np.where(is_compared, np.nanmean(values, axis=0), 0), nan=-np.inf)


def table_lines(name: str, table: Table, most: int) -> Iterator[str]:
    """A line a row, without its zeros. A long one has only its strongest."""
    yield f"{name} ({table.unit})"
    width, strengths = max(map(len, table.rows)), _strengths(table, name)
    for row, values, own in zip(table.rows, table.values, strengths, strict=True):
        present = np.flatnonzero(~np.isnan(values) & ((values != 0) | (table.unit == "value")))
        is_cut = len(present) > max(most, 64 if name == "lengths" else 25)
        shown = present[np.argsort(-own[present], kind="stable")[:most]] if is_cut else present
        cells = ", ".join(f"{table.columns[at]} {values[at]:.4g}" for at in shown)
        yield f"  {row:{width}}  {cells}" + (f", and {len(present) - most:,} weaker" if is_cut else "")


def _drawn_columns(table: Table, name: str) -> Integers:
    if name.startswith(("features", "emissions")):
        return np.sort(np.argsort(-_strengths(table, name).max(axis=0), kind="stable")[:MOST_DRAWN])
    return np.arange(min(len(table.columns), MOST_DRAWN))


def _colour(value: float, largest: float) -> str:
    depth = (abs(value) / largest) ** 0.6 if largest else 0
    return "#" + "".join(
        f"{round(255 - depth * (255 - part)):02x}" for part in ((8, 69, 148) if value >= 0 else (178, 24, 43))
    )


def heat_maps(tables: Mapping[str, Table]) -> str:
    """As SVG. Blue is above zero, and red below."""
    parts, top, width = list[str](), 10.0, 600.0
    for name, table in tables.items():
        columns, rows = _drawn_columns(table, name), table.rows[:MOST_DRAWN]
        values, names = table.values[: len(rows), columns], [table.columns[at][:24] for at in columns]
        sizes = abs(np.nan_to_num(values))
        # Values such as means and variances have a unit of their own in each column.
        largest = sizes.max(axis=0) if table.unit == "value" else np.full(len(columns), sizes.max())
        part = f"; {len(rows)} x {len(columns)} of {len(table.rows):,} x {len(table.columns):,}"
        scale = "a scale a column" if table.unit == "value" else f"the darkest is {sizes.max():.3g}"
        title = f"{name}: {table.unit}; {scale}" + (part if values.shape != table.values.shape else "")
        parts.append(f'<text x="10" y="{top + 14:g}" font-weight="bold" font-size="13">{escaped(title)}</text>')
        left, top = 16 + LETTER * min(max(map(len, rows)), 24), top + 30 + LETTER * max(map(len, names))
        for at, column in enumerate(names):
            place = f"translate({left + CELL * at + 12:g} {top - 4:g}) rotate(-90)"
            parts.append(f'<text transform="{place}">{escaped(column)}</text>')
        for row, own in zip(rows, values, strict=True):
            parts.append(f'<text x="{left - 4:g}" y="{top + 12:g}" text-anchor="end">{escaped(row[:24])}</text>')
            parts += (
                f'<rect x="{left + CELL * at:g}" y="{top:g}" width="{CELL}" height="{CELL}" stroke="#ccc" '
                f'fill="{_colour(own[at], largest[at])}"><title>{own[at]:.4g}</title></rect>'
                for at in np.flatnonzero(~np.isnan(own))
            )
            top += CELL
        top, width = top + 20, max(width, left + CELL * len(columns) + 10)
    size = f'width="{width:.0f}" height="{top:.0f}"'
    head = f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="{FONTS}" font-size="11">'
    return f'{head}<rect {size} fill="#fff"/>{"".join(parts)}</svg>'
