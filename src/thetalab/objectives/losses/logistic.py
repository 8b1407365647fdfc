"""The logistic loss: −y log h − (1 − y) log(1 − h), where h = g(z) is the sigmoid of the score."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss


@np.errstate(over="ignore")  # Where e⁻ᶻ overflows, g is rightly 0.
def sigmoid(Z: Floats) -> Floats:
    """g(z) = 1 / (1 + e⁻ᶻ)."""
    g: Floats = 1 / (1 + np.exp(-Z))
    return g


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    """The loss, and its derivative h − y. As h may round to 0 or 1, the loss is log(1 + eᶻ) − yz."""
    return np.maximum(Z, 0) - Y * Z + np.log1p(np.exp(-np.abs(Z))), sigmoid(Z) - Y


def curvature(Z: Floats, Y: Floats) -> Floats:
    """h(1 − h), from whichever of the two is the smaller, since that one keeps its digits."""
    smaller = sigmoid(-np.abs(Z))
    return smaller * (1 - smaller)


LOSS = Loss(evaluate, curvature, predict=sigmoid, tasks=("binary", "multiclass", "multilabel"))
