"""The identifiers of one text's entities. An entity that could be several things gets none."""

import re
from collections import Counter
from collections.abc import Container, Mapping, Sequence
from functools import lru_cache
from itertools import pairwise

from annotator.plugin import Feature
from annotator_bioner.linking.known_names import NO_IDENTIFIER, KnownNames
from annotator_bioner.linking.near_names import near_keys
from annotator_bioner.linking.spelling import key_of
from annotator_bioner.linking.vocabulary import KINDS_OF_TYPE, Concept, Kind, Vocabulary
from annotator_bioner.variants import short_form

HUMAN = "NCBITaxon:9606"
# The species that the vocabulary has genes of, and for baker's yeast the strain that it files them under.
_WITH_GENES = (9606, 10090, 10116, 7955, 7227, 6239, 3702, 9913, 9615, 8364, 9031, 4896, 559292)
SPECIES_OF_GENES = {
    f"NCBITaxon:{mentioned}": f"NCBITaxon:{filed}"
    for mentioned, filed in {**{one: one for one in _WITH_GENES}, 4932: 559292}.items()
}
_SYMBOLS = (Kind.HUMAN_SYMBOL, Kind.OTHER_SYMBOL)
_RS = re.compile(r"rs ?#?(\d+)", re.IGNORECASE)
_BRACKET = re.compile(r" ?[(\[] ?")
_BINOMIAL = re.compile("([A-Z])[a-z]+ ([a-z]{3,})")
_RODENT_SYMBOL = re.compile(r"[A-Z][a-z][a-z\d]{1,6}")


