"""How much better one model is than another, on the same rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thetalab.evaluation.bootstrap import blocks_of, resampled_sums, small_sample_factor
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import tally

_TAILS = (0.025, 0.975)


@dataclass(frozen=True)
class Difference:
    metric: Metric
    label: str
    score: float
    other_score: float
    interval: tuple[float, float]
    """The 95% interval of `score - other_score`. It is NaN where the metric is undefined on these rows."""

    @property
    def least_gain(self) -> float:
        """The lead at the interval's pessimistic end: above 0, the first model is clearly better."""
        return min(merit(self.metric, end) for end in self.interval)

    @property
    def most_gain(self) -> float:
        """The lead at the interval's optimistic end: below 0, the first model is clearly worse."""
        return max(merit(self.metric, end) for end in self.interval)


def paired_difference(metric: Metric, answers: Predictions, other: Predictions) -> Difference:
    """Both are rescored on the same resamples, so that the luck of the rows cancels."""
    ours, theirs = (
        tally(metric, each.task, each.Y, each.outputs, each.decisions, each.weights)
        for each in (answers, other)
    )
    if ours is None or theirs is None:
        return Difference(metric, metric_label(metric), math.nan, math.nan, (math.nan, math.nan))
    blocks = blocks_of(len(answers.Y), answers.groups)
    gaps = ours.finish(resampled_sums(ours, blocks)) - theirs.finish(resampled_sums(theirs, blocks))
    margins = (np.quantile(gaps, _TAILS) - gaps.mean()) * small_sample_factor(blocks)
    low, high = ours.score() - theirs.score() + margins
    return Difference(metric, metric_label(metric), ours.score(), theirs.score(), (float(low), float(high)))


def paired_cost(costs: tuple[float, float], answers: Predictions, other: Predictions) -> Difference:
    """The mean cost of a row's mistakes is the MAE of those costs against none at all."""
    nothing = np.zeros((len(answers.Y), 1))
    ours, theirs = (
        replace(each, task="regression", Y=nothing, outputs=each.mistakes(*costs)[:, None])
        for each in (answers, other)
    )
    return replace(paired_difference("mae", ours, theirs), label="cost per row")
