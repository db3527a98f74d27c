"""From raw confidences to the chances of being right, by a logistic curve (Platt 1999).

A curve is sigmoid(a logit(p) + b), with a slope a for each raw confidence p that it takes.
"""

import numpy as np

from annotator.plugin import Flags, Floats

SUREST = 0.9995


def through_curves(raw: Floats, curves: Floats) -> Floats:
    """From `[..., confidence]`. A curve is its slopes and then b, and there is one for all rows or one for each."""
    return 0.5 + 0.5 * np.tanh(((curves[..., :-1] * _logit(raw)).sum(axis=-1) + curves[..., -1]) / 2)


def fitted_curve(raw: Floats, right: Flags) -> Floats:
    """From `[outcome, confidence]`. With few outcomes, a prior keeps it near the curve that changes nothing."""
    from scipy.optimize import minimize

    logits, signs, count = _logit(raw), np.where(right, 1, -1), raw.shape[1]
    neutral = np.append(np.full(count, 1 / count), 0)

    def loss(curve: Floats) -> float:
        return np.logaddexp(0, -signs * (logits @ curve[:-1] + curve[-1])).sum() + ((curve - neutral) ** 2).sum() / 2

    return minimize(loss, neutral, bounds=[(0.05, None)] * count + [(None, None)]).x.astype(np.float32)


def _logit(chances: Floats) -> Floats:
    return 2 * np.arctanh(2 * np.clip(chances, 1 - SUREST, SUREST, dtype=np.float64) - 1)
