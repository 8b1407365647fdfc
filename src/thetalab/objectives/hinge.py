"""One two-class SVM, with labels y = ±1 and scores f(x) = b + Σ βᵢ K(xᵢ, x).

    primal   minimise  ½ βᵀKβ + Σ Cᵢ max(0, 1 − yᵢ f(xᵢ))
    dual     maximise  yᵀβ − ½ βᵀKβ    where Σ β = 0 and 0 ≤ yᵢβᵢ ≤ Cᵢ

Cᵢ is 1/λ times the row's weight, so the primal is J · m/λ. No dual value exceeds any primal value,
and they meet at the optimum: their gap bounds how far a solution is from it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.objectives.kernels import Kernel


def hinge_losses(scores: Floats, signs: Floats) -> Floats:
    return np.maximum(0, 1 - signs * scores)


class Machine(NamedTuple):
    """A solution, or a step towards one."""

    beta: Floats
    scores: Floats
    """f − b at every training row."""
    intercept: float = 0.0
    weights: "Floats | None" = None
    """w = Xᵀβ, from a solver that holds it more accurately than that sum would give it."""


@dataclass(frozen=True)
class HingeObjective:
    kernel: Kernel
    signs: Floats
    row_weights: Floats
    """A row of weight 0 takes no part in the fit, and still gets its score."""
    ridge: float

    @cached_property
    def C(self) -> Floats:
        return self.row_weights / self.ridge

    @cached_property
    def bounds(self) -> tuple[Floats, Floats]:
        """The least and the most that each β may be."""
        return np.minimum(self.signs * self.C, 0), np.maximum(self.signs * self.C, 0)

    def cost_and_gap(self, machine: Machine, primal_norm: float, dual_norm: float) -> tuple[float, float]:
        """J, and the duality gap as a share of it. The norms are ‖w‖² and βᵀKβ."""
        primal = primal_norm / 2 + float(
            self.C @ hinge_losses(machine.scores + machine.intercept, self.signs)
        )
        dual = float(self.signs @ machine.beta) - dual_norm / 2
        return primal * self.ridge / len(self.signs), max(primal - dual, 0) / primal if primal > 0 else 0.0
