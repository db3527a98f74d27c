"""The `localisation` task: one position a protein, labelled with one of BaCelLo's classes (Pierleoni et al. 2006)."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from annotator.plugin import (
    Annotation,
    Batch,
    DataError,
    Decoded,
    DenseWindow,
    Encoder,
    Features,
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
    blocks_of_one_state,
    read_table,
)
from annotator_disulfide.composition import Composition
from annotator_disulfide.jsonl import TRUE_LOCATION
from annotator_proteins import ENCODER_OPTIONS, PROTEIN_OPTIONS, Esm, check_protein_file, clean_protein

PLACES = ("secretory", "cytoplasm", "nucleus", "mitochondrion", "chloroplast")
_SYNONYMS = {
    **dict.fromkeys(
        ("secreted", "extracellular", "periplasm", "endoplasmic reticulum", "golgi", "lysosome"), "secretory"
    ),
    **dict.fromkeys(("cytosol", "cytoplasmic", "non-secretory"), "cytoplasm"),
    **{
        "nuclear": "nucleus",
        "mitochondria": "mitochondrion",
        "mitochondrial": "mitochondrion",
        "plastid": "chloroplast",
    },
    **{place: place for place in PLACES},
}
MATURE = Option(
    "mature", "The proteins are chains as in structures, without targeting signals.", default=False, training=True
)
ORGANISM = Option(
    "organism", "A prokaryote's proteins are only secretory or not.", str, "eukaryote", ("eukaryote", "prokaryote")
)
LOCATIONS = Option("locations", "A table of id and location, for proteins whose location is known.", Path)


class _Hints(NamedTuple):
    """What the user has said of a protein.

    Attributes:
        source: With `--locations`, whether its location is "given" or "predicted".
    """

    is_prokaryotic: bool = False
    location: str | None = None
    source: str | None = None


_HINTS = Slot[_Hints]("localisation hints")


class Localisation(Task):
    name = "localisation"
    default_model = "localisation"
    options = (
        *PROTEIN_OPTIONS,
        MATURE,
        ORGANISM,
        LOCATIONS,
        *(one for one in ENCODER_OPTIONS if one.name != "profiles"),
    )
    training_shard = 2_000_000
    minibatch = 64
    record_term = "polypeptide"

    def defaults_for(self, kind: type[Labeller]) -> Options:
        return {"variance": 0.2} | ({"iterations": 12, "channels": 24, "dropout": 0.2} if kind.is_network else {})

    def requires(self, options: Options) -> tuple[str, ...]:
        return () if options["mature"] else ("membrane",)

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        clean_protein(record, options)
        hints = _Hints(options.get("organism") == "prokaryote")
        if path := options.get("locations"):
            location = record.found_in(_locations(path))
            hints = hints._replace(location=location, source="given" if location else "predicted")
        _HINTS[record] = hints

    def prepare_known(self, record: Record, options: Options) -> None:
        if (place := _place(TRUE_LOCATION.get(record, None) or "")) is None:
            raise RecordError(f"its 'bacello_class' is none of {', '.join(PLACES)}")
        TRUE_LOCATION[record] = place

    def split(self, records: Sequence[Record]) -> Batch:
        lengths = np.array([len(record.sequence) for record in records], int)
        return Batch(records, np.arange(len(records) + 1), np.arange(len(records)), np.zeros_like(lengths), lengths)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return blocks_of_one_state(self.name, dict.fromkeys(PLACES, ""), PLACES, PLACES, dict.fromkeys(PLACES, ()))

    def check_grammar(self, grammar: Grammar) -> None:
        if grammar.graph.labels != PLACES:
            raise DataError(f"the task 'localisation' has the labels {', '.join(PLACES)}")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        if kind.generative:
            raise UsageError("the task 'localisation' needs a discriminative kind, such as crf")
        return [Composition(not options["mature"]), *([Esm.of(options, kind, whole=True)] if options["esm"] else [])]

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        return _mask([TRUE_LOCATION[record] for record in batch.records])

    def permitted(self, batch: Batch, model: Model) -> Flags:
        return _mask([_hints(record).location for record in batch.records])

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        annotations = []
        for record, chances in zip(batch.records, decoded.posteriors.tolist(), strict=True):
            names: Sequence[str] = PLACES
            if _hints(record).is_prokaryotic:  # For the bonds, all that is not secretory counts as cytoplasm.
                names, chances = ("secretory", "non-secretory"), [chances[0], 1 - chances[0], 0, 0, 0]
            best = max(chances)
            said: dict[str, str | float] = {"localisation": names[chances.index(best)]}
            if model.labeller.probabilistic:
                said["localisation_confidence"] = round(best, 3)
            if source := _hints(record).source:
                said["localisation_source"] = source
            annotations.append(Annotation([], None, said, chances))
        return annotations

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        true = TRUE_LOCATION[record]
        true = "non-secretory" if _hints(record).is_prokaryotic and true != "secretory" else true
        right = (annotation.attributes.get("localisation") == true, 1)
        return {"correct location": right, f"correct location, {true}": right}


class Located(Encoder, frozen=True):
    """At each position, the distribution of its protein over PLACES. It is even where nothing was predicted."""

    name = "located"

    @property
    def width(self) -> int:
        return len(PLACES)

    def encode(self, batch: Batch) -> Features:
        chances = location_probabilities(batch.records, unknown=1 / len(PLACES))
        return DenseWindow(np.repeat(chances[batch.owners], np.diff(batch.bounds), axis=0), batch.bounds, 0)


def location_probabilities(records: Sequence[Record], unknown: float) -> Floats:
    """`[record, place]`, as the required model for localisation has them."""
    found = (record.annotations.get(Localisation.name) for record in records)
    rows = [one.probabilities if one and one.probabilities else [unknown] * len(PLACES) for one in found]
    return np.array(rows).reshape(-1, len(PLACES))


def _hints(record: Record) -> _Hints:
    return _HINTS.get(record, _Hints())


def _mask(known: Sequence[str | None]) -> Flags:
    return np.array([[own in (None, place) for place in PLACES] for own in known], bool).reshape(-1, len(PLACES))


def _place(text: str) -> str | None:
    return _SYNONYMS.get(" ".join(text.lower().replace("_", " ").split()))


def _locations(path: Path) -> dict[str, str]:
    if not path.is_file():
        raise UsageError(f"--locations takes a file that every worker can read, and '{path}' is none")
    return _read_locations(path, path.stat().st_mtime_ns)


@lru_cache(1)
def _read_locations(path: Path, changed: int) -> dict[str, str]:
    table: dict[str, str] = {}
    for line, (id_, text) in read_table(path, ("id|accession|entry", "location|localisation|localization")):
        if (place := _place(text)) is None:
            raise DataError(f"{line}: '{text}' is none of {', '.join(PLACES)}")
        if table.setdefault(id_, place) != place:
            raise DataError(f"{line}: '{id_}' has two locations")
    if not table:
        raise DataError(f"{path} holds no locations")
    return table
