"""A linear model's θ by name, in the table's own units, so that the numbers reproduce its predictions."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.wording import quoted
from thetalab.data.dataset import Dataset
from thetalab.data.target import Target
from thetalab.explain.terms import INTERCEPT, Term, flag_sets, term_notes, terms_of, units
from thetalab.features.preprocessor import Preprocessor
from thetalab.models import LinearModel, as_linear, coefficient_errors, unbounded
from thetalab.objectives import find_loss
from thetalab.postprocess import LogScale, RankScale
from thetalab.predictor import Member, Predictor

# A fit counts as unpenalised if it is within this many standard errors of the unpenalised optimum.
_NEAR_OPTIMUM = 0.01
_MOST_FEATURES_WITH_ERRORS, _MOST_WORK_FOR_ERRORS = 500, 2e9
# What a table of coefficients shows of each, under which heading.
FIGURES = {
    "value": "Coefficient",
    "standard_error": "Standard error",
    "odds_ratio": "Odds ratio",
    "factor": "Factor",
}


@dataclass(frozen=True)
class Coefficient:
    feature: str
    value: float
    output: str
    """The target, label or class that it belongs to."""
    standard_error: float | None = None
    odds_ratio: float | None = None
    """The factor on the odds for one unit more."""
    against: str | None = None
    """For a category, the feature of its column's reference category, whose own value is 0."""
    factor: float | None = None
    """With a log link, the factor on the prediction for one unit more."""

    @property
    def is_reference(self) -> bool:
        return self.feature == self.against

    @property
    def label(self) -> str:
        """As in `smoker = yes (against no)`."""
        other = self.against and self.against.split(" = ", 1)[-1]
        return f"{self.feature} (against {other})" if other else self.feature


def coefficients(predictor: Predictor) -> list[Coefficient]:
    """The intercepts, then the features that move the score most. It is empty unless the model is linear."""
    parts = linear_parts(predictor)
    everyone = [member.preprocessor for member, _ in parts]
    values: dict[str, Floats] = defaultdict(lambda: np.zeros(len(predictor.target.labels)))
    sizes: dict[str, float] = defaultdict(float)
    terms: dict[str, Term] = {}
    against: dict[str, str] = {}
    for member, model in parts:
        preprocessor = member.preprocessor
        flags = flag_sets(preprocessor, everyone[0]) if model.intercept.any() else []
        in_units = _in_units(model, preprocessor, flags)
        theta = np.vstack([in_units.intercept, in_units.weights])
        moves = [math.inf, *(np.abs(in_units.weights).max(axis=1) * units(preprocessor)[1]).tolist()]
        own = terms_of(preprocessor, everyone)
        for term in own:
            values[term.name] = values[term.name] + member.weight * theta[term.position]
        for size_of, position in dict.fromkeys((term.quantity, term.position) for term in own):
            sizes[size_of] += member.weight * moves[position]
        terms |= {term.name: term for term in own}
        features = preprocessor.features
        against |= {features[at].name: features[each[0]].name for each in flags for at in each}
    stored = predictor.explanation.standard_errors if predictor.explanation else None
    errors = {} if stored is None else {name: stored[term.position].tolist() for name, term in terms.items()}
    order = sorted(terms.values(), key=lambda term: (-sizes[term.quantity], term.quantity, term.start))
    has_odds = predictor.target.task in ("binary", "multilabel")
    has_log_link = any(find_loss(model.output.loss).log_link for _, model in parts)
    return [
        Coefficient(
            name,
            value,
            output,
            errors[name][at] if errors and math.isfinite(errors[name][at]) else None,
            math.exp(value) if has_odds and name != INTERCEPT and value < 700 else None,
            against.get(name),
            math.exp(value) if has_log_link and name != INTERCEPT and value < 700 else None,
        )
        for name in (term.name for term in order)
        for at, (output, value) in enumerate(zip(predictor.target.labels, values[name].tolist(), strict=True))
    ]


def coefficient_notes(predictor: Predictor) -> list[str]:
    """Sentences on which class the coefficients are for, and on how to read the features' names."""
    target = predictor.target
    notes = [note for each in predictor.members for note in term_notes(each.preprocessor)]
    if target.task in ("binary", "multilabel"):
        classes = ", ".join(output_name(target, label) for label in target.labels[:10])
        notes.insert(0, f"The odds are those of {classes}: a positive coefficient raises them.")
    for _, model in linear_parts(predictor):
        if model.output.balance:
            notes.append(
                f"The coefficients are those of the fit. Its predictions are then multiplied by "
                f"{_listed(model.output.balance)}, so that they add up to the training rows' total."
            )
    return list(dict.fromkeys(notes))


def _listed(numbers: Iterable[float]) -> str:
    return ", ".join(f"{each:.6g}" for each in numbers)


def output_name(target: Target, label: str) -> str:
    """An output as a sentence names it: a class, a target, or a label with its positive class."""
    if target.task != "multilabel":
        return quoted([label])
    return f"{quoted([label])} = {quoted(target.levels[target.columns.index(label)][1:])}"


def score_name(predictor: Predictor) -> str | None:
    """What the intercept plus each coefficient times its feature gives. None unless the model is linear."""
    if not (parts := linear_parts(predictor)):
        return None
    member, model = parts[0]
    exposure, balance = predictor.target.exposure, model.output.balance
    rate = " / ".join(filter(None, ["prediction", exposure.column if exposure else "", _listed(balance)]))
    if isinstance(member.target_scale, LogScale) and member.target_scale.shift.any():
        return f"log({rate} + {_listed(member.target_scale.shift)})"
    if predictor.target.task == "regression":
        return f"log({rate})" if member.target_scale or find_loss(model.output.loss).log_link else rate
    if predictor.target.task == "multiclass" and not model.output.one_vs_all:
        return "score before the softmax"
    return "log-odds" + " of each class against the rest" * (predictor.target.task == "multiclass")