class Linker:
    def __init__(self, vocabulary: Vocabulary, known: KnownNames) -> None:
        self._vocabulary, self._known = vocabulary, known
        self._found = lru_cache(1 << 15)(self._find)

    def link(self, text: str, entities: Sequence[Feature], long_forms: Mapping[str, str]) -> None:
        """`long_forms` has that of each abbreviation that the text defines."""
        organisms = [one.text or "" for one in entities if one.type == "Species"]
        long_forms = {**_with_whole_genus(organisms), **long_forms}
        concepts = {("Species", name): self._named("Species", name, long_forms, ()) for name in organisms}
        mentioned = (concepts["Species", name] for name in organisms)
        counts = Counter(SPECIES_OF_GENES.get(one.identifier, "") for one in mentioned if one)
        species = tuple(one for one, _ in counts.most_common() if one)
        for one in entities:
            if one.type != "Variant" and (key := (one.type, one.text or "")) not in concepts:
                concepts[key] = self._named(*key, long_forms, species)
        for (type_, name), concept in list(concepts.items()):  # A long form is what its abbreviation is, too.
            if (key := (type_, long_forms.get(name, ""))) in concepts:
                concepts[key] = concepts[key] or concept
        if variants := [one for one in entities if one.type == "Variant"]:
            genes = {concept.identifier for (type_, _), concept in concepts.items() if concept and type_ == "Gene"}
            concepts |= {("Variant", name): concept for name, concept in self._variants(text, variants, genes).items()}
        for one in entities:
            if concept := concepts.get((one.type, one.text or "")):
                one.attributes = {"identifier": concept.identifier, "name": concept.name or one.text}

    def _named(self, type_: str, mention: str, long_forms: Mapping[str, str], species: Sequence[str]) -> Concept | None:
        """An abbreviation is what its long form is. Failing that, a symbol or a long abbreviation speaks for itself."""
        names = [long_forms[mention]] if mention in long_forms else []
        names += [mention] if not names or type_ in ("Gene", "CellLine") or len(mention) > 5 else []
        for own in _in_order_for(mention, species) if type_ == "Gene" else [""]:
            for name in names:
                if concept := self._found(type_, name, own, name == mention and mention in long_forms):
                    return concept
        return None

    def _find(self, type_: str, mention: str, species: str, is_doubtful: bool) -> Concept | None:
        """By the first of its near keys that anything has. A doubtful name of a gene must be its symbol."""
        for key in near_keys(type_, mention):
            if (identifiers := self._known.identifiers(type_, key)) == [NO_IDENTIFIER]:
                return None
            # Most pairs of letters are some gene's synonym.
            only_symbols = type_ == "Gene" and (is_doubtful or len(key) < 3)
            listed = self._vocabulary.named(key, _SYMBOLS if only_symbols else KINDS_OF_TYPE.get(type_, ()))
            known = [own for own in map(self._concept, identifiers) if not (listed and _is_withdrawn(own))]
            if type_ == "Gene" and (known or listed):
                return self._gene(known, listed, species)
            if known or listed:
                return known[0] if known else listed[0][1]
        return None

    def is_only_a_species(self, mention: str) -> bool:
        """Whether it is a scientific name, and names nothing else."""
        kinds = self._vocabulary.named(key_of(mention), list(Kind)) if _BINOMIAL.fullmatch(mention) else []
        return {kind for kind, _ in kinds} == {Kind.SPECIES}

    def _concept(self, identifiers: str) -> Concept:
        """Of several, the names are joined by semicolons, since a name may have commas."""
        each = [self._vocabulary.concept(one) or Concept(one, "") for one in identifiers.split(",")]
        name = "; ".join(one.name for one in each) if all(one.name for one in each) else ""
        return Concept(identifiers, name, each[0].species)

    def _gene(self, known: list[Concept], listed: list[tuple[Kind, Concept]], species: str) -> Concept | None:
        """In the species: a known name or a symbol, else a synonym of one gene alone, else another's orthologue."""
        symbols = [one for kind, one in listed if kind in _SYMBOLS]
        synonyms = [one for kind, one in listed if kind not in _SYMBOLS]
        if found := [one for one in (*known, *symbols) if one.species in (species, "")]:
            return found[0]
        own = [one for one in synonyms if one.species == species]
        human = [one for one in synonyms if one.species == HUMAN]
        if len(own) == 1 and not known:
            return own[0]
        # Orthologues mostly share their symbol.
        for other in (*known, *symbols, *(human if len(human) == 1 else ())):
            namesakes = self._vocabulary.named(key_of(other.name), _SYMBOLS)
            if orthologue := next((one for _, one in namesakes if one.species == species), None):
                return orthologue
        return None

    def _variants(self, text: str, variants: Sequence[Feature], genes: Container[str]) -> dict[str, Concept]:
        """A variant has its own rs number, or one that it is bracketed with, or the one that training gave it."""
        pairs, numbers = [(one, one) for one in variants], dict[str, str]()
        for before, after in pairwise(variants):
            if _BRACKET.fullmatch(text, before.end, after.start):
                pairs += [(before, after), (after, before)]
        for one, other in pairs:
            if found := _RS.fullmatch(other.text or ""):
                numbers.setdefault(short_form(one.text or ""), f"dbSNP:rs{found[1]}")
        for form in (short_form(one.text or "") for one in variants):
            for gene, _, number in (one.rpartition(" ") for one in self._known.identifiers("Variant", form)):
                if gene in genes:
                    numbers.setdefault(form, number)
        names = (one.text or "" for one in variants)
        found_for = {name: numbers[form] for name in names if (form := short_form(name)) in numbers}
        return {name: Concept(number, number.removeprefix("dbSNP:")) for name, number in found_for.items()}


def _is_withdrawn(concept: Concept) -> bool:
    """A corpus may have an identifier that its vocabulary has since replaced."""
    return not concept.name and concept.identifier.startswith(("MESH:", "NCBIGene:"))


def _in_order_for(symbol: str, species: Sequence[str]) -> list[str]:
    """Those that the text mentions, the commonest first, and else human. Sox2 is how a rodent's gene is written."""
    ordered = list(dict.fromkeys((*species, HUMAN)))
    return sorted(ordered, key=lambda one: one == HUMAN) if _RODENT_SYMBOL.fullmatch(symbol) else ordered


def _with_whole_genus(organisms: Sequence[str]) -> dict[str, str]:
    """E. coli is the Escherichia coli of the same text."""
    whole = {f"{found[1]}. {found[2]}": found[0] for found in map(_BINOMIAL.match, organisms) if found}
    return {name: whole[name] for name in organisms if name in whole}
