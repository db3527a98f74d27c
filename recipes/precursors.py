"""The labelled proteins that `membrane` and `sorting` learn from and are scored on, merged from all the sets.

Each source says only part of what there is to know, so a residue has a set of labels. Where two sources have one
sequence, the first to speak of its topology, its start or its end is believed.
"""

import re
from dataclasses import dataclass
from functools import cache

from common import DATA, records
from swissprot import (
    EXPERIMENTAL,
    TEST_FOLD,
    TUNING_FOLD,
    Row,
    features,
    fold_of,
    is_in,
    is_yeast,
    rows,
    swissprot_rows,
)

from annotator import Feature, Record
from annotator_membrane.known import uniprot_label
from annotator_membrane.topology import class_of

CURATED = ("deeptmhmm", "tmbed", "structures")  # The sources whose topologies rest on experiments.
# Letters of a topology that stand for several labels, besides the task's own - and ?.
TOPOLOGY_SETS = {"s": "SO", "w": "SIO", "e": "OPB", "b": "SOPB", "p": "SP", "n": "SOP"}


@dataclass
class Protein:
    """What is known of one sequence. None means that a thing is not known.

    Attributes:
        source: The set that gave its topology.
        start: The sorting labels that its first residue may have.
        cleavage: The length of its signal or transit peptide.
        omega: The place of its omega residue, from 0, or -1 if it has no GPI anchor.
        experimental: Whether an experiment has shown its cleavage site.
    """

    id: str
    sequence: str
    fold: str
    kingdom: str | None = None
    is_yeast: bool = False
    topology: str | None = None
    source: str | None = None
    start: str | None = None
    start_source: str | None = None
    cleavage: int | None = None
    experimental: bool = False
    omega: int | None = None
    omega_source: str | None = None
    is_in_signalp5: bool = False

    def has_topology(self, labels: str, source: str) -> None:
        if (first_strand := labels.find("B")) >= 0:
            # A plug or a passenger before the strands has no side in the grammar, and an organelle's barrel no inside.
            labels = (labels[:first_strand].replace("O", "-") + labels[first_strand:]).replace("I", "-")
            labels = re.sub("^B|B$", "-", labels)
        if self.topology is None:
            self.topology, self.source = labels, source

    def starts(self, labels: str, source: str, cleavage: int | None = None, experimental: bool = False) -> None:
        """A later source may narrow what an earlier one left open."""
        if self.start is None or set(labels) < set(self.start):
            self.start, self.start_source = labels, source
            if self.cleavage is None:
                self.cleavage, self.experimental = cleavage, experimental

    def ends(self, omega: int, source: str) -> None:
        if self.omega is None:
            self.omega, self.omega_source = omega, source


class _Proteins(dict[str, Protein]):
    def of(self, id_: str, sequence: str, row: Row | None = None) -> Protein:
        protein = self.setdefault(sequence, Protein(id_, sequence, fold_of(sequence)))
        protein.kingdom = protein.kingdom or (row or {}).get("kingdom")
        protein.is_yeast |= is_yeast((row or {}) | {"sequence": sequence})
        return protein


def _topology_of_features(row: Row) -> str:
    """What no feature covers, and a re-entrant loop, is in no membrane segment."""
    listed = [Feature("", one["type"], one["start"] - 1, one["end"], one["note"]) for one in row["features"]]
    record, labels = Record(row["id"], row["sequence"], features=listed), ["-"] * len(row["sequence"])
    is_barrel = bool(features(row, "TRANSMEM", "Beta"))
    sides = {"Inside": "P" if is_barrel else "I", "Outside": "O"}
    for one in listed:
        label = "?" if one.type == "UNKNOWN" else sides.get(one.text) or uniprot_label(one, record)
        if label and one.type != "INTRAMEM":
            labels[one.start : one.end] = label * (one.end - one.start)
    for one in (one for one in listed if one.type == "TRANSMEM" and one.start):
        side = {"N-terminal side: inside": "I", "N-terminal side: outside": "O"}.get(one.text)
        if labels[one.start - 1] in "MB" or (side and labels[one.start - 1] == "-"):  # Segments may touch.
            labels[one.start - 1] = side or "-"
    return "".join(labels)


def tmbed_topology(protein: Record) -> str:
    if not re.search("[HhBb]", protein.labels):
        cleavage = protein.labels.count("S")
        return ("S" * cleavage).ljust(len(protein.sequence), "O" if cleavage else "I")
    inner = "P" if re.search("[Bb]", protein.labels) else "I"
    labels = protein.labels.translate(str.maketrans("Hhb12U", f"MMB{inner}O?"))
    # Where the side changes with no segment between, neither is trusted.
    return re.sub(r"I+(?=O)O+|O+(?=I)I+", lambda run: "?" * len(run[0]), labels)


