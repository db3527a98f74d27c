"""The `disulfide` task. Its positions are a protein's cysteines, labelled F (free) or B (bonded)."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

import numpy as np

from annotator.plugin import (
    Annotation,
    Batch,
    Column,
    DataError,
    Decoded,
    Encoder,
    Flags,
    Floats,
    Grammar,
    Labeller,
    Look,
    Measures,
    Model,
    Option,
    Options,
    Record,
    RecordError,
    Result,
    Task,
    UsageError,
    Wording,
    code_points,
    need_extra,
    segment_measures,
)
from annotator_disulfide import pairing
from annotator_disulfide.bonds import CALIBRATION, calibration, scored_bonds
from annotator_disulfide.chains import CYSTEINE, Chains, cysteines_of
from annotator_disulfide.jsonl import BOND, INTERCHAIN
from annotator_disulfide.known import ends_of, known_features, true_bonds
from annotator_disulfide.localisation import MATURE
from annotator_disulfide.located import Located
from annotator_disulfide.setting import ExportedVectors, Setting
from annotator_disulfide.surroundings import Neighbour, Surroundings
from annotator_proteins import (
    EFFORT,
    ENCODER_OPTIONS,
    LANGUAGE_MODEL,
    PROTEIN_COLUMNS,
    PROTEIN_OPTIONS,
    Esm,
    check_protein_file,
    clean_protein,
    model_for_effort,
)

LOCALISED = Option("localised", "Feed predicted localisation to both steps for bonds.", default=True, training=True)
MATURE_LABELS = "RW"  # Those of the task `sorting` for the residues that stay, and carry no lipid on their sulfur.
MOST_CYSTEINES = 30_000  # Each takes 10 KB while it is scored. Titin has 513.


class Disulfide(Task):
    name = "disulfide"
    ignores_headers = True
    default_model = "disulfide"
    options = (*PROTEIN_OPTIONS, MATURE, LOCALISED, EFFORT, LANGUAGE_MODEL, *ENCODER_OPTIONS)
    training_shard = 400_000
    minibatch = 64
    record_term = "polypeptide"
    terms: ClassVar = {BOND: ("post_translationally_modified_region",)}  # The ontology has withdrawn disulfide_bond.
    links = (BOND,)
    feature_types: ClassVar = {"B": BOND}
    looks: ClassVar = {BOND: Look("#8a7400")}
    wording = Wording(
        titles={"bonds": "Disulfide bonds", "bond_pairs": "Bonded cysteines"},
        panels={"disulfide": "Chance that each cysteine is in a bond"},
        shown=("bonds",),
    )

    def defaults_for(self, kind: type[Labeller]) -> Options:
        network = {"iterations": 12, "channels": 24, "noise": 0.2, "dropout": 0.2} if kind.is_network else {}
        return {"decoder": "label-viterbi", "variance": 0.02, **network}

    def requires(self, options: Options) -> tuple[str, ...]:
        if options["mature"]:
            return ("localisation-mature",) if options["localised"] else ()
        return ("membrane", "sorting", "localisation") if options["localised"] else ("membrane", "sorting")

    def replacement(self, model: str, options: Options) -> str:
        return model_for_effort(self, model, options)

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        clean_protein(record, options)
        if (count := record.sequence.count("C")) > MOST_CYSTEINES:
            raise RecordError(f"it has {count:,} cysteines, and the limit for bonds is {MOST_CYSTEINES:,}")

    def prepare_known(self, record: Record, options: Options) -> None:
        record.features, record.labels = known_features(record, self.name), None

    def split(self, records: Sequence[Record]) -> Batch:
        return cysteines_of(records)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return "parity"

    def check_grammar(self, grammar: Grammar) -> None:
        if grammar.graph.labels != ("F", "B"):
            raise DataError("the task 'disulfide' has the labels F and B, in that order")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if kind.is_network and not options["mature"]:
            need_extra("neural", "training the network that pairs cysteines", "torch")
        profile = bool(options["profiles"])
        encoders: list[Encoder] = [Esm.of(options, kind, whole=True)] if options["esm"] else []
        encoders += [Neighbour(offset, profile) for offset in range(-4, 5) if profile or kind.generative]
        encoders += [] if kind.generative else [Surroundings(not options["mature"])]
        encoders += [] if kind.generative or options["mature"] else [Setting()]
        if options.get("language_model"):
            if kind.generative or options["mature"] or options["esm"]:
                raise UsageError("--language-model goes with neither an HMM, nor --mature, nor --esm")
            encoders.append(ExportedVectors())
        return [*encoders, Located()] if options["localised"] else encoders

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        allowed = np.tile([True, False], (batch.positions, 1))
        for record, first, last in zip(batch.records, batch.record_bounds, batch.record_bounds[1:], strict=False):
            own, cysteines = allowed[first:last], batch.starts[first:last]
            own[np.isin(cysteines, ends_of(record, BOND))] = False, True
            own[np.isin(cysteines, ends_of(record, INTERCHAIN)) | (record.features is None)] = True
        return allowed

    def permitted(self, batch: Batch, model: Model) -> Flags | None:
        if "membrane" not in model.requires:
            return None
        chains = Chains(batch.records, True)
        exposed = chains.exposed[chains.symbols == CYSTEINE]
        if _sees(model, Setting):  # It sees how sure the topology is, and weighs it.
            exposed = np.ones_like(exposed)
        if "sorting" in model.requires:  # A cysteine that is cut off, or that carries a lipid, is in no bond.
            sorted_ = "".join(one.annotations["sorting"].labels or "R" * len(one.sequence) for one in batch.records)
            exposed &= np.isin(code_points(sorted_)[chains.symbols == CYSTEINE], code_points(MATURE_LABELS))
        return np.column_stack([np.ones_like(exposed), exposed])

    def fit_parts(
        self, model: Model, records: Sequence[Record], held_out: Sequence[Record], options: Options
    ) -> dict[str, Floats]:
        parts = pairing.fitted(records, model, options)
        if held_out and model.labeller.probabilistic:
            parts[CALIBRATION] = calibration(replace(model, parts=parts), held_out)
        return parts

    def check_parts(self, model: Model) -> None:
        expected = pairing.shapes(model) | ({CALIBRATION: (4,)} if CALIBRATION in model.parts else {})
        if {name: part.shape for name, part in model.parts.items()} != expected:
            raise ValueError("its arrays for pairs do not fit its encoders")

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        annotations = []
        for record, found in zip(batch.records, scored_bonds(batch, decoded, model), strict=True):
            said = record.annotations["localisation"].attributes if _sees(model, Located) else {}
            annotations.append(
                Annotation(found, None, {key: said[key] for key in said if key.startswith("localisation")})
            )
        return annotations

    def columns(self) -> Sequence[Column]:
        return [*PROTEIN_COLUMNS, Column.of_count("bonds", BOND, order=41), Column("bond_pairs", str, _pairs, order=41)]

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Cysteines with another chain or several partners are not judged."""
        open_, ends = set(ends_of(record, INTERCHAIN)), ends_of(record, BOND)
        true = true_bonds(record)
        found = {(one.start, one.end - 1) for one in annotation.features}
        bonded = {end for pair in found for end in pair} - open_
        found = {pair for pair in found if open_.isdisjoint(pair)}
        measures = segment_measures("bond", len(true & found), len(true), len(found))
        measures |= segment_measures("bonded cysteine", len(bonded.intersection(ends)), len(ends), len(bonded))
        measures |= {"all states right": (bonded == set(ends), 1), "all bonds right": (found == true, 1)}
        if len(true) > 1:
            right = len(true.intersection(bond[:2] for bond in pairing.paired([record], [ends], model)[0]))
            measures["given states, bonds right"] = (right, len(true))
            if len(true) <= 5:
                measures["given states, pattern of 2 to 5 bonds right"] = (right == len(true), 1)
        return measures


def _pairs(result: Result) -> str:
    """As in C31-C96. Bare numbers would become a date in a spreadsheet."""
    return ";".join(f"C{one.start + 1}-C{one.end}" for one in result.features_of(BOND))


def _sees(model: Model, encoder: type[Encoder]) -> bool:
    return any(isinstance(one, encoder) for one in model.labeller.encoders)
