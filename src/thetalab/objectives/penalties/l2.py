"""Weight decay: R(w) = (λ/2) Σ w²."""

from thetalab.objectives.penalty import Penalty

SMOOTH = True


def build(strength: float) -> Penalty:
    return Penalty(ridge=strength)
