"""The full-length proteins that `disulfide` learns from and is scored on.

Swiss-Prot's lists of bonds are incomplete, so in training an unlisted cysteine is free only where that is likely.
"""

from functools import cache

from msgspec.structs import replace
from swissprot import EXPERIMENTAL, Row, features, fold_of, rows

from annotator import Feature, Record
from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_disulfide.known import known_features

NEARLY_COMPLETE = 0.7  # Where a list has this share of the cysteines outside the cytoplasm, the rest are free.


@cache
def entries() -> list[Row]:
    """Those that list their bonds, if they have any, each with its `fold`."""
    usable = (row for row in rows("swissprot_features") if "DISULFID" in row["known"] and not row.get("fragment"))
    unique = {row["sequence"]: row | {"fold": fold_of(row["sequence"])} for row in usable}
    return [row for row in unique.values() if row["fold"] and row["sequence"].count("C") > 1]


def has_bonds(row: Row) -> bool:
    return any(one["start"] < one["end"] for one in features(row, "DISULFID"))


def has_experimental_bonds(row: Row) -> bool:
    return any(not EXPERIMENTAL.isdisjoint(one["evidence"]) for one in features(row, "DISULFID"))


def as_listed(row: Row) -> Record:
    listed = [Feature("", BOND, one["start"] - 1, one["end"]) for one in features(row, "DISULFID")]
    record = Record(row["id"], row["sequence"], features=listed)
    return replace(record, features=known_features(record, "disulfide"))


def with_unknowns(record: Record, row: Row) -> Record:
    """A eukaryote's unlisted cysteines outside the cytoplasm, by our topology, become unknown."""
    labels = record.annotations["membrane"].labels
    outside = {at for at, residue in enumerate(record.sequence) if residue == "C" and labels[at] in "OP"}
    ends = {end for one in record.features for end in (one.start, one.end - 1)}
    unlisted = outside - ends - {one["start"] - 1 for one in features(row, "LIPID")}
    if row["kingdom"] in ("Bacteria", "Archaea") or len(unlisted) <= (1 - NEARLY_COMPLETE) * len(outside):
        return record
    return replace(record, features=[*record.features, *(Feature("", INTERCHAIN, at, at + 1) for at in unlisted)])
