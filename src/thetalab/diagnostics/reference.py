"""What a run is judged by when there is no other run: one quick, flexible fit to the same rows."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.threads import threads_for
from thetalab.data.dataset import Dataset
from thetalab.diagnostics.quick_model import QuickModel
from thetalab.evaluation.costs import row_costs
from thetalab.features.matrices import Fold, fit_preprocessor
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.resampling.parts import TRAIN

_MOST_ROWS = 2000


class QuickFit(NamedTuple):
    rows: Ints
    """The held-out rows that it predicted, as positions in the data set. Of a large table, a sample."""
    row_costs: Floats
    train_cost: float
    """Its log loss or RMSE on the rows that it learned from."""
    constant: Floats
    """The mean target of the training rows: the prediction to beat."""
    polynomial: bool
    """Whether squares and products served it better than piecewise-linear encodings did."""
    found_pattern: bool = False
    """Whether its training rows show a pattern beyond doubt."""


def quick_fit(dataset: Dataset, own: FeatureOptions, cuts: Sequence[tuple[Ints, Ints]]) -> QuickFit | None:
    """The quick model on the run's columns and rows, unless the columns cannot be encoded."""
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
            model = QuickModel.fit(task, np.asarray(fold.train.X), fold.train.Y, fold.train.weights)
            seen, unseen = (model.predict(np.asarray(part.X)) for part in (fold.train, fold.val))
        rows.append(val)
        outputs.append(unseen)
        own = row_costs(task, fold.train.Y, seen, fold.train.weights)
        train_costs.append(np.average(own, weights=fold.train.weights))
        if sum(map(len, rows)) >= _MOST_ROWS / 2:
            break
    held = np.concatenate(rows)
    costs = row_costs(task, dataset.Y[held], np.vstack(outputs), dataset.weights_of(held))
    learned = dataset.rows(TRAIN)
    constant = np.average(dataset.Y[learned], axis=0, weights=dataset.weights_of(learned))
    return QuickFit(
        held, costs, float(np.mean(train_costs)), constant, model.polynomial, model.evidence > 1.5
    )


def _sample(dataset: Dataset, rows: Ints) -> Ints:
    return rows[dataset.splitter.take(rows).sample(_MOST_ROWS)]
