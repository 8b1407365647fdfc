"""What a run is judged by when there is no other run: one quick, flexible fit to the same rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.base.ordering import stratified_order
from thetalab.base.threads import threads_for
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.stepwise import select_terms
from thetalab.evaluation.costs import row_costs
from thetalab.features.matrices import Fold, Part, fit_preprocessor
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.models.families import model_spec
from thetalab.models.fitting import fit_path
from thetalab.models.specs import OptimizerSpec, PenaltySpec
from thetalab.resampling.parts import TRAIN

_MOST_ROWS = 2000
_PENALTY = PenaltySpec("l2", 0.3)
# A reference need not be exact, and this bounds its time with many classes.
_OPTIMIZER = OptimizerSpec("lbfgs", max_iter=40)


class QuickFit(NamedTuple):
    rows: Ints
    """The held-out rows that it answered, as positions in the data set. Of a large table, a sample."""
    row_costs: Floats
    train_cost: float
    """Its log loss or RMSE on the rows that it learned from."""
    constant: Floats
    """The mean target of the training rows: the answer to beat."""
    polynomial: bool
    """Whether squares and products served it better than other bends did."""
    found_pattern: bool = False
    """Whether its training rows show a pattern beyond doubt."""


def quick_fit(dataset: Dataset, own: FeatureOptions, cuts: Sequence[tuple[Ints, Ints]]) -> QuickFit | None:
    """A linear model of a few bends and products of the run's columns, unless they cannot be encoded."""
    features = FeatureOptions(keep=own.keep, drop=own.drop, engineered=own.engineered, text=own.text)
    with suppress(UserError):
        return _cross_fit(features, dataset, cuts)
    return None


def _cross_fit(features: FeatureOptions, dataset: Dataset, cuts: Sequence[tuple[Ints, Ints]]) -> QuickFit:
    task = dataset.target.task
    rows: list[Ints] = []
    outputs, train_costs = [], []
    # With split=time the last folds have learned from the most rows.
    for cut in reversed(cuts):
        train, val = (_sample(dataset, part) for part in cut)
        fold = Fold.of(
            dataset, fit_preprocessor(dataset, train, features, ScalingOptions(), sparse=False), train, val
        )
        with threads_for(fold.train.X):
            terms = select_terms(np.vstack([fold.train.X, fold.val.X]), fold.train.Y, fold.train.weights)
            seen, unseen = np.split(_fit_and_answer(task, terms.values, fold.train), [len(train)])
        rows.append(val)
        outputs.append(unseen)
        train_costs.append(_cost(task, fold.train.Y, seen, fold.train.weights))
        if sum(map(len, rows)) >= _MOST_ROWS / 2:
            break
    held = np.concatenate(rows)
    costs = row_costs(task, dataset.Y[held], np.vstack(outputs), dataset.weights_of(held))
    learned = dataset.rows(TRAIN)
    constant = np.average(dataset.Y[learned], axis=0, weights=dataset.weights_of(learned))
    return QuickFit(held, costs, float(np.mean(train_costs)), constant, terms.polynomial, terms.beyond_chance)


def _sample(dataset: Dataset, rows: Ints) -> Ints:
    if dataset.weights is not None:
        rows = rows[dataset.weights[rows] > 0]
    if len(rows) <= _MOST_ROWS:
        return rows
    return np.sort(rows[stratified_order(dataset.target.task, dataset.Y[rows], 0)[:_MOST_ROWS]])


def _fit_and_answer(task: Task, X: Floats, train: Part) -> Floats:
    """The outputs on every row of X, which begins with the training rows."""
    optimizer = OptimizerSpec() if task == "regression" else _OPTIMIZER
    weights = None if train.weights is None else train.weights / train.weights.mean()
    (fit,) = fit_path(task, X[: len(train.Y)], train.Y, model_spec(), optimizer, [_PENALTY], weights=weights)
    return fit.model.predict(X)


def _cost(task: Task, Y: Floats, outputs: Floats, weights: Floats | None) -> float:
    return float(np.average(row_costs(task, Y, outputs, weights), weights=weights))
