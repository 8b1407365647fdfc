"""What a penalty provides. J adds R(w) / m, where R(w) = (ridge / 2) Σ w² + rough_cost(w).

Optimizers follow the gradient of the first term. The second may have corners, as |w| does at 0,
so it is reached only through `prox`.
"""

from dataclasses import dataclass
from types import ModuleType

from thetalab.base.arrays import Floats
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


def find_penalty(name: str) -> ModuleType:
    return find_part("regularization", PENALTIES, name, "build")
