"""Which runs cannot be told from the best, and which of those to take."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import get_args

import numpy as np

from thetalab.base.arrays import Floats, Mask
from thetalab.base.errors import UserError
from thetalab.evaluation.confidence_intervals import RESAMPLES
from thetalab.evaluation.options import Metric, RegressionMetric, higher_is_better, is_bounded, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import MOST_BLOCKS, reads_decisions
from thetalab.resampling import assign_folds, units_of

_CONFIDENCE = 0.95
# Each resample all but drops a random half of the rows, which acts like flipping the signs of their
# differences. It is sharper than the usual bootstrap where two runs differ on few rows.
_HALF_SAMPLE_WEIGHTS = (0.001, 1.999)
# Losing every one of five coin tosses is not significant at 5%, whatever a bootstrap makes of it.
_FEWEST_DIFFERENCES = 6
# A paired test has no scale, and would separate two solvers by their rounding. In standard errors:
_NEGLIGIBLE_GAP = 0.01
# The ratio of two errors at which a tie ends for certain lies between these, however many rows there are.
_FAR_WORSE = (1.1, 2)
# The standard errors that chance seldom puts between any two of fifty equal runs.
_WIDEST_CHANCE = 4
# The least variance of a gap between two runs, as a share of their own variances.
_TWINS = 1e-9


@dataclass(frozen=True)
class Comparison:
    scores: Floats
    """One per run. NaN for a run whose outputs are not finite; such a run is never tied."""
    best: int
    tied: Mask
    """The runs that these rows cannot tell from the best, the best included. They are the leading ones."""
    standard_error: float
    """Of the best run's score."""

    @property
    def gaps(self) -> Floats:
        """What each run gives up against the best, which is everything for one without a score."""
        return np.where(np.isnan(self.scores), np.inf, np.abs(self.scores - self.scores[self.best]))


def compare(metric: Metric, runs: Sequence[Predictions]) -> Comparison:
    """A model confidence set: if runs on the same rows are equally good, all tie at least 95% of the time."""
    blocks = assign_folds(len(runs[0].Y), runs[0].groups, MOST_BLOCKS)
    halves = np.random.default_rng(1).choice(_HALF_SAMPLE_WEIGHTS, (RESAMPLES, blocks.max() + 1))
    scores, resampled = np.full(len(runs), np.nan), np.full((len(runs), RESAMPLES), np.nan)
    for at, run in enumerate(runs):
        if tallied := run.tally(metric):
            scores[at] = tallied.score()
            resampled[at] = tallied.finish(halves @ tallied.block_sums(blocks))
    if not np.isfinite(scores).any():
        raise UserError(f"No run has a {metric_label(metric)} on these rows. Rank by another metric.")

    best = int(np.nanargmax(scores if higher_is_better(metric) else -scores))
    standard_error = float(resampled[best].std())
    judged = [run.decisions if reads_decisions(metric) else run.outputs for run in runs]
    differing = (blocks[(run != judged[best]).any(axis=1)] for run in judged)
    differences = np.array([np.count_nonzero(np.bincount(each)) for each in differing])
    testable = differences >= _FEWEST_DIFFERENCES
    testable &= np.abs(scores - scores[best]) > _NEGLIGIBLE_GAP * standard_error
    evened, evened_resamples = _evened(metric, scores), _evened(metric, resampled)
    tied = _survivors(evened, evened_resamples, best, testable, halves.shape[1])
    if not is_bounded(metric) and halves.shape[1] >= _FEWEST_DIFFERENCES:
        tied &= evened - evened[best] <= _widest_tie(metric, runs[best], evened_resamples[best])
    found = Comparison(scores, best, tied, standard_error)
    return replace(found, tied=_in_order(found))


def recommend(comparison: Comparison, complexity: Sequence[tuple[float, ...]]) -> int:
    """The simplest tied run within one standard error of the best; of equally simple runs, the better."""
    gaps = comparison.gaps
    close = comparison.tied & (gaps <= comparison.standard_error)
    return min(map(int, np.flatnonzero(close)), key=lambda run: (complexity[run], gaps[run]))


def _evened(metric: Metric, scores: Floats) -> Floats:
    """An unbounded error's noise grows with it, which would shield the worst runs. Its log's does not."""
    if is_bounded(metric):
        return scores
    logs: Floats = np.log(np.maximum(1 - scores if metric == "r2" else scores, np.finfo(float).tiny))
    return logs


def _widest_tie(metric: Metric, best: Predictions, resampled: Floats) -> float:
    """The logarithm of the most that a tied run's error can be, as a multiple of the best's.

    A few wild errors prove nothing to a test, however large they are. So no run is given more benefit of the
    doubt than it would need if its errors were well behaved, and unrelated to the best's.
    """
    if metric in get_args(RegressionMetric):
        sizes = np.bincount(units_of(len(best.Y), best.groups), best.weights)
        # With normal errors on n rows, the logarithm of the ratio of two RMSEs has a variance of 1/n.
        noise = np.linalg.norm(sizes) / sizes.sum()
    else:  # A log loss or a deviance may rightly rest on a few rows, as with a rare class or few claims.
        noise = np.sqrt(2) * resampled.std()
    return float(np.clip(_WIDEST_CHANCE * noise, *np.log(_FAR_WORSE))) * (2 if metric == "r2" else 1)


def _in_order(found: Comparison) -> Mask:
    """Ties that agree with the ranking, which tests of one run at a time need not.

    A run that is surely worse by over a standard error ends the ties. One that is surely worse by less, as a
    near twin of the best may be, ties if a run behind it does.
    """
    gaps = found.gaps
    end = gaps[~found.tied & (gaps > found.standard_error)].min(initial=np.inf)
    tied: Mask = gaps <= gaps[found.tied & (gaps < end)].max()
    return tied


def _survivors(scores: Floats, resampled: Floats, best: int, testable: Mask, blocks: int) -> Mask:
    """Drop the runs that are surely worse. That lowers the bar for the rest, so repeat until none is."""
    gaps = np.abs(scores - scores[best])
    noise = resampled - resampled.mean(axis=1, keepdims=True)
    # If two runs are equal, the gap between them is noise too, and belongs in its own standard error.
    errors = np.sqrt((noise - noise[best]).var(axis=1) + gaps**2 / blocks)
    tied: Mask = np.isfinite(scores)
    while (worse := tied & testable & (gaps > _critical_value(noise[tied]) * errors)).any():
        tied &= ~worse
    return tied


def _critical_value(noise: Floats) -> float:
    """How many standard errors chance alone puts between the furthest pair of these runs.

    All pairs count, not only those with the best run, because luck has a part in which run is best.
    """
    covariances = noise @ noise.T / RESAMPLES
    summed = np.add.outer(covariances.diagonal(), covariances.diagonal())
    # Single precision is several times faster. The floor keeps its rounding from parting near twins.
    errors = np.sqrt(np.maximum(summed - 2 * covariances, _TWINS * summed))
    scales, single = (1 / np.where(errors > 0, errors, 1)).astype(np.float32), noise.astype(np.float32)
    furthest = np.zeros(RESAMPLES, np.float32)
    for run in range(1, len(noise)):
        gaps = single[:run] - single[run]
        gaps *= scales[run, :run, None]
        furthest = np.maximum(furthest, np.abs(gaps, out=gaps).max(axis=0))
    return float(np.quantile(furthest, _CONFIDENCE))
