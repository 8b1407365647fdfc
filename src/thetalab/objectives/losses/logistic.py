"""Cross-entropy of independent sigmoid outputs: −y log h − (1 − y) log(1 − h), with h = sigmoid(z).

In terms of z that is log(1 + eᶻ) − yz. Only e^−|z| is ever computed, so nothing overflows.
"""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss


def sigmoid(Z: Floats) -> Floats:
    return _sigmoid_from(Z, np.exp(-np.abs(Z)))


def _sigmoid_from(Z: Floats, tail: Floats) -> Floats:
    """1 / (1 + e⁻ᶻ) for z ≥ 0 and eᶻ / (1 + eᶻ) below, given tail = e^−|z|."""
    probabilities: Floats = np.maximum(tail, Z >= 0) / (1 + tail)
    return probabilities


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    tail = np.exp(-np.abs(Z))
    return np.maximum(Z, 0) - Y * Z + np.log1p(tail), _sigmoid_from(Z, tail) - Y


def curvature(Z: Floats, Y: Floats) -> Floats:
    """h(1 − h)."""
    tail: Floats = np.exp(-np.abs(Z))
    return tail / (1 + tail) ** 2


LOSS = Loss(evaluate, curvature, predict=sigmoid, tasks=("binary", "multiclass", "multilabel"))
