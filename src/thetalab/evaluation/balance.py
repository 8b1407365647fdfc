"""Whether predictions add up to what the targets do."""

import math
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import counted
from thetalab.evaluation.long_predictions import AnyPredictions
from thetalab.evaluation.predictions import Predictions
from thetalab.resampling import units_of


@dataclass(frozen=True)
class Balance:
    ratio: float
    """The predicted total over the actual one."""
    interval: tuple[float, float]
    """Where that ratio lies for all such rows, with a chance of 95%."""
    rows: int

    def sentence(self, target: str, which: str = "") -> str:
        """`which` tells the rows from others, as "test" does."""
        rows, (low, high) = counted(self.rows, f"{which} row".strip()), self.interval
        verdict = (
            "too low" if high < 1 else "too high" if low > 1 else "in balance, as far as these rows show"
        )
        return (
            f"On {rows}, the predictions of {target!r} add up to {self.ratio:.1%} of the actual total "
            f"({low:.1%} to {high:.1%}): {verdict}."
        )


def balances(found: AnyPredictions) -> list[Balance]:
    """One for each target. Classes have none, nor have totals in which gains and losses cancel."""
    if found.task != "regression" or found.lowest_target < 0:
        return []
    predictions = found.pooled
    Y, outputs = predictions.Y, predictions.outputs
    weights = 1 if predictions.weights is None else predictions.weights[:, None]
    actual, predicted, units = weights * Y, weights * outputs, units_of(len(Y), predictions.groups)
    totals = np.array([actual.sum(axis=0), predicted.sum(axis=0)])
    if not (units.any() and np.isfinite(totals).all() and (totals > 0).all()):
        return []
    return [_balance(*own, units, found.count) for own in zip(predicted.T, actual.T, strict=True)]


def balance_notes(predictions: AnyPredictions, targets: tuple[str, ...], which: str = "") -> list[str]:
    """For counts and claims, and for any other target whose total is missed by 1% or more."""
    are_claims = predictions.deviance or predictions.pooled.exposure is not None
    return [
        balance.sentence(target, which)
        for balance, target in zip(balances(predictions), targets, strict=False)
        if are_claims or abs(balance.ratio - 1) >= 0.01
    ]


def lift(predictions: Predictions, at: int, bands: int = 10) -> tuple[Floats, Floats]:
    """One target's predicted and actual rates, in bands of equal exposure by the predicted rate."""
    actual, weights = predictions.rates
    predicted = replace(predictions, Y=predictions.outputs).rates[0][:, at]
    weights = np.ones(len(actual)) if weights is None else weights
    edges = np.quantile(predicted, np.arange(1, bands) / bands, weights=weights, method="inverted_cdf")
    places = np.unique(np.searchsorted(edges, predicted), return_inverse=True)[1]
    sizes = np.bincount(places, weights)
    return np.bincount(places, weights * predicted) / sizes, np.bincount(
        places, weights * actual[:, at]
    ) / sizes


def _balance(predicted: Floats, actual: Floats, units: Ints, rows: int) -> Balance:
    from scipy.special import stdtrit  # It is slow to import, and most commands do without.

    # To first order, this is what each group of rows adds to the ratio's logarithm.
    moves = np.bincount(units, predicted / predicted.sum() - actual / actual.sum())
    # Where a few large claims make up the variance, it is as unsure as if those were the only rows.
    squares = np.square(moves)
    freedom = min(2 * squares.sum() ** 2 / (squares @ squares), len(moves) - 1) if squares.any() else 1
    margin = math.exp(stdtrit(freedom, 0.975) * math.sqrt(squares.sum() * len(moves) / (len(moves) - 1)))
    ratio = float(predicted.sum() / actual.sum())
    return Balance(ratio, (ratio / margin, ratio * margin), rows)
