"""What is wrong with a fit, if anything, in a word and in sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from thetalab.base.arrays import Floats, Ints

Verdict = Literal[
    "diverged",
    "oscillating",
    "not_converged",
    "too_few_rows",
    "no_signal",
    "high_bias",
    "high_variance",
    "fine",
]

_HEADLINES: dict[Verdict, str] = {
    "diverged": "Training diverged: the cost grew instead of falling.",
    "oscillating": "Training is oscillating: the steps overshoot, so the cost does not settle.",
    "not_converged": "Training stopped before it converged, so this is not yet the model's best.",
    "too_few_rows": "There are too few examples to judge the model.",
    "no_signal": "No pattern was found: these columns do not seem to predict the target.",
    "high_bias": "The model underfits (high bias): it misses a pattern that is there to be learned.",
    "high_variance": "The model overfits (high variance): it does worse on rows that it has not seen.",
    "fine": "No clear sign of underfitting or overfitting.",
}


@dataclass(frozen=True)
class LearningCurve:
    """Scores after training on more and more rows. The last size is all the training rows."""

    sizes: Ints
    train: Floats
    val: Floats


class TriedRun(NamedTuple):
    """A run that was validated on the same rows."""

    params: Mapping[str, str]
    scores: Mapping[str, float]


@dataclass(frozen=True)
class Diagnosis:
    verdict: Verdict
    headline: str
    reasons: tuple[str, ...]
    more_data_helps: bool | None = None
    """None where the figures do not say."""
    thin_evidence: bool = False
    tried: Sequence[TriedRun] = field(default=(), repr=False)
    """The runs that it was judged among. Advice does not repeat those that lost."""


def diagnosis_of(verdict: Verdict, *reasons: str, thin: bool = False) -> Diagnosis:
    return Diagnosis(verdict, _HEADLINES[verdict], reasons, thin_evidence=thin)
