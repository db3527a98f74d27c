"""The names of locations: thirteen compartments, the five places that they fall into, and what users call them."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from annotator.plugin import DataError, UsageError, read_table

# BaCelLo's classes (Pierleoni et al. 2006), which are the values of the attribute `localisation`.
PLACES = ("secretory", "cytoplasm", "nucleus", "mitochondrion", "chloroplast")
PLACE_OF = {
    "cytoplasm": "cytoplasm",
    "nucleus": "nucleus",
    "extracellular": "secretory",
    "cell_membrane": "secretory",
    "mitochondrion": "mitochondrion",
    "plastid": "chloroplast",
    "endoplasmic_reticulum": "secretory",
    "golgi": "secretory",
    "lysosome_vacuole": "secretory",
    "peroxisome": "cytoplasm",
    "periplasm": "secretory",
    "outer_membrane": "secretory",
    "cell_wall": "secretory",
}
COMPARTMENTS = tuple(PLACE_OF)
_SYNONYMS = {
    "cytoplasm": ("cytosol", "cytoplasmic", "non-secretory"),
    "nucleus": ("nuclear",),
    "extracellular": ("secreted",),
    "cell_membrane": ("plasma_membrane", "inner_membrane", "cell_inner_membrane", "cytoplasmic_membrane"),
    "mitochondrion": ("mitochondria", "mitochondrial"),
    "plastid": ("chloroplast",),
    "endoplasmic_reticulum": ("er",),
    "golgi": ("golgi_apparatus",),
    "lysosome_vacuole": ("lysosome", "vacuole", "lysosome/vacuole"),
    "periplasm": ("periplasmic",),
    "outer_membrane": ("cell_outer_membrane",),
}
_MEANINGS = {word: {one} for one in COMPARTMENTS for word in (one, *_SYNONYMS.get(one, ()))}
_MEANINGS["secretory"] = {one for one, place in PLACE_OF.items() if place == "secretory"}


class Location(NamedTuple):
    """The compartments in which a protein may be."""

    compartments: frozenset[str] = frozenset(COMPARTMENTS)

    @classmethod
    def named(cls, names: Sequence[str]) -> "Location":
        """Any of these. An unknown name raises ValueError."""
        words = {"_".join(name.lower().split()): name for name in names}
        if unknown := [name for word, name in words.items() if word not in _MEANINGS]:
            raise ValueError(f"'{unknown[0]}' is none of {', '.join(COMPARTMENTS)}, secretory")
        return cls(frozenset(one for word in words for one in _MEANINGS[word])) if words else cls()

    @property
    def places(self) -> set[str]:
        return {PLACE_OF[one] for one in self.compartments}


def given_locations(path: Path) -> dict[str, Location]:
    """The table of `--locations`, by id."""
    if not path.is_file():
        raise UsageError(f"--locations takes a file that every worker can read, and '{path}' is none")
    return _read_locations(path, path.stat().st_mtime_ns)


@lru_cache(1)
def _read_locations(path: Path, changed: int) -> dict[str, Location]:
    table: dict[str, Location] = {}
    for line, (id_, text) in read_table(path, ("id|accession|entry", "location|localisation|localization|compartment")):
        try:
            location = Location.named([text])
        except ValueError as error:
            raise DataError(f"{line}: {error}") from None
        earlier = table.setdefault(id_, location)
        if earlier.places != location.places:
            raise DataError(f"{line}: '{id_}' has two locations")
        table[id_] = Location(earlier.compartments | location.compartments)
    if not table:
        raise DataError(f"{path} holds no locations")
    return table
