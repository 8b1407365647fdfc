"""How far θ is from an optimum: the length of a proximal gradient step, which is 0 only there."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import Objective


def proximal_step(
    objective: Objective, theta: Floats, gradient: Floats, rate: float
) -> tuple[Floats, Floats]:
    """A standard gradient step, then the penalty's prox: the new θ, and the standard move."""
    coordinates, penalised = objective.coordinates, objective.penalised
    move, units = -rate * coordinates.standard_gradient(gradient), coordinates.units[penalised]
    stepped = theta[penalised] + units * move[penalised]
    weights = objective.penalty.prox(stepped, rate * units**2 / len(objective.examples))
    move[penalised] += (weights - stepped) / np.where(units > 0, units, 1)
    moved = theta + coordinates.from_standard(move)
    moved[penalised] = weights  # Keeps the zeros exact.
    return moved, move


def gradient_norm(objective: Objective, theta: Floats, gradient: Floats) -> float:
    """The largest entry of the gradient, free of the units of features and targets."""
    _, move = proximal_step(objective, theta, gradient, rate=1.0)
    # With a log link, the slopes grow as the targets to the power 2 − p.
    power = 2 - objective.loss.power if objective.loss.log_link else 1
    return float(np.abs(move).max() / objective.examples.target_scale**power)


def least_cost(objective: Objective) -> float:
    """What a gain is compared with where J itself tends to 0."""
    scale: float = objective.examples.target_scale
    # A count's loss does not grow with the square of its size, but that of a tiny rate shrinks with it.
    return 1e-4 * (min(1, scale ** (2 - objective.loss.power)) if objective.loss.log_link else scale**2)
