"""No penalty."""

from thetalab.objectives.penalty import Penalty

SMOOTH = True


def build(strength: float, l1_ratio: float) -> Penalty:
    return Penalty()
