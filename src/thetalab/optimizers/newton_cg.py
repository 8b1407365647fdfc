"""Newton's method with each direction found by conjugate gradients, for wide and sparse tables."""

from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.memory import require_memory
from thetalab.objectives import Objective
from thetalab.optimizers.conjugate_gradient import ImplicitHessian, SoftmaxHessian
from thetalab.optimizers.distance import gradient_norm, least_cost
from thetalab.optimizers.line_search import backtrack, position_at
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

_NEAR_ENOUGH = 1e-4
# About this many arrays of θ's length are held at once.
_VECTORS = 20
# With fewer entries than this, more digits cost next to nothing.
_SMALL_TABLE, _FURTHER = 100_000, 1e-6


def _hessian(objective: Objective, theta: Floats) -> ImplicitHessian:
    examples, loss, m = objective.examples, objective.loss, len(objective.examples)
    Z = objective.scores(theta, examples.X)
    shares = (np.ones((1, 1)) if examples.row_weights is None else examples.row_weights) / m
    ridge, free = objective.penalty.ridge / m, np.sign(objective.coordinates.units[:: Z.shape[1]])
    if loss.couples_outputs:
        return SoftmaxHessian(examples.X, examples.squares, loss.predict(Z), shares, ridge, free)
    return ImplicitHessian(examples.X, examples.squares, shares * loss.curvature(Z, examples.Y), ridge, free)


def steps(objective: Objective, start: Floats, settings: Settings) -> Iterator[Iterate[Floats]]:
    work = f"A linear model of {objective.size:,} weights"
    require_memory(8 * _VECTORS * objective.size, work, "Use fewer features.")
    here, hessian, stuck = position_at(objective, start), _hessian(objective, start), False
    tol = settings.tol * (_FURTHER if objective.examples.X.size < _SMALL_TABLE else 1)
    while True:
        gradient = here.gradient.reshape(hessian.gains.shape)
        promised = np.vdot(gradient, hessian.precondition(gradient)) / 2
        distance = gradient_norm(objective, here.theta, here.gradient)
        near = promised <= tol * max(here.cost, least_cost(objective)) and distance <= _NEAR_ENOUGH
        yield Iterate(here.theta, here.cost, distance, bool(near) or stuck)
        if here.theta is not start:
            hessian = _hessian(objective, here.theta)
        here, length = backtrack(objective, here, hessian.descent(gradient).ravel())
        stuck = length == 0


OPTIMIZER = Optimizer(
    steps,
    "hessian",
    Settings(max_iter=200, tol=1e-6),
    near_enough=_NEAR_ENOUGH,
    warm_starts=True,
    takes_sparse=True,
)
