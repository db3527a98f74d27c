"""Makes a text model small."""

from dataclasses import replace

import msgspec
import numpy as np

from annotator import Model
from annotator.models.crf import CRF
from annotator_bioner.hashing import packed, unpacked

STEP, LEAST_WEIGHT = 1 / 64, 0.025


def compact(model: Model) -> Model:
    """Round the weights, and drop the features that have none of any size."""
    labeller, (encoder,) = model.labeller, model.labeller.encoders
    rules, matrix = labeller.arrays(model.weights).values()
    kept = abs(matrix).max(axis=1) >= LEAST_WEIGHT
    encoder = msgspec.structs.replace(encoder, keys=packed(unpacked(encoder.keys)[kept]))
    weights = np.append(rules, np.rint(matrix[kept] / STEP) * STEP + 0).astype(np.float32)  # + 0 clears -0.
    model.card["training"]["weights"] = f"rounded to {STEP}; features with none above {LEAST_WEIGHT} dropped"
    return replace(model, labeller=CRF(labeller.grammar, [encoder], labeller.settings), weights=weights)
