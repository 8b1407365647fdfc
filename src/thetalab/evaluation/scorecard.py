"""The scores of some predictions, with an interval and the baseline that they have to beat."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, State
from thetalab.base.errors import UserError
from thetalab.evaluation.balance import balances
from thetalab.evaluation.confidence_intervals import interval
from thetalab.evaluation.decisions import decide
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
        if deviance := as_deviance(metric):
            require_scorable(deviance, predictions.Y)
        found = predictions.scores()
        if deviance and metric not in found:
            found[metric] = predictions.score(metric)
        if not np.isfinite(found.get(metric, np.nan)):
            raise UserError(
                f"{metric_label(metric)} is undefined on these {len(predictions.Y)} rows, whose target "
                "does not vary. Choose another metric, or hold out more rows."
            )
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
        if self.predictions.weights is not None:  # New rows may come without weights.
            plain = replace(self.predictions, weights=None)
            headline["unweighted"] = {"score": plain.score(metric), "interval": list(interval(metric, plain))}
        if found := balances(self.predictions):
            headline["balance"] = [{"ratio": each.ratio, "interval": list(each.interval)} for each in found]
        return headline | {"baseline": self.baseline, "rows": len(self.predictions.Y), "scores": self.scores}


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
        output = np.quantile(Y_train, 0.5, axis=0, weights=weights, method="inverted_cdf")

    def constant_score(rows: Predictions, decision: Floats) -> float:
        return replace(rows, outputs=rows.totals(output), decisions=rows.totals(decision)).score(metric)

    if held_out.task in ("regression", "multiclass") or not reads_decisions(metric):
        return constant_score(held_out, decide(held_out.task, output[None], None))
    best = max(_constant_label_sets(Y_train), key=lambda labels: constant_score(training, labels))
    return constant_score(held_out, best)


def _constant_label_sets(Y: Floats) -> Floats:
    """The decisions that can be best: the commonest set of labels, or the j commonest labels for some j."""
    k = Y.shape[1]
    if k == 1:
        return np.array([[1.0], [0.0]])
    packed = np.ascontiguousarray(np.packbits(Y == 1, axis=1))
    _, first, counts = np.unique(packed.view(f"V{packed.shape[1]}"), return_index=True, return_counts=True)
    place = np.argsort(np.argsort(-Y.mean(axis=0)))
    return np.vstack([place < np.arange(k, -1, -1)[:, None], Y[first[counts.argmax()]]])
