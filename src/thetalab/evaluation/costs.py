"""A model's cost row by row, so that two models can be compared on the same rows in a moment."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.evaluation.options import Deviance
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import losses
from thetalab.resampling import units_of


class Excess(NamedTuple):
    """How much more one model costs than another."""

    amount: float
    standard_error: float


def row_costs(
    task: Task, Y: Floats, outputs: Floats, weights: Floats | None = None, deviance: Deviance | None = None
) -> Floats:
    """A value for each row, whose mean is the log loss, the RMSE or the `deviance`."""
    costs = losses(task, Y, np.broadcast_to(outputs, Y.shape), deviance)
    if task == "regression" and not deviance:
        rmse = np.maximum(np.sqrt(np.average(costs, axis=0, weights=weights)), np.finfo(float).tiny)
        # The tangent of the square root at the mean square gives each row's part in the RMSE.
        costs = (costs / rmse + rmse) / 2
    return np.asarray(costs.mean(axis=1))


def costs_on(predictions: Predictions, outputs: Floats) -> Floats:
    """`row_costs` on the rows of `predictions`, of these outputs or of one constant row of rates."""
    outputs = predictions.totals(outputs) if outputs.ndim == 1 else outputs
    return row_costs(predictions.task, predictions.Y, outputs, predictions.weights, predictions.deviance)


def mean_cost(predictions: Predictions, outputs: Floats) -> float:
    return float(np.average(costs_on(predictions, outputs), weights=predictions.weights))


def excess(predictions: Predictions, outputs: Floats, other_costs: Floats) -> Excess:
    """The cost of these outputs less that of another model. A group's rows are one piece of evidence."""
    differences = costs_on(predictions, outputs) - other_costs
    weights = np.ones(len(differences)) if predictions.weights is None else predictions.weights
    amount = float(np.average(differences, weights=weights))
    units = units_of(len(predictions.Y), predictions.groups)
    deviations = np.bincount(units, (differences - amount) * weights / weights.sum())
    return Excess(amount, math.sqrt(np.square(deviations).sum()))


def stretched(predictions: Predictions, factor: float) -> Floats:
    """The outputs, this many times as far from their mean. For classes, it is the log-odds that stretch."""
    task, outputs = predictions.task, predictions.outputs
    if task == "regression":
        rates, weights = replace(predictions, Y=outputs).rates
        centre = np.average(rates, axis=0, weights=weights)
        if not predictions.deviance:
            return predictions.totals(centre + factor * (rates - centre))
        # Counts and claims stretch in their logarithms, and keep their total.
        logs = factor * np.log(np.maximum(rates, np.finfo(float).tiny))
        powers = np.exp(logs - logs.max(axis=0))
        return predictions.totals(powers * centre / np.average(powers, axis=0, weights=weights))
    # The classes go on the last axis, and a label has two.
    shares = outputs if task == "multiclass" else np.stack([1 - outputs, outputs], axis=-1)
    mean = np.average(shares, axis=0, weights=predictions.weights)
    logs, centre = (np.log(np.maximum(each, np.finfo(float).eps)) for each in (shares, mean))
    scores = centre + factor * (logs - centre)
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    shares = odds / odds.sum(axis=-1, keepdims=True)
    return np.asarray(shares if task == "multiclass" else shares[..., 1])
