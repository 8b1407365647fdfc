"""Platt scaling: probabilities are sigmoid(a · margin + b), or softmax(a · margins).

With a > 0 and no offset b, the likeliest class is the one that the SVM itself chose. So an offset is
kept only where the held-out rows clearly call for it, as they often do when a class is rare.
"""

import math

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.ordering import shuffled_by_class
from thetalab.models.linear import LinearObjective
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import Loss
from thetalab.objectives.penalty import Penalty
from thetalab.optimizers import newton
from thetalab.optimizers.loop import minimise

_FOLDS, _ENOUGH_ROWS, _ENOUGH_RARE, _LARGEST_FOLD = 5, 300, 60, 2000
_SLOPES = (1e-2, 1e4)


def calibration_folds(task: Task, Y: Floats, seed: int) -> list[Ints]:
    """Rows to hold out in turn: all five folds of a small table, and a single one of a large table."""
    order = shuffled_by_class(task, Y, seed)
    stride = max(min(_FOLDS, len(Y)), len(Y) // _LARGEST_FOLD)
    shares = Y.mean(axis=0)
    rarest = 1 if task == "multiclass" else max(np.minimum(shares, 1 - shares).min(), 1 / len(Y))
    needed = math.ceil(max(_ENOUGH_ROWS, _ENOUGH_RARE / rarest) * stride / len(Y))
    return [order[first::stride] for first in range(min(needed, stride, _FOLDS))]


def calibrate(loss: Loss, margins: Floats, Y: Floats, row_weights: Floats) -> tuple[Floats, Floats]:
    """The a and b of each output with the least cross-entropy on held-out rows."""
    m, k = Y.shape
    # Doubting the labels a little, as Platt does, keeps a finite when every row is classified rightly.
    doubt = 2 / (m + 2)
    targets = (1 - doubt) * Y + doubt / (k if loss.couples_outputs else 2)
    slopes, offsets = _slopes(loss, margins, targets, row_weights), np.zeros(k)
    for column in range(0 if loss.couples_outputs else k):
        rows = Examples(margins[:, [column]], targets[:, [column]], row_weights[:, [column]])
        objective, start = LinearObjective(rows, loss, Penalty()), np.array([0, slopes[column]])
        solution = minimise(newton.OPTIMIZER, objective, start, newton.OPTIMIZER.defaults)
        gain = m * (objective.evaluate(start)[0] - objective.evaluate(solution.point)[0])
        if gain > 1 and solution.point[1] > 0:  # What AIC charges for a parameter.
            offsets[column], slopes[column] = solution.point
    return slopes, offsets


def _slopes(loss: Loss, margins: Floats, targets: Floats, row_weights: Floats) -> Floats:
    """With no offset. A softmax has one slope for all its outputs."""
    k = targets.shape[1]
    low, high = (np.full(k, np.log(limit)) for limit in _SLOPES)
    for _ in range(14):  # The loss is convex in a, so bisect on the sign of its derivative.
        middle = (low + high) / 2
        errors = loss.predict(np.exp(middle) * margins) - targets
        derivative = (row_weights * errors * margins).sum(axis=None if loss.couples_outputs else 0)
        low, high = np.where(derivative < 0, middle, low), np.where(derivative < 0, high, middle)
    slopes: Floats = np.exp((low + high) / 2)
    return slopes
