"""A primal-dual interior-point method for the linear SVM (Mehrotra's predictor and corrector).

With θ = [b; w], A = diag(y) [1 X] and α = yβ, the optimum is where

    [0; w] = Aᵀα        Aθ + loss − surplus = 1        α + room = C
    α · surplus = 0     room · loss = 0                all four ≥ 0

Newton's method solves these with the two products held a little above 0, and lowers them as it goes.
An iteration is one (n + 1)-square system, and some twenty suffice, whatever C and the features' units.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import repeat

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.memory import require_memory
from thetalab.objectives import HingeObjective, LinearKernel, Machine, row_blocks
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings


def _longest_step(positives: Floats, changes: Floats) -> float:
    """The largest share of `changes`, up to 1, that keeps everything positive."""
    return 1 / max(1.0, -float((changes / positives).min()))


class _PrimalDual:
    """θ, and the rows α, room, surplus and loss of `positives`, for the examples that take part."""

    def __init__(self, X: Floats, signs: Floats, C: Floats) -> None:
        self.X, self.signs = X, signs
        self.theta = np.zeros(1 + X.shape[1])
        # Each class gets the same total of α, so that Σ β = 0 now, and therefore after every step.
        totals = np.where(signs > 0, C[signs > 0].sum(), C[signs < 0].sum())
        alpha = C * totals.min() / (2 * totals)
        self.positives = np.stack([alpha, C - alpha, np.ones_like(C), np.full_like(C, 2)])

    def margins(self, theta: Floats) -> Floats:
        """Aθ."""
        margins: Floats = self.signs * (self.X @ theta[1:] + theta[0])
        return margins

    def pull(self, alpha: Floats) -> Floats:
        """Aᵀα."""
        beta = self.signs * alpha
        return np.concatenate([[beta.sum()], beta @ self.X])

    def system(self, stiffness: Floats) -> Floats:
        """Aᵀ diag(stiffness) A, plus the penalty's 1 for each weight."""
        H = np.diag((np.arange(len(self.theta)) > 0).astype(float))
        for rows in row_blocks(*self.X.shape):
            roots = np.sqrt(stiffness[rows])
            weighted = np.empty((len(roots), len(H)))
            weighted[:, 0] = roots
            np.multiply(self.X[rows], roots[:, None], out=weighted[:, 1:])
            H += weighted.T @ weighted
        np.fill_diagonal(H, (1 + 1e-14) * H.diagonal())  # Keeps collinear features from making it singular.
        return H

    def advance(self) -> None:
        alpha, room, surplus, loss = self.positives
        stiffness = 1 / (surplus / alpha + loss / room)
        H, shortfall = self.system(stiffness), 1 - self.margins(self.theta)
        decay = np.concatenate([[0], self.theta[1:]])

        def newton_step(goals: Floats) -> tuple[Floats, Floats]:
            """The changes that would bring α · surplus and room · loss to the two rows of `goals`."""
            push = shortfall + goals[0] / alpha - goals[1] / room
            d_theta = np.linalg.solve(H, self.pull(alpha + stiffness * push) - decay)
            d_alpha = stiffness * (push - self.margins(d_theta))
            d_surplus = (goals[0] - surplus * d_alpha) / alpha - surplus
            d_loss = (goals[1] + loss * d_alpha) / room - loss
            return d_theta, np.stack([d_alpha, -d_alpha, d_surplus, d_loss])

        # How far a step aimed straight at 0 would get tells how boldly to aim.
        _, bold = newton_step(np.zeros((2, 1)))
        reached = self.positives + _longest_step(self.positives, bold) * bold
        now, then = (np.vdot(each[:2], each[2:]) / each[2:].size for each in (self.positives, reached))
        d_theta, changes = newton_step(now * (then / now) ** 3 - bold[:2] * bold[2:])
        length = 0.995 * _longest_step(self.positives, changes)
        self.theta = self.theta + length * d_theta
        self.positives = self.positives + length * changes


def steps(objective: HingeObjective, start: Machine, settings: Settings) -> Iterator[Iterate[Machine]]:
    assert isinstance(objective.kernel, LinearKernel)
    X, active = objective.kernel.X, objective.C > 0
    n = X.shape[1]
    require_memory(32 * n * n, f"The interior-point method for {n:,} features", "Use optimizer=smo.")
    state = _PrimalDual(X if active.all() else X[active], objective.signs[active], objective.C[active])

    def report() -> Iterate[Machine]:
        beta, weights = np.zeros(len(X)), state.theta[1:]
        beta[active] = state.signs * state.positives[0]
        machine, implied = Machine(beta, X @ weights, float(state.theta[0]), weights), beta @ X
        cost, gap = objective.cost_and_gap(machine, float(weights @ weights), float(implied @ implied))
        return Iterate(machine, cost, gap, gap <= settings.tol)

    step = report()
    # Once the products are down to rounding error, a further step would only add noise.
    while np.vdot(state.positives[:2], state.positives[2:]) > 1e-13 * step.cost * len(X) / objective.ridge:
        yield step
        state.advance()
        step = report()
    yield from repeat(replace(step, settled=True))


OPTIMIZER = Optimizer(steps, "linear_hinge", Settings(max_iter=200, tol=1e-6), near_enough=1e-3)