def _topology_sets(proteins: _Proteins) -> None:
    for one in records(DATA / "membrane/deeptmhmm/DeepTMHMM.3line.gz"):
        proteins.of(one.id, one.sequence).has_topology(one.labels, "deeptmhmm")
    for one in records(DATA / "membrane/tmbed/tmbed.3line.gz"):
        proteins.of(one.id, one.sequence).has_topology(tmbed_topology(one), "tmbed")
    for row in (*rows("topology_helical"), *rows("barrel_strands")):
        proteins.of(row["id"], row["sequence"], row).has_topology(_topology_of_features(row), "structures")


def _signal_types(proteins: _Proteins) -> None:
    """The set has 70 residues of each protein. The rest comes from Swiss-Prot, where that has it."""
    whole = {row["sequence"][:70]: row["sequence"] for row in swissprot_rows()}
    for row in rows("signal_types_signalp5"):
        sequence = row["full_sequence"] or whole.get(row["sequence"], row["sequence"])
        protein = proteins.of(row["id"], sequence, row)
        folds = {protein.fold, fold_of(row["sequence"])} - {""}
        protein.is_in_signalp5 = True
        protein.fold = min(folds, default="")  # If either is held out, both are.
        cleavage = next((one["end"] for one in features(row, "SIGNAL")), None)
        start = {"SP": "S", "LIPO": "L", "TAT": "T", "NO_SP": "RMP" if row["kingdom"] == "Eukaryota" else "R"}
        protein.starts(start[row["label"]], "signalp5", cleavage, experimental=True)
        if cleavage or "M" in row["labels"]:
            seen = "S" * cleavage + "-" if cleavage else re.sub("[IO]", "-", row["labels"][:55])  # Helices are cut.
            row["topology"] = sequence, seen.ljust(len(sequence), "?")[: len(sequence)]


def _gpi_anchors(proteins: _Proteins) -> None:
    for row in rows("gpi_netgpi"):
        protein = proteins.of(row["id"], row["sequence"], row)
        protein.ends(next((one["start"] - 1 for one in features(row, "LIPID")), -1), "netgpi")


def _swissprot(proteins: _Proteins) -> None:
    for row in swissprot_rows():
        doubtful = any(one.get("partial") or "ot cleaved" in one["note"] for one in row["features"])
        if row.get("fragment") or row.get("unplaced") or doubtful:
            continue
        protein = proteins.of(row["id"], row["sequence"], row)
        if labels := _swissprot_topology(row):
            protein.has_topology(labels, "swissprot")
        _swissprot_start(protein, row)
        if anchors := features(row, "LIPID", "GPI"):
            protein.ends(anchors[0]["start"] - 1, "swissprot")
        elif "LIPID" in row["known"] and not (is_in(row, "GPI") or features(row, "PROPEP", "Removed in mature")):
            protein.ends(-1, "swissprot")


def _swissprot_topology(row: Row) -> str | None:
    """None where the entry's location speaks against what its features say, or they say too little."""
    if not {"SIGNAL", "TRANSMEM"} <= set(row["known"]):
        is_soluble = row["location"] and set(row["location"]) <= {"Nucleus", "Cytoplasm"}
        return "I" * len(row["sequence"]) if is_soluble and not (row["features"] or row.get("membrane")) else None
    if features(row, "TRANSMEM", "Beta"):  # Those of complement and lactase make no barrel of their own.
        return _topology_of_features(row) if is_in(row, "outer membrane") else None
    if features(row, "TRANSMEM"):
        return _topology_of_features(row)
    if is_in(row, "pass membrane|outer membrane"):
        return None
    if signals := features(row, "SIGNAL"):
        may_be_barrel = row["kingdom"] == "Bacteria" and "Bacillus" not in (row["organism"] or "")
        return ("S" * signals[0]["end"]).ljust(len(row["sequence"]), "e" if may_be_barrel else "O")
    return None if is_in(row, "secreted|lumen|periplasm|cell wall") else "I" * len(row["sequence"])


