"""Labels from UniProt's features, as its flat files and its GFF name them."""

from annotator.plugin import Feature, Record
from annotator_proteins import UNCERTAIN_ENDS, UNPLACED

_KEYS = {"SIGNAL", "TRANSMEM", "INTRAMEM", "TOPO_DOM"}
DOUBT = 5  # The residues on each side of an uncertain end that train as unknown.
_OUTSIDE = (
    "extracellular",
    "lumenal",
    "vesicular",
    "vacuolar",
    "virion surface",
    "exoplasmic",
    "mitochondrial inter",
    "chloroplast inter",
    "perinuclear space",
)
_INSIDE = ("cytoplasmic", "nuclear", "mitochondrial matrix", "stromal", "intravirion")


def uniprot_label(feature: Feature, record: Record) -> str | None:
    type_, note = feature.type.lower(), (feature.text or "").lower()
    if type_ in ("signal", "signal peptide", "lipoprotein_signal_peptide"):
        return "?" if _is_uncleaved(feature) else "S"
    if type_ in ("transmem", "transmembrane"):
        return "B" if _is_strand(feature) else "M"
    if type_ in ("intramem", "intramembrane", "membrane_peptide_loop"):
        return "?"
    if type_ in ("tmhelix", "beta sheet"):  # As TMHMM and DeepTMHMM call them.
        return "M" if type_ == "tmhelix" else "B"
    if type_ not in ("topo_dom", "topological domain"):
        return None
    if note.startswith("periplasmic"):  # Seen from the inner membrane, the periplasm is outside.
        return "P" if any(map(_is_strand, record.features or ())) else "O"
    return "I" if note.startswith(_INSIDE) else "O" if note.startswith(_OUTSIDE) else None


def with_doubts(labels: str, record: Record) -> str:
    """The labels, unknown wherever a feature with an uncertain or unknown end might lie."""
    doubted = list(labels)
    unplaced = _KEYS.intersection(UNPLACED.get(record, []))
    if unplaced - {"SIGNAL", "TOPO_DOM"}:
        doubted = list(labels.replace("-", "?"))
    if "SIGNAL" in unplaced and (uncovered := len(labels) - len(labels.lstrip("-"))):
        doubted[:uncovered] = "S" + "?" * (uncovered - 1)
    for type_, border in UNCERTAIN_ENDS.get(record, []):
        if type_ in _KEYS:
            near = slice(max(border - DOUBT, 0), border + DOUBT)
            doubted[near] = "?" * len(doubted[near])
    if any(one.type.lower().startswith("signal") and _is_uncleaved(one) for one in record.features or ()):
        doubted[0] = "-"  # It may be a helix. A signal peptide would start here.
    return "".join(doubted)


def _is_uncleaved(feature: Feature) -> bool:
    return "not cleaved" in (feature.text or "").lower()


def _is_strand(feature: Feature) -> bool:
    return (feature.text or "").lower().startswith("beta stranded")
