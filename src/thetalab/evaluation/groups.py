"""The scores of each group of rows: its metrics, the share that is flagged, and its errors of both kinds."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Mask, State
from thetalab.data.columns.values import ColumnValues
from thetalab.evaluation.balance import balances
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.grouping import Group, grouping_of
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
        _group_scores(group, found.take(np.flatnonzero(grouping.codes == at)), metric)
        for at, group in enumerate(grouping.groups)
    ]


def by_to_json(by: Mapping[str, Sequence[GroupScores]]) -> State:
    """The entry for a summary, which has none unless scores were asked for by some column."""
    return {"by": {name: [each.to_json() for each in own] for name, own in by.items()}} if by else {}


def second_metric(found: Predictions) -> Metric:
    """The one that is shown beside the headline's."""
    return "mae" if found.task == "regression" else "accuracy" if found.task == "multiclass" else "roc_auc"


def gini(roc_auc: float) -> float:
    return 2 * roc_auc - 1


def with_gini(task: str, scores: Mapping[str, float]) -> dict[str, float]:
    has_gini = task == "binary" and "roc_auc" in scores
    return {**scores, "gini": gini(scores["roc_auc"])} if has_gini else dict(scores)


def rates(found: Predictions) -> dict[str, float]:
    """What is so and what is predicted on average, with their difference or ratio, or else `_shares`."""
    if found.task == "multiclass" or (found.task == "regression" and found.Y.shape[1] > 1):
        return {}
    actual, predicted = (
        float(np.average(each, 0, found.weights).mean()) for each in (found.Y, found.outputs)
    )
    if found.task == "regression":
        means = {"mean_actual": actual, "mean_predicted": predicted}
        if not found.deviance:
            return means | {"mean_error": predicted - actual}
        return means | ({"balance": predicted / actual} if actual > 0 else {})
    shares = {name: each.score("accuracy") for name, each in _shares(found).items()}
    return {"positive_rate": actual, "mean_probability": predicted, **shares}


def _group_scores(group: Group, found: Predictions, metric: Metric) -> GroupScores:
    scores = with_gini(found.task, found.scores()) | rates(found)
    if found.task in ("binary", "multilabel"):  # A leaderboard counts 0/0 as 0, which would wrong a group.
        actual, flagged = found.Y.any(), found.decisions.any()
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
    if "mean_error" in scores and len(found.Y) > 1:
        intervals["mean_error"] = _interval_of_mean((found.outputs - found.Y)[:, 0], found)
    for balance in balances(found) if "balance" in scores else ():
        intervals["balance"] = balance.interval
    return GroupScores(group, len(found.Y), scores, intervals)


def _shares(found: Predictions) -> dict[str, Predictions]:
    """Each as predictions whose accuracy is that share, and so has its interval. Labels are pooled."""
    positive, flagged = found.Y == 1, found.decisions == 1
    # A row's labels go right or wrong together.
    units = np.arange(len(positive)) if found.groups is None and positive.shape[1] > 1 else found.groups

    def share(marked: Mask, among: Mask) -> Predictions:
        rows, marks = np.nonzero(among)[0], 1.0 * marked[among][:, None]
        groups = None if units is None else units[rows]
        weights = None if found.weights is None else found.weights[rows]
        return Predictions("binary", rows, np.ones_like(marks), marks, marks, groups, weights)

    kinds = {
        "flagged": (flagged, np.ones_like(positive)),
        "false_positive_rate": (flagged, ~positive),
        "false_negative_rate": (~flagged, positive),
    }
    return {name: share(marked, among) for name, (marked, among) in kinds.items() if among.any()}


def _interval_of_mean(values: Floats, found: Predictions) -> Interval:
    """Student's, with each group of rows as one piece of evidence."""
    from scipy.special import stdtrit

    weights = np.ones(len(values)) if found.weights is None else found.weights
    mean, units = float(np.average(values, weights=weights)), units_of(len(values), found.groups)
    deviations = np.bincount(units, (values - mean) * weights / weights.sum())
    count = len(deviations)
    margin = float(stdtrit(count - 1, 0.975)) * math.sqrt(deviations @ deviations * count / (count - 1))
    return mean - margin, mean + margin
