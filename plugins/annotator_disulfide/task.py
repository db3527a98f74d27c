"""The `disulfide` task. Its positions are a protein's cysteines, labelled F (free) or B (bonded)."""

from collections import Counter
from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from annotator.plugin import (
    IGNORED_TYPES,
    Annotation,
    Batch,
    DataError,
    Decoded,
    Encoder,
    Feature,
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
    Task,
    bounds_of,
    code_points,
    segment_measures,
)
from annotator_disulfide import pairing
from annotator_disulfide.chains import CYSTEINE, Chains
from annotator_disulfide.jsonl import BOND, BONDS_UNKNOWN, INTERCHAIN
from annotator_disulfide.localisation import MATURE, Located
from annotator_disulfide.pairs import candidates, features
from annotator_disulfide.surroundings import Neighbour, Surroundings
from annotator_proteins import (
    ENCODER_OPTIONS,
    PROTEIN_OPTIONS,
    UNCERTAIN_ENDS,
    UNPLACED,
    Esm,
    check_protein_file,
    clean_protein,
)

LOCALISED = Option("localised", "Feed predicted localisation to both steps for bonds.", default=True, training=True)
MOST_CYSTEINES = 30_000  # Each takes 10 KB while it is scored. Titin has 513.
_BOND_TYPES = (BOND, "disulfid", "disulfide bond")  # Ours, and UniProt's in its flat files and its GFF.


