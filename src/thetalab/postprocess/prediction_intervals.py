"""Ranges around a regression's predictions, by normalized conformal prediction.

A range is the prediction ± q × the likely size of the row's error. Each unseen row's error is divided by
its likely size, and q is the quantile of those ratios that a new row's stays under with the chosen chance.
"""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.messages import log
from thetalab.base.wording import counted
from thetalab.data.columns.values import as_numbers, design_effect
from thetalab.data.dataset import Dataset
from thetalab.evaluation.predictions import Predictions
from thetalab.postprocess.error_size import ErrorSize, SizeInput, sources_in
from thetalab.postprocess.horizon import Horizon, bias_growth, split_errors, stretches_of, tells_the_time
from thetalab.resampling.blocks import assign_folds

_FOLDS = 5
_MOST_ROWS, _MOST_ROWS_FOR_SIZES, _MOST_STORED_RATIOS = 20_000, 4000, 2000
# The likely size of normal noise, as `ErrorSize` measures it, is this share of its deviation.
_SIZE_PER_DEVIATION = 0.68


@stored
@dataclass(frozen=True)
class TargetInterval:
    size: ErrorSize
    ratios: Floats
    """Of errors to their likely sizes, rising. Of very many, evenly spaced ones stand for all."""
    independent_rows: float
    """How many independent rows the ratios are worth."""
    bias: float = 0.0
    """Under a split by time, the likely size of the error that a whole stretch of time shares."""

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        predictions: Floats,
        errors: Floats,
        groups: Ints | None,
        horizons: Floats | None,
    ) -> Self:
        """No row's ratio comes from a size that was learned from its own error, or from its group's.

        With `horizons`, the groups are stretches of time.
        """
        bias, noise = 0.0, errors
        biases: Floats = np.zeros(len(errors))
        if horizons is not None and groups is not None:
            deviation, noise = split_errors(errors, groups)
            bias = _SIZE_PER_DEVIATION * deviation
            biases = bias * bias_growth(horizons)
        values = {source: source.values(frame, predictions) for source in sources_in(frame)}
        folds = assign_folds(len(errors), groups, _FOLDS)

        def among(rows: Ints) -> dict[SizeInput, Floats]:
            return {source: each[rows] for source, each in values.items()}

        fits, ratios = [], np.empty(len(errors))
        for fold in range(folds.max() + 1):
            held, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            others = others[:: 1 + len(others) // _MOST_ROWS_FOR_SIZES] if len(others) else held
            fits.append(ErrorSize.fit(among(others), np.abs(noise[others])))
            sizes = fits[-1].sizes(among(held).__getitem__, len(held))
            ratios[held] = np.abs(errors[held]) / np.hypot(sizes, biases[held])
        ranks = np.argsort(np.argsort(ratios)).astype(float)
        count = min(len(ratios), _MOST_STORED_RATIOS)
        kept = np.sort(ratios)[np.ceil(np.arange(1, count + 1) * len(ratios) / count).astype(int) - 1]
        return cls(ErrorSize.average(fits), kept, len(ratios) / design_effect(ranks, groups), bias)

    def margins(self, frame: pd.DataFrame, predictions: Floats, level: float, growth: Floats) -> Floats:
        rows = self.independent_rows
        share = level * (rows + 1) / rows
        if share > 1 + 1e-9:
            needed = counted(math.ceil(level / (1 - level) - 1e-9), "independent row")
            raise UserError(
                f"A range at the level {level:g} needs {needed} that the model did not learn from, and it "
                f"had {int(rows):,}. Ask for a lower level, or train on more rows or with evaluation.folds=5."
            )
        ratio: float = self.ratios[math.ceil(min(share, 1) * len(self.ratios) - 1e-9) - 1]
        sizes = self.size.sizes(lambda source: source.values(frame, predictions), len(frame))
        return np.asarray(ratio * np.hypot(sizes, self.bias * growth))


@stored
@dataclass(frozen=True)
class PredictionIntervals:
    targets: list[TargetInterval]
    horizon: Horizon | None = None
    counts: bool = False

    @classmethod
    def fit(cls, dataset: Dataset, columns: list[str], answers: Predictions, trained_on: Ints) -> Self:
        """The `answers` are out of fold."""
        thinned = np.arange(0, len(answers.rows), 1 + len(answers.rows) // _MOST_ROWS)
        rows, answers = answers.rows, answers.take(thinned)
        frame, groups = dataset.frame[columns].iloc[answers.rows], answers.groups
        horizon = horizons = None
        if dataset.times is not None:
            column = next((name for name in columns if tells_the_time(dataset, name)), None)
            times = dataset.times if column is None else as_numbers(dataset.frame[column])
            horizon, horizons = Horizon.fit(column, times, trained_on, rows)
            groups, horizons = stretches_of(times[answers.rows]), horizons[thinned]
        pairs = zip(answers.outputs.T, (answers.Y - answers.outputs).T, strict=True)
        targets = [TargetInterval.fit(frame, *pair, groups, horizons) for pair in pairs]
        return cls(targets, horizon, dataset.target.counts)

    def ends(self, frame: pd.DataFrame, outputs: Floats, level: float) -> tuple[Floats, Floats]:
        """The low and the high ones. Those of counts are rounded, which loses no count that lay inside."""
        margins = self._margins(frame, outputs, level)
        low, high = outputs - margins, outputs + margins
        if not self.counts:
            return low, high
        return np.minimum(low.round(), np.floor(outputs)), np.maximum(high.round(), np.ceil(outputs))

    def _margins(self, frame: pd.DataFrame, outputs: Floats, level: float) -> Floats:
        """How far the range reaches to either side of each output."""
        growth = self.horizon.growth(frame) if self.horizon else np.zeros(len(frame))
        for note in self.horizon.notes(frame) if self.horizon else []:
            log.warning(note)
        pairs = zip(self.targets, outputs.T, strict=True)
        return np.column_stack([target.margins(frame, own, level, growth) for target, own in pairs])


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise UserError(f"The level of a range lies between 0 and 1, as 0.9 does for 90%. It is {level!r}.")
