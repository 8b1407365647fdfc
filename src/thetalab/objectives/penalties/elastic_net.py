"""Elastic net: R(w) = λ (ρ Σ |w| + ((1 − ρ)/2) Σ w²), where ρ is `l1_ratio`."""

from thetalab.objectives.penalties.l1 import L1
from thetalab.objectives.penalty import Penalty

SMOOTH = False


def build(strength: float, l1_ratio: float) -> Penalty:
    return L1(ridge=strength * (1 - l1_ratio), lasso=strength * l1_ratio)
