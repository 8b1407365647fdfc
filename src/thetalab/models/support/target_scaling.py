"""Targets brought to a unit size, so that one learning rate and one penalty suit any table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.objectives import Examples, Loss, log_counts


@dataclass(frozen=True)
class ScaledTargets:
    """A score z learned on these examples is z · factor + offset in the targets' own units."""

    examples: Examples
    loss: Loss
    factor: Floats
    offset: Floats
    constant_scores: Floats
    """The scores of a model that ignores the features."""

    @classmethod
    def of(cls, task: Task, examples: Examples, loss: Loss) -> Self:
        Y, mean = examples.Y, examples.target_centre
        factor, offset, start = np.ones_like(mean), np.zeros_like(mean), np.zeros_like(mean)
        if task != "regression":
            # Half a row of each kind keeps the score of an absent class finite.
            share = (len(Y) * mean + 0.5) / (len(Y) + 1)
            start = np.log(share if loss.couples_outputs else share / (1 - share))
        elif loss.log_link:
            offset, Y = log_counts(mean), Y / np.where(mean > 0, mean, 1)
        else:
            factor, offset = np.sqrt(np.average((Y - mean) ** 2, axis=0, weights=examples.repeats)), mean
            Y = (Y - mean) / np.where(factor > 0, factor, 1)
        return cls(replace(examples, Y=Y), loss, factor, offset, start)
