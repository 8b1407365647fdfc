"""How much a model leans on each column: the rise in its error on unseen rows when the column is shuffled."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.data.dataset import Dataset
from thetalab.evaluation.options import Deviance
from thetalab.evaluation.tallies import losses
from thetalab.explain.correlations import correlated_columns, correlated_groups
from thetalab.explain.hybrid_rows import Mixer, batches, sample_of
from thetalab.explain.work import nanoseconds_per_row
from thetalab.predictor import Importance, Predictor
from thetalab.resampling import draw

Unseen = Sequence[tuple[Predictor, Ints]]
"""Predictors, each with rows that it did not learn from. Together they stand for one model."""

# Half of the work goes to all columns, and half to those that move the predictions most, which vary most.
# A longer table took longer to fit, and has more to tell, so it gets more.
_NANOSECONDS_A_ROW, _FEWEST_ROWS, _MOST_ROWS, _LEADERS = 1e5, 2500, 10_000, 8
_FEWEST_SWAPS, _FEWEST_FOR_LEADERS, _MOST_SWAPS, _MOST_CELLS = 30, 300, 5000, 500_000
# After this many passes over the same rows, it is their number that limits what can be known.
_MOST_PASSES = 4


def measure_importance(columns: list[str], dataset: Dataset, unseen: Unseen) -> tuple[list[Importance], int]:
    """Every column's importance, the greatest first, and how many rows the leading ones were measured on."""
    nanoseconds = _NANOSECONDS_A_ROW * np.clip(len(dataset.Y), _FEWEST_ROWS, _MOST_ROWS)
    affordable = nanoseconds / 2 / nanoseconds_per_row(unseen[0][0])
    for_all = int(np.clip(affordable / len(columns), _FEWEST_SWAPS, _MOST_SWAPS))
    for_leaders = np.clip(for_all + affordable / _LEADERS, _FEWEST_FOR_LEADERS, _MOST_SWAPS)
    few, many = (
        min(math.ceil(count / len(unseen)), _MOST_PASSES * max(len(rows) for _, rows in unseen))
        for count in (for_all, max(for_all, min(for_leaders, _MOST_CELLS / len(columns))))
    )
    deviance = unseen[0][0].deviance
    # A row keeps its own exposure, which is no feature.
    unseen = [(predictor.per_exposure, rows) for predictor, rows in unseen]
    # A fold's models may read a column that the final model does not.
    read = list(dict.fromkeys([*columns, *(name for predictor, _ in unseen for name in predictor.columns)]))
    drawn = [(predictor, draw(rows, many)) for predictor, rows in unseen]
    folds = [(Mixer(predictor, sample_of(dataset.frame[read], rows)), rows) for predictor, rows in drawn]
    rows, _, (unswapped,) = _swapped(dataset, folds, np.zeros((1, len(read)), bool), None, deviance)
    own_losses = np.zeros(len(dataset.Y))
    own_losses[rows] = unswapped

    def measured(patterns: Mask, swaps: int) -> Floats:
        """For each pattern the mean rise in loss, its 95% margin, and the mean size of a row's change."""
        takers, donors, swapped = _swapped(dataset, folds, patterns, swaps, deviance)
        rises = swapped - own_losses[takers]
        return np.column_stack([*_mean_rises(dataset, takers, donors, rises), np.abs(rises).mean(axis=1)])

    patterns = np.eye(len(columns), len(read), dtype=bool)
    found = measured(patterns, few)
    # Correlated columns cover for each other, so each group of them is also shuffled as one. A column
    # whose cells change no prediction shares no group's credit.
    closest = correlated_columns(dataset, [columns[at] for at in np.argsort(-found[:, 0], kind="stable")])
    correlated = {name: closest.get(name, []) for name in columns}
    if groups := correlated_groups(correlated, among=found[:, 2] > 1e-9 * found[:, 2].max()):
        patterns = np.vstack([patterns, *(patterns[group].any(axis=0) for group in groups)])
        found = np.vstack([found, measured(patterns[len(columns) :], few)])
    if many > few:
        leaders = np.argsort(-found[:, 2], kind="stable")[:_LEADERS]
        found[leaders] = measured(patterns[leaders], many)

    # A mean of few losses is skewed, so the margins are laid off on the loss's logarithm.
    loss = np.average(unswapped, weights=dataset.weights_of(rows))
    shuffled = np.maximum(loss + found[:, :1], np.finfo(float).tiny)
    margins = np.minimum(found[:, 1:2], 10 * shuffled) / shuffled * [0, -1, 1]
    rises = found[:, :1] + shuffled * np.expm1(margins)
    if dataset.target.task == "regression" and not deviance:
        rises = np.sqrt(np.maximum(loss + rises, 0)) - np.sqrt(loss)
    return _ranked(correlated, groups, rises), len(rows)


