"""A model with one or two features, as something to draw."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.dataset import Dataset
from thetalab.data.splits.parts import TRAIN
from thetalab.predictor.predictor import Predictor
from thetalab.report.content import CostSurface, DecisionBoundary, FittedCurve, Grid
from thetalab.trial.result import Result

_STEPS = 100
_MARGIN = 0.05


def fitted_curve(predictor: Predictor, dataset: Dataset) -> FittedCurve | None:
    points, Y = _training_points(predictor, dataset, features=1)
    if points.empty or Y.shape[1] > 1:
        return None
    (feature,) = points.columns
    x = points[feature].to_numpy()
    line = _span(x, 3 * _STEPS, margin=0)
    outputs = predictor.outputs(pd.DataFrame({feature: line}))
    target = predictor.target
    label = target.labels[0] if target.task == "regression" else f"{target.columns[0]} is {target.labels[0]}"
    return FittedCurve(feature, label, x, Y[:, 0], line, outputs[:, 0])


def decision_boundary(predictor: Predictor, dataset: Dataset) -> DecisionBoundary | None:
    points, Y = _training_points(predictor, dataset, features=2)
    if points.empty or predictor.target.task not in ("binary", "multiclass"):
        return None
    first, second = points.columns
    x, y = (_span(points[name].to_numpy(), _STEPS, _MARGIN) for name in (first, second))
    mesh = pd.DataFrame(
        {name: axis.ravel() for name, axis in zip(points.columns, np.meshgrid(x, y), strict=True)}
    )
    decided, actual = (
        flags[:, 0].astype(int) if flags.shape[1] == 1 else flags.argmax(axis=1)
        for flags in (predictor.decide(predictor.outputs(mesh)), Y)
    )
    return DecisionBoundary(
        Grid(first, second, x, y, decided.reshape(_STEPS, _STEPS)), points.to_numpy(), actual
    )


def cost_surface(result: Result, predictor: Predictor, dataset: Dataset) -> CostSurface | None:
    """J over the intercept and the slope of a straight line, around the path that training took."""
    path = result.evidence.path
    if path is None:
        return None
    rows = dataset.rows(TRAIN)
    x, y = predictor.preprocessor.transform(dataset.frame.iloc[rows])[:, 0], dataset.Y[rows, 0]
    reach = np.where(np.ptp(path, axis=0) > 0, np.ptp(path, axis=0), 1.0)
    intercepts, slopes = (
        np.linspace(end - 1.3 * far, end + 1.3 * far, _STEPS)
        for end, far in zip(path[-1], reach, strict=True)
    )
    b, w = np.meshgrid(intercepts, slopes)
    # The mean of (b + w·x − y)², from the moments of x and y.
    squares = (
        (b + w * x.mean() - y.mean()) ** 2 + w**2 * x.var() - 2 * w * np.mean((x - x.mean()) * y) + y.var()
    )
    penalty = result.config.regularization
    l1_share = {"l1": 1.0, "elastic_net": penalty.l1_ratio}.get(penalty.name, 0.0)
    strength = penalty.strength_in_force
    J = squares / 2 + strength / len(y) * (l1_share * np.abs(w) + (1 - l1_share) * w**2 / 2)
    return CostSurface(Grid("intercept θ₀", "slope θ₁", intercepts, slopes, J), path)


def _training_points(predictor: Predictor, dataset: Dataset, features: int) -> tuple[pd.DataFrame, Floats]:
    """The training rows without gaps, if the model reads just this many columns, all numeric."""
    formats, rows = predictor.preprocessor.formats, dataset.rows(TRAIN)
    if [format.storage for format in formats.values()] != ["number"] * features:
        return pd.DataFrame(), dataset.Y[:0]
    points = dataset.frame[list(formats)].iloc[rows]
    whole = points.notna().all(axis=1).to_numpy()
    return points[whole], dataset.Y[rows[whole]]


def _span(values: Floats, steps: int, margin: float) -> Floats:
    extra = margin * np.ptp(values)
    return np.linspace(values.min() - extra, values.max() + extra, steps)
