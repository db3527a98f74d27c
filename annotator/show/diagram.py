"""A sequence's features and posteriors, as SVG. The report, notebooks and `plot` all show this one drawing."""

from collections.abc import Iterator, Sequence

import numpy as np

from annotator.errors import UsageError
from annotator.files import PathLike, check_writable, complete_file, suffix_of
from annotator.records import Feature, Result
from annotator.registry import plugins
from annotator.show.markup import caption, escaped, is_link, look_of

WIDTH, LEFT, RIGHT = 900, 44, 880
LANE, ARCS, CURVES = 56, 46, 80  # Heights.
LETTER = 6.6  # About the width of one.
PNG_ZOOM = 3
FONTS = "Helvetica, Arial, Liberation Sans, DejaVu Sans, sans-serif"


class _Canvas:
    """Panels are added from the top down."""

    def __init__(self, length: int) -> None:
        self.length, self.y = length, 8.0
        self.shapes: list[str] = []
        self.legend: dict[str, str] = {}

    def x(self, position: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * position / self.length, 1)

    def text(self, x: float, y: float, words: object, style: str = "") -> None:
        self.shapes.append(f'<text x="{x:g}" y="{y:g}" {style}>{escaped(words)}</text>')

    def box(self, left: float, right: float, top: float, height: float, style: str, title: str = "") -> None:
        size = f'x="{left:g}" y="{top:.1f}" width="{max(right - left, 0.6):.1f}" height="{height:.1f}"'
        self.shapes.append(f"<rect {size} {style}>{title and f'<title>{title}</title>'}</rect>")

    def colour(self, task: str, type_: str) -> str:
        return self.legend.setdefault(type_, escaped(look_of(task, type_).colour))

    def arcs(self, links: Sequence[Feature]) -> None:
        self.y += ARCS
        for link in links:
            left, right = self.x(link.start + 0.5), self.x(link.end - 0.5)
            rise = min(ARCS - 2, 8 + 2 * (right - left) ** 0.5)
            self.shapes.append(
                f'<path d="M{left:g} {self.y:g}A{(right - left) / 2:.2f} {rise:.0f} 0 0 1 {right:g} {self.y:g}" '
                f'fill="none" stroke="{self.colour(link.task, link.type)}" stroke-width="1.8"{_weakness(link)}>'
                f"<title>{caption(link)}</title></path>"
            )

    def lane(self, features: Sequence[Feature]) -> None:
        looks = [look_of(one.task, one.type) for one in features]
        for low, high in dict.fromkeys((look.low, look.high) for look in looks if look.band):
            inset = (high - low) / 6
            self.box(LEFT, RIGHT, self.y + LANE * (1 - high + inset), LANE * 4 * inset, 'fill="#ece9e1"')
        for one, look in zip(features, looks, strict=True):
            top, height = self.y + LANE * (1 - look.high), LANE * (look.high - look.low)
            fill = f'fill="{self.colour(one.task, one.type)}"'
            self.box(self.x(one.start), self.x(one.end), top, height, fill, caption(one))
        self.y += LANE

    def posteriors(self, task: str, curves: dict[str, list[float]], places: Sequence[tuple[int, int]] | None) -> None:
        """A line for each label; or where the task's positions are not the letters, a stem for each position."""
        if not (curves := {type_: values for type_, values in curves.items() if max(values, default=0) >= 0.01}):
            return
        top, self.y = self.y + 12, self.y + 12 + CURVES
        self.box(LEFT, RIGHT, top, CURVES, 'fill="none" stroke="#ccc"')
        for value, y in ((1, top + 8), (0, self.y)):
            self.text(LEFT - 5, y, value, 'text-anchor="end"')
        self.text(0, 0, "posterior", f'text-anchor="middle" transform="translate(22 {top + CURVES / 2:g}) rotate(-90)"')
        for type_, values in curves.items():
            path = self._line(values) if places is None else self._stems(values, places)
            self.shapes.append(f'<path d="{path}" fill="none" stroke="{self.colour(task, type_)}" stroke-width="1.5"/>')

    def _line(self, values: Sequence[float]) -> str:
        """At most one point for each unit of width, and none within a level stretch."""
        firsts = np.arange(0, len(values), -(-len(values) // (RIGHT - LEFT)))
        counts = np.diff(firsts, append=len(values))
        ys = np.rint(self.y - CURVES * np.add.reduceat(values, firsts) / counts)
        bends = (np.diff(ys, prepend=-1) != 0) | (np.diff(ys, append=-1) != 0)
        xs = np.round(LEFT + (RIGHT - LEFT) * (firsts + counts / 2) / self.length, 1)
        return "M" + " ".join(map("{:g} {:g}".format, xs[bends].tolist(), ys[bends].tolist()))

    def _stems(self, values: Sequence[float], places: Sequence[tuple[int, int]]) -> str:
        pairs = zip(places, values, strict=True)
        return "".join(f"M{self.x(sum(place) / 2):g} {self.y:g}v{-CURVES * value:.0f}" for place, value in pairs)

    def axis(self) -> None:
        step = next(one for one in _round_numbers() if self.length / one <= 12)
        ticks = sorted({1, *range(step, self.length - step // 3, step), self.length})
        self.y += 6
        marks = "".join(f"M{self.x(tick - 0.5):g} {self.y:g}v4" for tick in ticks)
        self.shapes.append(f'<path d="M{LEFT} {self.y:g}H{RIGHT}{marks}" stroke="#555"/>')
        self.y += 17
        for tick in ticks:
            self.text(self.x(tick - 0.5), self.y, tick, 'text-anchor="middle"')

    def key(self) -> None:
        x = float(WIDTH)
        for type_, colour in self.legend.items():
            name = type_.replace("_", " ")[:60]
            if x + 16 + LETTER * len(name) > RIGHT:
                x, self.y = LEFT, self.y + 20
            self.box(x, x + 10, self.y - 9, 10, f'fill="{colour}"')
            self.text(round(x + 15), self.y, name)
            x += 32 + LETTER * len(name)


def _weakness(link: Feature) -> str:
    """A link is paler the lower its score, and dashed if it is more likely wrong than right."""
    if link.score is None:
        return ""
    return f' stroke-opacity="{0.3 + 0.7 * link.score:.2f}"' + ' stroke-dasharray="4 3"' * (link.score < 0.5)


def _round_numbers() -> Iterator[int]:
    return (digit * 10**power for power in range(20) for digit in (1, 2, 5))


def diagram(result: Result, titled: bool = True) -> str:
    canvas = _Canvas(result.length or 1)
    if titled:
        canvas.text(LEFT, 22, f"{result.id} {result.description or ''}"[:110], 'font-size="14"')
        canvas.y += 24
    if links := [one for one in result.features if is_link(one)]:
        canvas.arcs(links)
    boxes = [one for one in result.features if not is_link(one)]
    for task in dict.fromkeys(one.task for one in boxes):
        canvas.lane([one for one in boxes if one.task == task])
    for task, by_label in result.posteriors.items():
        places, types = result.positions.get(task), getattr(plugins().tasks.get(task), "feature_types", {})
        if types or places is None:
            named = {types.get(label, label): by_label[label] for label in by_label if label in types or not types}
            canvas.posteriors(task, named, places)
    canvas.axis()
    canvas.key()
    height = round(canvas.y + 10)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="{FONTS}" font-size="12" fill="#222" role="img" aria-label="{escaped(result.id)}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(canvas.shapes)}</svg>'
    )


def save_diagram(result: Result, output: PathLike) -> None:
    check_writable(output)
    if result.length is None:
        raise UsageError(f"{result.id} is a text, and has no diagram; 'annotator report' shows its entities")
    if (suffix := suffix_of(output)) not in (".svg", ".png") and str(output) != "-":
        raise UsageError(f"cannot tell the kind of picture from the name {output}; end it in .svg or .png")
    with complete_file(output) as file:
        if suffix == ".png":
            import resvg_py

            file.write(resvg_py.svg_to_bytes(svg_string=diagram(result), zoom=PNG_ZOOM))
        else:
            file.write(diagram(result).encode() + b"\n")