def _swissprot_start(protein: Protein, row: Row) -> None:
    sequence, is_eukaryote = row["sequence"], row["kingdom"] == "Eukaryota"
    transits = features(row, "TRANSIT", "^(Mitochondrion|Chloroplast)")
    for one in (*features(row, "SIGNAL"), *transits)[:1]:
        cleavage = one["end"]
        if transits:
            labels = "M" if one["note"].startswith("Mito") else "P"
        elif is_eukaryote or "Tat" in one["note"]:
            labels = "S" if is_eukaryote else "T"
        else:  # Few entries give the type, so only what the sequence rules out is left out.
            possible = {"S": True, "L": sequence[cleavage:][:1] == "C", "T": "RR" in sequence[:cleavage]}
            labels = "".join(label for label, fits in possible.items() if fits)
            labels = "L" if "L" in labels and features(row, "LIPID", "diacylglycerol") else labels
        protein.starts(labels, "swissprot", cleavage, not EXPERIMENTAL.isdisjoint(one["evidence"]))
        return
    if "SIGNAL" not in row["known"] or is_in(row, "secreted"):
        return
    if not is_eukaryote:
        protein.starts("R", "swissprot")
    elif is_in(row, "mitochondrion matrix") and "TRANSIT" not in row["known"]:
        protein.starts("M", "location")
    elif is_in(row, "plastid") and not is_in(row, "mitochondri|outer membrane"):
        protein.starts("P", "location")
    elif is_in(row, "mitochondri|plastid|apicoplast") or not (row["location"] or "TRANSIT" in row["known"]):
        protein.starts("RMP", "swissprot")
    else:
        protein.starts("R", "swissprot")


def _classes_without_positions(proteins: _Proteins) -> None:
    for row in rows("signal_types_signalp5"):
        if "topology" in row:
            proteins[row["topology"][0]].has_topology(row["topology"][1], "signalp5")
    for row in rows("gpi_netgpi"):
        if row["label"] == "GPI" and not row["part"]:
            labels = ("S" + "s" * 49).ljust(len(row["sequence"]), "O")[: len(row["sequence"])]
            proteins[row["sequence"]].has_topology(labels, "netgpi")
    for row in (row for row in rows("barrel_sequences") if row["label"] == "barrel"):
        # Only a barrel has a periplasm. That of a bacterium ends there, and that of an organelle starts there.
        inner = len(row["sequence"]) - 1
        labels = "P" + "e" * inner if is_in(row, "mitochondrion|chloroplast") else "b" * inner + "P"
        proteins.of(row["id"], row["sequence"]).has_topology(labels, "barrel classes")
    for row in rows("location_psortb"):
        if label := {"Cytoplasmic": "I", "Periplasmic": "w"}.get(row["location"][0]):
            protein = proteins.of(row["id"], row["sequence"])
            protein.has_topology(label * len(row["sequence"]), "psortb")
            if label == "I":
                protein.starts("R", "psortb")


def _implied_by_topology(protein: Protein) -> None:
    labels = protein.topology or "?"
    if labels[0] == "S" and protein.start is None:
        protein.starts("SLT", protein.source, None if "s" in labels else labels.count("S"))
    elif labels[0] in "IO-" and protein.start is None:
        protein.starts("RMP", protein.source)
    if labels[-1] in "IP" or class_of(labels) == "BETA":
        protein.ends(-1, protein.source)


@cache
def precursors() -> list[Protein]:
    proteins = _Proteins()
    for source in (_topology_sets, _signal_types, _gpi_anchors, _swissprot, _classes_without_positions):
        source(proteins)
    for protein in proteins.values():
        _implied_by_topology(protein)
    return [one for one in proteins.values() if one.fold and len(one.sequence) >= 30 and one.sequence.isalpha()]


def for_training() -> list[Protein]:
    """Without the held-out families, any protein that starts as one of theirs does, and yeast."""
    held_out = {one.sequence[:50] for one in precursors() if one.fold in (TEST_FOLD, TUNING_FOLD)}
    return [one for one in precursors() if one.sequence[:50] not in held_out and not one.is_yeast]


def kind_of(protein: Protein) -> str | None:
    class_ = class_of(protein.topology or "")
    if class_ == "BETA" or protein.source == "barrel classes":
        return "barrel" if class_ == "BETA" else "barrel class"
    if "TM" in class_ and protein.source in CURATED:
        return "helical, structures" if protein.source == "structures" else "helical, curated"
    if special := {"L": "lipoprotein", "T": "tat", "M": "mitochondrial", "P": "plastid"}.get(protein.start):
        return special
    if protein.omega is not None and protein.omega >= 0:
        return "gpi"
    if "TM" in class_:
        return "helical, Swiss-Prot"
    if class_ == "SP":
        return "signal, experimental" if protein.experimental or protein.source != "swissprot" else "signal, predicted"
    if protein.topology:
        return "soluble"
    return "no gpi" if protein.omega_source == "netgpi" else None
