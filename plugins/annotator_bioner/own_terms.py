"""`--terms` in a run: the user's own names are found and linked with no training."""

from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np

from annotator.plugin import DataError, Feature, Model, Option, Options, Record, Result, Step, Task, read_table
from annotator_bioner.hashing import Phrases
from annotator_bioner.lexicon import phrases_of, spelling_among
from annotator_bioner.linking.identifiers import identifier_of, standard_identifiers
from annotator_bioner.linking.spelling import key_of
from annotator_bioner.tags import types_of
from annotator_bioner.tokens import tokenise

TERMS_HELP = "A table of term and type. A run finds these too, with any identifier and name. Training learns from them."
TASK, NO_ENTITY = "bio-ner", "O"


class _Term(NamedTuple):
    spelling: str
    type: str
    attributes: dict[str, str]

    def of_type(self, type_: str) -> "_Term":
        identifier = standard_identifiers(type_, self.attributes.get("identifier", ""))
        return _Term(self.spelling, type_, self.attributes and self.attributes | {"identifier": identifier})

    def feature(self, start: int = 0, end: int = 0, mention: str = "") -> Feature:
        attributes = {key: value for key, value in self.attributes.items() if value}
        return Feature(TASK, self.type, start, end, mention, attributes=attributes or None)


class OwnTerms(Step):
    """A term takes the place of the entities that it overlaps, unless it lies within a longer one."""

    name = "terms"
    content = "text"
    options = (Option("terms", TERMS_HELP, Path),)

    def __init__(self, options: Options, tasks: Mapping[str, Task]) -> None:
        super().__init__(options, tasks)
        terms: dict[str, _Term] = {}
        types: dict[str, str] = {}
        rows = read_table(
            options["terms"], ("term", "type"), blanks=False, optional=("identifier|id|identifiers", "name")
        )
        for place, (spelling, type_, identifier, name) in rows:
            type_ = types.setdefault(type_.casefold(), type_)
            attributes = {"identifier": standard_identifiers(type_, identifier), "name": name or spelling}
            term = _Term(normalize("NFC", " ".join(spelling.split())), type_, attributes if identifier or name else {})
            if not any(map(str.isalpha, spelling)):
                raise DataError(f"{place}: the term '{spelling}' has no letter")
            earlier = terms.setdefault(term.spelling.casefold(), term)
            if (earlier.type, identifier_of(earlier.feature())) != (term.type, identifier_of(term.feature())):
                raise DataError(f"{place}: '{spelling}' is above too, as '{earlier.spelling}', with another meaning")
        if not terms:
            raise DataError(f"{options['terms']} has no terms")
        self.terms = list(terms.values())

    def set_models(self, models: Sequence[Model]) -> None:
        labels = (one.labeller.grammar.graph.labels for one in models if one.task.name == TASK)
        spelled = spelling_among({NO_ENTITY, *(type_ for own in labels for type_ in types_of(own))})
        self.terms = [one.of_type(spelled(one.type)) for one in self.terms]

    @cached_property
    def _phrases(self) -> Phrases:
        return phrases_of([one.spelling for one in self.terms])

    @cached_property
    def _by_key(self) -> dict[tuple[str, str], _Term]:
        """A term's identifier also goes to the model's entities that are it in another spelling, or abbreviate it."""
        return {
            (one.type.casefold(), key): one for one in self.terms if one.attributes and (key := key_of(one.spelling))
        }

    def apply(self, records: Sequence[Record], results: Sequence[Result]) -> None:
        tokens = tokenise(records)
        starts, ends, numbers = self._phrases.find(tokens.lower, tokens.bounds)
        found: list[list[Feature]] = [[] for _ in results]
        places = np.column_stack([tokens.record[starts], tokens.starts[starts], tokens.ends[ends - 1], numbers])
        for owner, start, end, number in places.tolist():
            term, mention = self.terms[number], records[owner].sequence[start:end]
            if not (term.spelling.isupper() and term.spelling.isalpha()) or mention.isupper():  # WAS is not "was".
                found[owner].append(term.feature(start, end, mention))
        for index, (result, own) in enumerate(zip(results, found, strict=True)):
            result.features, long_forms = _merged(result.features, own), tokens.long_forms(index)
            for entity in result.features:
                names = (long_forms.get(entity.text or "", ""), entity.text or "")
                keys = [key for name in names if (key := (entity.type.casefold(), key_of(name))) in self._by_key]
                if keys:
                    entity.attributes = self._by_key[keys[0]].feature().attributes


def _merged(entities: list[Feature], terms: list[Feature]) -> list[Feature]:
    """The terms are in order, and do not overlap each other."""
    kept, needless, ends = [], set[int](), [one.end for one in terms]
    for entity in entities:
        first = last = bisect_right(ends, entity.start)
        while last < len(terms) and terms[last].start < entity.end:
            last += 1
        if all(_gives_way(term, entity) for term in terms[first:last]):
            kept.append(entity)
            needless.update(range(first, last))
    return kept + [one for index, one in enumerate(terms) if index not in needless and one.type != NO_ENTITY]


def _gives_way(term: Feature, entity: Feature) -> bool:
    """Where the model agrees, its entity and its score stand."""
    is_within = entity.start <= term.start and term.end <= entity.end
    return is_within and (term.text != entity.text or term.type.casefold() == entity.type.casefold())
