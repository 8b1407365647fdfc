"""Targets brought to a unit size, so that one learning rate and one penalty suit any table."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import Loss
from thetalab.objectives.losses.poisson import log_counts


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
        ones, zeros = np.ones_like(mean), np.zeros_like(mean)
        if task != "regression":
            # Half a row of each kind keeps the score of an absent class finite.
            share = (len(Y) * mean + 0.5) / (len(Y) + 1)
            return cls(
                examples, loss, ones, zeros, np.log(share if loss.couples_outputs else share / (1 - share))
            )
        if loss.log_link:
            return cls(
                replace(examples, Y=Y / np.where(mean > 0, mean, 1)), loss, ones, log_counts(mean), zeros
            )
        spread = np.sqrt(np.average((Y - mean) ** 2, axis=0, weights=examples.repeats))
        return cls(
            replace(examples, Y=(Y - mean) / np.where(spread > 0, spread, 1)), loss, spread, mean, zeros
        )
