"""A model's predictions on rows that it did not learn from, and their scores."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask, State, Task
from thetalab.evaluation.options import Metric, metrics_for
from thetalab.evaluation.tallies import Tally, losses, tally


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

    def tally(self, metric: Metric) -> Tally | None:
        return tally(metric, self.task, self.Y, self.outputs, self.decisions, self.weights)

    def score(self, metric: Metric) -> float:
        """NaN where the metric is undefined: ROC AUC on one class, or R² on a constant target."""
        return tallied.score() if (tallied := self.tally(metric)) else math.nan

    def scores(self) -> dict[str, float]:
        """Every metric of the task that is defined on these rows."""
        found = {metric: self.score(metric) for metric in metrics_for(self.task)}
        return {metric: value for metric, value in found.items() if math.isfinite(value)}

    @property
    def cost(self) -> float:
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

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Groups are numbered within a part, so the whole has none."""
        names = ("rows", "Y", "outputs", "decisions")
        return cls(
            parts[0].task, *(np.concatenate([getattr(part, name) for part in parts]) for name in names)
        )


def task_cost(task: Task, Y: Floats, outputs: Floats, weights: Floats | None = None) -> float:
    """The mean loss of any outputs, as J counts it: half the squared error, or the cross-entropy."""
    total = float(np.average(losses(task, Y, outputs).sum(axis=1), weights=weights))
    return total / 2 if task == "regression" else total
