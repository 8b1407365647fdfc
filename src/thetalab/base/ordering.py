"""Seeded orders of the rows that keep the classes in their true shares."""

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task


def shuffled_by_class(task: Task, Y: Floats, seed: int) -> Ints:
    """The rows shuffled, then grouped by class, so that every i-th of them is a stratified sample."""
    order = np.random.default_rng(seed).permutation(len(Y))
    return order if task == "regression" else order[np.lexsort(Y[order].T)]


def stratified_order(task: Task, Y: Floats, seed: int) -> Ints:
    """A random order, every start of which holds the classes in about their true shares.

    Rows are of one class when they are equal in Y, which may also be a single column of class numbers.
    """
    order = shuffled_by_class(task, Y, seed)
    if task == "regression":
        return order
    starts = np.flatnonzero(np.append(True, (Y[order[1:]] != Y[order[:-1]]).any(axis=1)))
    counts = np.diff(starts, append=len(Y))
    rng = np.random.default_rng(seed)
    shuffled = rng.permutation(len(Y))
    # Every class has a row at the very start, but not every set of labels: most of those are rare.
    firsts = starts - rng.random(len(starts)) * (task == "multilabel")
    place = np.empty(len(Y))
    place[order] = (np.arange(len(Y)) - firsts.repeat(counts)) / counts.repeat(counts)
    return shuffled[np.argsort(place[shuffled], kind="stable")]
