"""The proteins of known compartment or domain that `localisation` learns from and is scored on."""

import hashlib
import re
from functools import cache
from typing import NamedTuple

from swissprot import fold_of, rows, swissprot_rows

from annotator import Record
from annotator_disulfide.jsonl import STATED_LOCATION

DEEPLOC = {
    "Cytoplasm": "cytoplasm", "Nucleus": "nucleus", "Extracellular": "extracellular", "Cell.membrane": "cell_membrane",
    "Mitochondrion": "mitochondrion", "Plastid": "plastid", "Endoplasmic.reticulum": "endoplasmic_reticulum",
    "Golgi.apparatus": "golgi", "Lysosome/Vacuole": "lysosome_vacuole", "Peroxisome": "peroxisome",
}  # fmt: skip
# PSORTdb's and Swiss-Prot's terms.
PROKARYOTIC = {
    "cytoplasm": "Cytoplasm(ic)?",
    "cell_membrane": "CytoplasmicMembrane|Cell (inner )?membrane",
    "extracellular": "Extracellular|Secreted|Fimbrium",
    "periplasm": "Periplasm(ic)?",
    "outer_membrane": "OuterMembrane|Cell outer membrane",
    "cell_wall": "Cellwall|Secreted, cell wall.*",
}


class Located(NamedTuple):
    """A protein with no compartments only shows what its domain's proteins look like."""

    sequence: str
    fold: str
    domain: str | None
    compartments: list[str]

    def record(self) -> Record:
        record = Record(hashlib.sha256(self.sequence.encode()).hexdigest()[:16], self.sequence, features=[])
        STATED_LOCATION[record] = self.compartments, self.domain
        return record


def _prokaryotic(terms: list[str]) -> list[str]:
    return [name for name, pattern in PROKARYOTIC.items() if any(re.fullmatch(pattern, term) for term in terms)]


@cache
def located() -> list[Located]:
    found = {row["sequence"]: ("prokaryote", _prokaryotic(row["location"])) for row in rows("location_psortb")}
    for row in (row for row in swissprot_rows() if not row.get("fragment")):
        if row["kingdom"] in ("Bacteria", "Archaea"):
            found.setdefault(row["sequence"], ("prokaryote", _prokaryotic(row["location"])))
        elif row["kingdom"] != "Viruses" and row.get("deeploc"):
            domain = "eukaryote" if row["kingdom"] else None
            found.setdefault(row["sequence"], (domain, [DEEPLOC[one] for one in row["deeploc"]]))
    proteins = (Located(sequence, fold_of(sequence), *known) for sequence, known in found.items())
    return [one for one in proteins if one.fold and len(one.sequence) >= 30 and one.sequence.isalpha()]
