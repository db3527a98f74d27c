"""The labels of `sorting`, from UniProt's features or from our own."""

from collections.abc import Mapping

from annotator.plugin import IGNORED_TYPES, Feature, Record, RecordError
from annotator_membrane.candidates import C_END, N_END
from annotator_membrane.known import DOUBT, uniprot_label
from annotator_proteins import UNCERTAIN_ENDS, UNPLACED

LABEL_SETS = {"s": "ST", "t": "MP"}  # A signal that is no lipoprotein's, and either transit peptide.


def sorting_labels(record: Record, relabelled: Mapping[str, str]) -> str:
    labels = ["R"] * len(record.sequence)
    for feature in record.features or ():
        if (label := relabelled.get(feature.type) or _label(feature, record)) is None:
            IGNORED_TYPES.setdefault(record, []).append(feature.type)
        elif feature.end > len(labels):
            raise RecordError(f"its {feature.type} ends at {feature.end}, past the sequence")
        else:
            labels[feature.start : feature.end] = label * (feature.end - feature.start)
    if labels[:1] == ["L"] and labels.count("L") < len(labels):
        labels[labels.count("L")] = "C"
    if "C" in labels:
        labels[: labels.index("C")] = "L" * labels.index("C")
    if "W" in labels:
        labels[labels.index("W") + 1 :] = "G" * (len(labels) - labels.index("W") - 1)

    doubts = [
        (type_, slice(max(border - DOUBT, 0), border + DOUBT)) for type_, border in UNCERTAIN_ENDS.get(record, [])
    ]
    doubts += [(type_, slice(-C_END, None) if type_ == "LIPID" else slice(N_END)) for type_ in UNPLACED.get(record, [])]
    for type_, stretch in doubts:
        if type_ in ("SIGNAL", "TRANSIT", "LIPID"):
            labels[stretch] = "?" * len(labels[stretch])
    return "".join(labels)


def _label(feature: Feature, record: Record) -> str | None:
    type_, note = feature.type.lower(), (feature.text or "").lower()
    if feature.type in ("signal_peptide", "signal"):  # Neither our GFF3 nor DeepTMHMM's table has its type there.
        return "s"
    if type_ == "lipoprotein_signal_peptide":
        return "L"
    if uniprot_label(feature, record) == "S":
        return "T" if "tat-type" in note else "S"
    if type_ in ("transit", "transit peptide", "transit_peptide") and feature.start == 0:
        return "M" if "mitochondri" in note else "P" if "plast" in note else None if note else "t"
    if type_ == "lipid_cysteine" or (type_.startswith("lipid") and "diacylglycerol" in note):
        return "C"
    return "W" if type_ == "gpi_anchor" or (type_.startswith("lipid") and note.startswith("gpi")) else None
