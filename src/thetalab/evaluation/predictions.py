"""A model's answers on rows that it did not learn from, and their scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, cast

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask, State, Task
from thetalab.base.errors import UserError
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.metrics import baseline, score, scores, task_cost
from thetalab.evaluation.options import Metric, metric_label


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

    def score(self, metric: Metric) -> float:
        return score(metric, self.task, self.Y, self.outputs, self.decisions, self.weights)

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
        return replace(self, **{name: values[chosen] for name, values in self._by_row().items()})

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Groups are numbered within a part, so the whole has none."""
        names = ("rows", "Y", "outputs", "decisions")
        return cls(
            parts[0].task, *(np.concatenate([getattr(part, name) for part in parts]) for name in names)
        )

    def _by_row(self) -> State:
        return {name: values for name, values in vars(self).items() if isinstance(values, np.ndarray)}


@dataclass(frozen=True)
class Scorecard:
    answers: Predictions
    scores: dict[str, float]
    interval: tuple[float, float]
    """Of the headline metric, as is the baseline."""
    baseline: float
    baseline_name: str = "a constant answer"

    @classmethod
    def of(
        cls,
        answers: Predictions,
        metric: Metric,
        Y_train: Floats,
        cost: float,
        train_weights: Floats | None = None,
    ) -> Self:
        judged = (answers.task, answers.Y, answers.outputs, answers.decisions)
        found = scores(*judged, answers.weights)
        if metric not in found:
            raise UserError(
                f"{metric_label(metric)} is undefined on these {len(answers.Y)} rows, whose target does not "
                "vary. Choose another metric, or hold out more rows."
            )
        bounds = interval(metric, *judged, groups=answers.groups, weights=answers.weights)
        constant = baseline(metric, answers.task, Y_train, answers.Y, answers.weights, train_weights)
        return cls(answers, {"cost": cost} | found, bounds, constant)

    def summary(self, metric: Metric) -> State:
        headline: State = {"metric": metric, "score": self.scores[metric], "interval": list(self.interval)}
        if (answers := self.answers).weights is not None:  # New rows may come without weights.
            bounds = interval(
                metric, answers.task, answers.Y, answers.outputs, answers.decisions, groups=answers.groups
            )
            headline["unweighted"] = {
                "score": replace(answers, weights=None).score(metric),
                "interval": list(bounds),
            }
        return headline | {"baseline": self.baseline, "rows": len(self.answers.Y), "scores": self.scores}
