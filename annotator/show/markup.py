"""What diagrams and views share: safe text, colours and captions."""

import html
import re
import zlib

from annotator.records import Feature
from annotator.registry import plugins
from annotator.tasks.task import Look

PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#8e44ad", "#8a7400", "#666666")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


def escaped(value: object) -> str:
    return html.escape(_NOT_IN_XML.sub("\ufffd", str(value)))


def look_of(task: str, type_: str) -> Look:
    """The task's own, or a colour that depends on the type alone. The task's plugin need not be installed."""
    known = plugins().tasks.get(task)
    return (known and known.looks.get(type_)) or Look(PALETTE[zlib.crc32(type_.encode()) % len(PALETTE)])


def is_link(feature: Feature) -> bool:
    known = plugins().tasks.get(feature.task)
    return bool(known and feature.type in known.links)


def caption(feature: Feature) -> str:
    """Positions count from 1, as people count them."""
    score = "" if feature.score is None else f", score {feature.score}"
    return escaped(f"{feature.type} {feature.start + 1}-{feature.end}{score}")
