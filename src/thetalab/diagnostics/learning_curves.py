"""What the learning curve says about collecting more rows."""

import math
from typing import NamedTuple

import numpy as np

from thetalab.base.wording import percent
from thetalab.diagnostics.bias_variance import Figures
from thetalab.diagnostics.diagnosis import LearningCurve, Verdict

# The shares of the cost that the last doubling of the rows must save to be a gain, and may save and be level.
_GAIN, _LEVEL = 0.04, 0.02
_NO_GAP = 0.1
# A cost below this share of the constant prediction's is as good as none, and a ratio to it says nothing.
_NEGLIGIBLE = 0.01


class Doubling(NamedTuple):
    """The validation costs at the size nearest to half the training rows, and at all of them."""

    share_of_rows: float
    before: float
    after: float


def last_doubling(curve: LearningCurve | None, constant_cost: float) -> Doubling | None:
    if curve is None or len(curve.sizes) < 2:
        return None
    sizes = np.asarray(curve.sizes)
    half = np.abs(sizes[:-1] - sizes[-1] / 2).argmin()
    doubling = Doubling(sizes[half] / sizes[-1], float(curve.val[half]), float(curve.val[-1]))
    costs = doubling.before, doubling.after
    return doubling if all(_NEGLIGIBLE * constant_cost < cost < math.inf for cost in costs) else None


def describe_doubling(doubling: Doubling, cost_name: str, part: str) -> str:
    """`part` names the one fit that the curve is of, if that is not the whole model."""
    change = doubling.after / doubling.before - 1
    cost = f"the {cost_name}{f' of {part}' if part else ''} on unseen rows"
    effect = f"{'raised' if change > 0 else 'lowered'} {cost} by {percent(abs(change))}"
    if abs(change) < _LEVEL:
        effect = f"hardly changed {cost}"
    return f"Going from {doubling.share_of_rows:.0%} of the training rows to all of them {effect}."


def more_rows_help(verdict: Verdict, figures: Figures, doubling: Doubling | None) -> bool | None:
    """More rows can only close the gap to the training cost. None where the gap and the curve disagree."""
    if verdict == "no_signal":
        return None
    no_gap = figures.val_cost - figures.train_cost <= _NO_GAP * figures.val_cost
    expected = {"high_variance": True, "high_bias": False}.get(verdict, False if no_gap else None)
    if doubling is None:
        return expected
    gain = doubling.before - doubling.after
    if gain > _GAIN * doubling.after:
        return None if verdict == "high_bias" else True
    return False if gain <= _LEVEL * doubling.after and expected is False else None
