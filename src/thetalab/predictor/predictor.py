"""From typed rows to predictions: the members' weighted average, calibration or exposure, then decisions."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.notes import tell
from thetalab.data.columns.formats import ColumnFormat, Layout
from thetalab.data.identity.trained_rows import TrainedRows
from thetalab.data.target import Target
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.options import Deviance, Metric, cost_metric, default_metric, loss_of
from thetalab.evaluation.predictions import Predictions
from thetalab.features.shared_frame import blocks_of, forget_products, shared
from thetalab.objectives import find_loss
from thetalab.postprocess import Bounds, Calibration, PredictionIntervals
from thetalab.predictor.explanation import Explanation
from thetalab.predictor.member import Member
from thetalab.predictor.profile import Profile
from thetalab.predictor.surprises import Surprises


@stored
@dataclass(frozen=True, repr=False)
class Predictor:
    layout: Layout
    target: Target
    members: tuple[Member, ...]
    """Their weights add up to 1."""
    bounds: Bounds | None = None
    calibration: Calibration | None = None
    thresholds: Floats | None = None
    trained_rows: TrainedRows | None = None
    explanation: Explanation | None = None
    intervals: PredictionIntervals | None = None
    """Only a finished model has these two."""
    profile: Profile | None = None
    summary: State = field(default_factory=dict)
    """What it is and how it scored, as plain values for people."""
    deviance: Deviance | None = None
    """What judges counts and claims, in place of the RMSE."""

    @cached_property
    def formats(self) -> dict[str, ColumnFormat]:
        """The columns that it needs, in the table's order, and how each was written."""
        needed = {name: format for each in self.members for name, format in each.preprocessor.formats.items()}
        if exposure := self.target.exposure:
            needed[exposure.column] = exposure.format
        return {name: needed[name] for name in self.layout.columns if name in needed}

    @property
    def columns(self) -> list[str]:
        return list(self.formats)

    @property
    def default_metric(self) -> Metric:
        return self.deviance or default_metric(self.target.task)

    @property
    def cost_metric(self) -> Metric:
        return cost_metric(self.target.task, self.deviance)

    @property
    def loss(self) -> str | None:
        """The loss with a log link that its members share, or else that of its deviance."""
        first, *others = {"squared" if each.target_scale else each.model.output.loss for each in self.members}
        if others or not find_loss(first).log_link:
            return loss_of(self.deviance) if self.deviance and others else None
        return first

    @property
    def per_exposure(self) -> "Predictor":
        """The same model, but it predicts rates, and so does not read the exposure."""
        if not self.target.exposure:
            return self
        column, profile = self.target.exposure.column, self.profile
        if profile:
            profile = replace(profile, columns={n: own for n, own in profile.columns.items() if n != column})
        return replace(self, target=replace(self.target, exposure=None), profile=profile, intervals=None)

    def outputs(self, frame: pd.DataFrame) -> Floats:
        """Values or probabilities for rows that are typed as in training."""
        if len(frame) > self._rows_per_block:
            return np.vstack([self.outputs(block) for block in blocks_of(frame, self._rows_per_block)])
        frame, parts = shared(frame) if len(self.members) > 1 else frame, []
        for members in self._by_fold:
            parts.append(reduce(np.add, (member.weight * member.outputs(frame) for member in members)))
            forget_products(frame)
        return self.adjust(reduce(np.add, parts), frame)

    @cached_property
    def _rows_per_block(self) -> int:
        return min(member.rows_per_block for member in self.members)

    @cached_property
    def _by_fold(self) -> list[list[Member]]:
        """The members of each fold, which learned from the same rows and share their equal encoders."""
        if len(self.members) == 1:
            return [list(self.members)]
        folds: dict[int | None, tuple[list[Member], list[object]]] = {}
        for member in self.members:
            own, seen = folds.setdefault(member.fold, ([], []))
            own.append(replace(member, preprocessor=member.preprocessor.reusing(seen)))
        return [own for own, _ in folds.values()]

    def adjust(self, average: Floats, frame: pd.DataFrame) -> Floats:
        """From the members' average on these rows to the outputs."""
        if self.calibration:
            return self.calibration.apply(self.target.task, average)
        rates = self.bounds.apply(average, frame) if self.bounds else average
        return rates * self.target.exposure.of(frame) if self.target.exposure else rates

    def predictions(
        self,
        frame: pd.DataFrame,
        Y: Floats,
        rows: Ints,
        groups: Ints | None = None,
        weights: Floats | None = None,
        outputs: Floats | None = None,
    ) -> Predictions:
        """Its predictions for the typed rows in `frame`, whose targets are Y, ready to be scored."""
        outputs = self.outputs(frame) if outputs is None else outputs
        exposure = self.target.exposure.of(frame) if self.target.exposure else None
        found = Predictions(self.target.task, rows, Y, outputs, self.decide(outputs), groups, weights)
        return replace(found, exposure=exposure, deviance=self.deviance, loss=self.loss)

    def decide(self, outputs: Floats) -> Floats:
        return decide(self.target.task, outputs, self.thresholds)

    def of_fold(self, fold: int) -> "Predictor":
        """The part of an average of fold models that did not learn from this fold's rows."""
        return self.only([member for member in self.members if member.fold == fold])

    def only(self, members: Sequence[Member]) -> "Predictor":
        """With these of its members, whose weights then add up to 1."""
        total = sum(member.weight for member in members)
        return replace(self, members=tuple(replace(each, weight=each.weight / total) for each in members))

    def notes(self, frame: pd.DataFrame) -> list[str]:
        """Sentences on what these rows hold that training never saw."""
        return list(filter(None, self.surprises.notes(frame)))

    def example_row(self) -> pd.DataFrame:
        """A made-up raw row, with every column that is needed."""
        rows = pd.concat([member.preprocessor.example_row() for member in self.members], axis=1)
        rows = rows.loc[:, ~rows.columns.duplicated()]
        return rows.reindex(columns=self.columns, fill_value=1.0)  # The members do not read the exposure.

    def prediction_columns(self, outputs: Floats) -> dict[str, np.ndarray]:
        """`prediction`, then `probability_<class>`. With several targets, each name ends in its target."""
        target = self.target
        for note in self.bounds.notes(outputs, target.columns) if self.bounds and not target.exposure else []:
            tell(note)
        decoded = target.decode(self.decide(outputs))
        columns = {
            "prediction" if len(decoded) == 1 else f"prediction_{name}": decoded[name] for name in decoded
        }
        if target.task == "binary":
            outputs = np.hstack([1 - outputs, outputs])
        if target.task != "regression":
            names = target.classes or target.labels
            columns |= {f"probability_{name}": values for name, values in zip(names, outputs.T, strict=True)}
        return columns

    def predicted_columns(self, frame: pd.DataFrame, level: float | None) -> dict[str, Any]:
        """All that `predict` gives for these typed rows."""
        outputs = self.outputs(frame)
        columns = self.prediction_columns(outputs)
        return columns if level is None else columns | self.range_columns(outputs, frame, level)

    def require_ranges(self, level: float) -> PredictionIntervals:
        if not (isinstance(level, Real) and 0 < float(level) < 1):
            raise UserError(f"The level of a range lies between 0 and 1, as 0.9 does for 90%, not {level!r}.")
        if self.target.task != "regression":
            raise UserError(
                "Ranges are for models that predict a number. For classes, read the probabilities."
            )
        if self.intervals is None:
            cause = "is a trial that was never finished" if self.profile else "was saved by thetalab 0.1"
            raise UserError(f"This model has no ranges, since it {cause}. Train it again to get them.")
        return self.intervals

    def range_columns(self, outputs: Floats, frame: pd.DataFrame, level: float) -> dict[str, Floats]:
        """`low` and `high`, between which this share of true values lies. With several targets, as above."""
        low, high = self.require_ranges(level).ends(frame, outputs, level)
        if self.target.exposure:  # The bounds are those of rates. Without exposure, the total is surely 0.
            exposure = self.target.exposure.of(frame)
            low, high = low / np.where(exposure > 0, exposure, 1), high * (exposure > 0)
        low = self.adjust(low, frame)
        ends = {"low": np.maximum(low, 0) if self.deviance else low, "high": high}
        targets = self.target.columns
        return {
            f"{end}_{name}" if len(targets) > 1 else end: values[:, at]
            for at, name in enumerate(targets)
            for end, values in ends.items()
        }

    @cached_property
    def surprises(self) -> Surprises:
        return Surprises.of([member.preprocessor for member in self.members], self.columns, self.profile)
