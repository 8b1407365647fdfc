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

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.evaluation.answers import Answers
from thetalab.evaluation.resampling import assign_folds
from thetalab.predictor.columns import design_effect
from thetalab.predictor.error_size import ErrorSize, SizeInput, sources_in

_FOLDS = 5
_MOST_ROWS, _MOST_ROWS_FOR_SIZES, _MOST_STORED_RATIOS = 20_000, 4000, 2000
# Rows that are near in time err alike, so each of this many stretches is taken for a group.
_STRETCHES = 40


@dataclass(frozen=True)
class TargetInterval:
    size: ErrorSize
    ratios: Floats
    """Of errors to their likely sizes, rising. Of very many, evenly spaced ones stand for all."""
    independent_rows: float
    """How many independent rows the ratios are worth."""

    @classmethod
    def fit(cls, frame: pd.DataFrame, predictions: Floats, errors: Floats, groups: Ints | None) -> Self:
        """No row's ratio comes from a size that was learned from its own error, or from its group's."""
        values = {source: source.values(frame, predictions) for source in sources_in(frame)}
        folds = assign_folds(len(errors), groups, _FOLDS)

        def among(rows: Ints) -> dict[SizeInput, Floats]:
            return {source: each[rows] for source, each in values.items()}

        fits, ratios = [], np.empty(len(errors))
        for fold in range(folds.max() + 1):
            held, others = np.flatnonzero(folds == fold), np.flatnonzero(folds != fold)
            others = others[:: 1 + len(others) // _MOST_ROWS_FOR_SIZES] if len(others) else held
            fits.append(ErrorSize.fit(among(others), errors[others]))
            ratios[held] = errors[held] / fits[-1].sizes(among(held).__getitem__, len(held))
        ranks = np.argsort(np.argsort(ratios)).astype(float)
        count = min(len(ratios), _MOST_STORED_RATIOS)
        kept = np.sort(ratios)[np.ceil(np.arange(1, count + 1) * len(ratios) / count).astype(int) - 1]
        return cls(ErrorSize.average(fits), kept, len(ratios) / design_effect(ranks, groups))

    def margins(self, frame: pd.DataFrame, predictions: Floats, level: float) -> Floats:
        rows = self.independent_rows
        share = level * (rows + 1) / rows
        if share > 1 + 1e-9:
            needed = counted(math.ceil(level / (1 - level) - 1e-9), "independent row")
            raise UserError(
                f"A range at the level {level:g} needs {needed} that the model did not learn from, and it "
                f"had {int(rows):,}. Ask for a lower level, or train on more rows or with evaluation.folds=5."
            )
        ratio: float = self.ratios[math.ceil(min(share, 1) * len(self.ratios) - 1e-9) - 1]
        return ratio * self.size.sizes(lambda source: source.values(frame, predictions), len(frame))


@dataclass(frozen=True)
class Intervals:
    targets: list[TargetInterval]

    @classmethod
    def fit(cls, frame: pd.DataFrame, answers: Answers, times: Floats | None) -> Self:
        """`frame` and `times` are those of the whole data set, and the `answers` are out of fold."""
        answers = answers.take(np.arange(0, len(answers.rows), 1 + len(answers.rows) // _MOST_ROWS))
        frame, groups = frame.iloc[answers.rows], answers.groups
        if times is not None:
            groups = (
                np.searchsorted(np.sort(times[answers.rows]), times[answers.rows]) * _STRETCHES // len(frame)
            )
        errors = np.abs(answers.Y - answers.outputs)
        pairs = zip(answers.outputs.T, errors.T, strict=True)
        return cls([TargetInterval.fit(frame, predictions, own, groups) for predictions, own in pairs])

    def margins(self, frame: pd.DataFrame, outputs: Floats, level: float) -> Floats:
        """How far the range reaches to either side of each output."""
        pairs = zip(self.targets, outputs.T, strict=True)
        return np.column_stack([target.margins(frame, predictions, level) for target, predictions in pairs])

    def to_state(self) -> State:
        return {"targets": [vars(each) | {"size": each.size.to_state()} for each in self.targets]}

    @classmethod
    def from_state(cls, state: State) -> Self:
        targets = state["targets"]
        return cls(
            [TargetInterval(**each | {"size": ErrorSize.from_state(each["size"])}) for each in targets]
        )


def check_level(level: object) -> None:
    if not (isinstance(level, Real) and 0 < float(level) < 1):
        raise UserError(f"The level of a range lies between 0 and 1, as 0.9 does for 90%. It is {level!r}.")
