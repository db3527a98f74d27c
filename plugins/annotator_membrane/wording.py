"""How a report speaks of topology and sorting."""

from annotator.plugin import Headline, Wording

TOPOLOGY_WORDING = Wording(
    titles={
        "membrane_class": "Class",
        "membrane_confidence": "Confidence in the class",
        "signal_probability": "Chance of a signal peptide",
        "cleavage_site": "Cleaved after residue",
        "cleavage_probability": "Chance of the exact cleavage site",
        "helices": "Transmembrane helices",
        "strands": "Transmembrane strands",
        "helix_residues": "Expected residues in helices",
        "helix_residues_in_first_60": "Expected helix residues in the first 60",
        "starts_inside": "Chance that it starts inside",
        "membrane_scored_by": "Topology scored by",
        "partial": "End that a fragment lacks",
    },
    meanings={
        "membrane_class": {
            "GLOB": "no signal peptide, and not in a membrane",
            "SP": "a signal peptide, and no membrane segment",
            "TM": "helices that cross a membrane",
            "SP+TM": "a signal peptide, and helices that cross a membrane",
            "BETA": "a barrel of strands in an outer membrane",
        }
    },
    headlines=(
        Headline(
            "membrane_class",
            ("SP",),
            "are secreted: they have a signal peptide and span no membrane, though a lipid may anchor them to one",
        ),
        Headline(
            "membrane_class", ("TM", "SP+TM", "BETA"), "are in a membrane: they cross it with helices or as a barrel"
        ),
    ),
    panels={"membrane": "Chance that each residue is in each part of the topology"},
    shown=("membrane_class", "membrane_confidence", "helices"),
)
SORTING_WORDING = Wording(
    titles={
        "signal_type": "Signal",
        "signal_type_confidence": "Confidence in the signal's type",
        "transit_peptide": "Transit peptide to",
        "transit_probability": "Chance of the transit peptide",
        "transit_cleavage_site": "Transit peptide ends at",
        "gpi_site": "GPI anchor at residue",
        "gpi_probability": "Chance of the GPI anchor",
        "gpi_anchor_count": "GPI anchors",
        "sorting_scored_by": "Signals scored by",
    },
    meanings={
        "signal_type": {
            "none": "no signal peptide",
            "sec": "the general secretory pathway",
            "lipoprotein": "cleaved before a cysteine that gets a lipid",
            "tat": "exported folded, by the twin-arginine pathway",
        }
    },
    panels={"sorting": "Chance that each residue at the ends is in a transit peptide, or has a lipid or an anchor"},
    shown=("signal_type",),
)
