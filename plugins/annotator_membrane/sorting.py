"""The `sorting` task: the type of a signal peptide, transit peptides and GPI anchors.

It follows `membrane`, and keeps to that topology. Its positions are the two ends of a protein, joined.
"""

import re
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
    Labeller,
    Lattice,
    Look,
    Measures,
    Model,
    Options,
    Place,
    Record,
    UsageError,
    bounds_of,
    places,
    relabelling,
    segment_measures,
)
from annotator_membrane import candidates, confidence
from annotator_membrane.candidates import C_END, N_END
from annotator_membrane.cascade import Cascade
from annotator_membrane.columns import OF_SORTING
from annotator_membrane.known_sorting import LABEL_SETS, sorting_labels
from annotator_membrane.wording import SORTING_WORDING
from annotator_proteins import ORGANISM, PROKARYOTES, PROTEIN_COLUMNS, Stretch, missing_ends, note_organism, organism_of

LABELS = "SLTMPRCWG"
SIGNAL_TYPES = {"S": "sec", "L": "lipoprotein", "T": "tat"}
TARGETS = {"M": "mitochondrion", "P": "plastid"}
CURVES = ("S", "L", "T", "M", "P", "G")  # The signals, as the rows of a model's part "calibration".
# The labels that a kind of organism never has. A plastid's Tat signal follows a transit peptide, and so is not seen.
LACKED = {"eukaryote": "LTC", "plant": "LTC", "animal": "LTCP", "fungus": "LTCP", **dict.fromkeys(PROKARYOTES, "MPWG")}
_MODIFIED = ("post_translationally_modified_region",)


