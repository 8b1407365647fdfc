"""95% intervals that keep their width when a model makes few errors or none.

A plain bootstrap can only reshuffle the errors it has seen. Here the lower and upper ends each come
from a bootstrap with one imagined row added, a bad one or a good one. For accuracy, at full weight,
that is the Clopper–Pearson interval; the same idea then serves every other metric.
"""

from __future__ import annotations

import math

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.bootstrap import RESAMPLES, blocks_of, resampled_sums, small_sample_factor
from thetalab.evaluation.options import Metric, higher_is_better
from thetalab.evaluation.tallies import Tally, tally

_TAIL = 0.025
# Clopper–Pearson's whole row covers far more than 95%; half a row is close to its mid-p version.
_IMAGINED_WEIGHTS = np.random.default_rng(2).standard_gamma(0.5, (RESAMPLES, 1))


def interval(
    metric: Metric,
    task: Task,
    Y: Floats,
    outputs: Floats,
    decisions: Floats,
    *,
    groups: Ints | None = None,
    weights: Floats | None = None,
) -> tuple[float, float]:
    """Where the model's score on all such rows probably lies. NaN where the metric is undefined."""
    tallied = tally(metric, task, Y, outputs, decisions, weights)
    if tallied is None:
        return math.nan, math.nan
    blocks = blocks_of(len(Y), groups)
    sums = resampled_sums(tallied, blocks)
    plain = tallied.finish(sums)
    imagined = _IMAGINED_WEIGHTS * (1 if groups is None else _design_effect(tallied, plain, groups))
    worse, better = (tallied.finish(sums + imagined * row) for row in (tallied.bad_row, tallied.good_row))
    lower, upper = (worse, better) if higher_is_better(metric) else (better, worse)

    # Margins are taken from the bootstrap's own centre, which a mean of small ratios pulls off the score.
    estimate = tallied.score()
    margins = np.array([np.quantile(lower, _TAIL), np.quantile(upper, 1 - _TAIL)]) - plain.mean()
    # That pull is also the score's own bias (macro F1 on a few rows per class), so leave room for it.
    bias = plain.mean() - estimate
    margins[0 if bias > 0 else 1] -= bias
    low, high = np.clip(estimate + margins * small_sample_factor(blocks), *_possible_range(metric))
    return min(float(low), estimate), max(float(high), estimate)


def _design_effect(tallied: Tally, by_group: Floats, groups: Ints) -> float:
    """How many rows go right or wrong as one: from 1 if they are independent, up to a whole group."""
    group_size = len(groups) / len(np.unique(groups))
    by_row = tallied.finish(resampled_sums(tallied, blocks_of(len(groups), None)))
    if np.allclose(by_row, by_row[0], atol=0, rtol=1e-9):
        return group_size
    return float(np.clip(by_group.var() / by_row.var(), 1, group_size))


def _possible_range(metric: Metric) -> tuple[float, float]:
    if metric == "r2":
        return -math.inf, 1
    return 0, 1 if higher_is_better(metric) else math.inf