def _swapped(
    dataset: Dataset,
    folds: list[tuple[Mixer, Ints]],
    patterns: Mask,
    swaps: int | None,
    deviance: Deviance | None,
) -> tuple[Ints, Ints, Floats]:
    """The rows that take each pattern's columns, their donors, and the losses, shaped (patterns, rows).

    A fold's rows are in a random order, so a neighbour is a fair donor. Each pass over them looks one
    place further on. Without a number of `swaps`, there is one pass.
    """
    task, found = dataset.target.task, []
    for mixer, rows in folds:
        passes, own = np.divmod(np.arange(min(swaps or len(rows), _MOST_PASSES * len(rows))), len(rows))
        other, parts = (own + 1 + passes % max(1, len(rows) - 1)) % len(rows), []
        for some in batches(patterns, max(len(own) * dataset.Y.shape[1], patterns.shape[1])):
            Y = np.tile(dataset.Y[rows[own]], (len(some), 1))
            outputs = mixer.outputs(own, other, some)
            outputs = outputs if dataset.exposure is None else outputs * dataset.exposure[rows[own]]
            parts.append(
                losses(task, Y, outputs.reshape(Y.shape), deviance).mean(axis=1).reshape(len(some), -1)
            )
        found.append((rows[own], rows[other], np.vstack(parts)))
    takers, donors, swapped = map(np.hstack, zip(*found, strict=True))
    return takers, donors, swapped


def _ranked(correlated: dict[str, list[str]], groups: list[list[int]], rises: Floats) -> list[Importance]:
    """`rises` has a row for each column and then each group. A group's goes to its most important column."""
    found = [
        Importance(name, value, low, high, others)
        for (name, others), (value, low, high) in zip(correlated.items(), rises.tolist(), strict=False)
    ]
    for group, (value, low, high) in zip(groups, rises[len(found) :].tolist(), strict=True):
        leader, *others = sorted(group, key=lambda at: -found[at].value)
        names, own = [found[at].column for at in others], found[leader]
        found[leader] = replace(own, value=value, low=low, high=high, shuffled_with=names, alone=own.value)
    return sorted(found, key=lambda each: -each.value)


def _mean_rises(dataset: Dataset, takers: Ints, donors: Ints, rises: Floats) -> tuple[Floats, Floats]:
    """For each pattern, the mean and its 95% margin.

    A swap counts by the weights of both its rows. Swaps that share a row, a group or a stretch of time, as
    the one that takes or as the donor, are not independent.
    """
    from scipy.special import stdtrit

    weights = np.ones(len(takers)) if dataset.weights is None else dataset.weights[[takers, donors]].prod(0)
    means = np.average(rises, axis=1, weights=weights)
    rows, places = np.unique(np.r_[takers, donors], return_inverse=True)
    of_rows = dataset.splitter.take(rows).units
    names, units = np.unique(places if of_rows is None else of_rows[places], return_inverse=True)
    variances = []
    for shares in (rises - means[:, None]) * weights / weights.sum():
        taken, given = (np.bincount(own, shares, len(names)) for own in np.split(units, 2))
        variances.append(max(np.square(taken + given).sum() - shares @ shares, taken @ taken))
    return means, stdtrit(max(1, len(names) - 1), 0.975) * np.sqrt(variances)
