"""A model with one or two features, as something to draw."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.config.sections import PenaltyOptions
from thetalab.data.dataset import Dataset
from thetalab.models.linear import LinearObjective
from thetalab.models.specs import PenaltySpec
from thetalab.objectives.examples import Examples
from thetalab.objectives.loss import find_loss
from thetalab.predictor.predictor import Predictor
from thetalab.report.content.parts import CostSurface, DecisionBoundary, FittedCurve, Grid
from thetalab.resampling.parts import TRAIN
from thetalab.resampling.splitter import sample
from thetalab.training.result import Result

_STEPS = 100
_SURFACE_STEPS, _SURFACE_ROWS = 37, 5000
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
    path, (member, *others) = result.evidence.path, predictor.members
    if path is None or others or member.target_scale or result.config.get("model.loss"):
        return None
    rows = dataset.rows(TRAIN)
    X, Y = member.preprocessor.transform(dataset.frame.iloc[rows]), dataset.Y[rows]
    reach = np.where(np.ptp(path, axis=0) > 0, np.ptp(path, axis=0), 1.0)
    intercepts, slopes = (
        np.linspace(end - 1.3 * far, end + 1.3 * far, _SURFACE_STEPS)
        for end, far in zip(path[-1], reach, strict=True)
    )
    # A row's weight counts as that many rows, as it does in training.
    weights, spec = dataset.weights_of(rows), PenaltyOptions(**result.config.settings["regularization"])
    mean = 1.0 if weights is None else float(weights.mean())
    examples = Examples(X, Y, None if weights is None else weights[:, None] / mean)
    penalty = PenaltySpec(spec.name, spec.strength / mean, spec.l1_ratio).build()
    some = examples.take(sample(len(rows), _SURFACE_ROWS))
    objective = LinearObjective(examples, find_loss("squared"), penalty)
    J = np.array([[objective.evaluate(np.array([b, w]), some)[0] for b in intercepts] for w in slopes])
    return CostSurface(Grid("intercept θ₀", "slope θ₁", intercepts, slopes, J), path)


def _training_points(predictor: Predictor, dataset: Dataset, features: int) -> tuple[pd.DataFrame, Floats]:
    """The training rows without gaps, if the model reads just this many columns, all numeric."""
    formats, rows = predictor.formats, dataset.rows(TRAIN)
    if [format.storage for format in formats.values()] != ["number"] * features:
        return pd.DataFrame(), dataset.Y[:0]
    points = dataset.frame[list(formats)].iloc[rows]
    whole = points.notna().all(axis=1).to_numpy()
    return points[whole], dataset.Y[rows[whole]]


def _span(values: Floats, steps: int, margin: float) -> Floats:
    extra = margin * np.ptp(values)
    return np.linspace(values.min() - extra, values.max() + extra, steps)
