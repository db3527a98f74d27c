"""The counts at the top of a report, over all the results of a run."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from annotator.records import Result
from annotator.registry import plugins
from annotator.show.markup import escaped

BARS = 12
MOST_NAMES = 200_000  # A count keeps at most so many names. Past that the rarer half goes, so memory stays flat.


class Overview:
    def __init__(self) -> None:
        self.records, self.features = 0, Counter[str]()
        self.classes: dict[str, Counter[str]] = defaultdict(Counter)  # By attribute.
        self.mentions: dict[str, Counter[str]] = defaultdict(Counter)  # By feature type, as is the next.
        self.per_record: dict[str, Counter[int]] = defaultdict(Counter)
        self.thinned = False

    def add(self, result: Result) -> None:
        self.records += 1
        types = Counter(one.type for one in result.features)
        self.features.update(types)
        for name, value in classes_of(result).items():
            self._count(self.classes[name], value)
        for type_, count in types.items() if result.text is None else ():
            self.per_record[type_][count] += 1
        for one in result.features:
            if one.text:
                self._count(self.mentions[one.type], one.text)

    def _count(self, counts: Counter[str], name: str) -> None:
        counts[name] += 1
        if len(counts) > MOST_NAMES:
            self.thinned = True
            for rare, _ in counts.most_common()[MOST_NAMES // 2 :]:
                del counts[rare]

    def html(self) -> str:
        at_least = " (at least)" if self.thinned else ""
        charts = [_chart(name, _commonest(counts)) for name, counts in self.classes.items()]
        charts += [_chart("features", _commonest(self.features))] if self.features else []
        for type_, _ in self.features.most_common(BARS):
            if mentions := self.mentions.get(type_):
                charts.append(_chart(f"commonest {type_}{at_least}", mentions.most_common(BARS)))
            elif len(counts := self.per_record[type_]) > 1 and is_counted(type_):
                charts.append(_chart(f"records by {type_} count", _histogram(counts)))
        return "".join(charts)


def classes_of(result: Result) -> dict[str, str]:
    return {name: one for name, one in result.attributes.items() if isinstance(one, str) and name != "original_id"}


def is_counted(type_: str) -> bool:
    return not any(type_ in task.between for task in plugins().tasks.values())


def _commonest(counts: Counter[str]) -> list[tuple[str, int]]:
    common = counts.most_common(BARS)
    rest = counts.total() - sum(count for _, count in common)
    return [*common, *([(f"{len(counts) - BARS:,} others", rest)] if rest else [])]


def _histogram(counts: Counter[int]) -> list[tuple[str, int]]:
    bars = [(str(number), counts[number]) for number in sorted(counts)]
    if len(bars) <= BARS + 1:
        return bars
    return [*bars[:BARS], (f"{bars[BARS][0]} or more", sum(count for _, count in bars[BARS:]))]


def _chart(title: str, bars: Iterable[tuple[str, int]]) -> str:
    bars = list(bars)
    most = max(count for _, count in bars)
    rows = (
        f'<tr><th>{escaped(name[:60])}<td>{count:,}<td><div style="width:{100 * count / most:.1f}%"></div>'
        for name, count in bars
    )
    return f"<section><h2>{escaped(title.replace('_', ' '))}</h2><table>{''.join(rows)}</table></section>"
