"""What `membrane` and `sorting` have found in a protein, in short."""

from typing import NamedTuple

from annotator.plugin import Annotation, Record
from annotator_proteins import missing_ends

SIGNAL_TYPES, TARGETS = ("sec", "lipoprotein", "tat"), ("mitochondrion", "plastid")


class Signals(NamedTuple):
    """Where a model did not run, nothing was found.

    Attributes:
        type: That of its signal peptide, or "none".
        target: That of its transit peptide.
        signal, transit, anchor: The score of its signal peptide, transit peptide and GPI anchor, or 0.
        cleavage: How many residues it loses at its start.
        helices: The score of each.
        is_exported: It has a signal peptide, or it is a fragment that has an anchor or lies wholly outside.
    """

    type: str
    target: str | None
    signal: float
    transit: float
    anchor: float
    cleavage: int
    helices: list[float]
    is_barrel: bool
    is_exported: bool

    @classmethod
    def of(cls, record: Record) -> "Signals":
        membrane, sorting = (record.annotations.get(task) or Annotation([]) for task in ("membrane", "sorting"))
        scores: dict[str, list[float]] = {}
        target, cleavage = None, 0
        for one in (*membrane.features, *sorting.features):
            scores.setdefault(one.type, []).append(1 if one.score is None else one.score)
            if one.type in ("signal_peptide", "transit_peptide"):
                target, cleavage = (one.attributes or {}).get("target"), one.end
        signal, transit, anchor = (
            scores.get(type_, [0])[0] for type_ in ("signal_peptide", "transit_peptide", "gpi_anchor")
        )
        type_ = sorting.attributes.get("signal_type", "sec" if signal else "none")
        helices, is_barrel = scores.get("transmembrane_helix", []), "transmembrane_strand" in scores
        lies_outside = missing_ends(record).start and [one.type for one in membrane.features] == ["outside"]
        is_exported = bool(signal or anchor or lies_outside)
        return cls(type_, target, signal, transit, anchor, cleavage, helices, is_barrel, is_exported)

    def numbers(self) -> list[float]:
        """As features. Model files hold weights for these very ones."""
        count = len(self.helices)
        return [
            *(self.signal * (self.type == one) for one in SIGNAL_TYPES),
            *(self.transit * (self.target == one) for one in TARGETS),
            *(bool(self.signal), bool(self.transit), bool(self.anchor), self.anchor, self.is_barrel),
            *(count == 1, count == 2, 3 <= count <= 5, 6 <= count <= 7, count > 7, max(self.helices, default=0)),
        ]


NUMBERS = len(Signals.of(Record("", "")).numbers())
