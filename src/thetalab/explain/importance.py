"""How much a model leans on each column: the rise in its error on unseen rows when the column is shuffled."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.data.dataset import Dataset
from thetalab.evaluation.tallies import log_losses
from thetalab.explain.mixing import Mixer, nanoseconds_per_row, sample_of
from thetalab.explain.stand_ins import find_stand_ins
from thetalab.predictor.explanation import Importance
from thetalab.predictor.predictor import Predictor

Unseen = Sequence[tuple[Predictor, Ints]]
"""Predictors, each with rows that it did not learn from. Together they stand for one model."""

# Half of the work goes to all columns, and half to those that move the answers most, whose values vary most.
_NANOSECONDS, _LEADERS = 7e8, 8
_FEWEST_SWAPS, _MOST_SWAPS, _MOST_SWAPS_A_ROW = 30, 5000, 10
_MOST_CELLS = 500_000
_WIDEST_MARGIN = 10


class Swaps(NamedTuple):
    """Rows that were each given a donor's cell, as positions in the data set, and what that cost."""

    rows: Ints
    donors: Ints
    rises: Floats
    """(columns, rows): the rise in each row's loss."""


@dataclass
class _Fold:
    """Unseen rows in a random order, so that any run of them is a sample and any neighbour a fair donor."""

    dataset: Dataset
    rows: Ints
    mixer: Mixer
    width: int

    def __post_init__(self) -> None:
        everyone = np.arange(len(self.rows))
        self.losses = self._losses(everyone, everyone, np.array([-1]))[0]

    def swap(self, columns: Ints, start: int, stop: int) -> Swaps:
        """These of the fold's swaps. Each pass over the rows takes its donors from one place further on."""
        passes, rows = np.divmod(
            np.arange(start, min(stop, _MOST_SWAPS_A_ROW * len(self.rows))), len(self.rows)
        )
        donors = (rows + 1 + passes % max(1, len(self.rows) - 1)) % len(self.rows)
        step = max(1, _MOST_CELLS // max(len(rows) * self.dataset.Y.shape[1], self.width))
        batches = np.split(columns, range(step, len(columns), step)) if len(rows) else []
        rises = [self._losses(rows, donors, some) - self.losses[rows] for some in batches]
        return Swaps(self.rows[rows], self.rows[donors], np.vstack(rises or [np.empty((len(columns), 0))]))

    def _losses(self, rows: Ints, donors: Ints, columns: Ints) -> Floats:
        outputs = self.mixer.outputs(rows, donors, columns[:, None] == np.arange(self.width))
        Y = np.tile(self.dataset.Y[self.rows[rows]], (len(columns), 1))
        return _row_losses(self.dataset.target.task, Y, outputs.reshape(Y.shape)).reshape(len(columns), -1)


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
        rows = np.random.default_rng(0).permutation(rows)[:last]
        folds.append(_Fold(dataset, rows, Mixer(predictor, sample_of(frame, rows)), len(read)))
    swaps = _joined([fold.swap(np.arange(len(columns)), 0, first) for fold in folds])
    leaders = np.argsort(-np.abs(swaps.rises).mean(axis=1), kind="stable")[:_LEADERS]
    more = _joined(
        [swaps._replace(rises=swaps.rises[leaders]), *(fold.swap(leaders, first, last) for fold in folds)]
    )
    rises, margins = _mean_rises(swaps, dataset)
    rises[leaders], margins[leaders] = _mean_rises(more, dataset)

    rows = np.concatenate([fold.rows for fold in folds])
    loss = _weights(dataset, rows) @ np.concatenate([fold.losses for fold in folds])
    rises = _with_ends(rises, margins, loss)
    if dataset.target.task == "regression":
        rises = np.sqrt(np.maximum(loss + rises, 0)) - np.sqrt(loss)
    order = np.argsort(-rises[:, 0], kind="stable")
    stand_ins = find_stand_ins(dataset, [columns[at] for at in order])
    found = [Importance(columns[at], *rises[at].tolist(), stand_ins=stand_ins[columns[at]]) for at in order]  # type: ignore[misc]
    return found, len(rows)


def _row_losses(task: Task, Y: Floats, outputs: Floats) -> Floats:
    return np.square(outputs - Y).mean(axis=1) if task == "regression" else log_losses(task, Y, outputs)[:, 0]


def _joined(parts: Sequence[Swaps]) -> Swaps:
    return Swaps(*(np.concatenate(each, axis=-1) for each in zip(*parts, strict=True)))


def _weights(dataset: Dataset, rows: Ints) -> Floats:
    """They add up to 1."""
    weights = dataset.weights_of(rows)
    return (
        np.full(len(rows), 1 / len(rows)) if weights is None or not weights.any() else weights / weights.sum()
    )


def _mean_rises(swaps: Swaps, dataset: Dataset) -> tuple[Floats, Floats]:
    """For each column, the mean and its 95% margin.

    Swaps that share a row or a group, as the one that takes or as the donor, are not independent.
    """
    from scipy.special import stdtrit

    weights = _weights(dataset, swaps.rows)
    means = swaps.rises @ weights
    both = np.concatenate([swaps.rows, swaps.donors])
    names, units = np.unique(both if dataset.groups is None else dataset.groups[both], return_inverse=True)
    takers, donors = np.split(units, 2)
    variances = []
    for shares in (swaps.rises - means[:, None]) * weights:
        taken, given = (np.bincount(own, shares, len(names)) for own in (takers, donors))
        variances.append(max(np.square(taken + given).sum() - shares @ shares, taken @ taken))
    return means, stdtrit(max(1, len(names) - 1), 0.975) * np.sqrt(variances)


def _with_ends(rises: Floats, margins: Floats, loss: float) -> Floats:
    """(columns, 3). A mean of few losses is skewed, so the margins are laid off on the loss's logarithm."""
    shuffled = np.maximum(loss + rises, np.finfo(float).tiny)
    shares = np.minimum(margins, _WIDEST_MARGIN * shuffled) / shuffled
    return np.column_stack([rises, rises + shuffled * np.expm1(-shares), rises + shuffled * np.expm1(shares)])
