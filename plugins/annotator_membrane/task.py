"""The `membrane` task."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import ClassVar

import numpy as np

from annotator.plugin import (
    Annotation,
    Batch,
    Column,
    DataError,
    Decoded,
    Encoder,
    Feature,
    Flags,
    Floats,
    Grammar,
    Integers,
    Labeller,
    Lattice,
    Look,
    Measures,
    Model,
    Option,
    Options,
    Place,
    Record,
    annotations_of,
    runs,
)
from annotator_membrane import candidates, confidence, hand_over
from annotator_membrane.cascade import Cascade, on_demand
from annotator_membrane.class_first import class_chances, within_likeliest_class
from annotator_membrane.columns import OF_TOPOLOGY
from annotator_membrane.known import uniprot_label, with_doubts
from annotator_membrane.topology import CLASSES, LABELS, LEAST_OVERLAP, class_of, is_correct
from annotator_membrane.wording import TOPOLOGY_WORDING
from annotator_proteins import PROTEIN_COLUMNS, Esm, Residues, Stretch, missing_ends

SOFT_BORDERS = Option(
    "soft_borders",
    "How many residues a membrane segment's end may move in training.",
    int,
    3,
    least=0,
    most=10,
    training=True,
)


class Membrane(Cascade):
    name = "membrane"
    ignores_headers = True
    default_model = "membrane"
    options = (*Cascade.options, SOFT_BORDERS)
    feature_types: ClassVar = {
        "S": "signal_peptide",
        "I": "inside",
        "O": "outside",
        "M": "transmembrane_helix",
        "B": "transmembrane_strand",
        "P": "periplasm",
    }
    label_sets: ClassVar = {"-": "IOP"}
    terms: ClassVar = {
        "signal_peptide": ("signal_peptide",),
        "inside": ("cytoplasmic_polypeptide_region",),
        "outside": ("non_cytoplasmic_polypeptide_region",),
        "transmembrane_helix": ("transmembrane_helix",),
        "transmembrane_strand": ("transmembrane_polypeptide_region", "SO:0001111"),
        "periplasm": ("non_cytoplasmic_polypeptide_region",),
    }
    wording = TOPOLOGY_WORDING
    between = ("inside", "outside", "periplasm")
    looks: ClassVar = {
        "signal_peptide": Look("#e69f00", 0.72, 1),
        "outside": Look("#0072b2", 0.8, 0.92),
        "transmembrane_helix": Look("#d55e00", 0.08, 0.92, band=True),
        "transmembrane_strand": Look("#8e44ad", 0.08, 0.92, band=True),
        "periplasm": Look("#56b4e9", 0.08, 0.2),
        "inside": Look("#009e73", 0.08, 0.2),
    }

    def defaults_for(self, kind: type[Labeller]) -> Options:
        return {"decoder": "label-viterbi", "variance": 0.05} | ({"iterations": 20} if kind.is_network else {})

    def prepare_known(self, record: Record, options: Options) -> None:
        super().prepare_known(record, options)
        record.labels = record.labels and with_doubts(record.labels, record)

    def label_of(self, feature: Feature, record: Record) -> str | None:
        by_term = {terms[0]: type_ for type_, terms in reversed(self.terms.items())}
        own = Feature(self.name, by_term.get(feature.type, feature.type), feature.start, feature.end)
        return super().label_of(own, record) or uniprot_label(feature, record)

    def check_grammar(self, grammar: Grammar) -> None:
        if foreign := set(grammar.graph.labels) - set(self.feature_types):
            raise DataError(
                f"the task 'membrane' has the labels {' '.join(self.feature_types)}, and the grammar also "
                f"{' '.join(sorted(foreign))}; rename them, or use the task 'custom'"
            )

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if kind.generative:
            return super().encoders(options, kind)
        if options["profiles"] or options["esm"] or options.get("language_model"):
            return [*super().encoders(options, kind), Place() if options["profiles"] else Place(steps=15, step=5)]
        bands = 0 if kind.is_network else 3
        return [Residues(options["window"], classes=True, bands=bands), Place(steps=15, step=5)]

    def training_labels(self, batch: Batch, labels: Sequence[str], options: Options) -> Flags:
        """Near the end of a helix or strand, either neighbour's label will do.

        Each segment keeps its middle, so the order of the segments is as labelled.
        """
        known = self.known_labels(batch, labels)
        allowed, crosses = known.copy(), np.isin(labels, list(LEAST_OVERLAP))
        edges = runs(known @ (1 << np.arange(len(labels))), batch.bounds)
        inner = np.flatnonzero(~np.isin(edges, batch.bounds))
        border, before, after = edges[inner], edges[inner] - edges[inner - 1], edges[inner + 1] - edges[inner]
        left, right = known[border - 1], known[border]
        soft = ~(left & ~crosses).any(axis=1) | ~(right & ~crosses).any(axis=1)
        for distance in range(options["soft_borders"]):
            moves = soft & (distance < (before - 1) // 2)
            allowed[border[moves] - 1 - distance] |= right[moves]
            moves = soft & (distance < (after - 1) // 2)
            allowed[border[moves] + distance] |= left[moves]
        return allowed

    def first_look(self, batch: Batch, model: Model) -> Lattice:
        """A fragment may begin or end in any state, and has no signal peptide if it lacks its start."""
        lattice, missing = super().first_look(batch, model), missing_ends(batch.records[0])  # They are all alike.
        if missing.start:
            lattice = lattice.masked(np.tile(np.array(lattice.graph.labels) != "S", (batch.positions, 1)))
        return lattice.opened(*missing)

    def stretches(self, batch: Batch, posteriors: Mapping[str, Floats], model: Model) -> list[list[Stretch]]:
        if isinstance(on_demand(model), Esm):
            return candidates.of_topology_in_context(batch, posteriors)
        found = candidates.of_topology(batch, posteriors)
        for stretches, (first, last) in zip(found, pairwise(batch.bounds), strict=True):
            if stretches and hand_over.PART in model.parts:
                own = {label: column[first:last] for label, column in posteriors.items()}
                if not hand_over.is_worth_it(
                    model.parts[hand_over.PART], own, sum(end - start for start, end in stretches)
                ):
                    stretches.clear()
        return found

    def decode_lattice(self, lattice: Lattice, model: Model, decoder: str) -> Decoded:
        """The other decoders stay as they are defined, so that they can be compared."""
        decoded = super().decode_lattice(lattice, model, decoder)
        if decoder != "label-viterbi":
            return decoded
        return within_likeliest_class(decoded, decoder, model.parts.get("calibration"))

    def fit_parts(
        self, model: Model, records: Sequence[Record], held_out: Sequence[Record], options: Options
    ) -> dict[str, Floats]:
        known = [record for record in held_out if record.labels and model.labeller.probabilistic]
        pairs = zip(known, annotations_of(model, known), strict=True)
        judged = [
            one for record, found in pairs if found.labels for one in confidence.outcomes(record.labels or "", found)
        ]
        return {"calibration": confidence.fitted(judged)} if judged else {}

    def check_parts(self, model: Model) -> None:
        for name, part in model.parts.items():
            if part.shape != ((hand_over.WEIGHTS,) if name == hand_over.PART else (len(confidence.CURVES), 2)):
                raise ValueError(f"its {name} has the wrong shape")

    def scores(self, decoded: Decoded, edges: Integers, model: Model) -> Floats:
        curve = np.array([LABELS.index(label) for label in decoded.lattice.graph.labels])[decoded.labels[edges[:-1]]]
        return confidence.calibrated(super().scores(decoded, edges, model), curve, model.parts.get("calibration"))

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        annotations, starts = super().annotate(batch, decoded, model), batch.bounds[:-1]
        classes = [class_of(annotation.labels or "") for annotation in annotations]
        posteriors = confidence.by_label(decoded.lattice.graph.labels, decoded.posteriors)
        chosen = np.array([CLASSES.index(name) for name in classes], int)
        by_class = class_chances(decoded, model.parts.get("calibration"))
        numbers = {
            "membrane_confidence": by_class[np.arange(len(chosen)), chosen],
            "helix_residues": np.add.reduceat(posteriors["M"], starts, dtype=np.float64),
            "helix_residues_in_first_60": np.add.reduceat(
                posteriors["M"] * (batch.starts < 60), starts, dtype=np.float64
            ),
            "starts_inside": posteriors["I"][starts].astype(np.float64),
            "signal_probability": posteriors["S"][starts].astype(np.float64),
        }
        rows = np.round(np.column_stack(list(numbers.values())), 3).tolist()
        for annotation, name, row in zip(annotations, classes, rows, strict=True):
            annotation.attributes["membrane_class"] = name
            annotation.attributes.update(zip(numbers, row, strict=True) if model.labeller.probabilistic else ())
        if model.labeller.probabilistic:
            for annotation, chances in zip(annotations, np.split(posteriors["S"], starts[1:]), strict=True):
                annotation.attributes |= _of_signal(annotation, chances)
        return self.with_provenance(annotations, batch, model)

    def matches(self, true: Feature, found: Feature) -> bool:
        """A helix or strand must overlap the true one as in a correct topology, and a side at all."""
        overlap = min(true.end, found.end) - max(true.start, found.start)
        return overlap >= LEAST_OVERLAP.get(self.label_of(true, Record("", "")) or "", 1)

    def columns(self) -> Sequence[Column]:
        return [*OF_TOPOLOGY, *PROTEIN_COLUMNS]

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Topologies are judged where every label is known, and classes where every segment is."""
        true, found = record.labels or "", annotation.labels
        measures = super().measures(record, annotation, model)
        if "?" not in true:
            measures["correct class"] = (bool(found and class_of(true) == class_of(found)), 1)
        if "?" not in true and ("-" not in true or class_of(true) in ("SP", "GLOB")):
            correct = (bool(found and is_correct(true, found)), 1)
            measures |= {"correct topology": correct, f"correct topology, {class_of(true)}": correct}
        if true.startswith("S") and "S?" not in true:
            measures["correct cleavage site"] = (true.count("S") == (found or "").count("S"), 1)
        return measures


def _of_signal(annotation: Annotation, chances: Floats) -> dict[str, float | None]:
    """A signal peptide is a prefix, so the chance that it ends at a residue is the fall of its posterior there."""
    if not (signal := next((one for one in annotation.features if one.type == "signal_peptide"), None)):
        return {}
    fall = chances[signal.end - 1] - chances[signal.end : signal.end + 1].sum()
    return {"signal_probability": signal.score, "cleavage_probability": round(max(float(fall), 0), 3)}