class Sorting(Cascade):
    name = "sorting"
    ignores_headers = True
    default_model = "sorting"
    options = (*Cascade.options, ORGANISM)
    label_sets: ClassVar = LABEL_SETS
    feature_types: ClassVar = {"M": "transit_peptide", "P": "transit_peptide", "C": "lipid_cysteine", "W": "gpi_anchor"}
    terms: ClassVar = {"transit_peptide": ("transit_peptide",), "lipid_cysteine": _MODIFIED, "gpi_anchor": _MODIFIED}
    wording = SORTING_WORDING
    looks: ClassVar = {
        "transit_peptide": Look("#cc79a7"),
        "lipid_cysteine": Look("#8c510a", 0, 1),
        "gpi_anchor": Look("#01665e", 0, 1),
    }

    def defaults_for(self, kind: type[Labeller]) -> Options:
        return {"decoder": "viterbi", "variance": 0.05} | ({"iterations": 20} if kind.is_network else {})

    def requires(self, options: Options) -> tuple[str, ...]:
        return ("membrane",)

    def prepare(self, record: Record, options: Options) -> None:
        super().prepare(record, options)
        note_organism(record, options)

    def prepare_known(self, record: Record, options: Options) -> None:
        if record.labels is None and record.features is not None:
            record.labels = sorting_labels(record, relabelling(options.get("relabel")))
        super().prepare_known(record, options)

    def split(self, records: Sequence[Record]) -> Batch:
        lengths = np.array([len(record.sequence) for record in records], int)
        kept = np.minimum(lengths, N_END + C_END)
        starts = places(bounds := bounds_of(kept))
        starts += np.where(starts >= N_END, np.repeat(lengths - kept, kept), 0)
        return Batch(records, bounds, np.arange(len(records)), starts, starts + 1)

    def check_grammar(self, grammar: Grammar) -> None:
        if grammar.graph.labels != tuple(LABELS):
            raise DataError(f"the task 'sorting' has the labels {' '.join(LABELS)}, in that order")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if options["profiles"]:
            raise UsageError("the task 'sorting' takes no --profiles")
        return [*super().encoders(options, kind), *([] if kind.generative else [Place(steps=15, step=5)])]

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        whole = super().split(batch.records)
        return super().known_labels(whole, labels)[np.repeat(whole.bounds[:-1], np.diff(batch.bounds)) + batch.starts]

    def permitted(self, batch: Batch, model: Model) -> Flags:
        allowed = np.zeros((batch.positions, len(LABELS)), bool)
        for record, (first, last) in zip(batch.records, pairwise(batch.bounds.tolist()), strict=True):
            _permit(dict(zip(LABELS, allowed[first:last].T, strict=True)), record)
        return allowed

    def stretches(self, batch: Batch, posteriors: Mapping[str, Floats], model: Model) -> list[list[Stretch]]:
        return candidates.of_sorting(batch, posteriors)

    def decode_lattice(self, lattice: Lattice, model: Model, decoder: str) -> Decoded:
        """The first and last labels say what each end has. The likeliest are chosen, and then the best sites."""
        decoded = super().decode_lattice(lattice, model, decoder)
        firsts, lasts = lattice.bounds[:-1], lattice.bounds[1:] - 1
        ends, allowed = np.concatenate([firsts, lasts]), np.ones_like(decoded.posteriors, bool)
        allowed[ends] = np.eye(len(LABELS), dtype=bool)[decoded.posteriors[ends].argmax(axis=1)]
        # Lipoprotein and Tat signals are prokaryotes', and GPI anchors eukaryotes'.
        clash = allowed[firsts][:, [*map(LABELS.index, "LT")]].any(axis=1) & allowed[lasts, LABELS.index("G")]
        allowed[lasts[clash]] = np.array(list(LABELS)) == "R"
        if decoder != "viterbi" or allowed[ends, decoded.labels[ends]].all():
            return decoded
        states = lattice.masked(allowed).best_paths()
        return decoded._replace(labels=np.where(states >= 0, lattice.graph.label[states], decoded.labels))

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        letters = np.frombuffer(LABELS.encode(), np.uint8)[decoded.labels].tobytes().decode()
        annotations = [
            self._annotation(record, letters[first:last], decoded.posteriors[first:last], model)
            for record, (first, last) in zip(batch.records, pairwise(batch.bounds.tolist()), strict=True)
        ]
        return self.with_provenance(annotations, batch, model)

    def _annotation(self, record: Record, ends: str, posteriors: Floats, model: Model) -> Annotation:
        """A score is the chance that the protein has such a signal. That of its very site is in the posteriors."""
        start, middle = ends[0], "R" * (len(record.sequence) - len(ends))
        labels = ends[:N_END] + middle + ends[N_END:]
        found = Annotation([], labels, {"signal_type": SIGNAL_TYPES.get(start, "none")})
        # The posteriors take the topology's signal peptide as certain.
        signal = next((one for one in record.annotations["membrane"].features if one.type == "signal_peptide"), None)
        given = 1.0 if signal is None or signal.score is None else signal.score

        def chance(label: str, position: int) -> float:
            raw, curve = given * posteriors[[position], LABELS.index(label)], np.array([CURVES.index(label)])
            return round(float(confidence.calibrated(raw, curve, model.parts.get("calibration"))[0]), 3)

        if start in SIGNAL_TYPES:
            found.attributes["signal_type_confidence"] = chance(start, 0)
        if start in TARGETS:
            cleavage, target = len(labels) - len(labels.lstrip(start)), {"target": TARGETS[start]}
            transit = Feature(self.name, "transit_peptide", 0, cleavage, score=chance(start, 0), attributes=target)
            found.features.append(transit)
        if (cysteine := labels.find("C", 0, N_END)) >= 0:
            found.features.append(Feature(self.name, "lipid_cysteine", cysteine, cysteine + 1, score=chance("L", 0)))
        if (omega := labels.rfind("W")) >= 0:
            found.features.append(Feature(self.name, "gpi_anchor", omega, omega + 1, score=chance("G", -1)))
        return found

    def check_parts(self, model: Model) -> None:
        if any(part.shape != (len(CURVES), 2) for part in model.parts.values()):
            raise ValueError("its calibration has the wrong shape")

    def columns(self) -> Sequence[Column]:
        return [*OF_SORTING, *PROTEIN_COLUMNS]

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Each end is judged where its label is known."""
        true, found, measures = record.labels or "?", annotation.labels or "?", Measures()
        if true[0] in LABELS:
            for label, name in (SIGNAL_TYPES | TARGETS).items():
                has, said = true[0] == label, found[0] == label
                measures |= segment_measures(name, has and said, has, said)
        if true[0] in TARGETS and f"{true[0]}?" not in true:
            measures["correct transit cleavage site"] = (true.count(true[0]) == found.count(true[0]), 1)
        if true[-1] in LABELS:
            has, said = true[-1] == "G", found[-1] == "G"
            measures |= segment_measures("gpi_anchor", has and said, has, said)
        if "W" in true:
            measures["correct omega residue"] = (true.find("W") == found.find("W"), 1)
        return measures


def _permit(allowed: Mapping[str, Flags], record: Record) -> None:
    """Fill in, by label, the positions that agree with the protein's topology and organism."""
    topology, missing = record.annotations["membrane"].labels or "I", missing_ends(record)
    cleavage, size = len(topology) - len(topology.lstrip("S")), len(allowed["R"])
    signal = min(cleavage, N_END, size)
    allowed["R"][signal:] = True
    if cleavage:
        allowed["S"][:signal] = True
        allowed["T"][:signal] = bool(re.search("RR|KR|RK", record.sequence[:cleavage]))
        if record.sequence[cleavage : cleavage + 1] == "C" and cleavage < N_END:
            allowed["L"][:signal] = allowed["C"][signal] = True
    elif not missing.start:  # A transit peptide ends before the first membrane segment.
        reach = len(re.split("[MB]", topology[:N_END], maxsplit=1)[0])
        allowed["M"][:reach] = allowed["P"][:reach] = True
    if (cleavage or missing.start) and not missing.end:  # The anchor is added in the lumen of the ER.
        outside = min(len(topology) - len(topology.rstrip("O")), C_END)
        allowed["W"][size - outside :] = allowed["G"][size - outside :] = True
    for label in LACKED.get(organism_of(record) or "", ""):
        allowed[label][:] = False
