"""Whether a model underfits or overfits, judged by log loss, RMSE or deviance, which no threshold moves."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import counted, number
from thetalab.diagnostics.diagnosis import Diagnosis, diagnosis_of
from thetalab.evaluation.costs import Excess, costs_on, excess, mean_cost, stretched
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.predictions import Predictions
from thetalab.resampling import sample

# A difference counts if it is this many standard errors, or this share of the cost however unsure it is,
_SURE, _GLARING = 1.5, 0.5
# and is worth acting on: above these shares of the model's cost and of the constant prediction's.
_MATERIAL = {"rmse": (0.05, 0.02), "log_loss": (0.08, 0.08)}
_MATERIAL_DEVIANCE = (0.08, 0.02)
# Where there is little to learn, it is enough to miss this share of it.
_MUCH_OF_THE_SIGNAL = 0.5
# Even where there is nothing to learn, costing this many times as much as a constant is overfitting.
_FAR_WORSE = 1.25
_SEPARATED, _WIDE_GAP = 0.3, 0.15
_FEWEST_EXAMPLES, _FEWEST_RARE_EXAMPLES, _RARE = 5, 10, 0.1
_THIN_ROWS = 30
_STRETCHES = (0.1, 0.25, 0.5, 0.7, 1.4, 2, 4, 16, 256)
_MOST_STRETCHED_CELLS = 10_000


class Reference(NamedTuple):
    """Another way to predict the validation rows, which shows what is within reach."""

    name: str
    positions: Ints
    """Of the validation rows that it predicted."""
    row_costs: Floats
    train_cost: float
    """What it costs on the training rows, or would if it did not memorise them."""


class WantedScore(NamedTuple):
    """The score that the user asks for, and the model's own in the same metric."""

    metric: Metric
    wanted: float
    train: float
    val: float
    interval: tuple[float, float]


class Lead(NamedTuple):
    """How far a reference is ahead of the model, and of a constant, on the rows that it predicted."""

    reference: Reference
    share: float
    """Of the model's cost."""
    sure: bool
    material: bool
    beats_constant: bool


@dataclass(frozen=True)
class Figures:
    predictions: Predictions
    """On the validation rows."""
    train_cost: float
    constant: Floats
    """The mean target of the training rows, per unit of exposure if there is one."""
    linear: bool = False
    memorised: bool = False
    """Whether its own loss on the training rows is next to nothing, which calibration can hide."""
    references: Sequence[Reference] = ()
    target: WantedScore | None = None
    pattern_in_training: bool = False

    @cached_property
    def val_cost(self) -> float:
        return mean_cost(self.predictions, self.predictions.outputs)

    @cached_property
    def constant_cost(self) -> float:
        return mean_cost(self.predictions, self.constant)

    @property
    def cost_name(self) -> str:
        return metric_label(self.predictions.cost_metric)

    @property
    def constant_name(self) -> str:
        return "the average" if self.predictions.exposure is None else "the average rate"

    def is_signal(self, gain: Excess) -> bool:
        """A few validation rows need not prove again what the training rows show, only agree with it."""
        return gain.amount > (0 if self.pattern_in_training else _SURE * gain.standard_error)


def diagnose_fit(figures: Figures) -> Diagnosis:
    """A fault needs a witness: something that does clearly better on the same rows."""
    if too_few := _too_few_examples(figures.predictions):
        return diagnosis_of("too_few_rows", too_few, thin=True)
    target = figures.target
    if target and merit(target.metric, target.val - target.wanted) >= 0:
        return diagnosis_of("fine", f"It meets {_named(target)}.")

    stretch, rescaled = _rescaled(figures)
    others = [_lead(figures, reference) for reference in figures.references]
    own = _lead(figures, rescaled)
    itself = as_reference("The model itself", figures.predictions, figures.train_cost)
    if not any(lead.beats_constant for lead in (*others, own, _lead(figures, itself))):
        return _without_signal(figures)
    # Where hardly a row is misjudged, bolder predictions always cost less, though no pattern is missed.
    separates = (
        figures.predictions.task != "regression" and figures.val_cost < _SEPARATED * figures.constant_cost
    )
    if stretch > 1 and separates:
        own = own._replace(material=False)
    if not (ahead := [lead for lead in (*others, own) if lead.sure and lead.material]):
        return _short_of_target(target) or _fine(figures, others)

    best = max(ahead, key=lambda lead: lead.share)
    shortfall = (
        f"{best.reference.name} has a {min(best.share, 0.99):.0%} lower {figures.cost_name} on the same rows."
    )
    fits_closely = figures.memorised or figures.train_cost < best.reference.train_cost
    # A linear model that overfits gives predictions that are too bold, so timid ones rule that out.
    if stretch > 1 and own.sure and (best is own or (figures.linear and fits_closely)):
        return diagnosis_of("high_bias", shortfall, "This model's predictions stay too close to the average.")
    if fits_closely:
        reason = "This model fits its training rows closely, but in ways that do not hold for other rows."
        return diagnosis_of("high_variance", shortfall, reason)
    reason = "This model falls short even on the rows that it learned from."
    return diagnosis_of("high_bias", shortfall, reason)


