"""What a penalty provides. J adds R(w) / m, where R(w) = (ridge / 2) Σ w² + rough_cost(w).

Optimizers follow the gradient of the first term. The second may have corners, as |w| does at 0,
so it is reached only through `prox`.
"""

from dataclasses import dataclass
from types import ModuleType

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives.parts import find_part

PENALTIES = "thetalab.objectives.penalties"


@dataclass(frozen=True)
class Penalty:
    ridge: float = 0.0

    def rough_cost(self, weights: Floats) -> float:
        return 0.0

    def prox(self, weights: Floats, steps: Floats) -> Floats:
        """The proximal map: the v that minimises rough_cost(v) + Σ (v − w)² / (2 · step)."""
        return weights


@dataclass(frozen=True, kw_only=True)
class SignedPenalty(Penalty):
    """Another penalty, which also forbids some weights one sign. Only its `prox` keeps them to that."""

    free: Penalty
    signs: Ints
    """For each weight: 1 if it may not be negative, −1 if it may not be positive, and otherwise 0."""

    def rough_cost(self, weights: Floats) -> float:
        return self.free.rough_cost(weights)

    def prox(self, weights: Floats, steps: Floats) -> Floats:
        return self.allowed(self.free.prox(weights, steps))

    def allowed(self, weights: Floats) -> Floats:
        return np.where(self.signs * weights < 0, 0, weights)


def find_penalty(name: str) -> ModuleType:
    return find_part("regularization", PENALTIES, name, "build")
