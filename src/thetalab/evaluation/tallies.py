"""Every metric, defined once, as a function of sums over rows.

Plain sums give the score. Reweighted sums give its bootstrap, at one matrix product for all resamples.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple, cast, get_args

import numpy as np

from thetalab.base.arrays import Floats, Ints, Mask, Task
from thetalab.evaluation.options import DecisionMetric, Deviance, Metric, loss_of
from thetalab.evaluation.ranking import average_precision_pseudo_values, roc_auc_pseudo_values
from thetalab.objectives import find_loss

# Where errors have no upper bound, an unseen one is taken to be this many times the worst one seen.
_UNSEEN_FACTOR = 1.75
# Independent rows can be pooled at random without changing the variance of their sum, and this many
# blocks estimate that variance to about 6%. So the bootstrap's cost does not grow with the rows.
MOST_BLOCKS = 500

PSEUDO_VALUES = {"roc_auc": roc_auc_pseudo_values, "average_precision": average_precision_pseudo_values}


@dataclass(frozen=True)
class Tally:
    rows: Floats | Mask
    """(m, d): what each row adds to the sums."""
    finish: Callable[[Floats], Floats]
    """From sums (…, d) to scores (…)."""
    bad_row: Floats
    """(d,): what a row that went badly would add, whether or not there is one among these."""
    good_row: Floats

    def score(self) -> float:
        return float(self.finish(self.rows.sum(axis=0, dtype=np.float64)))

    def block_sums(self, blocks: Ints, count: int = 0) -> Floats:
        """(blocks, d). Weights of shape (resamples, blocks) times this are the sums of every resample."""
        sums = [np.bincount(blocks, column, count) for column in self.rows.T]
        return np.column_stack(sums).astype(np.float64)

    def and_also(self, other: "Tally") -> "Tally":
        """The sum of two tallies whose rows are the same blocks, with the more extreme imagined rows."""
        bad, good = np.maximum(self.bad_row, other.bad_row), np.maximum(self.good_row, other.good_row)
        return Tally(self.rows + other.rows, self.finish, bad, good)


class Blocks(NamedTuple):
    """A tally's sums over blocks of rows, which is all that its interval needs."""

    tally: Tally
    sums: Floats
    """(blocks, d), with groups kept whole."""
    singly: Floats | None = None
    """Where there are groups, the same as if there were none."""
    group_size: float = 1


class Extent(NamedTuple):
    """What the tally of some rows must know of all the rows, to add up with that of the others."""

    rows: int
    lowest: Floats
    mean: Floats
    highest: Floats
    """These three are of each column of Y."""
    in_play: Mask
    """The classes that occur or are predicted."""


def tally(
    metric: Metric, task: Task, Y: Floats, outputs: Floats, decisions: Floats, weights: Floats | None = None
) -> Tally | None:
    """None where the metric is undefined on these rows."""
    if len(Y) == 0 or not np.isfinite(outputs).all() or (weights is not None and not weights.any()):
        return None
    if weights is None:
        return _tally(metric, task, Y, outputs, decisions, np.ones(len(Y)))
    weights = weights / weights.mean()
    found = _tally(metric, task, Y, outputs, decisions, weights)
    return found and replace(found, rows=found.rows * weights[:, None])


def _tally(
    metric: Metric, task: Task, Y: Floats, outputs: Floats, decisions: Floats, weights: Floats
) -> Tally | None:
    """What each row adds at a weight of 1. Only a ranking needs to know the other rows' weights."""
    if metric in PSEUDO_VALUES:
        return _ranking(PSEUDO_VALUES[metric], Y, outputs, weights)
    return unweighted_tally(metric, task, Y, outputs, decisions)


