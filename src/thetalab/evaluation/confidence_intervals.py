"""95% intervals that keep their width when a model makes few errors or none.

A plain bootstrap can only reshuffle the errors it has seen. Here the lower and upper ends each come
from a bootstrap with one imagined row added, a bad one or a good one. For accuracy, at full weight,
that is the Clopper–Pearson interval; the same idea then serves every other metric.
"""

import math
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.options import Metric, higher_is_better, merit, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import MOST_BLOCKS, Blocks
from thetalab.resampling import assign_folds

RESAMPLES = 2000
_TAIL = 0.025
# Clopper–Pearson's whole row covers far more than 95%; half a row is close to its mid-p version.
_IMAGINED_WEIGHTS = np.random.default_rng(2).standard_gamma(0.5, (RESAMPLES, 1))


def interval(metric: Metric, predictions: AnyPredictions) -> tuple[float, float]:
    """Where the model's score on all such rows probably lies. NaN where the metric is undefined."""
    if (blocks := predictions.blocks(metric)) is None:
        return math.nan, math.nan
    tallied, sums = blocks.tally, _resampled(blocks.sums)
    plain = tallied.finish(sums)
    imagined = _IMAGINED_WEIGHTS * _design_effect(blocks, plain)
    worse, better = (tallied.finish(sums + imagined * row) for row in (tallied.bad_row, tallied.good_row))
    lower, upper = (worse, better) if higher_is_better(metric) else (better, worse)

    # Margins are taken from the bootstrap's own centre, which a mean of small ratios pulls off the score.
    estimate = tallied.score()
    margins = np.array([np.quantile(lower, _TAIL), np.quantile(upper, 1 - _TAIL)]) - plain.mean()
    # That pull is also the score's own bias (macro F1 on a few rows per class), so leave room for it.
    bias = plain.mean() - estimate
    margins[0 if bias > 0 else 1] -= bias
    possible = -math.inf if metric == "r2" else 0, 1 if higher_is_better(metric) else math.inf
    low, high = np.clip(estimate + margins * _small_sample_factor(len(blocks.sums)), *possible)
    return min(float(low), estimate), max(float(high), estimate)


@dataclass(frozen=True)
class Difference:
    """How much better one model is than another, on the same rows."""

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


def paired_difference(metric: Metric, first: Predictions, other: Predictions) -> Difference:
    """Both are rescored on the same resamples, so that the luck of the rows cancels."""
    ours, theirs = first.tally(metric), other.tally(metric)
    if ours is None or theirs is None:
        return Difference(metric, metric_label(metric), math.nan, math.nan, (math.nan, math.nan))
    blocks = assign_folds(first.count, first.groups, MOST_BLOCKS)
    gaps = np.subtract(*(each.finish(_resampled(each.block_sums(blocks))) for each in (ours, theirs)))
    margins = (np.quantile(gaps, [_TAIL, 1 - _TAIL]) - gaps.mean()) * _small_sample_factor(blocks.max() + 1)
    low, high = ours.score() - theirs.score() + margins
    return Difference(metric, metric_label(metric), ours.score(), theirs.score(), (float(low), float(high)))


def paired_cost(costs: tuple[float, float], first: Predictions, other: Predictions) -> Difference:
    """The mean cost of a row's mistakes is the MAE of those costs against none at all."""
    nothing = np.zeros((len(first.Y), 1))
    ours, theirs = (
        replace(each, task="regression", Y=nothing, outputs=each.mistakes(*costs)[:, None])
        for each in (first, other)
    )
    return replace(paired_difference("mae", ours, theirs), label="cost per row")


def _design_effect(blocks: Blocks, by_group: Floats) -> float:
    """How many rows go right or wrong as one: from 1 if they are independent, up to a whole group."""
    if blocks.singly is None:
        return 1
    by_row = blocks.tally.finish(_resampled(blocks.singly))
    if np.allclose(by_row, by_row[0], atol=0, rtol=1e-9):
        return blocks.group_size
    return float(np.clip(by_group.var() / by_row.var(), 1, blocks.group_size))


def _resampled(sums: Floats) -> Floats:
    """(RESAMPLES, d). Any two tallies of the same blocks get the same resamples."""
    return _bayesian_weights(len(sums)) @ sums


def _small_sample_factor(blocks: int) -> float:
    """How far the bootstrap understates a 95% margin: Student's t over z, times its bias in spread."""
    from scipy.special import ndtri, stdtrit  # It is slow to import, and most commands do without.

    n = max(int(blocks), 2)
    return float(stdtrit(n - 1, 0.975) / ndtri(0.975)) * math.sqrt((n + 1) / (n - 1))


@lru_cache(maxsize=4)
def _bayesian_weights(blocks: int) -> Floats:
    """Rubin's Bayesian bootstrap. No weight is 0, so no resample loses a class."""
    return np.random.default_rng(1).standard_exponential((RESAMPLES, blocks))
