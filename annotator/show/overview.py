"""The top of a report: what was found in all the results of a run, and what became of the other records."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlencode

from annotator.formats.base import Account
from annotator.records import Result
from annotator.show.markup import count_of_spans, escaped, first_of, is_counted, mention_of, spaced, title_of, wording

BARS, MOST_REJECTED = 13, 100
MOST_NAMES = 200_000  # A count keeps at most so many names. Past that the rarer half goes, so memory stays flat.
Filters = Sequence[tuple[str, object]]  # As they stand in the page's address.


class Bar(NamedTuple):
    name: str
    records: int
    filters: Filters = ()
    meaning: str = ""


class Overview:
    """Everything is counted in records, so a bar is as long as the list that it leads to."""

    def __init__(self) -> None:
        self.records, self.are_texts, self.thinned = 0, False, False
        self.classes: dict[str, Counter[str]] = defaultdict(Counter)  # By attribute.
        self.mentions: dict[str, Counter[str]] = defaultdict(Counter)  # By feature type, as is the next.
        self.per_record: dict[str, Counter[int]] = defaultdict(Counter)
        self.names: dict[str, str] = {}  # By identifier.

    def add(self, result: Result) -> None:
        self.records, self.are_texts = self.records + 1, result.text is not None
        for name, value in result.attributes.items():
            if isinstance(value, str) and name != "original_id":
                self._count(self.classes[name], value)
        for type_ in dict.fromkeys(one.type for one in result.features):
            self.per_record[type_][count_of_spans(result.features_of(type_))] += 1
        things: dict[tuple[str, str], str] = {}
        for one in result.features:
            key, name = mention_of(one)
            things[one.type, key] = name
        for (type_, key), name in things.items():
            if key:
                self._count(self.mentions[type_], key)
            if name != key and len(self.names) < MOST_NAMES:
                self.names.setdefault(key, name)

    def _count(self, counts: Counter[str], name: str) -> None:
        counts[name] += 1
        if len(counts) > MOST_NAMES:
            self.thinned = True
            for rare, _ in counts.most_common()[MOST_NAMES // 2 :]:
                del counts[rare]

    def headlines(self) -> str:
        items = [f"<b>{self.records:,}</b> {'texts' if self.are_texts else 'sequences'} in all"]
        for attribute, values, words in (one for one in wording().headlines if one.attribute in self.classes):
            count = sum(self.classes[attribute][value] for value in values)
            link = _link(f"<b>{count:,}</b> ({count / self.records:.0%})", [(f"is.{attribute}", one) for one in values])
            items.append(f"{link} {escaped(words)}")
        return "".join(f"<li>{item}" for item in items)

    def _has_few_values(self, counts: Counter[str]) -> bool:
        """The attributes of a text come from its file, and most are no classes."""
        return len(counts) <= (counts.total() / 3 if self.are_texts else max(BARS, self.records / 2))

    def charts(self) -> str:
        """First those of the columns that the list shows."""
        classes = [name for name, counts in self.classes.items() if self._has_few_values(counts)]
        first = sorted(
            (name for name in classes if name in wording().shown), key=lambda name: name not in wording().meanings
        )
        types = sorted(filter(is_counted, self.per_record), key=lambda type_: -self.per_record[type_].total())[:BARS]
        single = [one for one in types if set(self.per_record[one]) == {1} and not self.mentions.get(one)]
        main = "".join([*map(self._of_classes, first), *(self._of_type(one) for one in types if one not in single)])
        if single:
            bars = [Bar(spaced(one), self.per_record[one][1], [(f"min.#{one}", 1)]) for one in single]
            main += _chart("Records that have a", bars)
        others = "".join(self._of_classes(name) for name in classes if name not in first)
        if not (main and others):
            return f'<div class="charts">{main}{others}</div>'
        more = f'<details><summary>More counts</summary><div class="charts">{others}</div></details>'
        return f'<div class="charts">{main}</div>{more}'

    def _of_classes(self, name: str) -> str:
        counts, meanings = self.classes[name], wording().meanings.get(name, {})
        bars = [
            Bar(spaced(one), count, [(f"is.{name}", one)], meanings.get(one, ""))
            for one, count in counts.most_common(BARS)
        ]
        if rest := counts.total() - sum(bar.records for bar in bars):
            bars.append(Bar(f"{len(counts) - BARS:,} others", rest))
        return _chart(title_of(name), bars)

    def _of_type(self, type_: str) -> str:
        if mentions := self.mentions.get(type_):
            bars = []
            for key, count in mentions.most_common(BARS):
                name = self.names.get(key, key)
                bars.append(Bar(name, count, [("mention", f"{type_}:{key}")], "" if name.casefold() == key else key))
            return _chart(f"Texts by {spaced(type_)} mentioned{' (at least)' if self.thinned else ''}", bars)
        return _chart(f"Records by {spaced(type_)} count", list(_histogram(self.per_record[type_], type_)))


def account_of(account: Account | None, tasks: Sequence[str]) -> str:
    left_out = [f"Left out by --keep: {account.left_out:,}."] if account and account.left_out else []
    if not (account and account.models):  # That of `convert` is not of the run itself.
        return (
            f"<p>Tasks: {escaped(', '.join(tasks) or 'not known')}. {''.join(left_out)} Saved results do not say which "
            "records were rejected; <code>annotator report --summary FILE</code> adds that.</p>"
        )
    models = (
        f'<span title="SHA-256 {escaped(digest)}">{escaped(Path(name).name)}</span>'
        for name, digest in account.models.items()
    )
    sentences = [f"Models: {', '.join(models)}."]
    sentences += (f"Skipped as {escaped(reason)}: {count:,}." for reason, count in account.skipped.items())
    sentences += left_out
    if not (rejected := account.rejected):
        return f"<p>{' '.join(sentences)} No record was rejected.</p>"
    count = f"Rejected: {first_of(len(rejected), MOST_REJECTED)}"
    notes = "".join(f"<li>{escaped(note)}" for note in rejected[:MOST_REJECTED])
    return f'<p>{" ".join(sentences)}</p><details id="rejected"><summary>{count}</summary><ul>{notes}</ul></details>'


def _histogram(counts: Counter[int], type_: str) -> Iterator[Bar]:
    numbers = sorted(counts)
    for number in numbers[:BARS]:
        yield Bar(str(number), counts[number], [(f"min.#{type_}", number), (f"max.#{type_}", number)])
    if rest := numbers[BARS:]:
        yield Bar(f"{rest[0]} or more", sum(map(counts.__getitem__, rest)), [(f"min.#{type_}", rest[0])])


def _link(html: str, filters: Filters) -> str:
    return f'<a class="filter" href="#{escaped(urlencode(filters, errors="replace"))}">{html}</a>' if filters else html


def _chart(title: str, bars: Sequence[Bar]) -> str:
    most = max(bar.records for bar in bars)
    rows = (
        f"<tr><th>{_link(escaped(bar.name[:60]), bar.filters)}<small>{escaped(bar.meaning)}</small>"
        f'<td>{bar.records:,}<td><div style="width:{100 * bar.records / most:.1f}%"></div>'
        for bar in bars
    )
    return f"<section><h2>{escaped(title)}</h2><table>{''.join(rows)}</table></section>"
