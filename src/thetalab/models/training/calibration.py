"""Platt scaling through the origin: probabilities are sigmoid(a · margin), or softmax(a · margins).

With a > 0 and no offset, the likeliest class is always the one that the SVM itself chose.
"""

import numpy as np

from thetalab.arrays import Floats, Ints, Task
from thetalab.models.training.holdout import stratified_order
from thetalab.objectives.loss import Loss

_FOLDS, _ENOUGH_ROWS, _LARGEST_FOLD = 5, 300, 2000
_SLOPES = (1e-2, 1e4)


def calibration_folds(task: Task, Y: Floats, seed: int) -> list[Ints]:
    """Rows to hold out in turn: all five folds of a small table, and a single one of a large table."""
    order = stratified_order(task, Y, seed)
    stride = max(min(_FOLDS, len(Y)), len(Y) // _LARGEST_FOLD)
    needed = -(-_ENOUGH_ROWS * stride // len(Y))
    return [order[first::stride] for first in range(min(needed, stride))]


def calibrated_slopes(loss: Loss, margins: Floats, Y: Floats, row_weights: Floats) -> Floats:
    """The a of each output with the least cross-entropy on held-out rows. A softmax has one for all."""
    m, k = Y.shape
    # Doubting the labels a little, as Platt does, keeps a finite when every row is classified rightly.
    doubt = 2 / (m + 2)
    targets = (1 - doubt) * Y + doubt / (k if loss.couples_outputs else 2)
    low, high = (np.full(k, np.log(limit)) for limit in _SLOPES)
    for _ in range(14):  # The loss is convex in a, so bisect on the sign of its derivative.
        middle = (low + high) / 2
        errors = loss.predict(np.exp(middle) * margins) - targets
        derivative = (row_weights * errors * margins).sum(axis=None if loss.couples_outputs else 0)
        low, high = np.where(derivative < 0, middle, low), np.where(derivative < 0, high, middle)
    slopes: Floats = np.exp((low + high) / 2)
    return slopes
