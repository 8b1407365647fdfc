"""What is wrong with a fit, if anything, judged from its figures alone."""

import math
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import number
from thetalab.evaluation.cost_history import describe_costs, describe_rises, oscillates, still_falling
from thetalab.evaluation.options import Metric, higher_is_better, is_bounded, metric_label
from thetalab.optimizers.loop import FitStatus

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
    train: float = math.nan
    """Where the score is a run's, that run's score on its training rows."""
    enough: bool = False
    """Whether reaching it is all that is asked. To beat other runs proves little, for all may be poor."""


@dataclass(frozen=True)
class Figures:
    """Every score is in `metric`. For a diverged fit, only the status and the cost history are read."""

    metric: Metric
    status: FitStatus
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
    "fine": "No clear sign of underfitting or overfitting.",
}
_UNFINISHED: dict[FitStatus, str] = {
    "stalled": "The steps became too small to lower the cost, before it reached its minimum.",
    "out_of_iterations": "The iterations ran out before the cost reached its minimum.",
}

# A difference in error below this share of the error is not worth acting on, however sure it is.
_MATERIAL = 0.05
# Nor is one below this share of the trivial answer's error, as between two fits that are all but exact.
_NEGLIGIBLE = 0.001
# With no better score in sight, overfitting is a training error below this share of validation's,
_OVERFIT_RATIO = 0.6
# with a gap between them of at least this share of the trivial answer's error.
_OVERFIT_GAP = 0.15
# Removing less than this share of the trivial answer's error is learning next to nothing.
_NEXT_TO_NOTHING = 0.02
_FEW_ROWS = 30


def diagnose(figures: Figures) -> Diagnosis:
    """Trouble in training comes first: until the cost is at its minimum, the scores say little."""
    costs = figures.cost_history
    if figures.status == "diverged":
        return _diagnosis("diverged", describe_costs(costs))
    fit = _diagnose_fit(figures)
    if figures.status in ("converged", "stopped_early"):
        return fit
    if oscillates(costs, stochastic=figures.stochastic):
        return _diagnosis("oscillating", describe_costs(costs), describe_rises(costs))
    # Minibatches never come to rest, so a level cost is as converged as they get.
    if figures.stochastic and not still_falling(costs):
        return fit
    # Training longer cannot save a model that has all but memorised its rows, or is useless on any others.
    errors = _Errors.of(figures)
    memorised = errors.train < _OVERFIT_GAP * errors.baseline
    if fit.verdict == "high_variance" and (memorised or errors.train < errors.baseline < errors.val / 2):
        return replace(fit, reasons=(*fit.reasons, _UNFINISHED[figures.status]))
    return _diagnosis("not_converged", _UNFINISHED[figures.status], describe_costs(costs))


def _diagnosis(verdict: Verdict, *reasons: str, thin: bool = False) -> Diagnosis:
    return Diagnosis(verdict, _HEADLINES[verdict], reasons, thin_evidence=thin)


@dataclass(frozen=True)
class _Errors:
    """The scores as distances from a perfect one, so that one set of rules serves every metric."""

    train: float
    val: float
    baseline: float
    margin: float
    """How much lower the validation error may truly be, by its interval: about two standard errors."""
    chance: float
    """About how far luck alone puts this score behind an equally good one."""

    @classmethod
    def of(cls, figures: Figures) -> Self:
        train, val, baseline, *ends = (
            _error(figures.metric, score)
            for score in (figures.train, figures.val, figures.baseline, *figures.val_interval)
        )
        margin = val - min(ends)
        # With few errors a rate's margin all but vanishes, while the rest of its interval does not.
        chance = (max(ends) - min(ends)) / 3 if is_bounded(figures.metric) else margin / 2
        return cls(train, val, baseline, margin, chance)

    @property
    def gap(self) -> float:
        return self.val - self.train

    @property
    def noise(self) -> float:
        """The least difference in validation error that is worth a remark."""
        return max(self.chance, _MATERIAL * self.val, _NEGLIGIBLE * self.baseline)


def _error(metric: Metric, score: float) -> float:
    if metric == "r2":
        return math.sqrt(max(1 - score, 0))  # proportional to RMSE, so that both get one verdict
    return 1 - score if higher_is_better(metric) else score


def _diagnose_fit(figures: Figures) -> Diagnosis:
    errors = _Errors.of(figures)
    if math.isnan(errors.gap):
        undefined = f"The {metric_label(figures.metric)} is undefined on these rows."
        return Diagnosis("fine", "These rows cannot judge the model.", (undefined,), thin_evidence=True)
    found = _against_reference(figures, errors) or _on_its_own(figures, errors)
    few_rows = figures.val_rows < _FEW_ROWS
    caution = [f"With only {figures.val_rows} validation rows, the evidence is thin."] if few_rows else []
    return replace(
        found,
        reasons=(_describe_scores(figures), *found.reasons, *_describe_curve(figures), *caution),
        more_data_helps=_more_data_helps(found.verdict, figures, errors),
        thin_evidence=found.thin_evidence or few_rows,
    )


