"""Class weights, as a weight for each loss. They average 1 over the rows, so λ keeps its meaning."""

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError


def row_weights(task: Task, Y: Floats, class_weight: str | tuple[float, ...] | None) -> "Floats | None":
    """(m, 1) for a multiclass task; otherwise (m, k), since each 0/1 output has two classes of its own."""
    if class_weight is None:
        return None
    # membership[row, output, class]
    membership = Y[:, None, :] if task == "multiclass" else np.stack([1 - Y, Y], axis=2)
    classes = membership.shape[2]
    if class_weight == "balanced":
        by_class = 1 / np.maximum(membership.sum(axis=0), 1)
    elif len(class_weight) == classes:
        by_class = np.array(class_weight, float)
    else:
        raise UserError(
            f"model.class_weight must be balanced, or {classes} numbers, one per class; not {class_weight!r}."
        )
    weights: Floats = (membership * by_class).sum(axis=2)
    weights /= weights.mean(axis=0)
    return weights
