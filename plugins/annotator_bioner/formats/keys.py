"""A record from named values: the columns of a table's row, or the keys of a JSON object."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from annotator.plugin import Record
from annotator_bioner.formats.citation import OTHER_NAMES, citation, plain_name, with_pmid_as_id

_NAMES = {
    "id": ("id", "docid", "documentid"),
    "title": ("title", "articletitle", "documenttitle", "primarytitle"),
    "text": ("text",),
    "abstract": ("abstract", "abstractnote", "abstracttext"),
    "pmid": ("pmid", *OTHER_NAMES["pmid"]),
}
_ROLES = {name: role for role, names in _NAMES.items() for name in names}
_PLACEHOLDERS = ("[No abstract available]", "NA", "N/A", "nan", "NaN")


@lru_cache(4096)
def role_of(key: str) -> str | None:
    return _ROLES.get(plain_name(key))


def record_from(values: Mapping[str, Any], source: str, line: int) -> Record:
    """Its text is the title, the text and the abstract, one a line. Without an id or a PMID, its id is empty.

    Raises:
        ValueError: One of those is of the wrong type.
    """
    given: dict[str, str] = {}
    others: dict[str, Any] = {}
    # A key that is spelled as we do comes before another of its role.
    for key in sorted(values, key=lambda key: key not in _NAMES):
        role, value = role_of(key), values[key]
        is_unfit_alias = key not in (*_NAMES, "_id") and not isinstance(value, str | None) and role != "id"
        if role is None or role == "pmid" or role in given or is_unfit_alias:
            others[key] = value
        elif value is not None:
            given[role] = _as_string(key, value, role == "id")
    if given.get("abstract") in _PLACEHOLDERS:
        del given["abstract"]
    text = "\n".join(filter(None, (given.get("text"), given.get("abstract"))))
    title = f"{given['title']}\n" if given.get("title") else ""
    record = Record(given.get("id", ""), title + text, "", source, line, attributes=citation(others))
    return record if record.id else with_pmid_as_id(record)


def _as_string(key: str, value: Any, is_id: bool) -> str:
    if isinstance(value, str):
        return value
    if is_id and type(value) in (int, float) and value == int(value):  # A data frame writes 2 as 2.0.
        return str(int(value))
    if not is_id and isinstance(value, list) and all(isinstance(one, str) for one in value):
        return "\n".join(value)
    raise ValueError(f"its '{key}' is no string")
