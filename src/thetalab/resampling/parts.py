"""Sharing rows out among parts and folds. Nothing here sees a feature.

Units (rows, groups or moments) are put in a line, and the line is cut. Random parts are drawn unit by unit
instead, so that they last when rows are appended.
"""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task

TRAIN, VAL, TEST = 0, 1, 2

_BLOCK = 5
_GOLDEN_RATIO = (1 + 5**0.5) / 2


def strata_of(task: Task, Y: Floats) -> Ints:
    """Per row, what the parts should hold in equal proportion: the class, or the rarest label."""
    if task == "regression":
        return np.zeros(len(Y), dtype=int)
    if task == "multiclass":
        return np.asarray(Y.argmax(axis=1))
    # A label is as rare as the rows above make it, so that later rows change nothing.
    rarest = np.where(Y > 0, Y.cumsum(axis=0), (1 - Y).cumsum(axis=0)).argmin(axis=1)
    return np.asarray(2 * rarest + (Y[np.arange(len(Y)), rarest] > 0))


def lasting_parts(strata: Ints, groups: "Ints | None", shares: Sequence[float], seed: int) -> Ints:
    """Each row's part, which depends on the rows above it and on no row below.

    The units of each stratum are taken in the table's order, five at a time, and each five are shared out
    in a seeded order. A group counts for the stratum of its first row. The first unit of a stratum trains.
    """
    units = np.arange(len(strata)) if groups is None else _in_order_met(groups)
    unit_strata = _in_order_met(strata[np.unique(units, return_index=True)[1]])
    draws = np.empty(len(unit_strata))
    for stratum, count in enumerate(np.bincount(unit_strata)):
        draws[unit_strata == stratum] = _even_draws(count, np.random.default_rng([seed, stratum]))
    return np.searchsorted(np.cumsum(shares)[:-1], draws, side="right")[units]


def _in_order_met(values: Ints) -> Ints:
    """The values numbered from 0, in the order in which each first occurs."""
    _, firsts, numbers = np.unique(values, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[numbers]


def _even_draws(count: int, rng: np.random.Generator) -> Floats:
    """Numbers from 0 to 1, the first of them 0. Each block of five has one in each fifth."""
    blocks = -(-count // _BLOCK)
    # Steps of the golden ratio spread the draws within a fifth, which serves shares such as 15%.
    within = (rng.random() + _GOLDEN_RATIO * np.arange(blocks)) % 1
    order = rng.random((blocks, _BLOCK))
    order[0, 0] = -1
    draws = (order.argsort(axis=1) + within[:, None]).ravel()[:count] / _BLOCK
    draws[0] = 0
    return np.asarray(draws)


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
