"""Seeded properties that hold whatever the table looks like. Any NumPy warning fails these."""

import numpy as np
import pandas as pd
import pytest
from models.samples import cost, fitted, table
from outside import CASES
from sklearn.linear_model import LogisticRegression, Ridge

from thetalab.base.errors import UserError
from thetalab.models import OptimizerSpec, PenaltySpec, model_spec

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

EXACT = [
    ("regression", "normal_equation"),
    ("regression", "newton"),
    ("regression", "lbfgs"),
    ("binary", "newton"),
    ("binary", "lbfgs"),
    ("binary", "proximal"),
    ("multiclass", "newton"),
    ("multiclass", "lbfgs"),
]
FAMILIES = [
    ("linear", "regression"),
    ("kernel_ridge", "regression"),
    ("network", "regression"),
    ("logistic", "multilabel"),
    ("one_vs_all", "multiclass"),
    ("softmax", "multiclass"),
    ("network", "multiclass"),
    ("svm_linear", "binary"),
    ("svm_gaussian", "multiclass"),
]
SAME_INFORMATION = {
    "collinear": lambda X: np.column_stack([X, X[:, 0], X[:, 1] - 2 * X[:, 2]]),
    "constant": lambda X: np.column_stack([X, np.full(len(X), 0.1), np.zeros(len(X))]),
    "tiny_and_huge_units": lambda X: X * [1e-9, 1e9, 1, 1, 1],
    "far_from_zero": lambda X: X + [1e7, 0, 0, 0, 0],  # noqa: RUF005
}


def briefly(model, task, X, Y):
    return fitted(task, X, Y, model, OptimizerSpec(max_iter=5 if model == "network" else None))


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("change", SAME_INFORMATION)
@pytest.mark.parametrize(("task", "optimizer"), EXACT)
def test_columns_that_add_no_information_change_no_unpenalised_prediction(task, optimizer, change, seed):
    X, Y = table(task, seed=seed)
    awkward = SAME_INFORMATION[change](X)
    fit = fitted(task, awkward, Y, optimizer=optimizer, penalty="none")
    expected = fitted(task, X, Y, penalty="none").model.predict(X)
    np.testing.assert_allclose(fit.model.predict(awkward), expected, atol=1e-4)
    assert fit.evidence.status == "converged"


@pytest.mark.parametrize("optimizer", ["normal_equation", "newton", "lbfgs"])
def test_ridge_with_more_features_than_rows(optimizer):
    X, Y = table("regression", m=20, n=60)
    model = fitted("regression", X, Y, optimizer=OptimizerSpec(optimizer, tol=1e-9)).model
    np.testing.assert_allclose(model.weights.T, Ridge().fit(X, Y).coef_, atol=1e-6)


def test_unpenalised_least_squares_with_more_features_than_rows_has_the_least_norm():
    X, Y = table("regression", m=20, n=60)
    expected = np.linalg.pinv(X - X.mean(axis=0), rcond=1e-10) @ Y
    np.testing.assert_allclose(fitted("regression", X, Y, penalty="none").model.weights, expected, atol=1e-10)


@pytest.mark.parametrize("optimizer", ["newton", "lbfgs"])
def test_logistic_with_more_features_than_rows(optimizer):
    X, Y = table("binary", m=20, n=60)
    model, peer = (
        fitted("binary", X, Y, optimizer=optimizer).model,
        LogisticRegression(tol=1e-10).fit(X, Y[:, 0]),
    )
    optimum = cost("logistic", X, Y, peer.coef_.T, peer.intercept_, ridge=1)
    assert cost("logistic", X, Y, model.weights, model.intercept, ridge=1) == pytest.approx(optimum, rel=1e-7)


@pytest.mark.parametrize("optimizer", ["auto", "gradient_descent", "lbfgs", "sgd"])
def test_separable_classes_with_no_penalty_have_no_optimum_and_the_fit_says_so(optimizer):
    frame = pd.read_csv(CASES / "14_separable.csv")
    X, Y = frame[["crack_mm"]].to_numpy(), (frame[["grade"]] == "pass").to_numpy(float)
    X = (X - X.mean()) / X.std()
    fit = fitted("binary", X, Y, optimizer=OptimizerSpec(optimizer, max_iter=200), penalty="none")
    assert np.isfinite(fit.model.weights).all()
    assert ((fit.model.predict(X) > 0.5) == Y).all()
    assert fit.evidence.status != "converged"
    assert "no optimum exists" in fit.evidence.notes[0]
    assert "λ > 0" in fit.evidence.notes[0]
    assert fitted("binary", X, Y).evidence.notes == ()


