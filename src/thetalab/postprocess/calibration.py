"""Calibrating a predictor's probabilities: softmax(slope · log p + offsets), or for a label its sigmoid."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored
from thetalab.models import Calibrator, Output, calibrate_by_label
from thetalab.objectives import find_loss

# The slope and offsets are expected about this near to changing nothing.
_PRIOR_DEVIATION = 0.25


@stored
@dataclass(frozen=True)
class Calibration:
    slopes: Floats
    """One for a multiclass task, and otherwise one for each label."""
    offsets: Floats
    """(slopes, classes). A 0/1 label is its own pair of classes."""

    @classmethod
    def fit(
        cls, task: Task, Y: Floats, outputs: Floats, weights: Floats, class_weights: Floats | None = None
    ) -> Self:
        """`class_weights`, shaped like `offsets`, are those that the model was trained with."""
        bias = 0 if class_weights is None else _by_output(task, np.log(class_weights))
        loss, Z = find_loss(Output.for_task(task).loss), _scores(task, outputs) - bias
        (slopes,), offsets = calibrate_by_label(loss, Z, Y, weights[:, None], _PRIOR_DEVIATION**-2)
        offsets = offsets - slopes * bias
        if task == "multiclass":
            return cls(slopes[:1], offsets[None])
        return cls(slopes, np.column_stack([np.zeros_like(offsets), offsets]))

    def offsets_by_output(self, task: Task) -> Floats:
        return _by_output(task, self.offsets)

    def apply(self, task: Task, outputs: Floats) -> Floats:
        Z = Calibrator(self.slopes[None], self.offsets_by_output(task)).scores(_scores(task, outputs))
        return find_loss(Output.for_task(task).loss).predict(Z)


def _by_output(task: Task, by_class: Floats) -> Floats:
    """A label's sigmoid sees only the difference between its two classes."""
    values: Floats = by_class[0] if task == "multiclass" else by_class[:, 1] - by_class[:, 0]
    return values


def _scores(task: Task, P: Floats) -> Floats:
    """What a softmax or a sigmoid would turn into these probabilities. Those of 0 and 1 stay finite."""
    logs = np.log(np.maximum(P, 1e-12))
    return logs if task == "multiclass" else logs - np.log(np.maximum(1 - P, 1e-12))
