"""Gradient checking: the analytic gradient against (J(θ + ε) − J(θ − ε)) / 2ε."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.objectives.objective import Objective

TOLERANCE = 1e-6
_ROWS, _PARAMETERS = 32, 100
# Rounding spoils a small ε; curvature, or a ReLU's corner, a large one. A right gradient agrees with
# one of these, and a wrong one with none.
_EPSILONS = (1e-4, 1e-5, 1e-6, 1e-8)


def gradient_error(objective: Objective, start: Floats, seed: int = 0) -> float:
    """‖numeric − analytic‖ / (‖numeric‖ + ‖analytic‖) in float64, on a sample of rows and parameters."""
    rng = np.random.default_rng(seed)
    batch = objective.examples.take(rng.permutation(len(objective.examples))[:_ROWS]).astype(np.float64)
    # Away from the start, where zero weights would hide a wrong penalty term.
    theta = start + objective.coordinates.from_standard(rng.normal(0, 0.1, objective.size))
    units = objective.coordinates.units
    chosen = rng.permutation(np.flatnonzero(units))[:_PARAMETERS]

    def smooth_cost(index: int, shift: float) -> float:
        moved = theta.copy()
        moved[index] += shift * units[index]
        rough = objective.penalty.rough_cost(moved[objective.penalised]) / len(objective.examples)
        return objective.evaluate(moved, batch)[0] - rough

    def nearest_difference(index: int, slope: float) -> float:
        slopes = ((smooth_cost(index, eps) - smooth_cost(index, -eps)) / (2 * eps) for eps in _EPSILONS)
        return min(slopes, key=lambda numeric: abs(numeric - slope))

    analytic = (objective.evaluate(theta, batch)[1] * units)[chosen]
    numeric = np.array([nearest_difference(*pair) for pair in zip(chosen, analytic, strict=True)])
    size = float(np.linalg.norm(numeric) + np.linalg.norm(analytic))
    return float(np.linalg.norm(numeric - analytic)) / size if size else 0.0


def check_gradient(objective: Objective, start: Floats, seed: int = 0) -> float:
    error = gradient_error(objective, start, seed)
    if not error <= TOLERANCE:
        raise UserError(
            f"The gradient check failed: the gradient differs from finite differences by {error:.1e}, and "
            f"at most {TOLERANCE:.0e} passes. Either a loss has a wrong derivative, or features or targets "
            "are so large that rounding hides it; in that case scale them."
        )
    return error
