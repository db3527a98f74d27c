"""The columns of the table for topology and sorting."""

from annotator.plugin import Column, Result
from annotator_membrane.notation import kept_labels, topology_string
from annotator_membrane.topology import CLASSES


def _topology(result: Result) -> str | None:
    labels = kept_labels(result) if "membrane" in result.labels else ""
    return topology_string(labels) if "M" in labels or "B" in labels else None


OF_TOPOLOGY = (
    Column.of_attribute("membrane_class", choices=CLASSES, order=10),
    Column.of_attribute("membrane_confidence", float, order=10),
    Column.of_attribute("signal_probability", float, order=21),
    Column.of_first("cleavage_site", int, "signal_peptide", "end", order=21),
    Column.of_count("helices", "transmembrane_helix", order=30),
    Column.of_count("strands", "transmembrane_strand", order=30),
    Column("topology", str, _topology, order=30),
)
OF_SORTING = (
    Column.of_attribute("signal_type", choices=("none", "sec", "lipoprotein", "tat"), order=20),
    Column.of_first(
        "transit_peptide", str, "transit_peptide", "target", choices=("mitochondrion", "plastid"), order=22
    ),
    Column.of_first("transit_probability", float, "transit_peptide", "score", order=22),
    Column.of_first("transit_cleavage_site", int, "transit_peptide", "end", order=22),
    Column.of_first("gpi_site", int, "gpi_anchor", "end", order=22),
    Column.of_first("gpi_probability", float, "gpi_anchor", "score", order=22),
)
