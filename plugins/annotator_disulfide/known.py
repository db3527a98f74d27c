"""The bonds that a labelled protein is known to have."""

from collections import Counter

from annotator.plugin import IGNORED_TYPES, Feature, Record, RecordError
from annotator_disulfide.jsonl import BOND, BONDS_UNKNOWN, INTERCHAIN
from annotator_proteins import UNCERTAIN_ENDS, UNPLACED

_BOND_TYPES = (BOND, "disulfid", "disulfide bond")  # Ours, and UniProt's in its flat files and its GFF.


def known_features(record: Record, task: str) -> list[Feature] | None:
    """Its bonds, and a mark for each cysteine that has another protein's chain or several partners.

    A bond between two chains of one precursor counts, as in insulin.
    """
    if "DISULFID" in UNPLACED.get(record, []):
        raise RecordError("an end of one of its bonds is unknown")
    if record.features is None or BONDS_UNKNOWN.get(record, False):
        return None
    pairs, open_ = set[tuple[int, int]](), set[int]()
    for feature in record.features:
        ends = (feature.start, feature.end - 1)
        if feature.type.lower() not in (*_BOND_TYPES, INTERCHAIN):
            IGNORED_TYPES.setdefault(record, []).append(feature.type)
        elif not all(end >= 0 and record.sequence[end : end + 1] in ("C", "c", "U", "u") for end in ends):
            raise RecordError(f"its bond {ends[0] + 1}-{ends[1] + 1} does not join cysteines; positions count from 1")
        elif ends[0] == ends[1] or _is_uncertain(feature, record):
            open_.update(ends)
        else:
            pairs.add(ends)
    uses = Counter([*open_, *(end for pair in pairs for end in pair)])
    sure = {pair for pair in pairs if all(uses[end] == 1 and record.sequence[end] in "Cc" for end in pair)}
    open_.update(*(pairs - sure))
    bonds = [Feature(task, BOND, start, end + 1) for start, end in sorted(sure)]
    return [*bonds, *(Feature(task, INTERCHAIN, end, end + 1) for end in sorted(open_))]


def _is_uncertain(bond: Feature, record: Record) -> bool:
    return not {(bond.type, bond.start), (bond.type, bond.end)}.isdisjoint(UNCERTAIN_ENDS.get(record, []))


def true_bonds(record: Record) -> set[tuple[int, int]]:
    return {(one.start, one.end - 1) for one in record.features or () if one.type == BOND}


def ends_of(record: Record, type_: str) -> list[int]:
    return sorted({end for one in record.features or () if one.type == type_ for end in (one.start, one.end - 1)})
