"""The tables of a grammar's TOML, with their keys and types."""

from typing import Annotated, Any, Literal, TypeVar

import msgspec

from annotator.errors import DataError, suggestion

Table = TypeVar("Table", bound=msgspec.Struct)
Probability = Annotated[float, msgspec.Meta(ge=0, le=1)]
Word = Annotated[str, msgspec.Meta(min_length=1)]
Choices = list[str] | dict[str, Probability]


class BlockTable(msgspec.Struct):
    label: str | None = None
    length: int | tuple[int, int | float] | None = None
    tie: str | list[str] | None = None
    like: str | None = None
    next: Choices = []
    letters: Word | list[Word] | None = None
    spells: list[Word] | None = None
    avoids: list[Word] | None = None
    order: Annotated[int, msgspec.Meta(ge=0, le=10)] | None = None
    opens: bool | None = None
    stay: Probability | None = None
    lengths: list[Probability] | None = None
    fixed: bool = False


class LabelTable(msgspec.Struct, frozen=True, omit_defaults=True):
    """What a run of a label is. Without a type it is no feature."""

    type: Word | None = None
    strand: Literal["+", "-"] | None = None
    phase: Literal[0, 1, 2] | None = None


class GrammarTable(msgspec.Struct):
    format: int
    name: str
    begin: Choices
    end: list[str]
    labels: dict[str, str | dict[str, Any]]
    blocks: dict[str, Any]
    alphabet: str = ""
    emissions: dict[str, dict[str, float | list[float]]] = {}
    fixed: bool = False


def converted(table: Any, type_: type[Table], where: str) -> Table:
    for key in table if isinstance(table, dict) else ():
        if key not in type_.__struct_fields__:
            raise DataError(f"{where} has the unknown key '{key}'; {suggestion(key, type_.__struct_fields__)}")
    try:
        return msgspec.convert(table, type_)
    except msgspec.ValidationError as error:
        raise DataError(f"{where}: {error}") from None
