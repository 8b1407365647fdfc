"""A row's weight counts as that many copies of the row."""

import numpy as np
import pytest
from models.samples import fitted, table
from sklearn import kernel_ridge, linear_model, svm

from thetalab import estimators
from thetalab.base.errors import UserError
from thetalab.models import OptimizerSpec, model_spec

COUNTS = np.random.default_rng(0).integers(0, 5, 120)
SMALL_NETWORK = model_spec("network", hidden=(4,), activation="tanh", early_stopping=False)


@pytest.mark.parametrize(
    ("task", "model", "optimizer", "penalty", "tolerance"),
    [
        ("regression", "linear", "auto", "l2", 1e-10),
        ("regression", "linear", "auto", "none", 1e-10),
        ("regression", "linear", "lbfgs", "l2", 1e-5),
        ("regression", "linear", "auto", "elastic_net", 1e-5),
        ("regression", model_spec(fit_intercept=False), "auto", "l2", 1e-10),
        ("regression", "kernel_ridge", "auto", "l2", 1e-10),
        ("regression", SMALL_NETWORK, OptimizerSpec("lbfgs", max_iter=10), "l2", 1e-8),
        ("binary", "logistic", OptimizerSpec("gradient_descent", max_iter=20), "l2", 1e-10),
        ("binary", "logistic", "auto", "l1", 1e-5),
        ("multilabel", model_spec(class_weight="balanced"), "auto", "l2", 1e-8),
        ("multiclass", model_spec(class_weight=(1, 2, 3)), "auto", "l2", 1e-8),
        ("multiclass", SMALL_NETWORK, OptimizerSpec("lbfgs", max_iter=10), "l2", 1e-8),
        ("binary", "svm_linear", OptimizerSpec(tol=1e-10), "l2", 1e-5),
        ("multiclass", "svm_gaussian", OptimizerSpec(tol=1e-8), "l2", 1e-4),
    ],
)
def test_weights_give_the_fit_of_repeated_rows(task, model, optimizer, penalty, tolerance):
    X, Y = table(task)
    weighted = fitted(task, X, Y, model, optimizer, penalty, weights=COUNTS)
    repeated = fitted(task, X.repeat(COUNTS, 0), Y.repeat(COUNTS, 0), model, optimizer, penalty)
    np.testing.assert_allclose(weighted.model.scores(X), repeated.model.scores(X), atol=tolerance)
    assert weighted.evidence.cost_history[-1] == pytest.approx(repeated.evidence.cost_history[-1], rel=1e-6)


@pytest.mark.parametrize("shape", ["wide", "collinear", "far from the origin"])
def test_every_route_of_the_normal_equation_counts_the_weights(shape):
    X, Y = table("regression", n=200 if shape == "wide" else 5)
    X = {"wide": X, "collinear": X[:, [0, 1, 2, 0]], "far from the origin": X + 1000}[shape]
    penalty = "none" if shape == "collinear" else "l2"
    weighted = fitted("regression", X, Y, penalty=penalty, weights=COUNTS).model
    repeated = fitted("regression", X.repeat(COUNTS, 0), Y.repeat(COUNTS, 0), penalty=penalty).model
    np.testing.assert_allclose(weighted.weights, repeated.weights, atol=1e-9)


@pytest.mark.parametrize(
    ("task", "ours", "theirs"),
    [
        ("regression", estimators.LinearRegression(3), linear_model.Ridge(3)),
        (
            "regression",
            estimators.KernelRidge(3, sigma=2, fit_intercept=False),
            kernel_ridge.KernelRidge(3, kernel="rbf", gamma=1 / 8),
        ),
        ("binary", estimators.LogisticRegression(2), linear_model.LogisticRegression(C=0.5, tol=1e-10)),
        ("binary", estimators.SupportVectorClassifier(sigma=2, tol=1e-8), svm.SVC(gamma=1 / 8, tol=1e-8)),
    ],
)
def test_sample_weight_means_what_it_does_in_scikit_learn(task, ours, theirs):
    (X, Y), weights = table(task), np.random.default_rng(0).exponential(3, 120)
    method = "predict" if task == "regression" else "decision_function"
    answers = [getattr(each.fit(X, Y[:, 0], sample_weight=weights), method)(X) for each in (ours, theirs)]
    np.testing.assert_allclose(*answers, atol=1e-4)


def test_mini_batches_follow_the_heavier_rows():
    X, Y = table("binary", m=300)
    both_ways, weights = np.append(Y, 1 - Y), np.repeat([1, 9], 300)
    network = estimators.NeuralNetworkClassifier(hidden=8, max_iter=30, tol=0)
    assert network.fit(np.vstack([X, X]), both_ways, weights).score(X, 1 - Y[:, 0]) > 0.7


def test_support_vectors_are_numbered_among_all_the_rows():
    X, Y = table("binary")
    machine = estimators.SupportVectorClassifier().fit(X, Y[:, 0], COUNTS)
    np.testing.assert_array_equal(X[machine.support_], machine.model_.margins.landmarks)


@pytest.mark.parametrize(
    ("weights", "message"),
    [
        (COUNTS[1:], "each of the 120"),
        (COUNTS - 1, "0 or more"),
        (COUNTS * np.nan, "0 or more"),
        (0 * COUNTS, "zero"),
    ],
)
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(UserError, match=message):
        fitted("binary", *table("binary"), weights=weights)
