"""Sharing rows out among parts and folds. Nothing here sees a feature.

Every split is the same two steps: put units (rows, groups or moments) in a line, then cut the line.
"""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task

TRAIN, VAL, TEST = 0, 1, 2
PART_NAMES = ("training", "validation", "test")


def strata_of(task: Task, Y: Floats) -> Ints:
    """Per row, what the parts should hold in equal proportion: the class, or the rarest label."""
    if task == "regression":
        return np.zeros(len(Y), dtype=int)
    if task == "multiclass":
        return np.asarray(Y.argmax(axis=1))
    rarest_first = Y[:, np.argsort(Y.sum(axis=0), kind="stable")]
    return np.where(rarest_first.any(axis=1), rarest_first.argmax(axis=1) + 1, 0)


def shuffled_line(strata: Ints, groups: "Ints | None", seed: int) -> Ints:
    """Each row's place in a random line, along which every stratum is evenly spread.

    The rows of a group share a place. Each stratum has a unit at the very front, where training begins.
    """
    units = np.arange(len(strata)) if groups is None else np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(units)
    # A group counts for the rarest stratum in it.
    rarity = np.argsort(np.argsort(np.bincount(strata), kind="stable"))
    unit_strata = np.full(len(sizes), len(rarity))
    np.minimum.at(unit_strata, units, rarity[strata])

    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    by_stratum = shuffled[np.argsort(unit_strata[shuffled], kind="stable")]
    progress = np.empty(len(sizes))
    for members in np.split(by_stratum, np.flatnonzero(np.diff(unit_strata[by_stratum])) + 1):
        progress[members] = (np.cumsum(sizes[members]) - sizes[members] / 2) / sizes[members].sum()
        progress[members[0]] = 0
    places = np.empty(len(sizes), dtype=int)
    places[shuffled[np.argsort(progress[shuffled], kind="stable")]] = np.arange(len(sizes))
    return places[units]


def time_line(times: Floats) -> Ints:
    """Each row's place in time. Equal times share a place."""
    return np.unique(times, return_inverse=True)[1]


def cut(places: Ints, shares: Sequence[float]) -> Ints:
    """Each row's piece, when the line is cut nearest to these shares of the rows.

    Every piece gets at least one place, so there must be as many places as shares.
    """
    sizes = np.bincount(places)
    middles = (np.cumsum(sizes) - sizes / 2) / len(places)
    ends = [0]
    for piece, boundary in enumerate(np.cumsum(shares)[:-1] / np.sum(shares), start=1):
        nearest = int(np.searchsorted(middles, boundary))
        ends.append(min(max(nearest, ends[-1] + 1), len(sizes) - (len(shares) - piece)))
    return np.searchsorted(ends[1:], places, side="right")
