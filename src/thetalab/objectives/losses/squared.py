"""Squared error: ½(z − y)²."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.loss import Loss


def evaluate(Z: Floats, Y: Floats) -> tuple[Floats, Floats]:
    errors = Z - Y
    return 0.5 * errors * errors, errors


LOSS = Loss(evaluate, curvature=lambda Z, Y: np.ones_like(Z), predict=lambda Z: Z, tasks=("regression",))
