"""The groups of rows on which a model's loss is clearly higher than on the others.

Every group of every column is tested against the rest of the rows, by a one-sided t-test that keeps groups
and stretches of time whole. Bonferroni's correction holds the chance of any false alarm to 5%.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.evaluation.grouping import Group, Grouping, grouping_of
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import MOST_BLOCKS, losses
from thetalab.resampling import assign_folds

_FALSE_ALARMS = 0.05
_FEWEST_ROWS, _FEWEST_UNITS = 20, 3
# On a long table the smallest difference is sure, so it must also be worth a reader's time.
_LEAST_RATIO = 1.2


@dataclass(frozen=True)
class WeakGroup:
    column: str
    group: Group
    rows: int
    loss: float
    others_loss: float
    """The mean of `row_losses` on the rows outside the group."""
    standard_error: float
    """Of the difference between the two."""
    p_value: float

    @property
    def least_ratio(self) -> float:
        """A cautious estimate of how many times the others' loss it has, so that luck ranks no group high."""
        return (self.loss - 2 * self.standard_error) / max(self.others_loss, 1e-9 * self.loss)


def row_losses(found: Predictions) -> Floats:
    """The log loss, the deviance or the absolute error, which for several targets is in units of its mean."""
    if found.task != "regression" or found.deviance:
        return np.asarray(losses(found.task, found.Y, found.outputs, found.deviance).mean(axis=1))
    errors = np.abs(found.outputs - found.Y)
    if errors.shape[1] > 1:
        errors = errors / np.maximum(np.average(errors, 0, found.weights), np.finfo(float).tiny)
    return np.asarray(errors.mean(axis=1))


def weak_groups(frame: pd.DataFrame, found: Predictions) -> tuple[list[WeakGroup], int]:
    """The worst first, and how many groups were looked at. `frame` has a row for each prediction."""
    loss, rows = row_losses(found), len(found.Y)
    weights = np.ones(rows) if found.weights is None else found.weights
    blocks = assign_folds(rows, found.groups, MOST_BLOCKS)
    spread = float(np.average(np.square(loss - np.average(loss, weights=weights)), weights=weights))
    # Errors that are all but 0 differ only by their rounding.
    rounding = 1e-9 * np.abs(found.Y).max()
    tested = [
        each
        for name, column in frame.items()
        for each in _against_the_rest(str(name), grouping_of(column), loss, spread, weights, blocks)
    ]
    weak = [
        each
        for each in tested
        if each.p_value < _FALSE_ALARMS / len(tested)
        and each.loss > _LEAST_RATIO * each.others_loss + rounding
    ]
    return sorted(weak, key=lambda each: -each.least_ratio), len(tested)


def _against_the_rest(
    column: str, grouping: Grouping, loss: Floats, spread: float, weights: Floats, blocks: Ints
) -> Iterator[WeakGroup]:
    """Each group with enough rows in it and outside it. `spread` is the variance of `loss`."""
    from scipy.special import stdtr

    codes, shape = grouping.codes, (blocks.max() + 1, len(grouping.groups))
    rows = np.bincount(codes)
    pooled = np.array([each.pooled for each in grouping.groups])
    large = np.flatnonzero((np.minimum(rows, len(codes) - rows) >= _FEWEST_ROWS) & ~pooled)

    cells = blocks * shape[1] + codes

    def sums(values: Floats) -> Floats:
        """(2, blocks, groups): inside each group, and outside it."""
        inside = np.bincount(cells, values, shape[0] * shape[1]).reshape(shape)
        return np.stack([inside[:, large], inside.sum(axis=1, keepdims=True) - inside[:, large]])

    mass, total = sums(weights), sums(weights * loss)
    whole = mass.sum(axis=1, keepdims=True)
    means = total.sum(axis=1, keepdims=True) / whole
    units = (1 / np.square(mass / whole).sum(axis=1)).min(axis=0)
    freedom = np.maximum(units - 1, 1)
    own_variance = np.square(np.subtract(*(total - means * mass) / whole)).sum(axis=0) * units / freedom
    # Losses are skewed: a few rows that happen to hold no large one understate their own spread.
    pooled_variance = spread * (sums(np.square(weights)) / np.square(whole)).sum(axis=(0, 1))
    errors = np.sqrt(np.maximum(np.maximum(own_variance, pooled_variance), np.finfo(float).tiny))
    inside, outside = means[:, 0]
    p_values = stdtr(freedom, (outside - inside) / errors)
    for at in np.flatnonzero(units >= _FEWEST_UNITS):
        figures = (float(each[at]) for each in (inside, outside, errors, p_values))
        yield WeakGroup(column, grouping.groups[large[at]], int(rows[large[at]]), *figures)
