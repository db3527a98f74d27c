"""Corpora that each label only some types."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from annotator.plugin import Flags, Integers, Option, Record, Slot
from annotator_bioner.tags import known_spans
from annotator_bioner.tokens import Tokens, tokenise

UNKNOWN = "?"  # As a type, it says that anything may be there.
POOLED = Option("pooled", "Each file labels only the types that it has, and is silent on the rest.", labelled=True)
LABELLED_TYPES = Slot[tuple[str, ...]]("labelled types")  # Those of its file, under `--pooled`.
FEWEST_TEXTS = 3
_NEVER_IN = Slot[dict[str, Integers]]("words never in")  # By type, the hashes of words.


def note_labelled_types(records: Sequence[Record]) -> None:
    types: dict[str, set[str]] = defaultdict(set)
    for record in records:
        types[record.source].update(one.type for one in record.features or () if one.type != UNKNOWN)
    for record in records:
        LABELLED_TYPES[record] = tuple(sorted(types[record.source]))
    never_in = {type_: _words_never_in(type_, records) for type_ in set().union(*types.values())}
    for record in records:
        _NEVER_IN[record] = never_in


def is_silent_on(record: Record, type_: str) -> bool:
    return record in LABELLED_TYPES and type_ not in LABELLED_TYPES[record]


def _words_never_in(type_: str, records: Sequence[Record]) -> Integers:
    """Those that several texts which label the type have, and none of its entities."""
    tokens = tokenise([one for one in records if not is_silent_on(one, type_)])
    _, once_a_text = np.unique(np.column_stack([tokens.lower, tokens.record.astype(np.uint64)]), True, axis=0)
    words, texts = np.unique(tokens.lower[once_a_text], return_counts=True)
    return np.setdiff1d(words[texts >= FEWEST_TEXTS], tokens.lower[known_spans(tokens, [type_, UNKNOWN]).tokens])


def ruled_out(tokens: Tokens, type_: str) -> Flags:
    """The tokens that other corpora show to be none of this type, though their own is silent on it.

    If no corpus labels every type, nothing else asks for the tag O, and training would settle on tagging everything.
    """
    is_silent = np.array([is_silent_on(record, type_) for record in tokens.records], bool)[tokens.record]
    never_in = _NEVER_IN.get(tokens.records[0], {}).get(type_, np.zeros(0, np.uint64))
    return is_silent & np.isin(tokens.lower, never_in)
