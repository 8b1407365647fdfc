"""What is wrong with a fit, if anything, judged from its figures alone."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from thetalab.arrays import Floats, Ints
from thetalab.evaluation.options import Metric, higher_is_better, metric_label
from thetalab.evaluation.wording import number

Status = Literal["converged", "stalled", "out_of_iterations", "diverged", "stopped_early"]
Verdict = Literal["diverged", "oscillating", "not_converged", "high_bias", "high_variance", "fine"]


@dataclass(frozen=True)
class LearningCurve:
    """Scores after training on more and more rows. The last size is all the training rows."""

    sizes: Ints
    train: Floats
    val: Floats


@dataclass(frozen=True)
class Reference:
    """A score that is known, or required, to be within reach."""

    score: float
    source: str
    """A noun phrase, such as "your target" or "the best comparable run"."""


@dataclass(frozen=True)
class Figures:
    """Every score is in `metric`. For a diverged fit, only the status and the cost history are read."""

    metric: Metric
    status: Status
    cost_history: Floats
    stochastic: bool
    train: float
    val: float
    val_interval: tuple[float, float]
    baseline: float
    train_rows: int
    val_rows: int
    curve: LearningCurve | None = None
    reference: Reference | None = None


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    headline: str
    reasons: tuple[str, ...]
    more_data_helps: bool | None = None
    """None where the figures do not say."""
    thin_evidence: bool = False


_HEADLINES: dict[Verdict, str] = {
    "diverged": "Training diverged: the cost grew instead of falling.",
    "oscillating": "Training is oscillating: the steps overshoot, so the cost does not settle.",
    "not_converged": "Training stopped before it converged, so this is not yet the model's best.",
    "high_bias": "The model underfits (high bias): it falls short even on the rows it was trained on.",
    "high_variance": "The model overfits (high variance): it does worse on rows that it has not seen.",
    "fine": "No sign of underfitting or overfitting.",
}

# Differences in error below this share of it are not worth acting on, however sure they are.
_MATERIAL = 0.05
# With nothing to compare against, overfitting is a training error below this share of validation's…
_OVERFIT_RATIO = 0.6
# …provided that the gap is also this share of the trivial answer's error.
_OVERFIT_GAP = 0.1
# A model that removes less than this share of the trivial answer's error has learned next to nothing.
_NEXT_TO_NOTHING = 0.1
_FEW_ROWS = 30


def diagnose(figures: Figures) -> Diagnosis:
    """Trouble in training comes first: until the cost is at its minimum, the scores say little."""
    return _training_trouble(figures) or _fit_quality(figures)


def _diagnosis(verdict: Verdict, *reasons: str) -> Diagnosis:
    return Diagnosis(verdict, _HEADLINES[verdict], reasons)


def _training_trouble(figures: Figures) -> Diagnosis | None:
    return None


def _fit_quality(figures: Figures) -> Diagnosis:
    return _diagnosis("fine")
