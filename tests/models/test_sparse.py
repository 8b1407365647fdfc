"""A sparse X gives what the same X gives when dense, and is never made dense."""

import tracemalloc

import numpy as np
import pytest
from models.samples import fitted, table
from scipy import sparse
from sklearn import linear_model

from thetalab.base.errors import UserError
from thetalab.estimators import LinearRegression, LogisticRegression, SupportVectorClassifier
from thetalab.models import OptimizerSpec, PenaltySpec, model_spec

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def mixed_table(task, words=150):
    """Dense columns, one of them constant, then an empty column and rare words."""
    X, Y = table(task)
    rare = np.random.default_rng(0).random((len(X), words)) < 0.03
    return np.column_stack([X, np.full(len(X), 2.0), np.zeros(len(X)), rare]), Y


@pytest.mark.parametrize("weights", [None, np.arange(120) % 4])
@pytest.mark.parametrize(
    ("task", "model", "optimizer", "penalty", "tolerance"),
    [
        ("regression", "linear", "auto", "l2", 1e-5),
        ("regression", model_spec(fit_intercept=False), "auto", "l2", 1e-5),
        ("regression", "linear", "auto", "l1", 1e-6),
        ("binary", model_spec(class_weight="balanced", check_gradient=True), "auto", "l2", 1e-5),
        ("binary", "logistic", "auto", PenaltySpec("l2", 1e-3), 1e-3),
        ("binary", "logistic", "lbfgs", "l2", 1e-4),
        ("binary", "logistic", "auto", "elastic_net", 1e-6),
        ("binary", "logistic", OptimizerSpec("gradient_descent", max_iter=20), "l2", 1e-10),
        ("binary", "logistic", OptimizerSpec("adam", max_iter=5), "l2", 1e-8),
        ("binary", "logistic", OptimizerSpec("sgd", max_iter=5), "l2", 1e-8),
        ("multiclass", "softmax", "auto", "l2", 1e-4),  # The dense fit is by L-BFGS.
        ("multiclass", "one_vs_all", "auto", "l2", 1e-5),
        ("multilabel", "logistic", "auto", "l2", 1e-5),
        ("multiclass", "svm_linear", OptimizerSpec(tol=1e-9), "l2", 1e-3),
        ("binary", "svm_linear", OptimizerSpec("smo", tol=1e-8), "l2", 1e-3),
    ],
)
def test_sparse_and_dense_give_the_same_fit(task, model, optimizer, penalty, tolerance, weights):
    X, Y = mixed_table(task)
    rows = sparse.csr_array(X)
    ours, dense = (fitted(task, each, Y, model, optimizer, penalty, weights=weights) for each in (rows, X))
    np.testing.assert_allclose(ours.model.scores(rows), dense.model.scores(X), atol=tolerance)
    assert ours.evidence.status == dense.evidence.status


@pytest.mark.parametrize(
    ("task", "model", "penalty"),
    [
        ("regression", "linear", "none"),
        ("regression", model_spec(loss="poisson"), "l2"),
        ("multiclass", "softmax", "none"),
        ("binary", "svm_linear", "l2"),
        ("binary", "svm_linear", PenaltySpec("l2", 1e4)),
        ("binary", "svm_linear", PenaltySpec("l2", 1e-3)),
    ],
)
def test_unscaled_columns_in_a_sparse_matrix_reach_the_optimum(task, model, penalty):
    X, Y = table(task)
    X, Y = X * [1, 1e3, 1e-2, 30, 1] + [2000, 0, 0, 0, 0], np.abs(Y)
    ours, dense = (
        fitted(task, each, Y, model, penalty=penalty).evidence for each in (sparse.csr_array(X), X)
    )
    assert ours.status == "converged"
    assert ours.cost_history[-1] == pytest.approx(dense.cost_history[-1], rel=2e-5)


@pytest.mark.parametrize("model", ["logistic", "svm_linear"])
def test_a_matrix_with_no_entries_gives_the_commoner_class(model):
    X, Y = sparse.csr_array((50, 9)), (np.arange(50) < 35).astype(float)[:, None]
    assert (fitted("binary", X, Y, model).model.predict(X) > 0.6).all()


@pytest.mark.parametrize("form", [sparse.csc_matrix, sparse.coo_array, sparse.lil_array])
def test_any_format_and_type_is_taken(form):
    X, Y = mixed_table("binary")
    counts = X.round().astype(np.int8) * 20
    ours, dense = (fitted("binary", each, Y).model for each in (form(counts), counts))
    np.testing.assert_allclose(ours.predict(form(counts)), dense.predict(counts), atol=1e-4)


def test_entries_that_are_stored_twice_add_up_and_stay_as_they_were():
    X, Y = table("binary")
    halves = sparse.csr_array((np.tile(X / 2, 2).ravel(), np.tile(np.arange(5), 240), np.arange(121) * 10))
    np.testing.assert_allclose(
        fitted("binary", halves, Y).model.weights, fitted("binary", X, Y).model.weights, atol=1e-5
    )
    assert halves.nnz == 1200


@pytest.mark.parametrize(
    "estimator",
    [
        LinearRegression(),
        LogisticRegression(),
        LogisticRegression(penalty="l1"),
        SupportVectorClassifier("linear"),
    ],
)
def test_nothing_is_made_dense(estimator):
    rng = np.random.default_rng(0)
    X = sparse.random_array((2000, 20_000), density=5e-4, format="csr", random_state=rng)
    y = (X @ rng.normal(size=20_000) > 0).astype(float)
    tracemalloc.start()
    estimator.fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * 2000 * 20_000 / 20


def test_the_optimum_is_scikit_learns():
    X, Y = mixed_table("multiclass")
    X, y = sparse.csr_matrix(X), Y.argmax(axis=1)
    theirs = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y)
    np.testing.assert_allclose(LogisticRegression().fit(X, y).coef_, theirs.coef_, atol=1e-5)


@pytest.mark.parametrize(
    ("task", "model", "optimizer", "message"),
    [
        ("binary", "network", "auto", "model=network cannot take sparse.*model=logistic.*model=svm_linear"),
        ("regression", "kernel_ridge", "auto", "cannot take sparse features. Use model=linear"),
        ("regression", "linear", "normal_equation", "cannot take sparse.*optimizer=newton_cg"),
        ("binary", "logistic", "newton", "cannot take sparse.*optimizer=newton_cg"),
        ("binary", "svm_linear", "interior_point", "cannot take sparse.*optimizer=augmented_lagrangian"),
    ],
)
def test_what_cannot_take_it_names_what_can(task, model, optimizer, message):
    X, Y = table(task)
    with pytest.raises(UserError, match=message):
        fitted(task, sparse.csr_array(X), Y, model, optimizer)


def test_a_gap_in_a_sparse_matrix_is_refused():
    X, Y = table("binary")
    X[3, 2] = np.nan
    with pytest.raises(UserError, match="NaN"):
        fitted("binary", sparse.csr_array(X), Y)
