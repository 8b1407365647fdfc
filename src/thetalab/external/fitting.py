"""Fitting a user's estimator to one fold's rows, as a family of our own would be."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.external.archive import EstimatorArchive
from thetalab.external.inspection import (
    UNSTORABLE,
    library_of,
    unfitted_copy,
    weight_keyword,
    with_inner,
)
from thetalab.external.model import EstimatorModel, FittedEstimator, blaming, margins
from thetalab.models import Calibrator, Evidence, Fit, FoldRows, ModelSpec, Output
from thetalab.models.support.calibration import calibrate, doubted
from thetalab.objectives import find_loss
from thetalab.resampling import sample

_CALIBRATION_SHARE, _ROWS_CHECKED, _MOST_NOTES = 0.25, 200, 3


class UnstorableError(Exception):
    """What skops gave back is not the estimator that it was given."""


def fit_estimator(estimator: Any, spec: ModelSpec, task: Task, rows: FoldRows) -> Fit:
    """A copy is fitted to each target. It predicts from its stored form, as it will once it is in a file."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        targets = [rows.Y] if task == "multiclass" else np.hsplit(rows.Y, rows.Y.shape[1])
        fitted = tuple(_of_target(estimator, spec, task, rows, Y) for Y in targets)
        model, some = (
            EstimatorModel(spec.name, fitted, Output.for_task(task)),
            sample(len(rows.Y), _ROWS_CHECKED),
        )
        cost = model.cost(model.scores(_take(rows.X, some)), rows.Y[some])
    said = dict.fromkeys(" ".join(str(each.message).split()) for each in caught)
    notes = tuple(f"The estimator {spec.name!r} warned: {text}" for text in said)[:_MOST_NOTES]
    return Fit(model, Evidence("completed", type(estimator).__name__, 0, np.array([cost]), {}, notes, True))


def _of_target(estimator: Any, spec: ModelSpec, task: Task, rows: FoldRows, Y: Floats) -> FittedEstimator:
    everything, shares, classes, calibrator = np.arange(len(Y)), None, None, None
    y: Any = Y[:, 0]
    if task != "regression":
        members = Y if task == "multiclass" else np.hstack([1 - Y, Y])
        counts = np.average(members, axis=0, weights=rows.weights) * len(Y) + 0.5
        # Some libraries want the classes numbered without a gap, and a fold may lack one.
        classes, y = np.unique(members.argmax(axis=1), return_inverse=True)
        shares = counts / counts.sum()
        if len(classes) == 1:
            return FittedEstimator(None, shares, classes)
    fitted, X = _fitted(estimator, spec, rows, y, everything), _take(rows.X, sample(len(Y), _ROWS_CHECKED))
    if classes is not None and not hasattr(fitted, "predict_proba"):
        calibrator = _calibrator(estimator, spec, rows, y)
    with blaming(spec.name, "could not predict"):
        expected = FittedEstimator(None, shares, classes, calibrator).outputs_of(fitted, X)
    with blaming(spec.name, UNSTORABLE):
        found = FittedEstimator(EstimatorArchive.of(fitted), shares, classes, calibrator)
        if not np.allclose(found.outputs(X), expected, equal_nan=True):
            raise UnstorableError("Once stored and read back, it predicts differently")
    return found


def _fitted(estimator: Any, spec: ModelSpec, rows: FoldRows, y: Any, among: Ints) -> Any:
    from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

    if type(estimator) in (MultiOutputClassifier, MultiOutputRegressor):  # Each target has its own already.
        estimator = estimator.estimator
    own = unfitted_copy(spec.name, estimator)
    weights = {} if rows.weights is None else {weight_keyword(spec.name, own): rows.weights[among]}
    with blaming(spec.name, "could not be fitted"):
        for each in with_inner(own):
            each.set_params(**_left_to_us(each, spec.seed))
        own.fit(_take(rows.X, among), y[among], **weights)
        # Threads would add up a forest's trees in any order, and OpenMP's hang in a forked process.
        for each in with_inner(own):
            if each.get_params(deep=False).get("n_jobs") not in (None, 1):
                each.set_params(n_jobs=1)
    return own


def _left_to_us(estimator: Any, seed: int) -> dict[str, Any]:
    """The parameters that the user has not set, and that would make a result vary or spoil the output."""
    given, usual = estimator.get_params(deep=False), {"random_state": seed}
    if library_of(estimator) != "sklearn":  # Elsewhere None is every core, on which the folds run already.
        usual["n_jobs"] = 1
    found = {key: value for key, value in usual.items() if key in given and given[key] is None}
    if library_of(estimator) == "lightgbm" and not given.keys() & {"verbose", "verbosity"}:
        found["verbose"] = -1  # It writes to standard output, where predictions go.
    return found


def _calibrator(estimator: Any, spec: ModelSpec, rows: FoldRows, y: Ints) -> Calibrator:
    """From margins to probabilities, learned on rows that a fit of its own has not seen."""
    assert rows.splitter is not None
    (train, held), count = rows.splitter.holdout(_CALIBRATION_SHARE, spec.seed), int(y.max()) + 1
    seen, inner_y = np.unique(y[train], return_inverse=True)
    held, offsets = held[np.isin(y[held], seen)], np.zeros(count)
    if len(seen) < 2 or not len(held):
        return Calibrator(np.ones((1, count)), offsets)
    renumbered = np.zeros_like(y)
    renumbered[train] = inner_y
    inner = _fitted(estimator, spec, rows, renumbered, train)
    with blaming(spec.name, "could not predict"):
        Z = margins(inner, _take(rows.X, held), len(seen))
    loss, unit = find_loss("softmax"), float(Z.std()) or 1.0
    weights = np.ones(len(held)) if rows.weights is None else rows.weights[held]
    Y = doubted(loss, (y[held, None] == seen).astype(float))
    found = calibrate(loss, Z[None] / unit, Y, weights[:, None], pull=0.1)
    offsets[seen] = found.offsets
    return Calibrator(np.full((1, count), found.slopes[0, 0] / unit), offsets)


def _take(X: Any, rows: Ints) -> Any:
    """A copy, since an estimator may write to what it is given."""
    return X.take(rows).reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]
