"""Setting training rows aside, for early stopping and for calibration."""

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task


def stratified_order(task: Task, Y: Floats, seed: int) -> Ints:
    """The rows shuffled, then grouped by class, so that every i-th of them is a stratified sample."""
    order = np.random.default_rng(seed).permutation(len(Y))
    if task == "regression":
        return order
    return order[np.lexsort(Y[order].T)]
