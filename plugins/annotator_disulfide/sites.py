"""The labels of a model for compartments, and those that an organism or a protein's signals rule out.

A site is a compartment of a eukaryote or of a prokaryote. So a model also learns which of the two a protein is from,
and needs no organism.
"""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from annotator.plugin import Flags, Integers, Record
from annotator_disulfide.locations import COMPARTMENTS, PLACE_OF, PLACES
from annotator_disulfide.signals import Signals
from annotator_proteins import EUKARYOTES, missing_ends

ENVELOPE = ("periplasm", "outer_membrane", "cell_wall")
ORGANELLES = ("nucleus", "mitochondrion", "plastid", "endoplasmic_reticulum", "golgi", "lysosome_vacuole", "peroxisome")
LACKED = {
    "animal": ("plastid",),
    "fungus": ("plastid",),
    "gram-negative": ("cell_wall",),
    "gram-positive": ("periplasm", "outer_membrane"),
    "archaeon": ("periplasm", "outer_membrane"),
}
# A protein with no way into the secretory pathway can only be on the cytoplasmic face of these.
BOUNDED = ("cell_membrane", "endoplasmic_reticulum", "golgi", "lysosome_vacuole")


class Site(NamedTuple):
    domain: str
    compartment: str


SITES = (
    *(Site("eukaryote", one) for one in COMPARTMENTS if one not in ENVELOPE),
    *(Site("prokaryote", one) for one in COMPARTMENTS if one not in ORGANELLES),
)
LABELS = tuple("_".join(site) for site in SITES)
IS_PROKARYOTIC = np.array([site.domain == "prokaryote" for site in SITES])
IN_COMPARTMENT = np.array([[site.compartment == one for one in COMPARTMENTS] for site in SITES])


def among(compartments: Collection[str]) -> Flags:
    return np.array([site.compartment in compartments for site in SITES])


def of_organism(organism: str | None) -> Flags:
    if organism is None:
        return np.ones(len(SITES), bool)
    return (~IS_PROKARYOTIC if organism in EUKARYOTES else IS_PROKARYOTIC) & ~among(LACKED.get(organism, ()))


def contradictions(record: Record) -> Integers:
    """For each site, how many of the findings of `membrane` and `sorting` it would contradict."""
    signals, against = Signals.of(record), np.zeros(len(SITES), int)
    if signals.is_barrel:  # A mitochondrion's barrel is easily given a signal peptide.
        against += ~among(("outer_membrane", "mitochondrion", "plastid"))
    elif signals.is_exported:
        against += among(("cytoplasm", "nucleus", "mitochondrion", "plastid", "peroxisome"))
    elif record.sequence.startswith("M") and not missing_ends(record).start:
        against += among(("extracellular",)) & ~IS_PROKARYOTIC
    if signals.type in ("lipoprotein", "tat"):
        against += ~IS_PROKARYOTIC
    if signals.target:
        against += ~among((signals.target,))
    if signals.helices:
        against += among(("cytoplasm", "extracellular", "periplasm"))
    if signals.anchor:
        against += IS_PROKARYOTIC | ~among(("cell_membrane", "extracellular"))
    return against


def in_place(record: Record) -> Flags:
    """`[site, place]`. A helix takes a eukaryote's protein into the ER, but leaves a prokaryote's in its membrane."""
    signals = Signals.of(record)

    def place(site: Site) -> str:
        enters = signals.is_exported or (signals.helices and site.domain == "eukaryote")
        return PLACE_OF[site.compartment] if enters or site.compartment not in BOUNDED else "cytoplasm"

    return np.equal.outer([PLACES.index(place(site)) for site in SITES], range(len(PLACES)))
