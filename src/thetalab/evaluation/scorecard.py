"""The scores of some predictions, with an interval and the baseline that they have to beat."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, State, Task
from thetalab.base.errors import UserError
from thetalab.evaluation.balance import balances
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.options import Deviance, Metric, as_deviance, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import can_score, reads_decisions


@dataclass(frozen=True)
class Scorecard:
    predictions: Predictions
    scores: dict[str, float]
    interval: tuple[float, float]
    """Of the headline metric, as is the baseline."""
    baseline: float
    baseline_name: str = "a constant prediction"

    @property
    def scored(self) -> AnyPredictions:
        """The rows that the scores are of."""
        return self.predictions

    @classmethod
    def of(
        cls,
        predictions: Predictions,
        metric: Metric,
        Y_train: Floats,
        cost: float,
        weights: Floats | None = None,
    ) -> Self:
        """`weights` are those of the training rows. With an exposure, `Y_train` holds rates."""
        found = _scores(predictions, metric)
        constant = baseline(metric, predictions, Y_train, weights)
        card = cls(predictions, {"cost": cost} | found, interval(metric, predictions), constant)
        return card if predictions.exposure is None else replace(card, baseline_name="one rate for all rows")

    @classmethod
    def of_new_rows(cls, predictions: Predictions, metric: Metric) -> Self:
        """The baseline is the best constant, or the one rate, for these very rows."""
        rates, weights = predictions.rates
        return cls.of(predictions, metric, rates, predictions.cost, weights)

    def summary(self, metric: Metric) -> State:
        headline: State = {"metric": metric, "score": self.scores[metric], "interval": list(self.interval)}
        if self.scored.is_weighted:  # New rows may come without weights.
            plain = self.scored.mapped(partial(replace, weights=None))
            headline["unweighted"] = {"score": plain.score(metric), "interval": list(interval(metric, plain))}
        if found := balances(self.scored):
            headline["balance"] = [{"ratio": each.ratio, "interval": list(each.interval)} for each in found]
        return headline | {"baseline": self.baseline, "rows": self.scored.count, "scores": self.scores}


@dataclass(frozen=True, kw_only=True)
class LongScorecard(Scorecard):
    """Of a table that is too long to hold. Its `predictions` are a sample."""

    all_rows: AnyPredictions

    @property
    def scored(self) -> AnyPredictions:
        return self.all_rows

    @classmethod
    def of_table(cls, all_rows: AnyPredictions, sample: Predictions, metric: Metric) -> Self:
        """As `of_new_rows`. The sample only proposes a median, or sets of labels, as the best constant."""
        found, task = {"cost": all_rows.cost} | _scores(all_rows, metric), sample.task
        rates, weights = sample.rates
        output = _median(rates, weights) if metric == "mae" and sample.count else all_rows.pooled.mean_rate
        decisions = decide(task, output[None], None)
        if _takes_label_sets(metric, task):
            decisions = _constant_label_sets(np.vstack([sample.Y, decisions]))
        constants = (all_rows.mapped(partial(_constant, output=output, decision=each)) for each in decisions)
        best = max(each.score(metric) for each in constants)
        name = cls.baseline_name if sample.exposure is None else "one rate for all rows"
        return cls(sample, found, interval(metric, all_rows), best, name, all_rows=all_rows)


def _scores(predictions: AnyPredictions, metric: Metric) -> dict[str, float]:
    """Among them is this metric's, or else there is an error."""
    if deviance := as_deviance(metric):
        require_scorable(deviance, np.array(predictions.lowest_target))
    found = predictions.scores()
    if deviance and metric not in found:
        found[metric] = predictions.score(metric)
    if not np.isfinite(found.get(metric, np.nan)):
        raise UserError(
            f"{metric_label(metric)} is undefined on these {predictions.count} rows, whose target "
            "does not vary. Choose another metric, or hold out more rows."
        )
    return found


def require_scorable(deviance: Deviance, Y: Floats) -> None:
    if not can_score(deviance, Y):
        other = "tweedie_deviance" if Y.min() == 0 else "rmse"
        raise UserError(
            f"The {metric_label(deviance)} cannot score a target of {Y.min():g}. Use --metric {other} "
            "(evaluation.metric)."
        )


def baseline(metric: Metric, held_out: Predictions, Y_train: Floats, weights: Floats | None = None) -> float:
    """The score on the held-out rows of the constant that does best on the training rows, at `weights`."""
    output, training = np.average(Y_train, 0, weights), replace(held_out, Y=Y_train, weights=weights)
    if metric == "mae":
        output = _median(Y_train, weights)
    if not _takes_label_sets(metric, held_out.task):
        return _constant(held_out, output, decide(held_out.task, output[None], None)).score(metric)
    best = max(_constant_label_sets(Y_train), key=lambda own: _constant(training, output, own).score(metric))
    return _constant(held_out, output, best).score(metric)


def _median(Y: Floats, weights: Floats | None) -> Floats:
    return np.asarray(np.quantile(Y, 0.5, axis=0, weights=weights, method="inverted_cdf"))


def _constant(rows: Predictions, output: Floats, decision: Floats) -> Predictions:
    return replace(rows, outputs=rows.totals(output), decisions=rows.totals(decision))


def _takes_label_sets(metric: Metric, task: Task) -> bool:
    return task in ("binary", "multilabel") and reads_decisions(metric)


def _constant_label_sets(Y: Floats) -> Floats:
    """The decisions that can be best: the commonest set of labels, or the j commonest labels for some j."""
    k = Y.shape[1]
    if k == 1:
        return np.array([[1.0], [0.0]])
    packed = np.ascontiguousarray(np.packbits(Y == 1, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    place = np.argsort(np.argsort(-Y.mean(axis=0)))
    return np.vstack([place < np.arange(k, -1, -1)[:, None], Y[first[counts.argmax()]]])
