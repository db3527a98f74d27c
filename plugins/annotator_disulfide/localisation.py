"""The `localisation` task: one position a protein, labelled with its site, or in a simpler model with its place."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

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
    Measures,
    Model,
    Option,
    Options,
    Record,
    RecordError,
    Slot,
    Task,
    UsageError,
    Wording,
    blocks_of_one_state,
    decode,
)
from annotator_disulfide import sites
from annotator_disulfide.advice import organism_advice
from annotator_disulfide.composition import Composition
from annotator_disulfide.esm_summary import EsmSummary
from annotator_disulfide.jsonl import STATED_LOCATION, TRUE_LOCATION
from annotator_disulfide.locations import COMPARTMENTS, PLACE_OF, PLACES, Location, given_locations
from annotator_disulfide.targeting import Targeting
from annotator_proteins import (
    EFFORT,
    ENCODER_OPTIONS,
    EUKARYOTES,
    ORGANISM,
    PROKARYOTES,
    PROTEIN_COLUMNS,
    PROTEIN_OPTIONS,
    Esm,
    check_protein_file,
    clean_protein,
    fitted_curve,
    model_for_effort,
    note_organism,
    organism_of,
    through_curves,
)

MATURE = Option(
    "mature", "The proteins are chains as in structures, without targeting signals.", default=False, training=True
)
LOCATIONS = Option("locations", "A table of id and location, for proteins whose location is known.", Path)


class _Known(NamedTuple):
    location: Location
    organism: str | None


_KNOWN = Slot[_Known]("known location")
_GIVEN = Slot[Location | None]("given location")  # Every record has it under `--locations`.


class Localisation(Task):
    name = "localisation"
    ignores_headers = True
    default_model = "localisation"
    options = (
        *PROTEIN_OPTIONS,
        MATURE,
        ORGANISM,
        LOCATIONS,
        EFFORT,
        *(one for one in ENCODER_OPTIONS if one.name != "profiles"),
    )
    training_shard = 2_000_000
    minibatch = 64
    record_term = "polypeptide"
    wording = Wording(
        titles={
            "compartment_confidence": "Confidence in the compartment",
            "localisation": "Coarse location",
            "localisation_confidence": "Confidence in the coarse location",
            "resembles": "Kind of organism that it resembles",
        },
        panels={
            "compartment": "Chance that it is found in each compartment",
            "localisation": "Chance of each coarse location",
        },
        shown=("compartment",),
    )

    def defaults_for(self, kind: type[Labeller]) -> Options:
        return {"variance": 0.2} | ({"iterations": 12, "channels": 24, "dropout": 0.2} if kind.is_network else {})

    def requires(self, options: Options) -> tuple[str, ...]:
        return () if options["mature"] else ("membrane", "sorting")

    def replacement(self, model: str, options: Options) -> str:
        return model_for_effort(self, model, options)

    def listed_ids(self, options: Options) -> Mapping[str, Collection[str]]:
        return {LOCATIONS.flag: given_locations(path)} if (path := options.get("locations")) else {}

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        clean_protein(record, options)
        note_organism(record, options)
        if path := options.get("locations"):
            _GIVEN[record] = given = record.found_in(given_locations(path))
            if given and not (sites.among(given.compartments) & sites.of_organism(organism_of(record))).any():
                raise RecordError(f"--organism {organism_of(record)} rules out its location in {path}")

    def prepare_known(self, record: Record, options: Options) -> None:
        compartments, organism = STATED_LOCATION.get(record, (None, None))
        if compartments is None and not TRUE_LOCATION.get(record, None):
            raise RecordError("it has neither 'compartments' nor 'bacello_class'")
        organism = None if organism == "unknown" else organism
        if organism not in (None, *EUKARYOTES, *PROKARYOTES):
            raise RecordError(f"its organism_kind '{organism}' is none of {', '.join((*EUKARYOTES, *PROKARYOTES))}")
        try:
            location = Location.named([TRUE_LOCATION[record] or ""] if compartments is None else compartments)
        except ValueError as error:
            raise RecordError(f"its location {error}") from None
        if compartments and not _allowed(location, organism, sites.LABELS).any():
            raise RecordError(f"its organism_kind '{organism}' rules out its compartments")
        _KNOWN[record] = _Known(location, organism)

    def split(self, records: Sequence[Record]) -> Batch:
        lengths = np.array([len(record.sequence) for record in records], int)
        return Batch(records, np.arange(len(records) + 1), np.arange(len(records)), np.zeros_like(lengths), lengths)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        labels = dict.fromkeys(PLACES, "")
        if any(STATED_LOCATION.get(record, (None, None))[0] for record in records):
            labels = {label: PLACE_OF[site.compartment] for label, site in zip(sites.LABELS, sites.SITES, strict=True)}
        return blocks_of_one_state(self.name, labels, labels, labels, dict.fromkeys(labels, ()))

    def check_grammar(self, grammar: Grammar) -> None:
        if grammar.graph.labels not in (PLACES, sites.LABELS):
            raise DataError(f"the task 'localisation' has the labels {', '.join(PLACES)}; or {', '.join(sites.LABELS)}")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if kind.generative:
            raise UsageError("the task 'localisation' needs a discriminative kind, such as crf")
        if options["mature"]:
            return [Composition(False), *([Esm.of(options, kind, whole=True)] if options["esm"] else [])]
        return [Targeting(), *([EsmSummary.of(options, kind)] if options["esm"] else [])]

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        return np.array([_allowed(*_KNOWN[record], labels) for record in batch.records])

    def permitted(self, batch: Batch, model: Model) -> Flags:
        labels = model.labeller.grammar.graph.labels
        return np.array([_allowed(_GIVEN.get(one, None), organism_of(one), labels) for one in batch.records])

    def fit_parts(
        self, model: Model, records: Sequence[Record], held_out: Sequence[Record], options: Options
    ) -> dict[str, Floats]:
        """A curve for each compartment. A protein may be in several, so the calibrated chances need not sum to one."""
        known = [one for one in held_out if _KNOWN[one].location != Location()]
        if not (known and _has_sites(model) and model.labeller.probabilistic):
            return {}
        batch = self.split(known)
        raw = self._by_site(batch, decode(model.lattice(batch), model.decoder), model) @ sites.IN_COMPARTMENT
        right = np.array([np.isin(COMPARTMENTS, list(_KNOWN[one].location.compartments)) for one in known])
        columns = zip(raw.T, right.T, raw.T > 0, strict=True)
        return {"calibration": np.array([fitted_curve(own[kept, None], true[kept]) for own, true, kept in columns])}

    def check_parts(self, model: Model) -> None:
        if any(part.shape != (len(COMPARTMENTS), 2) for part in model.parts.values()):
            raise ValueError("its calibration has the wrong shape")

    def posteriors(self, batch: Batch, decoded: Decoded, model: Model) -> Mapping[str, Mapping[str, Floats]]:
        if not _has_sites(model):
            return super().posteriors(batch, decoded, model)
        by_site = self._by_site(batch, decoded, model)
        by_place = np.array([own @ _in_place(one) for one, own in zip(batch.records, by_site, strict=True)])
        return {
            self.name: dict(zip(PLACES, (by_place / by_place.sum(axis=1, keepdims=True)).T, strict=True)),
            "compartment": dict(zip(COMPARTMENTS, _by_compartment(batch, by_site, model).T, strict=True)),
        }

    def _by_site(self, batch: Batch, decoded: Decoded, model: Model) -> Floats:
        """The posteriors of the sites that contradict the fewest signals, and zero for the others.

        They are not scaled up again. A site that only a doubtful signal asks for thus stays doubtful.
        """
        contradictions = np.array([sites.contradictions(record) for record in batch.records], float)
        contradictions[~self.permitted(batch, model)] = np.inf
        fits = contradictions == contradictions.min(axis=1, keepdims=True)
        by_site = fits * (decoded.posteriors.astype(np.float64) + 1e-30)
        return np.where(_is_given(batch), by_site / by_site.sum(axis=1, keepdims=True), by_site)

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        if _has_sites(model):
            by_site = self._by_site(batch, decoded, model)
            annotations = list(map(_of_sites, batch.records, by_site, _by_compartment(batch, by_site, model)))
        else:
            annotations = list(map(_of_places, batch.records, decoded.posteriors))
        for annotation in () if model.labeller.probabilistic else annotations:
            annotation.attributes = {key: one for key, one in annotation.attributes.items() if isinstance(one, str)}
        return annotations

    def columns(self) -> Sequence[Column]:
        return [
            Column.of_attribute("compartment", choices=COMPARTMENTS),
            Column.of_attribute("compartment_confidence", float),
            Column.of_attribute("localisation", choices=(*PLACES, "non-secretory")),
            *PROTEIN_COLUMNS,
        ]

    def advice(self, tally: Mapping[str, int]) -> list[str]:
        return organism_advice(tally)

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        location, said, measures = _KNOWN[record].location, annotation.attributes, Measures()
        is_stated = bool(STATED_LOCATION.get(record, (None, None))[0])
        # A membrane has two faces, so it does not tell the place.
        if len(location.places) == 1 and not (is_stated and location.compartments.intersection(sites.BOUNDED)):
            [true] = location.places
            true = "non-secretory" if organism_of(record) in PROKARYOTES and true != "secretory" else true
            right = (said.get("localisation") == true, 1)
            measures |= {"correct location": right, f"correct location, {true}": right}
        if _has_sites(model) and is_stated:
            right = (said.get("compartment") in location.compartments, 1)
            measures |= {"correct compartment": right}
            measures |= {f"correct compartment, {one}": right for one in location.compartments}
        return measures


def _has_sites(model: Model) -> bool:
    return model.labeller.grammar.graph.labels == sites.LABELS


def _allowed(location: Location | None, organism: str | None, labels: Sequence[str]) -> Flags:
    if labels == PLACES:
        return np.isin(PLACES, list((location or Location()).places))
    return sites.of_organism(organism) & (sites.among(location.compartments) if location else True)


def _in_place(record: Record) -> Flags:
    """`[site, place]`. A given location is in its usual place, but the cell membrane has two faces."""
    if (given := _GIVEN.get(record, None)) and given.compartments != {"cell_membrane"}:
        return np.tile(np.isin(PLACES, list(given.places)), (len(sites.SITES), 1))
    return sites.in_place(record)


def _is_given(batch: Batch) -> Flags:
    return np.array([[_GIVEN.get(record, None) is not None] for record in batch.records])


def _by_compartment(batch: Batch, by_site: Floats, model: Model) -> Floats:
    """`[protein, compartment]`: the chance that it is one of those in which the protein is found."""
    raw = by_site @ sites.IN_COMPARTMENT
    if "calibration" not in model.parts:
        return raw
    return np.where(_is_given(batch) | (raw == 0), raw, through_curves(raw[..., None], model.parts["calibration"]))


def _of_sites(record: Record, by_site: Floats, by_compartment: Floats) -> Annotation:
    compartment, in_place = by_compartment.argmax(), _in_place(record)
    site = (by_site * sites.IN_COMPARTMENT[:, compartment]).argmax()
    annotation = _of_places(record, by_site @ in_place, int(in_place[site].argmax()))
    annotation.attributes |= {
        "compartment": COMPARTMENTS[compartment],
        "compartment_confidence": round(float(by_compartment[compartment]), 3),
        "resembles": sites.SITES[site].domain,
    }
    return annotation


def _of_places(record: Record, by_place: Floats, place: int | None = None) -> Annotation:
    """By default the place is the likeliest."""
    chances, total = dict(zip(PLACES, by_place.tolist(), strict=True)), float(by_place.sum())
    name = None if place is None else PLACES[place]
    if organism_of(record) in PROKARYOTES:
        chances = {"secretory": chances["secretory"], "non-secretory": total - chances["secretory"]}
        name = name if name in (None, "secretory") else "non-secretory"
    name = name or max(chances, key=chances.__getitem__)
    said: dict[str, Any] = {"localisation": name, "localisation_confidence": round(min(chances[name], 1.0), 3)}
    if record in _GIVEN:
        said["localisation_source"] = "given" if _GIVEN[record] else "predicted"
    # For the bonds, all that is not secretory in a prokaryote counts as cytoplasm.
    chances.setdefault("cytoplasm", chances.get("non-secretory", 0))
    return Annotation([], None, said, [chances.get(one, 0) / total for one in PLACES])
