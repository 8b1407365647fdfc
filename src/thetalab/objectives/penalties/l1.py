"""The lasso: R(w) = λ Σ |w|. Its corner at 0 makes weights exactly zero."""

from dataclasses import dataclass

from thetalab.base.arrays import Floats
from thetalab.objectives.penalty import Penalty

SMOOTH = False


@dataclass(frozen=True)
class L1(Penalty):
    lasso: float = 0.0

    def rough_cost(self, weights: Floats) -> float:
        return self.lasso * float(abs(weights).sum())

    def prox(self, weights: Floats, steps: Floats) -> Floats:
        """Soft thresholding: move each weight towards 0 by λ · step, and stop there."""
        reach = self.lasso * steps
        shrunk: Floats = weights - weights.clip(-reach, reach)
        return shrunk


def build(strength: float) -> Penalty:
    return L1(lasso=strength)
