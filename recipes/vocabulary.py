"""The bundled vocabulary: `python recipes/vocabulary.py`. It takes two minutes."""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache

from common import DATA

from annotator_bioner.linking.spelling import key_of, plain, words_of
from annotator_bioner.linking.vocabulary import FOLDER, Concept, Kind, Vocabulary

NAME = "biomed-1"
LONGEST_NAME = 80
FEWEST_NAMES_OF_A_WORD = 4
PROTEIN_TREES = ("D12.776", "D08.811", "D12.644.276", "D12.644.360", "D12.644.548", "D23.050", "D23.529")
Name = tuple[str, Kind, Concept | None, bool]  # The last says that it is the concept's preferred one.


def rows(table: str) -> Iterator[list[str]]:
    with gzip.open(DATA / f"entities/vocab/{table}.tsv.gz", "rt", encoding="utf-8") as file:
        next(file)
        yield from (line.rstrip("\n").split("\t") for line in file)


def concepts_of(table: str, prefix: str) -> dict[str, Concept]:
    return {
        id_: Concept(prefix + id_, name, *(f"NCBITaxon:{one}" for one in taxon))
        for id_, _, name, preferred, *taxon in rows(table)
        if preferred == "1"
    }


@cache
def proteins() -> set[str]:
    """MeSH has proteins among its chemicals, and the corpora call most of them genes."""
    trees = list(rows("mesh_tree"))
    headings = {id_ for id_, numbers, _ in trees if any(one.startswith(PROTEIN_TREES) for one in numbers.split("|"))}
    return headings | {id_ for id_, _, mapped in trees if mapped and headings.issuperset(mapped.split("|"))}


def names() -> Iterator[Name]:
    genes = concepts_of("gene", "NCBIGene:")
    for id_, _, name, preferred, taxon in rows("gene"):
        yield name, Kind((taxon != "9606") + 2 * (preferred != "1")), genes[id_], preferred == "1"
    mesh = concepts_of("mesh_disease", "MESH:") | concepts_of("mesh_chemical", "MESH:")
    for id_, _, name, preferred in rows("mesh_disease"):
        for own in {name, " ".join(reversed(name.split(", ")))}:  # As in "Leukemia, Myeloid".
            yield own, Kind.MESH_DISEASE, mesh[id_], preferred == "1"
    for id_, _, name, preferred in rows("mesh_chemical"):
        kind = Kind.CHEMICAL_HEADING if id_.startswith("D") else Kind.OTHER_CHEMICAL
        for own in {name, " ".join(reversed(name.split(", ")))}:
            yield own, Kind.MESH_PROTEIN if id_ in proteins() else kind, mesh[id_], preferred == "1"
    in_mesh = {id_: mesh.get(mesh_id) for id_, mesh_id, _ in rows("to_mesh")}
    for table, kind in (("mondo", Kind.OTHER_DISEASE), ("doid", Kind.OTHER_DISEASE), ("chebi", Kind.OTHER_CHEMICAL)):
        yield from ((name, kind, in_mesh.get(id_), False) for id_, _, name, _ in rows(table))
    taxa = concepts_of("taxonomy", "NCBITaxon:")
    for id_, _, name, preferred in rows("taxonomy"):
        yield name, Kind.SPECIES, taxa[id_], preferred == "1"
        if preferred == "1" and re.fullmatch("[A-Z][a-z]+ [a-z]{4,}", name):
            yield f"{name[0]} {name.split()[1]}", Kind.SPECIES, taxa[id_], False
    lines = concepts_of("cellosaurus", "Cellosaurus:")
    yield from ((name, Kind.CELL_LINE, lines[id_], preferred == "1") for id_, _, name, preferred in rows("cellosaurus"))


def common_words(usable: list[Name]) -> Iterator[tuple[str, Kind, str]]:
    """The words of a type: those that several of its names have, and no far larger share of another type's."""
    kinds = {
        Kind.HUMAN_SYNONYM: Kind.GENE_WORD,
        **dict.fromkeys((Kind.MESH_DISEASE, Kind.OTHER_DISEASE), Kind.DISEASE_WORD),
        **dict.fromkeys((Kind.CHEMICAL_HEADING, Kind.OTHER_CHEMICAL), Kind.CHEMICAL_WORD),
        Kind.SPECIES: Kind.SPECIES_WORD,
    }
    counts: dict[Kind, Counter[str]] = defaultdict(Counter)
    for name, kind, _, _ in usable:
        if kind in kinds and len(words := words_of(name)) > 1:
            counts[kinds[kind]].update(sorted({plain(one) for one in words if one.isalpha() and len(one) > 2}))
    for kind, own in counts.items():
        for word, count in own.items():
            if count >= FEWEST_NAMES_OF_A_WORD and 5 * count >= max(other[word] for other in counts.values()):
                yield word, kind, ""


def write() -> None:
    usable = [one for one in names() if len(one[0]) <= LONGEST_NAME]
    # Of one key, preferred names come first, then headings, and then the older identifiers, as the better known.
    usable.sort(key=lambda one: (not one[3], one[1], len(own := one[2].identifier if one[2] else ""), own, one[0]))
    entries = dict.fromkeys((key_of(name), kind, own.identifier if own else "") for name, kind, own, _ in usable)
    kept = [one for one in entries if len(one[0]) > 1 and not one[0].isdecimal()]
    concepts = {one[2] for one in usable if one[2]}
    Vocabulary.write(FOLDER / NAME, list(concepts), [*kept, *common_words(usable)])
    print(f"{len(kept):,} names of {len(concepts):,} concepts")


if __name__ == "__main__":
    write()
