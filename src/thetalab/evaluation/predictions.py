"""A model's predictions on rows that it did not learn from, and their scores."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self, cast

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask, State, Task
from thetalab.evaluation.options import Deviance, Metric, cost_metric, metrics_for
from thetalab.evaluation.tallies import MOST_BLOCKS, Blocks, Tally, deviances, losses, tally
from thetalab.resampling import assign_folds


@dataclass(frozen=True)
class Predictions:
    task: Task
    rows: Ints
    """Positions in the data set."""
    Y: Floats
    outputs: Floats
    decisions: Floats
    groups: Ints | None = None
    weights: Floats | None = None
    horizons: Floats | None = None
    """Under a split by time, how far each row lay past its model's last row, in `Dataset.times`."""
    exposure: Floats | None = None
    """(m, 1), where the targets and outputs are totals over it."""
    deviance: Deviance | None = None
    """What judges counts and claims, in place of the RMSE."""
    loss: str | None = None
    """The model's loss, if it has a log link."""

    @property
    def cost_metric(self) -> Metric:
        return cost_metric(self.task, self.deviance)

    @property
    def metrics(self) -> tuple[Metric, ...]:
        return metrics_for(self.task, self.deviance)

    @property
    def rates(self) -> tuple[Floats, Floats | None]:
        """The targets per unit of exposure, and how much each row counts towards their mean."""
        if self.exposure is None:
            return self.Y, self.weights
        return self.Y / self.exposure, self.exposure[:, 0] * (1 if self.weights is None else self.weights)

    @property
    def mean_rate(self) -> Floats:
        """The mean target, per unit of exposure if there is one."""
        rates, weights = self.rates
        return np.asarray(np.average(rates, axis=0, weights=weights))

    def totals(self, rates: Floats) -> Floats:
        """The outputs at these rates, or at one row of them."""
        return np.broadcast_to(rates if self.exposure is None else rates * self.exposure, self.Y.shape)

    def tally(self, metric: Metric) -> Tally | None:
        return tally(metric, self.task, self.Y, self.outputs, self.decisions, self.weights)

    def blocks(self, metric: Metric) -> Blocks | None:
        """Any two tallies of the same rows get the same blocks."""
        if (tallied := self.tally(metric)) is None:
            return None
        singly = tallied.block_sums(assign_folds(self.count, None, MOST_BLOCKS))
        if self.groups is None:
            return Blocks(tallied, singly)
        sums = tallied.block_sums(assign_folds(self.count, self.groups, MOST_BLOCKS))
        return Blocks(tallied, sums, singly, self.count / len(np.unique(self.groups)))

    def score(self, metric: Metric) -> float:
        """NaN where the metric is undefined: ROC AUC on one class, or R² on a constant target."""
        return tallied.score() if (tallied := self.tally(metric)) else math.nan

    def scores(self) -> dict[str, float]:
        """Every metric of the task that is defined on these rows."""
        found = {metric: self.score(metric) for metric in self.metrics}
        return {metric: value for metric, value in found.items() if math.isfinite(value)}

    @property
    def cost(self) -> float:
        """The mean loss, as J counts it."""
        if self.loss:
            return float(np.average(deviances(self.loss, self.Y, self.outputs).sum(1), 0, self.weights)) / 2
        return task_cost(self.task, self.Y, self.outputs, self.weights)

    def are_rows_of(self, Y: Floats) -> bool:
        """Whether a table with these targets still has these rows in their places."""
        return bool(self.rows.max() < len(Y) and np.array_equal(Y[self.rows], self.Y))

    def mistakes(self, cost_fp: float, cost_fn: float) -> Floats:
        """What each row's false alarms and misses cost."""
        false_alarms, misses = self.decisions * (1 - self.Y), (1 - self.decisions) * self.Y
        return cast(Floats, (cost_fp * false_alarms + cost_fn * misses).sum(axis=1))

    def take(self, chosen: Ints | Mask) -> Self:
        taken: State = {name: own[chosen] for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        return replace(self, **taken)

    # Code that keeps to the scores and to what follows serves `LongPredictions` too.

    @property
    def count(self) -> int:
        return len(self.Y)

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    @property
    def lowest_target(self) -> float:
        return float(self.Y.min())

    @property
    def pooled(self) -> "Predictions":
        """Weighted rows with the same means, which vary as those of these rows do."""
        return self

    @property
    def ranked(self) -> "Predictions":
        """Weighted rows that rank the classes as these do."""
        return self

    def total(self, of: Callable[["Predictions"], Any]) -> Any:
        """`of` gives something that adds up over rows."""
        return of(self)

    def mapped(self, change: Callable[["Predictions"], "Predictions"]) -> "Predictions":
        """`change` treats each row by itself."""
        return change(self)

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Groups are numbered within a part, so the whole has none."""
        names = ["rows", "Y", "outputs", "decisions", *["exposure"] * (parts[0].exposure is not None)]
        whole: State = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        return replace(parts[0], groups=None, weights=None, horizons=None, **whole)


def task_cost(task: Task, Y: Floats, outputs: Floats, weights: Floats | None = None) -> float:
    """The mean loss of any outputs, as J counts it: half the squared error, or the cross-entropy."""
    total = float(np.average(losses(task, Y, outputs).sum(axis=1), weights=weights))
    return total / 2 if task == "regression" else total
