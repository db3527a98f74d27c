"""A sequence's features and posteriors, as SVG. The report, notebooks and `plot` all show this one drawing."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from annotator.errors import UsageError
from annotator.files import PathLike, check_writable, complete_file, suffix_of
from annotator.records import Feature, Result
from annotator.registry import plugins
from annotator.show.markup import caption, escaped, is_counted, is_link, look_of, spaced, title_of, wording

WIDTH, LEFT, RIGHT = 900, 44, 880
LANE, NARROW_LANE, ARCS, CURVES = 56, 20, 46, 80  # Heights.
LETTER, DIGIT = 6.6, 5.6  # About the width of one, and of a small one.
ROWS_OF_NUMBERS = 3
SMALL = 'font-size="10" text-anchor="middle"'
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
        """A score stands above its arc, where there is room."""
        self.y += ARCS + 6
        scored: deque[tuple[float, float]] = deque(maxlen=200)  # More than fit, so the time stays linear.
        for link in links:
            left, right = self.x(link.start + 0.5), self.x(link.end - 0.5)
            rise = min(ARCS - 2, 8 + 2 * (right - left) ** 0.5)
            self.shapes.append(
                f'<path d="M{left:g} {self.y:g}A{(right - left) / 2:.2f} {rise:.0f} 0 0 1 {right:g} {self.y:g}" '
                f'fill="none" stroke="{self.colour(link.task, link.type)}" stroke-width="1.8"{_weakness(link)}>'
                f"<title>{caption(link)}</title></path>"
            )
            x, y = round((left + right) / 2, 1), round(self.y - rise - 2)
            if link.score is not None and all(abs(x - at) > 4 * DIGIT or abs(y - top) > 9 for at, top in scored):
                scored.append((x, y))
                self.text(x, y, f"{link.score:.2f}", SMALL)
        self.numbers((at + 0.5, at + 1) for link in links for at in (link.start, link.end - 1))

    def numbers(self, places: Iterable[tuple[float, int]]) -> None:
        """Each goes into the first row that has room for it, if any has."""
        free: list[float] = []
        for position, number in sorted(places):
            x, half = self.x(position), DIGIT * len(str(number)) / 2 + 1
            row = next((row for row, edge in enumerate(free) if edge <= x - half), len(free))
            if row < ROWS_OF_NUMBERS:
                free[row : row + 1] = [x + half]
                self.text(x, self.y + 11 * (row + 1), number, SMALL)
        self.y += 11 * len(free) + 5

    def score(self, feature: Feature, left: float, right: float, middle: float, height: float) -> None:
        """Within its box, lying or upright, or beside that of a single site."""
        words, x, width = f"{feature.score:.2f}", (left + right) / 2, right - left
        if feature.end - feature.start == 1:
            self.text(x + (-16 if x > WIDTH / 2 else 16), round(middle + 3.5, 1), words, SMALL)
        elif width > 4 * DIGIT + 2 and height > 9:
            self.text(round(x, 1), round(middle + 3.5, 1), words, SMALL)
        elif width > 9 and height > 4 * DIGIT:
            self.text(0, 0, words, f'{SMALL} transform="translate({x + 3.5:.1f} {middle:.1f}) rotate(-90)"')

    def lane(self, features: Sequence[Feature]) -> None:
        looks = [look_of(one.task, one.type) for one in features]
        for low, high in dict.fromkeys((look.low, look.high) for look in looks if look.band):
            inset = (high - low) / 6
            self.box(LEFT, RIGHT, self.y + LANE * (1 - high + inset), LANE * 4 * inset, 'fill="#ece9e1"')
        lane = LANE if any(look.band or look.low > 0.5 or look.high < 0.5 for look in looks) else NARROW_LANE
        for one, look in zip(features, looks, strict=True):
            top, height = self.y + lane * (1 - look.high), lane * (look.high - look.low)
            left, right = self.x(one.start), self.x(one.end)
            if one.end - one.start == 1 and is_counted(one.type):
                left, right = min(left, right - 3), max(right, left + 3)
            opacity = "" if one.score is None else f' fill-opacity="{0.2 + 0.6 * one.score:.2f}"'
            self.box(left, right, top, height, f'fill="{self.colour(one.task, one.type)}"{opacity}', caption(one))
            if one.score is not None and is_counted(one.type):
                self.score(one, left, right, top + height / 2, height)
        self.y += lane * (1 - min(look.low for look in looks))
        borders = ((one.start, one.end - 1) for one in features if is_counted(one.type))
        self.numbers({(at + 0.5, at + 1) for ends in borders for at in ends})

    def posteriors(self, task: str, curves: dict[str, list[float]], places: Sequence[tuple[int, int]] | None) -> None:
        """A line for each label; or where the task's positions are not the letters, a stem for each position."""
        if not (curves := {type_: values for type_, values in curves.items() if max(values, default=0) >= 0.01}):
            return
        self.text(LEFT, self.y + 16, wording().panels.get(task) or f"Chance of each label of {task} at each position")
        top, self.y = self.y + 22, self.y + 22 + CURVES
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
            name = spaced(type_)[:60]
            if x + 16 + LETTER * len(name) > RIGHT:
                x, self.y = LEFT, self.y + 20
            self.box(x, x + 10, self.y - 9, 10, f'fill="{colour}"')
            self.text(round(x + 15), self.y, name)
            x += 32 + LETTER * len(name)

    def note(self, words: str) -> None:
        self.y += 18
        self.text(LEFT, self.y, words, 'font-size="11" fill="#555"')


def _weakness(link: Feature) -> str:
    """A link is paler the lower its score, and dashed if it is more likely wrong than right."""
    if link.score is None:
        return ""
    dashes = ' stroke-dasharray="4 3"' if link.score < 0.5 else ""
    return f' stroke-opacity="{0.3 + 0.7 * link.score:.2f}"{dashes}'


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
    if classes := [name for name in wording().shown if isinstance(result.attributes.get(name), str)]:
        canvas.note(". ".join(f"{title_of(name)}: {spaced(result.attributes[name])}" for name in classes)[:140] + ".")
    if any(one.score is not None for one in result.features):
        of_arcs = " A dashed arc is more likely wrong than right." if links else ""
        canvas.note(f"A feature is paler the lower its score.{of_arcs}")
    height = round(canvas.y + 10)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{height}" viewBox="0 0 {WIDTH} {height}" '
        f'font-family="{FONTS}" font-size="12" fill="#222" role="img" aria-label="{escaped(result.id)}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(canvas.shapes)}</svg>'
    )


def save_diagram(result: Result, output: PathLike) -> None:
    if result.length is None:
        raise UsageError(f"{result.id} is a text, and has no diagram; 'annotator report' shows its entities")
    save_picture(diagram(result), output)


def save_picture(svg: str, output: PathLike) -> None:
    check_writable(output)
    if (suffix := suffix_of(output)) not in (".svg", ".png") and str(output) != "-":
        raise UsageError(f"cannot tell the kind of picture from the name {output}; end it in .svg or .png")
    with complete_file(output) as file:
        if suffix == ".png":
            import resvg_py

            file.write(resvg_py.svg_to_bytes(svg_string=svg, zoom=PNG_ZOOM))
        else:
            file.write(svg.encode() + b"\n")
