"""The augmented Lagrangian method for the linear SVM, which needs only products with X and Xᵀ.

Given a guess at the dual's α, the hinge is smoothed so that each row pulls on the boundary with

    α(θ) = clip(α + stiffness · (1 − y f(x)), 0, C)

That cost has a gradient, and Newton's method lowers it. Only rows with α(θ) between its bounds bend it,
so the Hessian needs just those. Then α(θ) is the new guess, and the smoothing is made sharper.
"""

from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives import HingeObjective, LinearKernel, Machine, Matrix, squared
from thetalab.optimizers.conjugate_gradient import ImplicitHessian
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

# The stiffness starts at this multiple of 1 / ‖x‖². It doubles, up to a multiple of C, whenever a few
# Newton steps were enough: a stiffer cost needs fewer renewals of α, but is harder to lower.
_FIRST, _STIFFEST, _FEW_STEPS = 4, 1e4, 2
# α is renewed once the smoothed cost's own error is below this share of the duality gap.
_RENEWING_SHARE = 0.2
_MOST_TRIES = 60


def _balance(pulls: Floats, rates: Floats, along: Floats, C: Floats, offset: float, slope: float) -> float:
    """The t at which offset + slope · t = Σ along · clip(pulls − t · rates, 0, C), where rates · along ≥ 0.

    Both sides are piecewise linear, so Newton's method ends exactly. Bisection keeps it in bounds.
    """
    t, low, high, bends = 0.0, -np.inf, np.inf, rates * along
    rounding = 1e-14 * float(np.abs(along) @ C)
    for _ in range(_MOST_TRIES):
        moved = pulls - t * rates
        alpha = np.minimum(np.maximum(moved, 0), C)
        excess = offset + slope * t - float(along @ alpha)
        if abs(excess) <= rounding:
            break
        low, high = (t, high) if excess < 0 else (low, t)
        bend = slope + float(bends @ (alpha == moved))
        t = t - excess / bend if bend > 0 else t - np.sign(excess) * max(1, 2 * abs(t))
        t = t if low < t < high else (low + high) / 2 if high - low < np.inf else t
    return t


def steps(objective: HingeObjective, start: Machine, settings: Settings) -> Iterator[Iterate[Machine]]:
    assert isinstance(objective.kernel, LinearKernel)
    X, signs, C = objective.kernel.X, objective.signs, objective.C
    weights = np.zeros(X.shape[1]) if start.weights is None else start.weights
    scores, intercept, guess = X @ weights, start.intercept, np.minimum(signs * start.beta, C)
    stiffness = min(float(C.max()), _FIRST * len(C) / max(float(squared(X).sum()), 1e-300))
    newton_steps = 0
    while True:
        # The intercept is solved exactly, since the dual's value is a bound only where Σ β = 0.
        pulls = guess + stiffness * (1 - signs * (scores + intercept))
        shift = _balance(pulls, stiffness * signs, signs, C, 0, 0)
        intercept, pulls = intercept + shift, pulls - shift * stiffness * signs
        alpha = pulls.clip(0, C)
        machine = Machine(signs * alpha, scores, intercept, weights)
        implied = machine.beta @ X
        cost, gap = objective.cost_and_gap(machine, float(weights @ weights), float(implied @ implied))
        yield Iterate(machine, cost, gap, gap <= settings.tol)

        gradient = weights - implied
        if gradient @ gradient / 2 <= _RENEWING_SHARE * gap * cost * len(signs) / objective.ridge:
            if newton_steps <= _FEW_STEPS:
                stiffness = min(2 * stiffness, _STIFFEST * float(C.max()))
            guess, newton_steps = alpha, 0
            continue
        newton_steps += 1
        lift, move = _descent(X[(alpha == pulls) & (C > 0)], stiffness, gradient)
        change = X @ move
        along = signs * (change + lift)
        length = _balance(pulls, stiffness * along, along, C, float(weights @ move), float(move @ move))
        weights, scores, intercept = (
            weights + length * move,
            scores + length * change,
            intercept + length * lift,
        )


def _descent(bending: Matrix, stiffness: float, gradient: Floats) -> tuple[float, Floats]:
    """Newton's direction for b and for w, given the rows that bend the cost."""
    rows, n = bending.shape
    free = np.append(float(rows > 0), np.ones(n))
    hessian = ImplicitHessian(bending, squared(bending), np.full((rows, 1), stiffness), 1.0, free)
    direction = hessian.descent(np.append(0, gradient)[:, None])[:, 0]
    return float(direction[0]), direction[1:]


OPTIMIZER = Optimizer(
    steps,
    "linear_hinge",
    Settings(max_iter=1000, tol=1e-5),
    near_enough=1e-3,
    warm_starts=True,
    takes_sparse=True,
)
