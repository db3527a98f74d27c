"""Decoding within a protein's most probable class.

The decoder maximises a product of posteriors over all positions. On a long protein the sides outweigh all else, and
it will put in a helix that the model does not believe in, only to get from one side to the other.
"""

from dataclasses import replace
from itertools import pairwise
from weakref import WeakKeyDictionary

import numpy as np

from annotator.plugin import Decoded, Flags, Floats, Integers, Lattice, code_points, decode, runs
from annotator_membrane import confidence
from annotator_membrane.topology import CLASSES, LABELS, class_of

SURE = 0.9  # With so much of the rough estimate, a class needs no exact sum.
PHANTOM = 0.1  # A helix with a lower mean posterior is taken out, if some topology does without it.
_LABELS_OF = {"GLOB": "IO", "SP": "SIO", "TM": "IOM", "SP+TM": "SIOM", "BETA": LABELS}
_CHANCES = WeakKeyDictionary[Lattice, Floats]()  # Decoding and annotating both need them.


def within_likeliest_class(decoded: Decoded, decoder: str, curves: Floats | None = None) -> Decoded:
    lattice, names = decoded.lattice, decoded.lattice.graph.labels
    letters = code_points("".join(names))[decoded.labels].tobytes().decode("utf-32-le")
    topologies = [letters[first:last] for first, last in pairwise(lattice.bounds.tolist())]
    found = np.array([CLASSES.index(class_of(one)) for one in topologies], int)
    likeliest = class_chances(decoded, curves).argmax(axis=1)
    # A fragment may be decoded as the periplasmic part of a barrel that has no strand.
    is_odd = _has_phantom(decoded) | np.array(["P" in one and "B" not in one for one in topologies], bool)
    if not len(wrong := np.flatnonzero(((likeliest != found) | is_odd) & (decoded.log_z > -np.inf))):
        return decoded
    again = _decoded_within(lattice.only(wrong), likeliest[wrong], decoder)
    has_path = np.repeat(again.log_z > -np.inf, np.diff(again.lattice.bounds))
    labels = decoded.labels.copy()
    labels[lattice.positions_of(wrong)[has_path]] = again.labels[has_path]
    return decoded._replace(labels=labels)


def class_chances(decoded: Decoded, curves: Floats | None) -> Floats:
    """`[protein, class]`, through a model's calibration if it has one. The class is chosen by what is stated of it."""
    if (raw := _CHANCES.get(lattice := decoded.lattice)) is None:
        raw = confidence.of_classes(confidence.by_label(lattice.graph.labels, decoded.posteriors), lattice.bounds[:-1])
        if len(doubtful := np.flatnonzero((raw.max(axis=1) < SURE) & (decoded.log_z > -np.inf))):
            raw[doubtful] = class_probabilities(lattice.only(doubtful), decoded.log_z[doubtful])
        _CHANCES[lattice] = raw
    curve = np.tile(len(LABELS) + np.arange(len(CLASSES)), len(raw))
    return confidence.calibrated(raw.ravel(), curve, curves).reshape(raw.shape)


def class_probabilities(lattice: Lattice, log_z: Floats) -> Floats:
    """`[protein, class]`. The paths without strands are summed twice, with a signal peptide and with none.

    A fragment that lies in the periplasm from end to end is among them, and so is no barrel.
    Of each sum, the fraction with a helix is taken to be the posterior of the surest helix residue. The exact
    fraction would add up all the faint chances along a long protein, and ask for a helix that has no place.
    """
    # The doubtful proteins are few, so both sums go side by side in one lattice.
    graph, rows, bounds = lattice.graph, np.tile(np.arange(lattice.bounds[-1]), 2), lattice.bounds
    bounds = np.append(bounds, bounds[-1] + bounds[1:])
    allowed = np.repeat([_among(graph.labels, "IOMP"), _among(graph.labels, "SIOMP")], len(lattice.scores), axis=0)
    allowed[bounds[len(log_z) : -1]] = _among(graph.labels, "S")
    allowed &= True if lattice.allowed is None else lattice.allowed[rows]
    twice = replace(lattice, scores=lattice.scores[rows], bounds=bounds, allowed=allowed)
    sums = twice.marginals(graph.label, len(graph.labels))
    helix = np.maximum.reduceat(confidence.by_label(graph.labels, sums.posteriors)["M"], bounds[:-1]).reshape(2, -1)
    total = np.exp(sums.log_z.reshape(2, -1) - log_z)
    by_class = dict(zip(("GLOB", "SP", "TM", "SP+TM"), [*total * (1 - helix), *total * helix], strict=True))
    by_class["BETA"] = 1 - np.sum(list(by_class.values()), axis=0)
    return np.column_stack([by_class[name] for name in CLASSES])


def _decoded_within(lattice: Lattice, classes: Integers, decoder: str) -> Decoded:
    """No mask can ask for a segment anywhere, so the class's surest helix or strand residue is made one."""
    names, firsts = lattice.graph.labels, lattice.bounds[:-1]
    allowed = np.repeat([_among(names, _LABELS_OF[CLASSES[one]]) for one in classes], np.diff(lattice.bounds), axis=0)
    allowed[firsts[[CLASSES[one].startswith("SP") for one in classes]]] = _among(names, "S")
    posteriors = confidence.by_label(names, lattice.masked(allowed).marginals(lattice.graph.label, len(names))[1])
    for class_, (first, last) in zip(classes, pairwise(lattice.bounds), strict=True):
        if crossing := {"TM": "M", "SP+TM": "M", "BETA": "B"}.get(CLASSES[class_]):
            own = posteriors[crossing][first:last]
            allowed[first:last][own < PHANTOM * own.max() / 2] &= ~_among(names, "M")
            allowed[first + own.argmax()] = _among(names, crossing)
    return decode(lattice.masked(allowed), decoder)


def _has_phantom(decoded: Decoded) -> Flags:
    bounds, edges = decoded.lattice.bounds, runs(decoded.labels, decoded.lattice.bounds)
    names = decoded.lattice.graph.labels
    means = np.add.reduceat(confidence.by_label(names, decoded.posteriors)["M"], edges[:-1]) / np.diff(edges)
    phantoms = edges[:-1][_among(names, "M")[decoded.labels[edges[:-1]]] & (means < PHANTOM)]
    return np.diff(np.searchsorted(phantoms, bounds)) > 0


def _among(names: tuple[str, ...], labels: str) -> Flags:
    return np.array([name in labels for name in names])
