"""How right a text's entities are."""

from collections import defaultdict
from collections.abc import Sequence

from annotator.plugin import Feature, Measures, Record, Slot, segment_measures
from annotator_bioner.linking.identifiers import identifier_of
from annotator_bioner.pooling import UNKNOWN, is_silent_on

_LINKED_TYPES = Slot[set[str]]("linked types")
_Items = set[tuple[str, object]]  # Each has its type first.


def note_linked_types(records: Sequence[Record]) -> None:
    """Identifiers are judged only for the types that have some in the file."""
    types: dict[str, set[str]] = defaultdict(set)
    for record in records:
        types[record.source].update(one.type for one in record.features or () if identifier_of(one))
        _LINKED_TYPES[record] = types[record.source]


def entity_measures(record: Record, entities: Sequence[Feature], links: bool) -> Measures:
    """An entity is right if its start, end and type are. Identifiers are compared as one set for the text."""
    true = [one for one in record.features or () if one.type != UNKNOWN]
    unknown = [one for one in record.features or () if one.type == UNKNOWN]
    found = [
        one
        for one in entities
        if not is_silent_on(record, one.type)
        and not any(one.start < own.end and own.start < one.end for own in unknown)
    ]
    measures = _of_sets("entity", "{}:", _spans(true), _spans(found))
    if links and (types := _LINKED_TYPES.get(record, set())):
        judged = [one for one in found if one.type in types]
        measures |= _of_sets("identifier", "{}: identifier", _identifiers(true), _identifiers(judged))
    return measures


def _spans(entities: Sequence[Feature]) -> _Items:
    return {(one.type, (one.start, one.end)) for one in entities}


def _identifiers(entities: Sequence[Feature]) -> _Items:
    return {(one.type, own) for one in entities for own in identifier_of(one).split(",") if own}


def _of_sets(name: str, by_type: str, true: _Items, found: _Items) -> Measures:
    measures = segment_measures(name, len(true & found), len(true), len(found))
    for type_ in {one[0] for one in true | found}:
        counts = (sum(one[0] == type_ for one in each) for each in (true & found, true, found))
        measures |= segment_measures(by_type.format(type_), *counts)
    return measures
