"""What diagrams and views share: safe text, names, colours and captions."""

import html
import re
import zlib
from collections.abc import Iterable
from functools import cache

from annotator.records import Feature
from annotator.registry import plugins
from annotator.tasks.task import Look
from annotator.tasks.wording import Wording

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#8e44ad", "#666666", "#8a7400", "#56b4e9")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def escaped(value: object) -> str:
    return html.escape(_NOT_IN_XML.sub("\ufffd", str(value)))


def look_of(task: str, type_: str) -> Look:
    """The task's own, or a colour that depends on the type alone. The task's plugin need not be installed."""
    known = plugins().tasks.get(task)
    return (known and known.looks.get(type_)) or Look(PALETTE[zlib.crc32(type_.encode()) % len(PALETTE)])


class Colours(dict[str, str]):
    """Each type of mention gets one of its own, when it is first met."""

    def __missing__(self, type_: str) -> str:
        turned = f"hsl({len(self) * 137.5 % 360:.0f} 70% 38%)"  # Steps of the golden angle never meet.
        return self.setdefault(type_, PALETTE[len(self)] if len(self) < len(PALETTE) else turned)


@cache
def wording() -> Wording:
    """That of all the installed tasks together."""
    each = [task.wording for task in plugins().tasks.values()]
    return Wording(
        {name: title for one in each for name, title in one.titles.items()},
        {name: meanings for one in each for name, meanings in one.meanings.items()},
        tuple(headline for one in each for headline in one.headlines),
        {key: words for one in each for key, words in one.panels.items()},
        tuple(name for one in each for name in one.shown),
    )


def spaced(name: object) -> str:
    return str(name).replace("_", " ")


def title_of(name: str) -> str:
    return wording().titles.get(name) or spaced(name[:1].upper() + name[1:])


def is_counted(type_: str) -> bool:
    return not any(type_ in task.between for task in plugins().tasks.values())


def mention_of(feature: Feature) -> tuple[str, str]:
    """What joins the mentions of one thing, and what to call it."""
    given, text = feature.attributes or {}, feature.text or ""
    return str(given.get("identifier") or text.casefold()), str(given.get("name") or text)


def count_of_spans(features: Iterable[Feature]) -> int:
    """Where several models agree, that is one mention."""
    return len({(one.start, one.end) for one in features})


def first_of(count: int, most: int) -> str:
    return f"{count:,}, of which the first {most} are listed" if count > most else f"{count:,}"


def is_link(feature: Feature) -> bool:
    known = plugins().tasks.get(feature.task)
    return bool(known and feature.type in known.links)


def caption(feature: Feature) -> str:
    """Positions count from 1, as people count them."""
    score = "" if feature.score is None else f", score {feature.score}"
    return escaped(f"{feature.type} {feature.start + 1}-{feature.end}{score}")
