"""What the predictor of compartments sees of a protein. Model files hold weights for these very features."""

import re

import numpy as np

from annotator.plugin import Batch, Floats, Record, code_points
from annotator_disulfide.chains import CLASSES, RESIDUES, Chains, enrichment, one_of
from annotator_disulfide.composition import Composition
from annotator_disulfide.signals import NUMBERS, Signals

MOTIFS = 9


class Targeting(Composition, frozen=True):
    """Besides the composition: the predicted signals and topology, motifs, pairs of neighbours, and both ends."""

    name = "targeting"
    ignores_headers = True

    def vectors(self, batch: Batch, chains: Chains) -> list[Floats]:
        signals, count = [Signals.of(record) for record in chains.records], len(chains.records)
        owners, lengths = np.arange(count), np.diff(chains.bounds)
        cleavages = np.array([one.cleavage for one in signals], int)
        # The last residues hold the signals for peroxisomes, for the ER and for prenyl groups. The second of a mature
        # lipoprotein decides its membrane.
        ends = np.hstack(
            [chains.around(owners, lengths, np.arange(-5, 0)), chains.around(owners, cleavages, np.arange(3))]
        )
        return [
            *super().vectors(batch, chains),
            3 * np.array([one.numbers() for one in signals]).reshape(count, NUMBERS),
            *(_neighbours(chains, distance) for distance in (1, 2, 3, 4)),
            *_topology(chains),
            6 * np.array(list(map(_motifs, chains.records, signals))).reshape(count, MOTIFS),
            0.5 * RESIDUES[ends].reshape(count, 8 * RESIDUES.shape[1]),
            0.5 * CLASSES[ends].reshape(count, 8 * CLASSES.shape[1]),
        ]


def _motifs(record: Record, signals: Signals) -> list[bool]:
    """The known short signals. Too few proteins have each for a network to piece it together from residues."""
    start, end, labels = record.sequence[:40], record.sequence[-6:], _labels(record)
    is_exported, is_soluble = signals.type != "none", not (signals.signal or signals.helices)
    found = [
        is_exported and re.search("[KHR][DE]EL$", end),  # Retrieval to the ER, in its commonest forms and in others.
        is_exported and re.search("[KRHQSA][DENQT][ED][LF]$", end),
        labels[-1] == "I" and signals.helices and re.search("(K|K.)K..$", end),  # The same from its membrane.
        not signals.signal and re.search("[SAC][KRH][LM]$", end),  # Into peroxisomes, by either end.
        is_soluble and re.search("R[LIVQ].....[HQ]L", start),
        is_soluble and re.search("C[VILACTS][VILMAT].$", end),  # Prenyl and myristoyl groups.
        is_soluble and re.search("(CC.?.?|C.C)$", end),
        is_soluble and re.match("MG[^EDRKHPFYW]..[STAGCN][^P]", start),
        len(signals.helices) == 1 and not signals.signal and "M" in labels[-30:],  # A tail anchor.
    ]
    return list(map(bool, found))


def _topology(chains: Chains) -> list[Floats]:
    """The composition of the helices and of each side, the lengths of both tails, and the mean length of a helix."""
    labels = [_labels(record) for record in chains.records]
    codes = code_points("".join(labels))
    first_tail, last_tail, helix, ends_inside = np.array(list(map(_layout, labels)), int).reshape(-1, 4).T
    return [
        *(enrichment(chains.counts(codes == ord(label))) for label in "MIO"),
        one_of(first_tail, (0, 15, 30, 60, 150)),
        one_of(last_tail, (0, 8, 20, 50, 150)),
        one_of(helix, (0, 19, 21, 23)),
        ends_inside[:, None],
    ]


def _labels(record: Record) -> str:
    return record.annotations["membrane"].labels or "?" * len(record.sequence)


def _layout(labels: str) -> tuple[int, int, int, bool]:
    if not (helices := list(re.finditer("M+", labels))):
        return -1, -1, -1, False
    return helices[0].start(), len(labels) - helices[-1].end(), labels.count("M") // len(helices), labels[-1] == "I"


def _neighbours(chains: Chains, distance: int) -> Floats:
    """How much more often each class of residue follows each other than the protein's composition would have it."""
    size, count, earlier, later = len(RESIDUES), len(chains.records), slice(-distance), slice(distance, None)
    within = chains.owner[earlier] == chains.owner[later]
    codes = ((chains.owner[later] * size + chains.symbols[earlier]) * size + chains.symbols[later])[within]
    seen = CLASSES.T @ np.bincount(codes, minlength=count * size * size).reshape(count, size, size) @ CLASSES
    totals = np.maximum(seen.sum(axis=(1, 2), keepdims=True), 1)
    expected = seen.sum(axis=2, keepdims=True) * seen.sum(axis=1, keepdims=True) / totals
    return np.log((seen + 3) / (expected + 3)).reshape(count, CLASSES.shape[1] ** 2)
