"""Labels from UniProt's features, as its flat files and its GFF name them."""

from annotator.plugin import Feature, Record

KEYS = {"SIGNAL", "TRANSMEM", "INTRAMEM", "TOPO_DOM"}
_OUTSIDE = (
    "extracellular",
    "lumenal",
    "vesicular",
    "vacuolar",
    "virion surface",
    "exoplasmic",
    "mitochondrial inter",
)
_INSIDE = ("cytoplasmic", "nuclear", "mitochondrial matrix", "stromal", "intravirion")


def uniprot_label(feature: Feature, record: Record) -> str | None:
    type_, note = feature.type.lower(), (feature.text or "").lower()
    if type_ in ("signal", "signal peptide", "lipoprotein_signal_peptide"):
        return "S"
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


def _is_strand(feature: Feature) -> bool:
    return (feature.text or "").lower().startswith("beta stranded")
