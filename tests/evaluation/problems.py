"""Made-up models whose true quality is known. Each is a task and a function that draws (Y, outputs)."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, softmax

from thetalab.evaluation.decisions import decide
from thetalab.evaluation.predictions import Predictions


def predicted(task, Y, outputs, decisions, **structure):
    return Predictions(task, np.arange(len(Y)), Y, outputs, decisions, **structure)


def runs_of(task, Y, outputs, decisions, **structure):
    return [predicted(task, Y, *run, **structure) for run in zip(outputs, decisions, strict=True)]


class Problem(NamedTuple):
    task: str
    draw: Callable

    def predictions(self, rng, rows):
        Y, outputs = self.draw(rng, rows)
        return Y, outputs, decide(self.task, outputs, None)


def labelled(separation, share=0.37, labels=1):
    """Calibrated probabilities from a signal whose mean is `separation` higher for positive rows."""

    def draw(rng, rows):
        Y = (rng.random((rows, labels)) < share).astype(float)
        signal = rng.normal(size=Y.shape) + separation * Y
        return Y, expit(separation * signal - separation**2 / 2 + logit(share))

    return Problem("binary" if labels == 1 else "multilabel", draw)


def multiclass(separation, classes):
    def draw(rng, rows):
        Y = np.eye(classes)[rng.integers(classes, size=rows)]
        return Y, softmax(separation * (rng.normal(size=Y.shape) + separation * Y), axis=1)

    return Problem("multiclass", draw)


def regression(degrees_of_freedom=1000, targets=1):
    def draw(rng, rows):
        outputs = 2 * rng.normal(size=(rows, targets))
        return outputs + rng.standard_t(degrees_of_freedom, outputs.shape), outputs

    return Problem("regression", draw)


ONE_OF_EACH = [labelled(1.5), multiclass(1.5, 4), labelled(1.5, labels=3), regression(targets=2)]
