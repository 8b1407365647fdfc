"""From typed rows to answers: the members' weighted average, then calibration, then decisions."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, State
from thetalab.data.columns.formats import ColumnFormat, Layout
from thetalab.data.splits.trained_rows import TrainedRows
from thetalab.data.target import Target
from thetalab.evaluation.decisions import decide
from thetalab.predictor.calibration import Calibration
from thetalab.predictor.explanation import Explanation
from thetalab.predictor.floor import Floor
from thetalab.predictor.member import Member


@dataclass(frozen=True, repr=False)
class Predictor:
    layout: Layout
    target: Target
    members: tuple[Member, ...]
    """Their weights add up to 1."""
    floor: Floor | None = None
    calibration: Calibration | None = None
    thresholds: Floats | None = None
    trained_rows: TrainedRows | None = None
    explanation: Explanation | None = None
    """Only a finished model has one."""
    summary: State = field(default_factory=dict)
    """What it is and how it scored, as plain values for people."""

    @cached_property
    def formats(self) -> dict[str, ColumnFormat]:
        """The columns that it needs, in the table's order, and how each was written."""
        needed = {name: format for each in self.members for name, format in each.preprocessor.formats.items()}
        return {name: needed[name] for name in self.layout.columns if name in needed}

    @property
    def columns(self) -> list[str]:
        return list(self.formats)

    def outputs(self, frame: pd.DataFrame) -> Floats:
        """Values or probabilities for rows that are typed as in training."""
        first, *others = (member.weight * member.outputs(frame) for member in self.members)
        return self.adjust(sum(others, first), frame)

    def adjust(self, average: Floats, frame: pd.DataFrame) -> Floats:
        """From the members' average on these rows to the outputs."""
        if self.calibration:
            return self.calibration.apply(self.target.task, average)
        return self.floor.apply(average, frame) if self.floor else average

    def decide(self, outputs: Floats) -> Floats:
        return decide(self.target.task, outputs, self.thresholds)

    def of_fold(self, fold: int) -> "Predictor":
        """The part of an average of fold models that did not learn from this fold's rows."""
        members = [member for member in self.members if member.fold == fold]
        total = sum(member.weight for member in members)
        return replace(self, members=tuple(replace(each, weight=each.weight / total) for each in members))

    def notes(self, frame: pd.DataFrame) -> list[str]:
        """Sentences on what these rows hold that training never saw."""
        # What one fold's rows lack, another's had, so only what every member says is true of the whole.
        first, *others = (member.preprocessor.unseen_notes(frame) for member in self._one_member_a_fold)
        return [note for note in first if all(note in notes for notes in others)]

    def example_row(self) -> pd.DataFrame:
        """A made-up raw row, with every column that is needed."""
        rows = pd.concat([member.preprocessor.example_row() for member in self.members], axis=1)
        return rows.loc[:, ~rows.columns.duplicated()][self.columns]

    def answer_columns(self, outputs: Floats) -> dict[str, np.ndarray]:
        """`prediction`, then `probability_<class>`. With several targets, each name ends in its target."""
        target = self.target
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

    @cached_property
    def _one_member_a_fold(self) -> list[Member]:
        return list({member.fold: member for member in self.members}.values())
