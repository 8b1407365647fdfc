"""Weights of rows and of classes, as a weight for each loss."""

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError


def checked_weights(weights: Floats, rows: int) -> Floats:
    weights = np.asarray(weights, np.float64)
    if weights.shape != (rows,):
        raise UserError(f"There must be a weight for each of the {rows:,} rows, not {weights.shape}.")
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise UserError("A row's weight must be a number that is 0 or more.")
    if not weights.any():
        raise UserError("Every row's weight is zero, which leaves nothing to learn from.")
    return weights


def loss_weights(
    task: Task, Y: Floats, class_weight: str | tuple[float, ...] | None, repeats: "Floats | None"
) -> "Floats | None":
    """They average 1 over the rows, so λ keeps its meaning.

    They are (m, 1), or (m, k) where each 0/1 output has two classes of its own to weigh.
    """
    if class_weight is None:
        return None if repeats is None else repeats[:, None]
    # membership[row, output, class]
    membership = Y[:, None, :] if task == "multiclass" else np.stack([1 - Y, Y], axis=2)
    if repeats is not None:
        membership = membership * repeats[:, None, None]
    classes = membership.shape[2]
    if class_weight == "balanced":
        totals = membership.sum(axis=0)
        by_class = 1 / np.where(totals > 0, totals, 1)
    elif len(class_weight) == classes:
        by_class = np.array(class_weight, float)
    else:
        raise UserError(
            f"model.class_weight must be balanced, or {classes} numbers, one per class; not {class_weight!r}."
        )
    weights: Floats = (membership * by_class).sum(axis=2)
    weights /= weights.mean(axis=0)
    return weights
