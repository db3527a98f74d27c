"""A coding sequence: where its bases are, and which of them encode which residues."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from annotator.plugin import Placement, Slot
from annotator_proteins import Missing

CODON = 3


class Part(NamedTuple):
    start: int
    end: int
    strand: str


@dataclass(frozen=True, slots=True)
class Cds:
    """Its parts come in the order of translation.

    Attributes:
        phase: How many bases come before its first whole codon.
        missing: The ends that its annotation says it lacks.
        may_end_in_codon: It is marked partial, or polyadenylation completes its stop codon.
        is_trans_spliced: Its parts are not from one transcript, so it cannot be placed.
    """

    reference: str
    parts: tuple[Part, ...]
    phase: int = 0
    missing: Missing = Missing()  # noqa: RUF009
    may_end_in_codon: bool = False
    is_trans_spliced: bool = False

    @property
    def size(self) -> int:
        return sum(end - start for start, end, _ in self.parts)

    def _first_codon(self, protein: str) -> int:
        """Where it starts. That is below 0 where an X stands for the rest of a codon, as in Ensembl's proteins."""
        return self.phase - CODON if self.phase and protein.startswith("X") else self.phase

    def spare(self, protein: str) -> int:
        """How many bases follow the protein's last codon."""
        return self.size - self._first_codon(protein) - CODON * len(protein)

    def encodes(self, protein: str) -> bool:
        least = 1 - CODON if self.may_end_in_codon else 0
        return not self.is_trans_spliced and least <= self.spare(protein) <= CODON

    def placement(self, protein: str, spans: Sequence[tuple[int, int]]) -> Placement:
        """The bases of some ranges of the protein's residues."""
        parts = []
        for span in spans:
            low, high = (self._first_codon(protein) + CODON * residue for residue in span)
            for start, end, strand in self.parts:
                if (skipped := max(low, 0)) < (taken := min(high, end - start)):
                    parts.append((start + skipped, start + taken) if strand == "+" else (end - taken, end - skipped))
                low, high = low - (end - start), high - (end - start)
        return Placement(self.reference, self.parts[0].strand, parts)


GENE = Slot[Cds | None]("gene")  # A protein from a genome has it. It is None if some of its bases are elsewhere.
