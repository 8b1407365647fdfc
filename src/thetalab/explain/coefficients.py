"""A linear model's θ by name, in the table's own units, so that the numbers reproduce its predictions."""

import math
from collections import defaultdict
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.data.dataset import Dataset
from thetalab.features.categories import CategoryEncoder
from thetalab.features.preprocessor import Preprocessor
from thetalab.models.coefficients import as_linear, coefficient_covariance
from thetalab.models.linear import LinearModel
from thetalab.predictor.member import Member
from thetalab.predictor.predictor import Predictor
from thetalab.predictor.target_scales import LogScale, RankScale

INTERCEPT = "intercept"

# A fit counts as unpenalised if it is within this many standard errors of the unpenalised optimum.
_NEAR_OPTIMUM = 0.01
_MOST_FEATURES_WITH_ERRORS, _MOST_WORK_FOR_ERRORS = 500, 2e9
_LARGEST_EXPONENT = 700


@dataclass(frozen=True)
class Coefficient:
    feature: str
    value: float
    output: str
    """The target, label or class that it belongs to."""
    standard_error: float | None = None
    odds_ratio: float | None = None
    """The factor on the odds for one unit more."""


def coefficients(predictor: Predictor) -> list[Coefficient]:
    """The intercepts, then the features that move the score most. It is empty unless the model is linear."""
    parts = linear_parts(predictor)
    stored = predictor.explanation.standard_errors if predictor.explanation else None
    values: dict[str, Floats] = defaultdict(lambda: np.zeros(len(predictor.target.labels)))
    sizes: dict[str, float] = defaultdict(float)
    for member, model in parts:
        names = _feature_names(member.preprocessor)
        in_units = _in_units(model, member.preprocessor, contrasts=stored is not None)
        theta = np.vstack([in_units.intercept, in_units.weights])
        for name, row, size in zip(names, theta, _sizes(model), strict=True):
            values[name] = values[name] + member.weight * row
            sizes[name] += member.weight * size
    errors = {} if stored is None else dict(zip(names, stored.tolist(), strict=True))
    has_odds = predictor.target.task in ("binary", "multilabel")
    return [
        Coefficient(
            name,
            value,
            output,
            errors[name][at] if errors and math.isfinite(errors[name][at]) else None,
            math.exp(value) if has_odds and name != INTERCEPT and value < _LARGEST_EXPONENT else None,
        )
        for name in sorted(values, key=lambda name: -sizes[name])
        for at, (output, value) in enumerate(zip(predictor.target.labels, values[name].tolist(), strict=True))
    ]


def score_name(predictor: Predictor) -> str | None:
    """What the intercept plus each coefficient times its feature gives. None unless the model is linear."""
    if not (parts := linear_parts(predictor)):
        return None
    member, model = parts[0]
    if isinstance(member.target_scale, LogScale) and member.target_scale.shift.any():
        return f"log(prediction + {', '.join(f'{shift:.6g}' for shift in member.target_scale.shift)})"
    if predictor.target.task == "regression":
        return "prediction" if is_plain_regression(member) else "log(prediction)"
    if predictor.target.task != "multiclass":
        return "log-odds"
    return (
        "log-odds of each class against the rest" if model.output.one_vs_all else "score before the softmax"
    )


def short_theta(predictor: Predictor, most: int = 6) -> str | None:
    """A line such as `intercept −3.896, population 1.193`, for the first output. None unless it is linear."""
    first = predictor.target.labels[0]
    found = [each for each in coefficients(predictor) if each.output == first]
    if not found:
        return None
    shown = ", ".join(f"{each.feature} {each.value:.5g}" for each in found[:most])
    more = f" and {len(found) - most:,} more" if len(found) > most else ""
    return shown + more + (f" (for {first})" if len(predictor.target.labels) > 1 else "")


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
    """Whether its score is its prediction."""
    return member.target_scale is None and member.model.output.loss == "squared"