def unweighted_tally(
    metric: Metric, task: Task, Y: Floats, outputs: Floats, decisions: Floats, whole: Extent | None = None
) -> Tally | None:
    """For any metric but a ranking. With the extent of the `whole`, the rows may be a part."""
    in_play = whole.in_play if whole else None
    match metric:
        case "rmse" | "mae":
            return _power_mean(np.abs(outputs - Y), power=2 if metric == "rmse" else 1)
        case "r2":
            return _r2(Y, outputs, whole)
        case "poisson_deviance" | "gamma_deviance" | "tweedie_deviance":
            return _power_mean(losses(task, Y, outputs, metric)) if can_score(metric, Y) else None
        case "log_loss":
            # Even when every row is right, the next may be as surprising as one row in m.
            plausible = np.log(whole.rows if whole else len(Y))
            return _power_mean(losses(task, Y, outputs).mean(axis=1, keepdims=True), plausible=plausible)
        case "accuracy":
            return _mean((decisions == Y).all(axis=1, keepdims=True), bad=np.zeros(1), good=np.ones(1))
        case "f1_macro" | "f1_micro":
            truth, chosen = by_class(task, Y), by_class(task, decisions)
            return _rate(f1, truth, chosen, in_play, macro=metric == "f1_macro")
        case "f1" | "precision" | "recall":
            rate = {"f1": f1, "precision": precision, "recall": recall}[metric]
            return _rate(rate, Y == 1, decisions == 1, in_play, macro=task == "multiclass")
    raise ValueError(f"{metric} is a ranking")


def reads_decisions(metric: Metric) -> bool:
    return metric in get_args(DecisionMetric)


def by_class(task: Task, marks: Floats) -> Mask:
    """A column per class or label. A binary task gets two: negative, then positive."""
    marked: Mask = marks == 1
    return np.vstack([~marked.T, marked.T]).T if task == "binary" else marked


