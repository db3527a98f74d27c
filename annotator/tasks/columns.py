"""The columns that a task gives the table of one row a record."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import msgspec

from annotator.records import Result


def as_text(value: Any) -> str:
    """An attribute as one cell."""
    if isinstance(value, list) and all(isinstance(one, str) for one in value):
        return "; ".join(value)
    return msgspec.json.encode(value).decode() if isinstance(value, list | dict) else str(value)


@dataclass(frozen=True)
class Column:
    """Tasks may share one. In a table of text, `value` sees a result with a single feature.

    Attributes:
        type: `str`, `int` or `float`.
        value: None makes an empty cell. A position in a sequence counts from 1.
        choices: All its values, if they are few. Then `--keep` can refuse a misspelt one.
        order: Columns stand in this order, and at a tie in that of their tasks.
        reads_letters: It is empty for a result that was saved without its sequence.
        counts: The feature type that it counts.
        attribute: The result's attribute that it shows.
    """

    name: str
    type: type
    value: Callable[[Result], Any]
    choices: tuple[str, ...] = ()
    order: int = 50
    reads_letters: bool = False
    counts: str | None = None
    attribute: str | None = None

    @classmethod
    def of_attribute(cls, name: str, type: Any = str, **settings: Any) -> Self:
        return cls(name, type, lambda result: result.attributes.get(name), attribute=name, **settings)

    @classmethod
    def of_first(cls, name: str, type: Any, feature: str, field: str, **settings: Any) -> Self:
        """A field or an attribute of the first feature of that type."""

        def value(result: Result) -> Any:
            found = next((one for one in result.features if one.type == feature), None)
            return found and getattr(found, field, (found.attributes or {}).get(field))

        return cls(name, type, value, **settings)

    @classmethod
    def of_count(cls, name: str, feature: str, **settings: Any) -> Self:
        return cls(name, int, lambda result: len(result.features_of(feature)), counts=feature, **settings)

    @classmethod
    def of_all_features(cls, task: str) -> Self:
        """As in coil:12-40;coil:55-90."""

        def value(result: Result) -> str:
            return ";".join(f"{one.type}:{one.start + 1}-{one.end}" for one in result.features if one.task == task)

        return cls(task, str, value)
