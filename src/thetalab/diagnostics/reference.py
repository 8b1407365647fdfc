"""What a run is judged by when there is no other run: one quick, flexible fit to the same rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.base.threads import threads_for
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.quick_model import QuickModel
from thetalab.evaluation.costs import row_costs
from thetalab.evaluation.options import Deviance, loss_of
from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.resampling import TRAIN

_MOST_ROWS = 2000


class QuickFit(NamedTuple):
    rows: Ints
    """The held-out rows that it predicted, as positions in the data set. Of a large table, a sample."""
    row_costs: Floats
    train_cost: float
    """Its log loss, RMSE or deviance on the rows that it learned from."""
    constant: Floats
    """The mean target of the training rows, per unit of exposure: the prediction to beat."""
    polynomial: bool
    """Whether squares and products served it better than piecewise-linear encodings did."""
    found_pattern: bool = False
    """Whether its training rows show a pattern beyond doubt."""


def quick_features(own: FeatureOptions) -> FeatureOptions:
    """What the quick model takes from a run's features. Runs that agree in this share one quick fit."""
    return FeatureOptions(keep=own.keep, drop=own.drop, engineered=own.engineered, text=own.text)


def quick_fit(
    dataset: Dataset, own: FeatureOptions, cuts: Sequence[tuple[Ints, Ints]], deviance: Deviance | None = None
) -> QuickFit | None:
    """The quick model on the run's columns and rows, unless the columns cannot be encoded."""
    features = quick_features(own)
    task, rows, outputs, train_costs = dataset.target.task, [], [], []
    rates = dataset.per_exposure

    def costs_of(among: Ints, predicted: Floats) -> Floats:
        totals = predicted if dataset.exposure is None else predicted * dataset.exposure[among]
        return row_costs(task, dataset.Y[among], totals, dataset.weights_of(among), deviance)

    # With split=time the last folds have learned from the most rows.
    for cut in reversed(cuts):
        train, val = (part[dataset.splitter.take(part).sample(_MOST_ROWS)] for part in cut)
        if not (
            found := quick_predictions(rates, features, task, train, val, deviance and loss_of(deviance))
        ):
            return None
        (model, seen, unseen), weights = found, dataset.weights_of(train)
        rows.append(val)
        outputs.append(unseen)
        train_costs.append(np.average(costs_of(train, seen), weights=weights))
        if sum(map(len, rows)) >= _MOST_ROWS / 2:
            break
    held, learned = np.concatenate(rows), dataset.rows(TRAIN)
    costs = costs_of(held, np.vstack(outputs))
    constant = np.average(rates.Y[learned], axis=0, weights=rates.weights_of(learned))
    return QuickFit(held, costs, float(np.mean(train_costs)), constant, model.polynomial, model.is_sure)


def quick_predictions(
    dataset: Dataset, features: FeatureOptions, task: Task, train: Ints, val: Ints, loss: str | None = None
) -> tuple[QuickModel, Floats, Floats] | None:
    """The quick model of `train`, and its outputs on both sets of rows. None if no column is usable."""
    with suppress(UserError):
        preprocessor = fit_preprocessor(dataset, train, features, ScalingOptions(), sparse=False)
        fold = Fold.of(dataset, preprocessor, train, val)
        with threads_for(X := np.asarray(fold.train.X)):
            model = QuickModel.fit(task, X, fold.train.Y, fold.train.weights, loss)
            return model, model.predict(X), model.predict(np.asarray(fold.val.X))
    return None
