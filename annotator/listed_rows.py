"""Keys for the ids in the user's tables, by which a run finds those that no record has. Parts store them."""

from annotator.records import Note

CONSTRAINTS = "--constraints"


def row_key(flag: str, id_: str) -> str:
    """A constraint's key is its bare id, as in the parts that were written when no other table was checked."""
    return id_ if flag == CONSTRAINTS else f"{flag}\t{id_}"


def unused_row(key: str) -> Note:
    flag, _, id_ = key.rpartition("\t")
    unused = "row was" if flag else "constraints were"
    return Note(flag or CONSTRAINTS, 0, id_, f"no record has this id, so its {unused} not used")
