"""How much a model leans on each column: the rise in its error on unseen rows when the column is shuffled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask, Task
from thetalab.data.dataset import Dataset
from thetalab.evaluation.tallies import log_losses
from thetalab.explain.correlations import correlated_columns, correlated_groups
from thetalab.explain.hybrid_rows import Mixer, nanoseconds_per_row, sample_of
from thetalab.predictor.explanation import Importance
from thetalab.predictor.predictor import Predictor
from thetalab.resampling.weighted import draw

Unseen = Sequence[tuple[Predictor, Ints]]
"""Predictors, each with rows that it did not learn from. Together they stand for one model."""

# Half of the work goes to all columns, and half to those that move the predictions most, which vary most.
_NANOSECONDS, _LEADERS = 7e8, 8
_FEWEST_SWAPS, _MOST_SWAPS, _MOST_SWAPS_A_ROW = 30, 5000, 10
_MOST_CELLS = 500_000


class Swaps(NamedTuple):
    """Rows that were each given a donor's cell, as positions in the data set, and the added loss."""

    rows: Ints
    donors: Ints
    rises: Floats
    """(patterns, rows): the rise in each row's loss."""


@dataclass
class _Fold:
    """Unseen rows in a random order, so that any run of them is a sample and any neighbour a fair donor."""

    dataset: Dataset
    rows: Ints
    mixer: Mixer
    width: int

    def __post_init__(self) -> None:
        everyone = np.arange(len(self.rows))
        self.losses = self._losses(everyone, everyone, np.zeros((1, self.width), bool))[0]

    def swap(self, patterns: Mask, start: int, stop: int) -> Swaps:
        """These of the fold's swaps. Each pass over the rows takes its donors from one place further on."""
        passes, rows = np.divmod(
            np.arange(start, min(stop, _MOST_SWAPS_A_ROW * len(self.rows))), len(self.rows)
        )
        donors = (rows + 1 + passes % max(1, len(self.rows) - 1)) % len(self.rows)
        step = max(1, _MOST_CELLS // max(len(rows) * self.dataset.Y.shape[1], self.width))
        batches = [patterns[at : at + step] for at in range(0, len(patterns), step)] if len(rows) else []
        rises = [self._losses(rows, donors, some) - self.losses[rows] for some in batches]
        return Swaps(
            self.rows[rows], self.rows[donors], np.vstack(rises or [np.empty((len(patterns), len(rows)))])
        )

    def _losses(self, rows: Ints, donors: Ints, patterns: Mask) -> Floats:
        outputs = self.mixer.outputs(rows, donors, patterns)
        Y = np.tile(self.dataset.Y[self.rows[rows]], (len(patterns), 1))
        return _row_losses(self.dataset.target.task, Y, outputs.reshape(Y.shape)).reshape(len(patterns), -1)


def measure_importance(columns: list[str], dataset: Dataset, unseen: Unseen) -> tuple[list[Importance], int]:
    """Every column's importance, the greatest first, and how many rows the leading ones were measured on."""
    affordable = _NANOSECONDS / 2 / nanoseconds_per_row(unseen[0][0])
    for_all = int(np.clip(affordable / len(columns), _FEWEST_SWAPS, _MOST_SWAPS))
    for_leaders = int(min(for_all + affordable / min(len(columns), _LEADERS), _MOST_SWAPS))
    for_leaders = max(for_all, min(for_leaders, _MOST_CELLS // len(columns)))
    first, last = (math.ceil(count / len(unseen)) for count in (for_all, for_leaders))

    # A fold's models may read a column that the final model does not.
    read = list(dict.fromkeys([*columns, *(name for predictor, _ in unseen for name in predictor.columns)]))
    frame, folds = dataset.frame[read], []
    for predictor, rows in unseen:
        rows = draw(rows, last)
        folds.append(_Fold(dataset, rows, Mixer(predictor, sample_of(frame, rows)), len(read)))
    patterns = np.eye(len(columns), len(read), dtype=bool)
    swaps = _joined([fold.swap(patterns, 0, first) for fold in folds])

    # Correlated columns cover for each other, so each group of them is also shuffled as one.
    ranked = np.argsort(-swaps.rises.mean(axis=1), kind="stable")
    found = correlated_columns(dataset, [columns[at] for at in ranked])
    correlated = {name: found[name] for name in columns}
    # A column whose cells change no prediction shares no group's credit.
    sizes = np.abs(swaps.rises).max(axis=1)
    groups = correlated_groups(correlated, among=sizes > 1e-9 * sizes.max())
    patterns = np.vstack([patterns, *(patterns[group].any(axis=0) for group in groups)])
    of_groups = _joined([fold.swap(patterns[len(columns) :], 0, first) for fold in folds])
    swaps = swaps._replace(rises=np.vstack([swaps.rises, of_groups.rises]))

    leaders = np.argsort(-np.abs(swaps.rises).mean(axis=1), kind="stable")[:_LEADERS]
    more = _joined(
        [
            swaps._replace(rises=swaps.rises[leaders]),
            *(fold.swap(patterns[leaders], first, last) for fold in folds),
        ]
    )
    rises, margins = _mean_rises(swaps, dataset)
    rises[leaders], margins[leaders] = _mean_rises(more, dataset)

    rows = np.concatenate([fold.rows for fold in folds])
    loss = np.average(np.concatenate([fold.losses for fold in folds]), weights=dataset.weights_of(rows))
    rises = _with_ends(rises, margins, loss)
    if dataset.target.task == "regression":
        rises = np.sqrt(np.maximum(loss + rises, 0)) - np.sqrt(loss)
    return _ranked(correlated, groups, rises), len(rows)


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


def _row_losses(task: Task, Y: Floats, outputs: Floats) -> Floats:
    return np.square(outputs - Y).mean(axis=1) if task == "regression" else log_losses(task, Y, outputs)[:, 0]


def _joined(parts: Sequence[Swaps]) -> Swaps:
    return Swaps(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _mean_rises(swaps: Swaps, dataset: Dataset) -> tuple[Floats, Floats]:
    """For each column, the mean and its 95% margin.

    A swap counts by the weights of both its rows. Swaps that share a row, a group or a stretch of time, as
    the one that takes or as the donor, are not independent.
    """
    from scipy.special import stdtrit

    both = np.concatenate([swaps.rows, swaps.donors])
    counts = np.ones(len(both)) if dataset.weights is None else dataset.weights[both]
    weights = np.prod(np.split(counts, 2), axis=0)
    weights /= weights.sum()
    means = swaps.rises @ weights
    rows, places = np.unique(both, return_inverse=True)
    of_rows = dataset.splitter.take(rows).units
    names, units = np.unique(places if of_rows is None else of_rows[places], return_inverse=True)
    takers, donors = np.split(units, 2)
    variances = []
    for shares in (swaps.rises - means[:, None]) * weights:
        taken, given = (np.bincount(own, shares, len(names)) for own in (takers, donors))
        variances.append(max(np.square(taken + given).sum() - shares @ shares, taken @ taken))
    return means, stdtrit(max(1, len(names) - 1), 0.975) * np.sqrt(variances)


def _with_ends(rises: Floats, margins: Floats, loss: float) -> Floats:
    """(columns, 3). A mean of few losses is skewed, so the margins are laid off on the loss's logarithm."""
    shuffled = np.maximum(loss + rises, np.finfo(float).tiny)
    shares = np.minimum(margins, 10 * shuffled) / shuffled
    return np.column_stack([rises, rises + shuffled * np.expm1(-shares), rises + shuffled * np.expm1(shares)])
