"""The scores of each group of rows: its metrics, the share that is flagged, and its errors of both kinds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from thetalab.base.arrays import Floats, State
from thetalab.data.columns.values import ColumnValues
from thetalab.evaluation.balance import balances
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.grouping import Group, grouping_of
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions
from thetalab.resampling import units_of

Interval = tuple[float, float]


@dataclass(frozen=True)
class GroupScores:
    group: Group
    rows: int
    scores: dict[str, float]
    """Only those that are defined on its rows: a group without a positive row has no recall."""
    intervals: dict[str, Interval]
    """At 95%, of the scores that a table of groups shows."""

    def to_json(self) -> State:
        ends = dict(zip(("from", "below"), self.group.ends, strict=True)) if self.group.ends else {}
        intervals = {name: list(own) for name, own in self.intervals.items()}
        return {"value": self.group.value, **ends, "rows": self.rows, "scores": self.scores} | {
            "intervals": intervals
        }


def scores_by(column: ColumnValues, found: Predictions, metric: Metric) -> list[GroupScores]:
    """`column` has a value for each of the predicted rows, and `metric` is the headline's."""
    grouping = grouping_of(column)
    return [
        group_scores(group, found.take(np.flatnonzero(grouping.codes == at)), metric)
        for at, group in enumerate(grouping.groups)
    ]


def by_to_json(by: Mapping[str, Sequence[GroupScores]]) -> State:
    """The entry for a summary, which has none unless scores were asked for by some column."""
    return {"by": {name: [each.to_json() for each in own] for name, own in by.items()}} if by else {}


def second_metric(found: AnyPredictions) -> Metric:
    """The one that is shown beside the headline's."""
    return "mae" if found.task == "regression" else "accuracy" if found.task == "multiclass" else "roc_auc"


def gini(roc_auc: float) -> float:
    return 2 * roc_auc - 1


def with_gini(task: str, scores: Mapping[str, float]) -> dict[str, float]:
    has_gini = task == "binary" and "roc_auc" in scores
    return {**scores, "gini": gini(scores["roc_auc"])} if has_gini else dict(scores)


def rates(found: AnyPredictions) -> dict[str, float]:
    """What is so and what is predicted on average, with their difference or ratio, or else `_shares`."""
    pooled = found.pooled
    if found.task == "multiclass" or (found.task == "regression" and pooled.Y.shape[1] > 1):
        return {}
    actual, predicted = (
        float(np.average(each, 0, pooled.weights).mean()) for each in (pooled.Y, pooled.outputs)
    )
    if found.task == "regression":
        means = {"mean_actual": actual, "mean_predicted": predicted}
        if not found.deviance:
            return means | {"mean_error": predicted - actual}
        return means | ({"balance": predicted / actual} if actual > 0 else {})
    shares = {name: each.score("accuracy") for name, each in _shares(found).items()}
    return {"positive_rate": actual, "mean_probability": predicted, **shares}


def group_scores(group: Group, found: AnyPredictions, metric: Metric) -> GroupScores:
    scores, pooled = with_gini(found.task, found.scores()) | rates(found), found.pooled
    if found.task in ("binary", "multilabel"):  # A leaderboard counts 0/0 as 0, which would wrong a group.
        actual, flagged = pooled.Y.any(), pooled.decisions.any()
        defined = {"precision": flagged, "recall": actual, "f1": actual or flagged}
        scores = {name: value for name, value in scores.items() if defined.get(name, True)}
    intervals: dict[str, Interval] = {
        name: interval(name, found)
        for name in dict.fromkeys([metric, second_metric(found)])
        if name in scores
    }
    if "gini" in scores:
        intervals["gini"] = gini(intervals["roc_auc"][0]), gini(intervals["roc_auc"][1])
    if "flagged" in scores:
        intervals |= {name: interval("accuracy", each) for name, each in _shares(found).items()}
    if "mean_error" in scores and found.count > 1:
        intervals["mean_error"] = _interval_of_mean((pooled.outputs - pooled.Y)[:, 0], pooled)
    for balance in balances(found) if "balance" in scores else ():
        intervals["balance"] = balance.interval
    return GroupScores(group, found.count, scores, intervals)


def _shares(found: AnyPredictions) -> dict[str, AnyPredictions]:
    """Each as predictions whose accuracy is that share, and so has its interval. Labels are pooled."""
    kinds = {"flagged": (1, (0, 1)), "false_positive_rate": (1, (0,)), "false_negative_rate": (0, (1,))}
    shares = {name: found.mapped(partial(_share, *kind)) for name, kind in kinds.items()}
    return {name: each for name, each in shares.items() if each.count}


def _share(decision: int, truths: tuple[int, ...], found: Predictions) -> Predictions:
    """Of the rows with one of these truths, those that got this decision."""
    among = np.isin(found.Y, truths)
    # A row's labels go right or wrong together.
    units = np.arange(len(among)) if found.groups is None and among.shape[1] > 1 else found.groups
    rows, marks = np.nonzero(among)[0], 1.0 * (found.decisions == decision)[among][:, None]
    groups = None if units is None else units[rows]
    weights = None if found.weights is None else found.weights[rows]
    return Predictions("binary", found.rows[rows], np.ones_like(marks), marks, marks, groups, weights)


def _interval_of_mean(values: Floats, found: Predictions) -> Interval:
    """Student's, with each group of rows as one piece of evidence."""
    from scipy.special import stdtrit

    weights = np.ones(len(values)) if found.weights is None else found.weights
    mean, units = float(np.average(values, weights=weights)), units_of(len(values), found.groups)
    deviations = np.bincount(units, (values - mean) * weights / weights.sum())
    count = len(deviations)
    margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(deviations @ deviations * count / (count - 1))
    return mean - margin, mean + margin
