"""Which entities of an index a name or an identifier stands for."""

import logging
from collections import Counter
from functools import lru_cache

from annotator.plugin import UsageError
from annotator_bioner.linking.identifiers import possible_identifiers
from annotator_bioner.search.corpus import Corpus
from annotator_bioner.search.documents import Entity, identifier_term
from annotator_bioner.search.field import Field
from annotator_bioner.search.terms import name_of

SAMPLED = 200  # So many of the documents with a name tell what it means.
SAMPLED_FOR_RANKING = 8


class Naming:
    """The field `entities` has an entity's identifier, or else its name. The field `names` has every spelling."""

    def __init__(self, corpus: Corpus) -> None:
        self.corpus, self.entities = corpus, Field("entities", corpus)
        self.names = self.entities if corpus.base.format == 1 else Field("names", corpus)
        self.commonest_term = lru_cache(4096)(self._commonest_term)

    def _meanings(self, name: str, sampled: int) -> list[Entity]:
        """An entity for each term that the name has had, the commonest first."""
        documents, counts, first = self.names.documents(name), Counter[str](), dict[str, Entity]()
        for number in documents[:: -(-len(documents) // sampled) or 1].tolist():
            own = {one.term: one for one, _ in self.corpus.document(number).entities if name in one.names}
            counts.update(own.keys())
            first = own | first
        return [first[term] for term, _ in counts.most_common()]

    def _commonest_term(self, name: str) -> str:
        if 2 * len(self.entities.documents(name)) >= len(self.names.documents(name)):  # It is mostly not linked.
            return name
        return self._meanings(name, SAMPLED_FOR_RANKING)[0].term

    def terms(self, given: str) -> list[str]:
        """For `--entity`. A document meets it if it has any of these."""
        terms = self._of_identifier(given.strip()) or self._of_name(given) or self._of_vocabulary(given)
        if not terms:
            raise UsageError(f"no document of the index has the entity '{given}'")
        return terms

    def _of_identifier(self, given: str) -> list[str]:
        """One without its prefix, such as 7124, must fit only one."""
        terms = self.entities.known(list(dict.fromkeys(map(identifier_term, possible_identifiers(given)))))
        if len(terms) > 1:
            raise UsageError(f"'{given}' could be{' or'.join(terms)}; give its prefix")
        return terms

    def _of_name(self, given: str) -> list[str]:
        """Its commonest identifier and that one's namesakes, which are a gene's orthologues; and the name unlinked."""
        name = name_of(given)
        linked = [one for one in self._meanings(name, SAMPLED) if one.identifier]
        meant = [
            one for one in linked if one is linked[0] or (one.name and name_of(one.name) == name_of(linked[0].name))
        ]
        if linked:
            others = [one for one in linked if one not in meant]
            _tell(given, meant, f"; it also stands for {_listed(others[:5])}" if others else "")
        return [*(one.term for one in meant), *self.entities.known([name])]

    def _of_vocabulary(self, given: str) -> list[str]:
        """No text has this spelling, but it may be a synonym."""
        from annotator_bioner.biomed_features import BiomedFeatures
        from annotator_bioner.linking.spelling import key_of
        from annotator_bioner.linking.vocabulary import Kind, bundled

        for _, concept in bundled(BiomedFeatures().vocabulary).named(key_of(given), list(Kind)):
            if terms := self.entities.known([identifier_term(concept.identifier)]):
                _tell(given, [Entity(given, "", concept.identifier, concept.name)], "")
                return terms
        return []


def _listed(entities: list[Entity]) -> str:
    return ", ".join(f"{one.identifier} ({one.name or one.text})" for one in entities)


def _tell(given: str, meant: list[Entity], more: str) -> None:
    logging.getLogger("annotator").info("'%s' is taken as %s%s", given, _listed(meant), more)