class Disulfide(Task):
    name = "disulfide"
    default_model = "disulfide"
    options = (*PROTEIN_OPTIONS, MATURE, LOCALISED, *ENCODER_OPTIONS)
    training_shard = 400_000
    minibatch = 64
    record_term = "polypeptide"
    terms: ClassVar = {BOND: ("post_translationally_modified_region",)}  # The ontology has withdrawn disulfide_bond.
    links = (BOND,)
    feature_types: ClassVar = {"B": BOND}
    looks: ClassVar = {BOND: Look("#8a7400")}

    def defaults_for(self, kind: type[Labeller]) -> Options:
        network = {"iterations": 12, "channels": 24, "noise": 0.2, "dropout": 0.2} if kind.is_network else {}
        return {"decoder": "label-viterbi", "variance": 0.02, **network}

    def requires(self, options: Options) -> tuple[str, ...]:
        if options["mature"]:
            return ("localisation-mature",) if options["localised"] else ()
        return ("membrane", "sorting", "localisation") if options["localised"] else ("membrane", "sorting")

    def check_file(self, records: Sequence[Record], options: Options) -> None:
        check_protein_file(records, options)

    def prepare(self, record: Record, options: Options) -> None:
        clean_protein(record, options)
        if (count := record.sequence.count("C")) > MOST_CYSTEINES:
            raise RecordError(f"it has {count:,} cysteines, and the limit for bonds is {MOST_CYSTEINES:,}")

    def prepare_known(self, record: Record, options: Options) -> None:
        """The features become the bonds, and a mark for each cysteine that has another chain or several partners."""
        if "DISULFID" in UNPLACED.get(record, []):
            raise RecordError("an end of one of its bonds is unknown")
        if record.features is None or BONDS_UNKNOWN.get(record, False):
            record.features = record.labels = None
            return
        pairs, open_ = set[tuple[int, int]](), set[int]()
        for feature in record.features:
            ends = (feature.start, feature.end - 1)
            if feature.type.lower() not in (*_BOND_TYPES, INTERCHAIN):
                IGNORED_TYPES.setdefault(record, []).append(feature.type)
            elif not all(end >= 0 and record.sequence[end : end + 1] in ("C", "c", "U", "u") for end in ends):
                raise RecordError(
                    f"its bond {ends[0] + 1}-{ends[1] + 1} does not join cysteines; positions count from 1"
                )
            elif ends[0] == ends[1] or "interchain" in (feature.text or "").lower() or _is_uncertain(feature, record):
                open_.update(ends)
            else:
                pairs.add(ends)
        uses = Counter([*open_, *(end for pair in pairs for end in pair)])
        sure = {pair for pair in pairs if all(uses[end] == 1 and record.sequence[end] in "Cc" for end in pair)}
        open_.update(*(pairs - sure))
        record.labels = None
        record.features = [Feature(self.name, BOND, start, end + 1) for start, end in sorted(sure)]
        record.features += [Feature(self.name, INTERCHAIN, end, end + 1) for end in sorted(open_)]

    def split(self, records: Sequence[Record]) -> Batch:
        chains = Chains(records, False)
        cysteines = np.flatnonzero(chains.symbols == CYSTEINE)
        counts = np.diff(np.searchsorted(cysteines, chains.bounds))
        starts, owners = cysteines - np.repeat(chains.bounds[:-1], counts), np.flatnonzero(counts)
        return Batch(records, bounds_of(counts[owners]), owners, starts, starts + 1)

    def grammar(self, records: Sequence[Record], options: Options) -> str:
        return "parity"

    def check_grammar(self, grammar: Grammar) -> None:
        if grammar.graph.labels != ("F", "B"):
            raise DataError("the task 'disulfide' has the labels F and B, in that order")

    def encoders(self, options: Options, kind: type[Labeller]) -> list[Encoder]:
        profile = bool(options["profiles"])
        encoders: list[Encoder] = [Esm.of(options, kind, whole=True)] if options["esm"] else []
        encoders += [Neighbour(offset, profile) for offset in range(-4, 5) if profile or kind.generative]
        encoders += [] if kind.generative else [Surroundings(not options["mature"])]
        return [*encoders, Located()] if options["localised"] else encoders

    def known_labels(self, batch: Batch, labels: Sequence[str]) -> Flags:
        allowed = np.tile([True, False], (batch.positions, 1))
        for record, first, last in zip(batch.records, batch.record_bounds, batch.record_bounds[1:], strict=False):
            own, cysteines = allowed[first:last], batch.starts[first:last]
            own[np.isin(cysteines, _ends(record, BOND))] = False, True
            own[np.isin(cysteines, _ends(record, INTERCHAIN)) | (record.features is None)] = True
        return allowed

    def permitted(self, batch: Batch, model: Model) -> Flags | None:
        if "membrane" not in model.requires:
            return None
        chains = Chains(batch.records, True)
        exposed = chains.exposed[chains.symbols == CYSTEINE]
        if "sorting" in model.requires:  # A cysteine that is cut off, or that carries a lipid, is in no bond.
            sorted_ = "".join(one.annotations["sorting"].labels or "R" * len(one.sequence) for one in batch.records)
            exposed &= np.isin(code_points(sorted_)[chains.symbols == CYSTEINE], code_points("RW"))
        return np.column_stack([np.ones_like(exposed), exposed])

    def fit_parts(
        self, model: Model, records: Sequence[Record], held_out: Sequence[Record], options: Options
    ) -> dict[str, Floats]:
        several = [record for record in records if len(_ends(record, BOND)) > 2]
        found = candidates(several, [_ends(record, BOND) for record in several])
        bonds = {
            (index, one.start, one.end - 1) for index, record in enumerate(several) for one in record.features or ()
        }
        pairs = zip(found.owner[found.first], found.residues[found.first], found.residues[found.second], strict=True)
        return pairing.fitted(found, np.array([pair in bonds for pair in pairs], bool), model, options["seed"])

    def check_parts(self, model: Model) -> None:
        expected = pairing.shapes(features(candidates([], []), model).shape[1], model.parts["out"].size)
        if {name: part.shape for name, part in model.parts.items()} != expected:
            raise ValueError("its arrays for pairs do not fit its encoders")

    def annotate(self, batch: Batch, decoded: Decoded, model: Model) -> list[Annotation]:
        """A bond's score is the lesser posterior of its two states, times the chance of that pair among the bonded."""
        chances: list[dict[int, float]] = [{} for _ in batch.records]
        owners, bonded = np.repeat(batch.owners, np.diff(batch.bounds)), np.flatnonzero(decoded.labels)
        for owner, residue, chance in zip(
            *(one[bonded].tolist() for one in (owners, batch.starts, decoded.posteriors[:, 1])), strict=True
        ):
            chances[owner][residue] = chance
        for own in chances:
            if len(own) % 2:  # Only where the decoder or the kind does not keep to the grammar.
                del own[min(own, key=own.__getitem__)]
        annotations = []
        for record, own, bonds in zip(
            batch.records, chances, pairing.paired(batch.records, list(map(list, chances)), model), strict=True
        ):
            found = [
                Feature(self.name, BOND, one, other + 1, score=round(chance * min(own[one], own[other]), 3))
                for one, other, chance in bonds
            ]
            located = any(isinstance(encoder, Located) for encoder in model.labeller.encoders)
            annotations.append(
                Annotation(found, None, dict(record.annotations["localisation"].attributes) if located else {})
            )
        return annotations

    def measures(self, record: Record, annotation: Annotation, model: Model) -> Measures:
        """Cysteines with another chain or several partners are not judged."""
        open_, ends = set(_ends(record, INTERCHAIN)), _ends(record, BOND)
        true = {(one.start, one.end - 1) for one in record.features or () if one.type == BOND}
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


def _is_uncertain(bond: Feature, record: Record) -> bool:
    return not {(bond.type, bond.start), (bond.type, bond.end)}.isdisjoint(UNCERTAIN_ENDS.get(record, []))


def _ends(record: Record, type_: str) -> list[int]:
    return sorted({end for one in record.features or () if one.type == type_ for end in (one.start, one.end - 1)})
