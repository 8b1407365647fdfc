"""No penalty."""

from thetalab.objectives.penalty import Penalty

SMOOTH = True


def build() -> Penalty:
    return Penalty()
