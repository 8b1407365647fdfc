"""Ranges around a regression's predictions, by normalized conformal prediction.

A range is the prediction ± q × the likely size of the row's error. Each unseen row's error is divided by
its likely size, and q is the quantile of those ratios that a new row's stays under with the chosen chance.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.notes import tell
from thetalab.base.positions import union
from thetalab.base.wording import counted
from thetalab.data.columns.roles import series_among
from thetalab.data.columns.values import design_effect
from thetalab.data.dataset import Dataset
from thetalab.data.target_values import are_counts
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess.error_size import ErrorSize
from thetalab.postprocess.horizon import DriftByHorizon, Horizon, noise_in
from thetalab.resampling import Splitter, sample

Predict = Callable[[pd.DataFrame], Floats]

_MOST_ROWS, _MOST_STORED_RATIOS = 20_000, 2000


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
    """Only a split by time gives it."""
    proportion: Proportion = Proportion()

    @classmethod
    def fit(cls, frame: pd.DataFrame, splitter: Splitter, unseen: Predictions, latest: Predictions) -> Self:
        """Of one target. `latest` are the final model's predictions on the last of its own training rows.

        In time, the groups of `unseen` are its series, if the user named them.
        """
        predictions, errors = unseen.outputs[:, 0], (unseen.Y - unseen.outputs)[:, 0]
        weights, units = splitter.recency * (1 if unseen.weights is None else unseen.weights), splitter.units
        if splitter.times is None or unseen.horizons is None or units is None:
            # A total over a longer exposure than any in training must still get a wider range.
            proportion = (
                Proportion() if unseen.exposure is None else Proportion.fit(predictions, errors, weights)
            )
            errors = errors / proportion.at(predictions)
            size, sizes = ErrorSize.cross_fit(frame, predictions, errors, weights, splitter)
            return cls(size, *_quantiles(abs(errors) / sizes, weights, units), None, proportion)
        horizons = unseen.horizons / unseen.horizons.max()
        series = series_among(frame, splitter.times) if unseen.groups is None else unseen.groups
        proportion = Proportion.fit(predictions, errors, weights)
        errors, last = (((p.Y - p.outputs) / proportion.at(p.outputs))[:, 0] for p in (unseen, latest))
        noise, by_stretch = noise_in(errors, units, series), Splitter(splitter.strata, units)
        size, sizes = ErrorSize.cross_fit(frame, predictions, noise, weights, by_stretch)
        drift = DriftByHorizon.fit(horizons, errors, noise, weights, sizes)
        ratios = abs(errors) / np.hypot(sizes, drift.at(horizons))
        drift = drift.widened(errors * weights**0.5, units, series, np.average(last, weights=latest.weights))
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
        cls, dataset: Dataset, columns: list[str], unseen: Predictions, rows: Ints, predict: Predict
    ) -> Self:
        """From the out-of-fold predictions of a model that reads these columns, and learned from `rows`."""
        counts = are_counts(dataset.Y[union(rows, unseen.rows)])
        latest = unseen = unseen.take(dataset.splitter.take(unseen.rows).sample(_MOST_ROWS))
        horizon = None
        if dataset.times is not None and unseen.horizons is not None:
            horizon = Horizon.fit(dataset, columns, rows, float(unseen.horizons.max()))
            last = rows[dataset.times[rows] >= np.quantile(dataset.times[rows], 0.985)]
            last = last[sample(len(last), _MOST_ROWS)]
            unseen = replace(unseen, groups=None if dataset.series is None else dataset.series[unseen.rows])
            own = predict(dataset.frame.iloc[last])
            latest = Predictions(unseen.task, last, dataset.Y[last], own, own, None, dataset.weights_of(last))
        frame, splitter = dataset.frame[columns].iloc[unseen.rows], dataset.splitter.take(unseen.rows)
        by_target = [
            [replace(each, Y=each.Y[:, [at]], outputs=each.outputs[:, [at]]) for each in (unseen, latest)]
            for at in range(unseen.Y.shape[1])
        ]
        return cls([TargetInterval.fit(frame, splitter, *pair) for pair in by_target], horizon, counts)

    def ends(self, frame: pd.DataFrame, outputs: Floats, level: float) -> tuple[Floats, Floats]:
        """The low and the high ones. Those of counts are rounded, which loses no count that lay inside."""
        horizons = self.horizon.of(frame) if self.horizon else np.zeros(len(frame))
        for note in self.horizon.notes(frame) if self.horizon else []:
            tell(note)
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
