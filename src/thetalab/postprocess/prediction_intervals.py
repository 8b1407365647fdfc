"""Ranges around a regression's predictions, by normalized conformal prediction.

A range is the prediction ± q × the likely size of the row's error. Each unseen row's error is divided by
its likely size, and q is the quantile of those ratios that a new row's stays under with the chosen chance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted
from thetalab.data.columns.roles import series_among
from thetalab.data.columns.values import design_effect
from thetalab.data.dataset import Dataset
from thetalab.data.target_values import are_counts
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess.error_size import ErrorSize
from thetalab.postprocess.horizon import DriftByHorizon, Horizon, noise_in, persistence
from thetalab.resampling.splitter import Splitter, sample

_MOST_ROWS, _MOST_STORED_RATIOS = 20_000, 2000


class _Errors(NamedTuple):
    """One target's errors on some rows."""

    frame: pd.DataFrame
    predictions: Floats
    values: Floats
    weights: Floats


@stored
@dataclass(frozen=True)
class Proportion:
    """Errors grow as a power of the prediction, even beyond every level that was checked."""

    power: float = 0.0
    least: float = 1.0
    """A lower prediction counts as this one."""

    @classmethod
    def fit(cls, predictions: Floats, errors: Floats, weights: Floats) -> Self:
        if predictions.min() <= 0 or not np.ptp(predictions) or not errors.any():
            return cls()
        sizes = abs(errors) + np.median(abs(errors[errors != 0])) / 10
        (spread, joint), _ = np.cov(np.log([predictions, sizes]), aweights=weights, ddof=0)
        # The slope is rough, so it only chooses among the errors of sums, of counts and of products.
        return cls(round(2 * float(np.clip(joint / (spread or 1), 0, 1))) / 2, float(predictions.min()) / 2)

    def at(self, predictions: Floats) -> Floats:
        return np.asarray(np.maximum(predictions / self.least, 1) ** self.power)


@stored
@dataclass(frozen=True)
class TargetInterval:
    size: ErrorSize
    ratios: Floats
    """Of errors to their likely sizes, at evenly spaced quantiles."""
    independent_rows: float
    """How many independent rows the ratios are worth."""
    drift: DriftByHorizon | None = None
    proportion: Proportion = Proportion()
    """Only a split by time gives these two."""

    @classmethod
    def fit(cls, errors: _Errors, splitter: Splitter) -> Self:
        size, sizes = ErrorSize.cross_fit(*errors, splitter)
        return cls(size, *_quantiles(abs(errors.values) / sizes, errors.weights, splitter.groups))

    @classmethod
    def fit_in_time(
        cls, own: _Errors, splitter: Splitter, horizons: Floats, series: Ints, latest: _Errors
    ) -> Self:
        """`latest` has the final model's errors on the last of its own training rows."""
        weights, stretches = own.weights * splitter.recency, splitter.units
        assert stretches is not None
        proportion = Proportion.fit(own.predictions, own.values, weights)
        errors, last = (each.values / proportion.at(each.predictions) for each in (own, latest))
        noise, by_stretch = noise_in(errors, stretches, series), Splitter(splitter.strata, stretches)
        size, sizes = ErrorSize.cross_fit(own.frame, own.predictions, noise, weights, by_stretch)
        drift = DriftByHorizon.fit(horizons, errors, noise, weights, sizes)
        ratios = abs(errors) / np.hypot(sizes, drift.at(horizons))
        lasting = persistence(errors * weights**0.5, stretches, series)
        drift = drift.widened(lasting, stretches.max() + 1, float(np.average(last, weights=latest.weights)))
        return cls(size, *_quantiles(ratios, weights, None), drift, proportion)

    def margins(self, frame: pd.DataFrame, predictions: Floats, level: float, horizons: Floats) -> Floats:
        """How far the range reaches to either side of each prediction."""
        rows = self.independent_rows
        share = level * (rows + 1) / rows
        if share > 1 + 1e-9:
            needed = counted(math.ceil(level / (1 - level) - 1e-9), "independent row")
            raise UserError(
                f"A range at the level {level:g} needs {needed} that the model did not learn from, and it "
                f"had {int(rows):,}. Ask for a lower level, or train on more rows. A model from `run` is "
                "checked on more of them with evaluation.folds=5."
            )
        ratio: float = self.ratios[math.ceil(min(share, 1) * len(self.ratios) - 1e-9) - 1]
        sizes = np.hypot(self.size.sizes(frame, predictions), self.drift.at(horizons) if self.drift else 0)
        return np.asarray(ratio * sizes * self.proportion.at(predictions))


