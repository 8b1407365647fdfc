"""From a model's outputs to its decisions."""

import numpy as np

from thetalab.base.arrays import Floats, Task

DEFAULT_THRESHOLD = 0.5


def decide(task: Task, outputs: Floats, thresholds: Floats | None) -> Floats:
    """The values themselves, 1 for each label that reaches its threshold, or one class one-hot.

    That class is the likeliest or, given a threshold for each class, the one with the highest ratio to it.
    """
    if task == "regression":
        return outputs
    if task == "multiclass":
        ratios = outputs if thresholds is None else outputs / thresholds
        chosen = ratios.argmax(axis=1, keepdims=True) == np.arange(outputs.shape[1])
    else:
        chosen = outputs >= (DEFAULT_THRESHOLD if thresholds is None else thresholds)
    decisions: Floats = chosen.astype(np.float64)
    return decisions
