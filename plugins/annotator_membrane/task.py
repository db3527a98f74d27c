"""The `membrane` task."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from annotator.plugin import (
    WINDOW,
    Annotation,
    Batch,
    DataError,
    Decoded,
    Encoder,
    Feature,
    Flags,
    Grammar,
    Labeller,
    LetterTask,
    Measures,
    Model,
    Option,
    Options,
    Place,
    Record,
    RecordError,
    runs,
)
from annotator_membrane.known import KEYS, uniprot_label
from annotator_membrane.topology import LEAST_OVERLAP, class_of, is_correct
from annotator_proteins import PROFILES, PROTEIN_OPTIONS, Profile, Residues, check_protein_file, clean_protein

SOFT_BORDERS = Option(
    "soft_borders",
    "How many residues a membrane segment's end may move in training.",
    int,
    3,
    least=0,
    most=10,
    training=True,
)


class Membrane(LetterTask):
    name = "membrane"
    default_model = "membrane"
    options = (*LetterTask.options, *PROTEIN_OPTIONS, WINDOW, SOFT_BORDERS, replace(PROFILES, training=True))
    feature_types: ClassVar = {
        "S": "signal_peptide",
        "I": "inside",
        "O": "outside",
        "M": "transmembrane_helix",
        "B": "transmembrane_strand",
        "P": "periplasm",
    }
    label_sets: ClassVar = {"-": "IOP"}
    record_term = "polypeptide"
    terms: ClassVar = {
        "signal_peptide": ("signal_peptide",),
        "inside": ("cytoplasmic_polypeptide_region",),
        "outside": ("non_cytoplasmic_polypeptide_region",),
        "transmembrane_helix": ("transmembrane_helix",),
        "transmembrane_strand": ("transmembrane_polypeptide_region", "SO:0001111"),
        "periplasm": ("non_cytoplasmic_polypeptide_region",),
    }

    def defaults_for(self, kind: type[Labeller]) -> Options:
        return {"decoder": "label-viterbi", "variance": 0.05}

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        super().prepare(record, options)
        clean_protein(record, options)

    def prepare_known(self, record: Record, options: Options) -> None:
        if unplaced := KEYS.intersection(record.extra.get("unplaced", ())):
            raise RecordError(f"an end of its {min(unplaced)} is unknown")
        super().prepare_known(record, options)

    def label_of(self, feature: Feature, record: Record) -> str | None:
        by_term = {terms[0]: type_ for type_, terms in reversed(self.terms.items())}
        own = Feature(self.name, by_term.get(feature.type, feature.type), feature.start, feature.end)
        return super().label_of(own, record) or uniprot_label(feature, record)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return "membrane"

    def check_grammar(self, grammar: Grammar) -> None:
        if foreign := set(grammar.graph.labels) - set(self.feature_types):
            raise DataError(
                f"the task 'membrane' has the labels {' '.join(self.feature_types)}, and the grammar also "
                f"{' '.join(sorted(foreign))}; rename them, or use the task 'custom'"
            )

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if kind.generative:
            return [Profile() if options["profiles"] else Residues()]
        if options["profiles"]:
            return [Profile(options["window"], classes=True), Place()]
        return [Residues(options["window"], classes=True, bands=3), Place(steps=15, step=5)]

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

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        annotations = super().annotate(batch, decoded, model)
        for annotation in annotations:
            annotation.attributes["membrane_class"] = class_of(annotation.labels or "")
        return annotations

    def matches(self, true: Feature, found: Feature) -> bool:
        """A helix or strand must overlap the true one as in a correct topology, and a side at all."""
        overlap = min(true.end, found.end) - max(true.start, found.start)
        return overlap >= LEAST_OVERLAP.get(self.label_of(true, Record("", "")) or "", 1)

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
