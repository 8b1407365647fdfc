"""Gradient checking: the analytic gradient against (J(θ + ε) − J(θ − ε)) / 2ε."""

from copy import copy
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.objectives.examples import Examples
from thetalab.objectives.matrices import dense
from thetalab.objectives.objective import Objective
from thetalab.objectives.penalty import Penalty
from thetalab.resampling import sample

TOLERANCE = 1e-6
_ROWS, _PARAMETERS = 32, 100
# Rounding spoils a small ε; curvature, or a ReLU's corner, a large one. A right gradient agrees with
# one of these, and a wrong one with none.
_EPSILONS = (1e-4, 1e-5, 1e-6, 1e-8)


def _within_one(batch: Examples) -> Examples:
    """A formula is as right for small numbers as for large ones, whose rounding would swamp ε."""
    X, Y = (matrix / np.maximum(np.abs(matrix).max(axis=0), 1) for matrix in (dense(batch.X), batch.Y))
    return replace(batch, X=X, Y=Y)


def gradient_error(objective: Objective, start: Floats, seed: int = 0) -> float:
    """‖numeric − analytic‖ / (‖numeric‖ + ‖analytic‖) in float64, on a sample of rows and parameters."""
    rng, examples = np.random.default_rng(seed), objective.examples
    batch = _within_one(examples.take(sample(len(examples), _ROWS, seed)).astype(np.float64))
    smooth = copy(objective)
    smooth.penalty = Penalty(objective.penalty.ridge)
    # Away from the start, where zero weights would hide a wrong penalty term.
    theta = start + rng.normal(0, 0.1, objective.size)
    gradient = smooth.evaluate(theta, batch)[1]
    chosen = rng.permutation(np.flatnonzero(objective.coordinates.units))
    if examples.sparse:  # Most weights meet no entry in so few rows, and would check the penalty alone.
        chosen = chosen[np.argsort(smooth.mean_loss(theta, batch)[1][chosen] == 0, kind="stable")]
    chosen = chosen[:_PARAMETERS]

    def cost(index: int, shift: float) -> float:
        moved = theta.copy()
        moved[index] += shift
        return smooth.evaluate(moved, batch)[0]

    def nearest_difference(index: int) -> float:
        slopes = ((cost(index, epsilon) - cost(index, -epsilon)) / (2 * epsilon) for epsilon in _EPSILONS)
        return min(slopes, key=lambda slope: abs(slope - gradient[index]))

    analytic, numeric = gradient[chosen], np.array([nearest_difference(index) for index in chosen])
    size = float(np.linalg.norm(numeric) + np.linalg.norm(analytic))
    return float(np.linalg.norm(numeric - analytic)) / size if size else 0.0


def check_gradient(objective: Objective, start: Floats, seed: int = 0) -> float:
    error = gradient_error(objective, start, seed)
    if not error <= TOLERANCE:
        raise UserError(
            f"The gradient check failed: the gradient differs from finite differences by {error:.1e}, and "
            f"at most {TOLERANCE:.0e} passes. A derivative in the loss or the model is wrong."
        )
    return error
