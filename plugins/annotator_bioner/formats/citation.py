"""What a file says of an article, under the same names whatever its format."""

import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from annotator.plugin import Column, Note, Record, as_text

# Each attribute with its names in exports, in the form of `plain_name`.
OTHER_NAMES = {
    "year": ("publicationyear", "pubyear", "publishedyear"),
    "journal": ("journalbook", "sourcetitle", "publicationtitle"),
    "doi": (),
    "pmid": ("pubmedid", "medlinepmid"),
    "pmcid": ("pmc",),
    "publication_types": ("publicationtypes", "publicationtype", "documenttype"),
    "mesh": ("meshterms", "meshheadings"),
}
_STANDARD = {other: name for name, others in OTHER_NAMES.items() for other in (name, *others)}
_LISTS = ("publication_types", "mesh")
_YEAR = re.compile(r"(?<!\d)(?:1[5-9]|20)\d\d(?=\D|\Z|[01]\d[0-3]\d\Z)")
_DOI = re.compile(r"10\.\d{4,9}/\S*[^\s.]")
_NUMBER = re.compile(r"(?:(?:PMID|PUBMED):? ?|PMC)?(\d{1,9})(?:\.\d)?", re.IGNORECASE)  # A data frame writes 2 as 2.0.


def plain_name(name: str) -> str:
    """A column or a key is the same in any letter case, and with any blanks or punctuation."""
    return re.sub(r"[\W_]", "", name.lower())


def citation(given: Mapping[str, Any]) -> dict[str, Any]:
    """Empty values are left out. One that is not what its name says is kept, as in `year_as_given`."""
    attributes: dict[str, Any] = {}
    for key, value in given.items():
        if value in (None, "", [], {}):
            continue
        name = key if key in OTHER_NAMES else _STANDARD.get(plain_name(key))
        if name is None or (name != key and (name in attributes or given.get(name))):
            attributes[key] = value
        elif standard := _standard(name, value):
            attributes[name] = standard
        else:
            attributes[f"{name}_as_given"] = value
    return attributes


def _standard(name: str, value: Any) -> Any:
    if name in _LISTS:
        items = map(as_text, value) if isinstance(value, list) else as_text(value).split(";")
        return list(dict.fromkeys(one for one in map(str.strip, items) if len(one) > 1))  # A letter is a vendor's code.
    text = as_text(value).strip()
    if name == "year":
        return (found := _YEAR.search(text)) and int(found[0])
    if name == "doi":
        return (found := _DOI.search(text)) and found[0]
    if name in ("pmid", "pmcid"):
        return (found := _NUMBER.fullmatch(text)) and ("PMC" if name == "pmcid" else "") + found[1]
    return text


def mesh_heading(entry: str) -> str:
    """MEDLINE writes `*Genomics/history`: a star for a major topic, and qualifiers."""
    return entry.partition("/")[0].lstrip("*")


def article(title: str, passages: Iterable[str], source: str, line: int, given: Mapping[str, Any]) -> Record:
    """The title is the first line of its text."""
    text = "\n".join([title, *filter(None, passages)])
    return with_pmid_as_id(Record("", text, "", source, line, attributes=citation(given)))


def with_pmid_as_id(record: Record) -> Record:
    """If it has one. Then a later record may replace it."""
    if "pmid" in record.attributes:
        record.id, record.version = record.attributes.pop("pmid"), 1
    return record


def identified(records: Iterable[Record | Note]) -> Iterator[Record | Note]:
    """A record without an id gets its DOI, or else its place. The abstracts of a meeting often share one DOI."""
    taken = set[str]()
    for one in records:
        if isinstance(one, Record) and not one.id:
            doi = one.attributes.get("doi")
            one.id = doi if doi and doi not in taken else place_of(one)
            taken.add(doi or "")
        yield one


def place_of(record: Record) -> str:
    """With a checksum of its text, since every export of a vendor has the same name."""
    return f"{Path(record.source).name}:{record.line}:{zlib.crc32(record.sequence.encode(errors='replace')):08x}"


def citation_columns() -> list[Column]:
    return [Column.of_attribute(name, int if name == "year" else str) for name in OTHER_NAMES if name != "pmid"]