def precision(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    return _ratio(hits, predicted)


def recall(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    return _ratio(hits, actual)


def f1(hits: Floats, actual: Floats, predicted: Floats) -> Floats:
    return _ratio(2 * hits, actual + predicted)


def _ratio(part: Floats, whole: Floats) -> Floats:
    """0/0 counts as 0, so that a run that never says yes can still be ranked."""
    return part / np.where(whole > 0, whole, 1)


def _side_by_side(*columns: Floats | Mask) -> Floats | Mask:
    """Stored column by column, in which a tall array sums many times faster."""
    return cast("Floats | Mask", np.vstack([column.T for column in columns]).T)


def _rate(
    rate: Callable[..., Floats], truth: Mask, chosen: Mask, in_play: Mask | None, *, macro: bool
) -> Tally:
    """The mean of the rate over the classes that occur or are predicted, or the rate of pooled counts."""
    if macro and in_play is None:
        in_play = np.asarray((truth | chosen).any(axis=0))
    if macro and in_play is not None and in_play.any():
        truth, chosen = truth[:, in_play], chosen[:, in_play]
    counts = [truth & chosen, truth, chosen]
    k = truth.shape[1] if macro else 1

    def finish(sums: Floats) -> Floats:
        means: Floats = rate(sums[..., :k], sums[..., k : 2 * k], sums[..., 2 * k :]).mean(axis=-1)
        return means

    # Each class may hide errors of its own, and k independent doubts add up to √k times one.
    share = 1 / np.sqrt(k)
    bad_row, good_row = share * np.repeat([0, 1, 1], k), np.full(3 * k, share)
    if macro:
        return Tally(_side_by_side(*counts), finish, bad_row, good_row)
    pooled = _side_by_side(*(marks.sum(axis=1, dtype=np.float64) for marks in counts))
    return Tally(pooled, finish, bad_row, good_row)


def _mean(values: Floats | Mask, *, bad: Floats, good: Floats, root: int = 1) -> Tally:
    """Each column's mean, or a root of it, averaged over the columns."""

    def finish(sums: Floats) -> Floats:
        means: Floats = ((sums[..., :-1] / sums[..., -1:]) ** (1 / root)).mean(axis=-1)
        return means

    return Tally(_side_by_side(values, np.ones(len(values))), finish, np.r_[bad, 1], np.r_[good, 1])


def _power_mean(errors: Floats, *, power: int = 1, plausible: float = 0.0) -> Tally:
    unseen = _UNSEEN_FACTOR * np.maximum(errors.max(axis=0), plausible)
    return _mean(errors**power, bad=unseen**power, good=np.zeros_like(unseen), root=power)


def probability_of_truth(task: Task, Y: Floats, outputs: Floats) -> Floats:
    """A column for each label, or a single one where a row has one of many classes."""
    if task == "multiclass":
        return cast(Floats, np.einsum("ik,ik->i", Y, outputs)[:, None])
    return np.where(Y == 1, outputs, 1 - outputs)


def can_score(deviance: Deviance, Y: Floats) -> bool:
    """No deviance takes a negative target, and gamma's takes no 0."""
    return bool(Y.min() > 0 if deviance == "gamma_deviance" else Y.min() >= 0)


def deviances(loss: str, Y: Floats, outputs: Floats) -> Floats:
    """For a loss with a log link. Predicting 0 or less for a positive target costs much, but finitely."""
    logs = np.log(np.maximum(outputs, np.maximum(np.finfo(float).eps * Y, 1e-100)))
    return np.maximum(2 * find_loss(loss).evaluate(logs, Y)[0], 0)


def losses(task: Task, Y: Floats, outputs: Floats, deviance: Deviance | None = None) -> Floats:
    """Each row's squared error or `deviance` for each target, or its log loss for each label."""
    if deviance:
        return deviances(loss_of(deviance), Y, outputs)
    if task == "regression":
        return np.square(outputs - Y)
    return -np.log(np.maximum(probability_of_truth(task, Y, outputs), np.finfo(float).eps))


def _r2(Y: Floats, outputs: Floats, whole: Extent | None) -> Tally | None:
    varies = whole.highest > whole.lowest if whole else np.ptp(Y, axis=0) > 0
    if not varies.any():
        return None
    errors = np.square(outputs - Y)[:, varies]
    centred = (Y - (whole.mean if whole else Y.mean(axis=0)))[:, varies]
    spreads, zeros = np.square(centred), np.zeros(varies.sum())

    def finish(sums: Floats) -> Floats:
        error, spread, shift = np.split(sums[..., :-1] / sums[..., -1:], 3, axis=-1)
        means: Floats = (1 - error / (spread - shift**2)).mean(axis=-1)
        return means

    return Tally(
        _side_by_side(errors, spreads, centred, np.ones(len(Y))),
        finish,
        bad_row=np.r_[_UNSEEN_FACTOR**2 * errors.max(axis=0), zeros, zeros, 1],
        good_row=np.r_[zeros, spreads.max(axis=0), zeros, 1],
    )


def _ranking(
    pseudo_values: Callable[[Mask, Floats, Floats], Floats], Y: Floats, outputs: Floats, weights: Floats
) -> Tally | None:
    """The mean over the labels that have both positive and negative rows."""
    shares = weights @ Y / len(Y)
    labels = np.flatnonzero(np.ptp(Y[weights > 0], axis=0))
    if len(labels) == 0:
        return None
    values = np.mean(
        [pseudo_values(Y[:, label] == 1, outputs[:, label], weights) for label in labels], axis=0
    )
    return ranking_tally(values, (weights * values).mean(keepdims=True), shares[labels])


def ranking_tally(values: Floats, score: Floats, shares: Floats) -> Tally:
    """From the rows' pseudo-values, their mean over all rows, and each label's share of positive rows."""
    # The row that counts most is one of the rarer class, ordered wrongly or rightly against all others.
    leverage = np.mean(1 / np.minimum(shares, 1 - shares)) / np.sqrt(len(shares))
    return _mean(values[:, None], bad=score - leverage * score, good=score + leverage * (1 - score))
