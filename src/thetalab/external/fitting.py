"""Fitting a user's estimator to one fold's rows, as a family of our own would be."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.base.wording import quoted
from thetalab.data.columns.categories import known_spellings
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


def fit_estimator(
    estimator: Any, spec: ModelSpec, task: Task, rows: FoldRows, labels: Sequence[Sequence[Any]]
) -> Fit:
    """A copy is fitted to each target. It predicts from its stored form, as it will once it is in a file.

    `labels` has each target's classes as the table gave them, in Y's order.
    """
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        targets = [rows.Y] if task == "multiclass" else np.hsplit(rows.Y, rows.Y.shape[1])
        pairs = zip(targets, labels or [()] * len(targets), strict=True)
        fitted = tuple(_of_target(estimator, spec, rows, Y, own) for Y, own in pairs)
        model, some = (
            EstimatorModel(spec.name, fitted, Output.for_task(task)),
            sample(len(rows.Y), _ROWS_CHECKED),
        )
        cost = model.cost(model.scores(_take(rows.X, some)), rows.Y[some])
    said = dict.fromkeys(" ".join(str(each.message).split()) for each in caught)
    notes = tuple(f"The estimator {spec.name!r} warned: {text}" for text in said)[:_MOST_NOTES]
    return Fit(model, Evidence("completed", type(estimator).__name__, 0, np.array([cost]), {}, notes, True))


def _of_target(
    estimator: Any, spec: ModelSpec, rows: FoldRows, Y: Floats, labels: Sequence[Any]
) -> FittedEstimator:
    everything, shares, classes, calibrator = np.arange(len(Y)), None, None, None
    y: Any = Y[:, 0]
    if labels:
        members = Y if Y.shape[1] > 1 else np.hstack([1 - Y, Y])
        counts = np.average(members, axis=0, weights=rows.weights) * len(Y) + 0.5
        # In scikit-learn's order, whichever class is our positive one, or its parameters would mean others.
        order = sorted(range(len(labels)), key=lambda at: (isinstance(labels[at], str), labels[at]))
        y, labels = members[:, order].argmax(axis=1), [labels[at] for at in order]
        classes, shares = np.array(order)[np.unique(y)], counts / counts.sum()
        if len(classes) == 1:
            return FittedEstimator(None, shares, classes)
    fitted = _fitted(estimator, spec, rows, y, labels, everything)
    X = _take(rows.X, sample(len(Y), _ROWS_CHECKED))
    if classes is not None and not hasattr(fitted, "predict_proba"):
        calibrator = _calibrator(estimator, spec, rows, y, labels)
    with blaming(spec.name, "could not predict"):
        expected = FittedEstimator(None, shares, classes, calibrator).outputs_of(fitted, X)
    with blaming(spec.name, UNSTORABLE):
        found = FittedEstimator(EstimatorArchive.of(fitted), shares, classes, calibrator)
        if not np.allclose(found.outputs(X), expected, equal_nan=True):
            raise UnstorableError("Once stored and read back, it predicts differently")
    return found


def _fitted(
    estimator: Any, spec: ModelSpec, rows: FoldRows, y: Any, labels: Sequence[Any], among: Ints
) -> Any:
    """For classes, y is each row's place among the `labels`."""
    from sklearn.multioutput import MultiOutputClassifier, MultiOutputRegressor

    if type(estimator) in (MultiOutputClassifier, MultiOutputRegressor):  # Each target has its own already.
        estimator = estimator.estimator
    own = unfitted_copy(spec.name, estimator)
    weights = {} if rows.weights is None else {weight_keyword(spec.name, own): rows.weights[among]}
    # Some libraries want the classes numbered without a gap, and these rows may lack one.
    seen, y = np.unique(y[among], return_inverse=True) if labels else (np.arange(0), y[among])
    with blaming(spec.name, "could not be fitted"):
        for each in with_inner(own):
            each.set_params(**_left_to_us(each, spec.seed))
            if labels and isinstance(given := each.get_params(deep=False).get("class_weight"), dict):
                by_place = _by_place(spec.name, given, labels)
                each.set_params(class_weight=dict(enumerate(by_place.get(at, 1) for at in seen.tolist())))
        own.fit(_take(rows.X, among), y, **weights)
        # Threads would add up a forest's trees in any order, and OpenMP's hang in a forked process.
        for each in with_inner(own):
            if each.get_params(deep=False).get("n_jobs") not in (None, 1):
                each.set_params(n_jobs=1)
    return own


def _by_place(name: str, weights: dict[Any, float], labels: Sequence[Any]) -> dict[int, float]:
    """Keyed by labels, or by their places, as an estimator inside an ensemble knows them."""
    texts = list(map(str, labels))
    named = known_spellings(list(map(str, weights)), texts)
    if set(named) <= set(texts):
        return dict(zip(map(texts.index, named), weights.values(), strict=True))
    if weights.keys() <= set(range(len(labels))):
        return weights
    raise UserError(
        f"The class_weight of the estimator {name!r} names {quoted(named)}, but the classes are "
        f"{quoted(texts)}."
    )


def _left_to_us(estimator: Any, seed: int) -> dict[str, Any]:
    """The parameters that would make a result vary or spoil the output, unless they are the user's choice."""
    given, usual = estimator.get_params(deep=False), {"random_state": seed}
    if library_of(estimator) != "sklearn":  # Elsewhere None is every core, on which the folds run already.
        usual["n_jobs"] = 1
    found: dict[str, Any] = {key: usual[key] for key in usual if key in given and given[key] is None}
    if library_of(estimator) == "lightgbm" and not given.keys() & {"verbose", "verbosity"}:
        found["verbose"] = -1  # It writes to standard output, where predictions go.
    if "decision_function_shape" in given:
        found["decision_function_shape"] = "ovr"  # The same model, with a margin for each class and not pair.
    return found


def _calibrator(
    estimator: Any, spec: ModelSpec, rows: FoldRows, y: Ints, labels: Sequence[Any]
) -> Calibrator:
    """From margins to probabilities, learned on rows that a fit of its own has not seen."""
    assert rows.splitter is not None
    train, held = rows.splitter.holdout(_CALIBRATION_SHARE, spec.seed)
    known, seen = np.unique(y), np.unique(y[train])
    held, offsets = held[np.isin(y[held], seen)], np.zeros(count := len(known))
    if len(seen) < 2 or not len(held):
        return Calibrator(np.ones((1, count)), offsets)
    inner = _fitted(estimator, spec, rows, y, labels, train)
    with blaming(spec.name, "could not predict"):
        Z = margins(inner, _take(rows.X, held), len(seen))
    loss, unit = find_loss("softmax"), float(Z.std()) or 1.0
    weights = np.ones(len(held)) if rows.weights is None else rows.weights[held]
    Y = doubted(loss, (y[held, None] == seen).astype(float))
    found = calibrate(loss, Z[None] / unit, Y, weights[:, None], pull=0.1)
    offsets[known.searchsorted(seen)] = found.offsets
    return Calibrator(np.full((1, count), found.slopes[0, 0] / unit), offsets)


def _take(X: Any, rows: Ints) -> Any:
    """A copy, since an estimator may write to what it is given."""
    return X.take(rows).reset_index(drop=True) if isinstance(X, pd.DataFrame) else X[rows]