@stored
@dataclass(frozen=True)
class PredictionIntervals:
    targets: list[TargetInterval]
    horizon: Horizon | None = None
    counts: bool = False

    @classmethod
    def fit(
        cls,
        dataset: Dataset,
        columns: list[str],
        unseen: Predictions,
        trained_on: Ints,
        predict: Callable[[pd.DataFrame], Floats],
    ) -> Self:
        """From the out-of-fold predictions of a model that reads these columns."""

        def errors_on(rows: Ints, outputs: Floats) -> list[_Errors]:
            frame, weights = dataset.frame[columns].iloc[rows], dataset.weights_of(rows)
            weights = np.ones(len(rows)) if weights is None else weights
            pairs = zip(dataset.Y[rows].T, outputs.T, strict=True)
            return [_Errors(frame, own, y - own, weights) for y, own in pairs]

        counts = are_counts(dataset.Y[np.union1d(trained_on, unseen.rows)])
        unseen = unseen.take(dataset.splitter.take(unseen.rows).sample(_MOST_ROWS))
        errors, splitter = errors_on(unseen.rows, unseen.outputs), dataset.splitter.take(unseen.rows)
        if dataset.times is None or unseen.horizons is None:
            return cls([TargetInterval.fit(each, splitter) for each in errors], None, counts)
        times, furthest = dataset.times[trained_on], float(unseen.horizons.max())
        last = trained_on[times >= np.quantile(times, 0.985)]
        last = last[sample(len(last), _MOST_STORED_RATIOS)]
        series = (
            series_among(errors[0].frame, dataset.times[unseen.rows])
            if dataset.series is None
            else dataset.series[unseen.rows]
        )
        targets = [
            TargetInterval.fit_in_time(own, splitter, unseen.horizons / furthest, series, latest)
            for own, latest in zip(errors, errors_on(last, predict(dataset.frame.iloc[last])), strict=True)
        ]
        return cls(targets, Horizon.fit(dataset, columns, trained_on, furthest), counts)

    def ends(self, frame: pd.DataFrame, outputs: Floats, level: float) -> tuple[Floats, Floats]:
        """The low and the high ones. Those of counts are rounded, which loses no count that lay inside."""
        horizons = self.horizon.of(frame) if self.horizon else np.zeros(len(frame))
        for note in self.horizon.notes(frame) if self.horizon else []:
            log.warning(note)
        pairs = zip(self.targets, outputs.T, strict=True)
        margins = np.column_stack([target.margins(frame, own, level, horizons) for target, own in pairs])
        low, high = outputs - margins, outputs + margins
        if not self.counts:
            return low, high
        return np.minimum(low.round(), np.floor(outputs)), np.maximum(high.round(), np.ceil(outputs))


def _quantiles(ratios: Floats, weights: Floats, groups: Ints | None) -> tuple[Floats, float]:
    """The ratios' weighted quantiles, and how many independent rows of equal weight they are worth."""
    count = min(len(ratios), _MOST_STORED_RATIOS)
    shares = (np.arange(1, count + 1) - 1e-6) / count
    rows = weights.sum() ** 2 / (weights @ weights) / design_effect(ratios.argsort().argsort() * 1.0, groups)
    return np.quantile(ratios, shares, weights=weights, method="inverted_cdf"), float(rows)


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise UserError(f"The level of a range lies between 0 and 1, as 0.9 does for 90%. It is {level!r}.")