def standard_errors(predictor: Predictor, dataset: Dataset, rows: Ints) -> Floats | None:
    """For a linear model that is the unpenalised fit to these rows, shaped like θ. Otherwise None."""
    member, *others = predictor.members
    model, preprocessor, width = member.model, member.preprocessor, member.preprocessor.width
    if others or member.target_scale or not isinstance(model, LinearModel) or preprocessor.is_sparse:
        return None
    work = len(rows) * width**2 * dataset.Y.shape[1]
    if model.output.loss == "softmax" or width > _MOST_FEATURES_WITH_ERRORS or work > _MOST_WORK_FOR_ERRORS:
        return None
    Y, weights = dataset.Y[rows], dataset.weights_of(rows)
    X = np.asarray(preprocessor.transform_training(dataset.frame.iloc[rows], Y, dataset.groups_of(rows)))
    if not _is_unpenalised(model, X, Y, weights):
        return None
    centre, spread = _units(preprocessor)
    X, has_intercept = X * spread + centre, bool(model.intercept.any())
    X[:, [flags[0] for flags in _flag_sets(preprocessor) if has_intercept]] = 0
    in_units = _in_units(model, preprocessor, contrasts=True)
    covariance = coefficient_covariance(in_units, X, Y, weights, fit_intercept=has_intercept)
    slopes = predictor.calibration.slopes if predictor.calibration and not model.output.one_vs_all else 1
    errors: Floats = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2)).T * slopes
    return errors


def _is_unpenalised(model: LinearModel, X: Floats, Y: Floats, weights: Floats | None) -> bool:
    """Whether the loss alone is flat along every feature, which also shows that the fit has converged."""
    errors = replace(model, output=replace(model.output, one_vs_all=False)).predict(X) - Y
    counts = np.ones(len(Y)) if weights is None else weights
    A = X - np.average(X, axis=0, weights=counts) if model.intercept.any() else X
    slopes, noise = (counts * errors.T) @ A, np.sqrt((counts * errors.T**2) @ A**2)
    rounding = 1e-12 * (counts * np.abs(Y.T)) @ np.abs(A)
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


def _in_units(model: LinearModel, preprocessor: Preprocessor, *, contrasts: bool) -> LinearModel:
    """With `contrasts`, each category is set against its column's commonest, whose weight becomes 0.

    A column's flags add up to 1, so without a penalty only their differences are determined.
    """
    centre, spread = _units(preprocessor)
    weights = model.weights / spread[:, None]
    intercept = model.intercept - centre @ weights
    for flags in _flag_sets(preprocessor) if contrasts and model.intercept.any() else []:
        intercept = intercept + weights[flags[0]]
        weights[flags] = weights[flags] - weights[flags[0]]
    return replace(model, weights=weights, intercept=intercept)


def _flag_sets(preprocessor: Preprocessor) -> list[list[int]]:
    """For each column with a flag for every category, the positions of those, the commonest first."""
    positions = {feature: at for at, feature in enumerate(preprocessor.features)}
    encoders = [each for each in preprocessor.encoding.encoders if isinstance(each, CategoryEncoder)]
    return [[positions[flag] for flag in encoder.flag_features()] for encoder in encoders]


def _units(preprocessor: Preprocessor) -> tuple[Floats, Floats]:
    """The centre and the spread to undo. A softened feature keeps both, and its name shows them."""
    is_plain = np.arange(preprocessor.width) >= preprocessor.scaler.softened
    return np.where(is_plain, preprocessor.centre, 0), np.where(is_plain, preprocessor.spread, 1)


def _feature_names(preprocessor: Preprocessor) -> list[str]:
    """The intercept's first."""
    scaler, names = preprocessor.scaler, [feature.name for feature in preprocessor.features]
    for at in range(scaler.softened):
        names[at] = f"{scaler.softening}(({names[at]} − {scaler.centre[at]:.7g}) / {scaler.spread[at]:.7g})"
    return [INTERCEPT, *(f"{name} (column)" if name == INTERCEPT else name for name in names)]


def _sizes(model: LinearModel) -> list[float]:
    """How far each term moves the score, for sorting. The intercept is put before all."""
    return [math.inf, *np.abs(model.weights).max(axis=1).tolist()]