def short_theta(predictor: Predictor, most: int = 6) -> str | None:
    """A line such as `intercept −3.896, population 1.193`, for the first output. None unless it is linear."""
    first = predictor.target.labels[0]
    found = [each for each in coefficients(predictor) if each.output == first and not each.is_reference]
    if not found:
        return None
    shown = ", ".join(f"{each.label} {each.value:.5g}" for each in found[:most])
    more = f" and {len(found) - most:,} more" if len(found) > most else ""
    is_plain = predictor.target.task == "regression" and len(predictor.target.labels) == 1
    return shown + more + ("" if is_plain else f" (for {output_name(predictor.target, first)})")


def linear_parts(predictor: Predictor) -> list[tuple[Member, LinearModel]]:
    """Each member with its linear model, if the weighted sum of their scores is the predictor's own score.

    Calibration and the target's scale are folded in. An average of probabilities has no such score.
    """
    members = predictor.members
    if len(members) > 1 and not all(map(is_plain_regression, members)):
        return []
    models = [_folded(predictor, member) for member in members]
    parts = [(member, model) for member, model in zip(members, models, strict=True) if model]
    return parts if len(parts) == len(members) else []


def is_plain_regression(member: Member) -> bool:
    """Whether its score is its prediction, per unit of exposure if there is one."""
    output = member.model.output
    return member.target_scale is None and output.loss == "squared" and not output.balance


def standard_errors(predictor: Predictor, dataset: Dataset, rows: Ints) -> Floats | None:
    """For a linear model that is the unpenalised fit to these rows, shaped like θ. Otherwise None."""
    member, *others = predictor.members
    model, preprocessor, width = unbounded(member.model), member.preprocessor, member.preprocessor.width
    if others or member.target_scale or not isinstance(model, LinearModel) or preprocessor.is_sparse:
        return None
    work = len(rows) * width**2 * dataset.Y.shape[1]
    if model.output.loss == "softmax" or width > _MOST_FEATURES_WITH_ERRORS or work > _MOST_WORK_FOR_ERRORS:
        return None
    rates, splitter = dataset.per_exposure, dataset.splitter.take(rows)
    Y, weights, offset = rates.Y[rows], rates.weights_of(rows), np.zeros((len(rows), 1))
    X = np.asarray(preprocessor.transform_training(rates.frame.iloc[rows], Y, splitter, weights))
    if dataset.exposure is not None and find_loss(model.output.loss).log_link:
        Y, weights, offset = dataset.Y[rows], dataset.weights_of(rows), np.log(dataset.exposure[rows])
    if not _is_unpenalised(model, X, Y, weights, offset):
        return None
    centre, spread = units(preprocessor)
    X, flags = X * spread + centre, flag_sets(preprocessor, preprocessor) if model.intercept.any() else []
    X[:, [each[0] for each in flags]] = 0
    groups = splitter.groups if dataset.series is None else dataset.series[rows]
    in_units = _in_units(model, preprocessor, flags)
    errors = coefficient_errors(in_units, X, Y, weights, groups, splitter.times, offset)
    slopes = predictor.calibration.slopes if predictor.calibration and not model.output.one_vs_all else 1
    return np.asarray(errors * slopes)


def _is_unpenalised(model: LinearModel, X: Floats, Y: Floats, weights: Floats | None, offset: Floats) -> bool:
    """Whether the loss alone is flat along every feature, which also shows that the fit has converged."""
    loss = find_loss(model.output.loss)
    errors = loss.evaluate(model.scores(X) + offset, Y)[1]
    counts = np.ones(len(Y)) if weights is None else weights
    A = X - np.average(X, axis=0, weights=counts) if model.intercept.any() else X
    slopes, noise = (counts * errors.T) @ A, np.sqrt((counts * errors.T**2) @ A**2)
    rounding = 1e-12 * (counts * np.abs(Y.T) ** max(1 - loss.power, 0)) @ np.abs(A)
    return bool((np.abs(slopes) <= _NEAR_OPTIMUM * noise + rounding).all())


def _folded(predictor: Predictor, member: Member) -> LinearModel | None:
    model, scale, calibration = as_linear(member.model), member.target_scale, predictor.calibration
    if model is None:
        return None
    if isinstance(scale, LogScale):
        model = _stretched(model, np.ones(1), np.log(scale.factor))
    elif isinstance(scale, RankScale):
        model = _stretched(model, scale.slopes, scale.offsets)
    if calibration is None:
        return model
    if predictor.target.task != "multiclass":
        return _stretched(model, calibration.slopes, calibration.offsets[:, 1] - calibration.offsets[:, 0])
    # Calibration acts on the normalized sigmoids of one-vs-all, which no change of θ can imitate.
    return model if model.output.one_vs_all else _stretched(model, calibration.slopes, calibration.offsets[0])


def _stretched(model: LinearModel, slopes: Floats, offsets: Floats) -> LinearModel:
    return replace(model, weights=model.weights * slopes, intercept=model.intercept * slopes + offsets)


def _in_units(model: LinearModel, preprocessor: Preprocessor, flags: list[list[int]]) -> LinearModel:
    """Each set of flags adds up to 1, so its first one's weight can be moved into the intercept."""
    centre, spread = units(preprocessor)
    weights = model.weights / spread[:, None]
    intercept = model.intercept - centre @ weights
    for each in flags:
        intercept = intercept + weights[each[0]]
        weights[each] = weights[each] - weights[each[0]]
    return replace(model, weights=weights, intercept=intercept)