def as_reference(name: str, predictions: Predictions, train_cost: float) -> Reference:
    costs = costs_on(predictions, predictions.outputs)
    return Reference(name, np.arange(len(costs)), costs, train_cost)


def is_thin(predictions: Predictions) -> bool:
    return len(predictions.Y) < _THIN_ROWS or _examples(predictions) < _FEWEST_RARE_EXAMPLES


def _examples(predictions: Predictions) -> int:
    """The rows that tell models apart: for classes, those outside the commonest one."""
    rows, counts = len(predictions.Y), predictions.Y.sum(axis=0)
    if predictions.task == "regression":
        return rows
    return int(
        rows - counts.max() if predictions.task == "multiclass" else np.minimum(counts, rows - counts).max()
    )


def _too_few_examples(predictions: Predictions) -> str | None:
    rows, examples = len(predictions.Y), _examples(predictions)
    if examples >= (_FEWEST_RARE_EXAMPLES if examples < _RARE * rows else _FEWEST_EXAMPLES):
        return None
    luck = "so its scores are mostly luck."
    if predictions.task == "regression":
        return f"It was judged on only {counted(rows, 'row')}, {luck}"
    kind = "outside the commonest class"
    if predictions.task == "binary":
        kind = "positive" if examples == predictions.Y.sum() else "negative"
    found = f"only {examples} {'is' if examples == 1 else 'are'}" if examples else "none is"
    return (
        f"Of the {counted(rows, 'row')} that it was judged on, {found} {kind}, {luck} Collect more such rows."
    )


def _rescaled(figures: Figures) -> tuple[float, Reference]:
    """The model's own predictions, made bolder or more cautious by the factor that suits them best."""
    positions = sample(
        len(figures.predictions.Y), max(_MOST_STRETCHED_CELLS // figures.predictions.Y.shape[1], 1)
    )
    some = figures.predictions.take(positions)
    cost, stretch = min((mean_cost(some, stretched(some, factor)), factor) for factor in _STRETCHES)
    name = f"The same model with {'bolder' if stretch > 1 else 'more cautious'} predictions"
    costs = costs_on(some, stretched(some, stretch))
    return stretch, Reference(name, positions, costs, cost)


def _lead(figures: Figures, reference: Reference) -> Lead:
    predictions = figures.predictions.take(reference.positions)
    own, constant = (mean_cost(predictions, outputs) for outputs in (predictions.outputs, figures.constant))
    lead, signal = (
        excess(predictions, each, reference.row_costs) for each in (predictions.outputs, figures.constant)
    )
    of_own, of_constant = _MATERIAL.get(predictions.cost_metric, _MATERIAL_DEVIANCE)
    least = max(of_own * own, of_constant * constant)
    if beats_constant := figures.is_signal(signal):
        least = min(least, _MUCH_OF_THE_SIGNAL * signal.amount)
    sure = lead.amount > min(_SURE * lead.standard_error, _GLARING * own)
    return Lead(reference, lead.amount / own if own else 0, sure, lead.amount > least, beats_constant)


def _without_signal(figures: Figures) -> Diagnosis:
    nothing = f"Nothing that was tried does clearly better than always predicting {figures.constant_name}."
    if figures.val_cost > _FAR_WORSE * max(figures.constant_cost, figures.train_cost):
        return diagnosis_of("high_variance", "On unseen rows it does far worse than a constant.", nothing)
    return diagnosis_of("no_signal", nothing, "Look for columns that say more about the target.")


def _short_of_target(target: WantedScore | None) -> Diagnosis | None:
    """Split the shortfall into what training already misses (bias) and the gap beyond it (variance)."""
    if target is None:
        return None
    wanted, train, val = (merit(target.metric, each) for each in (target.wanted, target.train, target.val))
    margin = max(merit(target.metric, end) for end in target.interval) - val
    if wanted - val <= margin / 2:
        return diagnosis_of("fine", f"It is within chance of {_named(target)}.", thin=True)
    short, thin = f"It falls short of {_named(target)}", wanted - val < margin
    if train - val > wanted - train:
        reason = f"{short}, mostly by what it loses between its training rows and unseen ones."
        return diagnosis_of("high_variance", reason, thin=thin)
    return diagnosis_of("high_bias", f"{short}, even on the rows that it learned from.", thin=thin)


def _named(target: WantedScore) -> str:
    label = metric_label(target.metric)
    return f"your target ({number(target.wanted)}), with {label} at {number(target.val)}"


def _fine(figures: Figures, others: Sequence[Lead]) -> Diagnosis:
    if not others:
        reason = "There is nothing to compare it with, so another model may still do better."
        return diagnosis_of("fine", reason, thin=True)
    best = max(others, key=lambda lead: lead.share)
    how = "does no better" if best.share <= 0 else "is not clearly better"
    if best.sure and not best.material:
        how = "is only a little better"
    gap = ["It fits its training rows much more closely than others, but that alone does no harm."]
    is_wide = figures.val_cost - figures.train_cost > _WIDE_GAP * figures.constant_cost
    reasons = [*gap * is_wide, f"{best.reference.name} {how} on the same rows."]
    return diagnosis_of("fine", *reasons, thin=best.material)