def _against_reference(figures: Figures, errors: _Errors) -> Diagnosis | None:
    """Split the shortfall into what training already misses (bias) and the gap beyond it (variance)."""
    if figures.reference is None:
        return None
    named = _describe_reference(figures.reference)
    shortfall = errors.val - _error(figures.metric, figures.reference.score)
    if shortfall <= 0 and figures.reference.enough:
        return _diagnosis("fine", f"The validation score meets {named}.")
    if shortfall <= errors.noise:
        return None  # the reference may share this run's fault
    thin = shortfall < errors.margin
    its_train = _error(figures.metric, figures.reference.train)
    if errors.train < its_train:
        reason = f"It falls short of {named}, although it fits the training rows better than that run."
        return _diagnosis("high_variance", reason, thin=thin)
    bias = shortfall - errors.gap
    # The gap is the noisier part, so it must be sure, unless the training rows leave nothing to explain.
    wider_gap_elsewhere = errors.val - shortfall - its_train > errors.gap
    if errors.gap > bias and (errors.gap > errors.margin or bias < errors.noise) and not wider_gap_elsewhere:
        reason = f"It falls short of {named}, mostly by what it loses between training and validation."
        return _diagnosis("high_variance", reason, thin=thin)
    reason = f"It falls short of {named}, and does so on the training rows too."
    return _diagnosis("high_bias", reason, thin=thin)


def _on_its_own(figures: Figures, errors: _Errors) -> Diagnosis:
    """Without a better score in sight, noise and bias look alike, so only plain cases are called."""
    no_better_than_trivial = errors.val > (1 - _NEXT_TO_NOTHING) * errors.baseline
    wide_gap = errors.gap > max(errors.margin, _OVERFIT_GAP * errors.baseline)
    if wide_gap and (errors.train < _OVERFIT_RATIO * errors.val or no_better_than_trivial):
        return _diagnosis("high_variance", "The gap between training and validation is wide, and not chance.")
    if no_better_than_trivial:
        reason = (
            "It gains next to nothing on the constant answer, and no wide gap points to overfitting. "
            "Either the model is too simple, or the columns say little about the target."
        )
        return _diagnosis("high_bias", reason, thin=True)
    if figures.reference is None:
        reason = "There is no target score or better run to judge by, so another model may still do better."
    else:
        ahead = errors.val <= _error(figures.metric, figures.reference.score)
        how = "at least as good as" if ahead else "close to"
        reason = f"The validation score is {how} {_describe_reference(figures.reference)}."
    mild = ["It does better on the training rows than chance explains, so it may overfit a little."]
    remarks = mild if wide_gap else []
    return _diagnosis("fine", *remarks, reason, thin=errors.val + errors.margin > errors.baseline)


def _more_data_helps(verdict: Verdict, figures: Figures, errors: _Errors) -> bool | None:
    """A curve that still climbs says yes. More rows can only close the gap, so no gap says no."""
    if verdict != "fine":
        return verdict == "high_variance"
    if figures.val_rows < _FEW_ROWS:
        return None
    if (doubling := _last_doubling(figures.curve)) is not None:
        gain = _error(figures.metric, doubling.before) - _error(figures.metric, doubling.after)
        if gain > errors.noise:
            return True
    return False if errors.gap <= _MATERIAL * errors.val else None


class _Doubling(NamedTuple):
    rows: int
    before: float
    after: float


def _last_doubling(curve: LearningCurve | None) -> _Doubling | None:
    """The validation scores at the size nearest to half the training rows, and at all of them."""
    if curve is None or len(curve.sizes) < 2:
        return None
    sizes = np.asarray(curve.sizes)
    half = np.abs(sizes[:-1] - sizes[-1] / 2).argmin()
    doubling = _Doubling(int(sizes[half]), float(curve.val[half]), float(curve.val[-1]))
    return doubling if math.isfinite(doubling.before) else None


def _describe_scores(figures: Figures) -> str:
    low, high = map(number, figures.val_interval)
    return (
        f"The {metric_label(figures.metric)} is {number(figures.train)} on {figures.train_rows:,} training "
        f"rows and {number(figures.val)} on {figures.val_rows:,} validation rows (95% interval {low} to "
        f"{high}). The best constant answer scores {number(figures.baseline)}."
    )


def _describe_reference(reference: Reference) -> str:
    return f"{reference.source} ({number(reference.score)})"


def _describe_curve(figures: Figures) -> list[str]:
    if (doubling := _last_doubling(figures.curve)) is None:
        return []
    return [
        f"The learning curve goes from {number(doubling.before)} with {doubling.rows:,} training rows "
        f"to {number(doubling.after)} with {figures.train_rows:,}."
    ]