@pytest.mark.parametrize("model", ["softmax", "one_vs_all"])
def test_one_separable_class_among_others_is_reported(model):
    X, Y = table("multiclass")
    assert fitted("multiclass", X, Y, model, penalty="none").evidence.notes == ()
    X[:, 0] += 20 * Y[:, 0]
    assert "separable" in fitted("multiclass", X, Y, model, penalty="none").evidence.notes[0]


@pytest.mark.parametrize(("model", "task"), FAMILIES)
def test_far_rows_give_finite_predictions_and_costs(model, task):
    X, Y = table(task)
    trained = briefly(model, task, X, Y).model
    outputs = trained.predict(1e8 * X)
    assert np.isfinite(outputs).all()
    assert np.isfinite(trained.cost(trained.scores(1e8 * X), Y))
    if task == "multiclass":
        np.testing.assert_allclose(outputs.sum(axis=1), 1)


@pytest.mark.parametrize(
    "part", [np.s_[:1, :], np.s_[:2, :], np.s_[:, :0]], ids=["1 row", "2 rows", "0 features"]
)
@pytest.mark.parametrize(("model", "task"), FAMILIES)
def test_the_smallest_tables(model, task, part):
    X, Y = table(task)
    fit = briefly(model, task, X[part], Y[part[0]])
    assert np.isfinite(fit.model.predict(X[:, part[1]])).all()
    assert fit.evidence.status != "diverged"


@pytest.mark.parametrize("model", ["softmax", "one_vs_all", "svm_linear", "svm_gaussian"])
def test_a_class_with_no_training_row_is_never_predicted(model):
    X, Y = table("multiclass")
    fit = fitted("multiclass", X, np.column_stack([Y, np.zeros(len(Y))]), model)
    assert (fit.model.predict(X).argmax(axis=1) < 3).all()
    assert fit.evidence.status == "converged"


@pytest.mark.parametrize(
    ("model", "optimizer"),
    [("network", "adam"), ("network", "sgd"), ("logistic", "sgd"), ("svm_gaussian", "smo")],
)
def test_the_seed_decides_every_bit(model, optimizer):
    X, Y = table("binary", m=700)
    first, again, other = (
        fitted(
            "binary", X, Y, model_spec(model, seed=seed), OptimizerSpec(optimizer, max_iter=5)
        ).model.predict(X)
        for seed in (1, 1, 2)
    )
    assert first.tobytes() == again.tobytes() != other.tobytes()


@pytest.mark.parametrize(("model", "task"), FAMILIES)
def test_fitting_never_writes_to_its_arguments(model, task):
    X, Y = table(task)
    X.flags.writeable = Y.flags.writeable = False
    assert briefly(model, task, X, Y).model.predict(X).shape == Y.shape


@pytest.mark.parametrize(
    ("task", "spoil", "message"),
    [
        ("regression", lambda X, Y: (X * np.nan, Y), "features hold NaN"),
        ("regression", lambda X, Y: (X * 1e200, Y), "too large to square"),
        ("regression", lambda X, Y: (X, Y + np.inf), "targets hold NaN, infinity"),
        ("regression", lambda X, Y: (X[1:], Y), r"\(119, 5\) and \(120, 2\)"),
        ("regression", lambda X, Y: (X[:0], Y[:0]), "at least 1"),
        ("binary", lambda X, Y: (X, 2 * Y), "must be 0 or 1"),
    ],
)
def test_bad_arrays_are_refused(task, spoil, message):
    with pytest.raises(UserError, match=message):
        fitted(task, *spoil(*table(task)))


def test_a_singular_kernel_asks_for_a_larger_penalty():
    X, Y = table("regression")
    with pytest.raises(UserError, match="Raise regularization"):
        fitted("regression", X, Y, model_spec("kernel_ridge", sigma=1e4), penalty=PenaltySpec("l2", 1e-20))
