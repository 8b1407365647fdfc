"""Cross-entropy of a softmax: −Σ y log p, with p = eᶻ / Σ eᶻ along each row."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss


def _softmax_and_its_log(Z: Floats) -> tuple[Floats, Floats]:
    # With the classes down the rows, NumPy reduces over them several times faster.
    shifted = Z.T.copy()
    shifted -= shifted.max(axis=0)  # Leaves p as it is, and keeps eᶻ from overflowing.
    powers = np.exp(shifted)
    totals = powers.sum(axis=0)
    powers /= totals
    shifted -= np.log(totals)
    return powers.T, shifted.T


def softmax(Z: Floats) -> Floats:
    return _softmax_and_its_log(Z)[0]


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    P, log_P = _softmax_and_its_log(Z)
    return -Y * log_P, P - Y


def curvature(Z: Floats, Y: Floats) -> Floats:
    P = softmax(Z)
    return P * (1 - P)


LOSS = Loss(evaluate, curvature, predict=softmax, tasks=("multiclass",), couples_outputs=True)
