"""Every convex model, with every optimizer and penalty that it accepts, against scikit-learn's optimum."""

from functools import cache
from itertools import product

import numpy as np
import pytest
from models.samples import cost, fitted, rings, table, with_sigma
from sklearn import kernel_ridge, linear_model, svm
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import KernelCenterer

from thetalab.base.errors import UserError
from thetalab.models import OptimizerSpec, PenaltySpec, check_pairing, model_spec
from thetalab.optimizers import optimizer_names
from thetalab.resampling import sample

STRENGTH, SIGMA = 3.0, 2.0
GAMMA = 1 / (2 * SIGMA**2)
# How far J may be above the optimum, as a share of it, with each optimizer's default settings.
TOLERANCES = {
    "normal_equation": 1e-12,
    "newton": 1e-9,
    "newton_cg": 1e-9,
    "lbfgs": 1e-9,
    "proximal": 1e-9,
    "gradient_descent": 1e-7,
    "interior_point": 1e-6,
    "sgd": 1e-5,
    "adam": 1e-5,
    "smo": 1e-4,
    "augmented_lagrangian": 1e-5,
}
# Each penalty's λ for ½ Σ w² and for Σ |w|.
PENALTIES = {"none": (0, 0), "l2": (3, 0), "l1": (0, 3), "elastic_net": (2.25, 0.75)}
LOSSES = {
    ("linear", "regression"): "squared",
    ("logistic", "binary"): "logistic",
    ("logistic", "multilabel"): "logistic",
    ("one_vs_all", "multiclass"): "logistic",
    ("softmax", "multiclass"): "softmax",
    ("svm_linear", "binary"): "hinge",
    ("svm_linear", "multiclass"): "hinge",
    ("svm_linear", "multilabel"): "hinge",
    ("svm_gaussian", "binary"): "hinge",
    ("svm_gaussian", "multiclass"): "hinge",
    ("svm_gaussian", "multilabel"): "hinge",
    ("kernel_ridge", "regression"): "squared",
}
WITH_KERNEL = ("svm_gaussian", "kernel_ridge")


def accepted(model, task, optimizer, penalty):
    try:
        check_pairing(model_spec(model), OptimizerSpec(optimizer), PenaltySpec(penalty), task)
    except UserError:
        return False
    return True


GRID = [
    (*pair, optimizer, penalty)
    for pair, optimizer, penalty in product(LOSSES, optimizer_names(), PENALTIES)
    if accepted(*pair, optimizer, penalty)
]


def linear_reference(loss, X, Y, ridge, lasso):
    """scikit-learn's (W, b)."""
    total = ridge + lasso
    if loss == "hinge":
        peer = svm.SVC(kernel="linear", C=1 / ridge, tol=1e-8)
    elif loss == "squared" and lasso:
        peer = linear_model.ElasticNet(total / len(X), l1_ratio=lasso / total, tol=1e-12)
    elif loss == "squared":
        peer = linear_model.Ridge(ridge)
    else:
        solver = {"solver": "saga", "l1_ratio": lasso / total} if lasso else {"solver": "newton-cg"}
        C = 1 / total if total else np.inf
        peer = linear_model.LogisticRegression(C=C, tol=1e-10, max_iter=10_000, random_state=0, **solver)
    targets = [Y.argmax(axis=1)] if loss == "softmax" else Y.T
    fits = [(peer.fit(X, y).coef_.copy(), np.copy(peer.intercept_)) for y in targets]
    return np.vstack([W for W, _ in fits]).T, np.hstack([b for _, b in fits])


def kernel_reference(loss, X, Y, ridge):
    """scikit-learn's (A, b), with a row of A for each training row."""
    if loss == "squared":  # Centring in the kernel's feature space stands in for an intercept.
        K = rbf_kernel(X, gamma=GAMMA)
        peer = kernel_ridge.KernelRidge(ridge, kernel="precomputed")
        A = peer.fit(KernelCenterer().fit_transform(K), Y - Y.mean(axis=0)).dual_coef_
        return A, (Y - K @ A).mean(axis=0)
    A, b = np.zeros_like(Y), np.zeros(Y.shape[1])
    for column, y in enumerate(Y.T):
        peer = svm.SVC(C=1 / ridge, gamma=GAMMA, tol=1e-8).fit(X, y)
        A[peer.support_, column], b[column] = peer.dual_coef_[0], peer.intercept_[0]
    return A, b


def kernel_cost(loss, X, Y, landmarks, A, b, ridge):
    norm = np.vdot(A, rbf_kernel(landmarks, gamma=GAMMA) @ A)
    return cost(loss, rbf_kernel(X, landmarks, gamma=GAMMA), Y, A, b) + ridge * norm / (2 * len(X))


@cache
def optimum(model, task, penalty):
    (X, Y), loss = table(task), LOSSES[model, task]
    if model in WITH_KERNEL:
        return kernel_cost(loss, X, Y, X, *kernel_reference(loss, X, Y, STRENGTH), STRENGTH)
    return cost(loss, X, Y, *linear_reference(loss, X, Y, *PENALTIES[penalty]), *PENALTIES[penalty])


@pytest.mark.parametrize(("model", "task", "optimizer", "penalty"), GRID)
def test_reaches_the_optimum(model, task, optimizer, penalty):
    (X, Y), loss = table(task), LOSSES[model, task]
    fit = fitted(task, X, Y, with_sigma(model, sigma=SIGMA), optimizer, PenaltySpec(penalty, STRENGTH, 0.25))
    ours = getattr(fit.model, "margins", fit.model)
    if model in WITH_KERNEL:
        reached = kernel_cost(loss, X, Y, ours.landmarks, ours.coefficients, ours.intercept, STRENGTH)
    else:
        reached = cost(loss, X, Y, ours.weights, ours.intercept, *PENALTIES[penalty])
    assert reached == pytest.approx(optimum(model, task, penalty), rel=TOLERANCES[optimizer])
    assert fit.evidence.status == "converged"
    assert fit.evidence.cost_history[-1] == pytest.approx(
        reached, rel=1e-2 if fit.evidence.stochastic else 1e-9
    )


def test_the_grid_covers_every_optimizer():
    assert {optimizer for _, _, optimizer, _ in GRID} == set(TOLERANCES)


@pytest.mark.parametrize(("model", "task"), [("linear", "regression"), ("logistic", "binary")])
@pytest.mark.parametrize("name", ["l1", "elastic_net"])
def test_l1_zeroes_exactly_the_weights_that_scikit_learn_does(model, task, name):
    X, Y = table(task, n=12)
    fit = fitted(task, X, Y, model, penalty=PenaltySpec(name, 10 if task == "binary" else 30))
    shares = np.array([0, 1] if name == "l1" else [0.5, 0.5]) * (10 if task == "binary" else 30)
    expected, _ = linear_reference(LOSSES[model, task], X, Y, *shares)
    np.testing.assert_array_equal(fit.model.weights == 0, expected == 0)
    assert 0 < fit.evidence.figures["nonzero_weights"] == np.count_nonzero(expected) < expected.size


@pytest.mark.parametrize("optimizer", ["newton", "lbfgs"])
@pytest.mark.parametrize("task", ["binary", "multiclass"])
@pytest.mark.parametrize("balanced", [True, False])
def test_class_weights_average_one_and_multiply_the_losses(balanced, task, optimizer):
    X, Y = table(task)
    y = Y.argmax(axis=1) if task == "multiclass" else Y[:, 0].astype(int)
    given = (1.0, 4.0, 2.0)[: y.max() + 1]
    weights = (1 / np.bincount(y) if balanced else np.array(given))[y]
    peer = linear_model.LogisticRegression(solver="newton-cg", tol=1e-10).fit(X, y, weights / weights.mean())
    model = fitted(task, X, Y, model_spec(class_weight="balanced" if balanced else given), optimizer).model
    np.testing.assert_allclose(model.predict(X), peer.predict_proba(X)[:, -Y.shape[1] :], atol=1e-5)


@pytest.mark.parametrize(("model", "kernel"), [("svm_linear", "linear"), ("svm_gaussian", "rbf")])
def test_balanced_svm(model, kernel):
    X, Y = table("binary")
    peer = svm.SVC(kernel=kernel, gamma=GAMMA, class_weight="balanced", tol=1e-8).fit(X, Y[:, 0])
    spec = with_sigma(model, sigma=SIGMA, class_weight="balanced")
    ours = fitted("binary", X, Y, spec, OptimizerSpec(tol=1e-8)).model
    np.testing.assert_allclose(ours.scores(X)[:, 0], peer.decision_function(X), atol=1e-4)


@pytest.mark.parametrize("optimizer", ["normal_equation", "newton", "lbfgs", "proximal"])
def test_ridge_through_the_origin(optimizer):
    X, Y = table("regression")
    model = fitted("regression", X, Y, model_spec(fit_intercept=False), optimizer).model
    np.testing.assert_allclose(
        model.weights.T, linear_model.Ridge(fit_intercept=False).fit(X, Y).coef_, atol=1e-4
    )
    assert not model.intercept.any()


def test_kernel_ridge_without_an_intercept_is_scikit_learns():
    X, Y = table("regression")
    model = fitted("regression", X, Y, model_spec("kernel_ridge", sigma=SIGMA, fit_intercept=False)).model
    peer = kernel_ridge.KernelRidge(kernel="rbf", gamma=GAMMA).fit(X, Y)
    np.testing.assert_allclose(model.predict(X + 0.5), peer.predict(X + 0.5), atol=1e-10)


@pytest.mark.parametrize("task", ["binary", "multiclass"])
def test_a_sampled_hessian_still_reaches_the_optimum_with_rare_classes_and_columns(task):
    X, Y = table(task, m=20_000, n=8)
    rare = np.zeros((len(X), 3))
    rare[np.arange(1, 40, 2), np.arange(20) % 3] = 1  # Rows that every second row, or fourth, would miss.
    X, Y = np.hstack([X, rare]), Y.copy()
    if task == "multiclass":
        Y = np.column_stack([Y, np.zeros(len(Y))])
        Y[101:141:4] = [0, 0, 0, 1]
    loss = "softmax" if task == "multiclass" else "logistic"
    peer = linear_model.LogisticRegression(C=100, solver="newton-cholesky", tol=1e-9)
    peer.fit(X, Y.argmax(axis=1) if task == "multiclass" else Y[:, 0])
    fit = fitted(task, X, Y, optimizer="newton", penalty=PenaltySpec("l2", 0.01))
    reached = cost(loss, X, Y, fit.model.weights, fit.model.intercept, 0.01)
    assert reached == pytest.approx(cost(loss, X, Y, peer.coef_.T, peer.intercept_, 0.01), rel=1e-6)
    assert fit.evidence.status == "converged"


def test_a_long_table_starts_from_a_sample_unless_that_misses_far_values():
    X, Y = table("binary", m=12_000)
    costs = fitted("binary", X, Y).evidence.cost_history
    assert costs[0] == pytest.approx(costs[-1], rel=0.01)
    X[np.setdiff1d(np.arange(12_000), sample(12_000, 2000))[:10], 0] = 1e6
    assert fitted("binary", X, Y).evidence.cost_history[0] == pytest.approx(np.log(2))


def test_working_sets_in_float32_reach_libsvms_optimum():
    X, Y = rings(2000)
    fit = fitted("binary", X, Y, model_spec("svm_gaussian", sigma=SIGMA), penalty=PenaltySpec("l2", 0.2))
    ours, (A, b) = fit.model.margins, kernel_reference("hinge", X, Y, 0.2)
    reached = kernel_cost("hinge", X, Y, ours.landmarks, ours.coefficients, ours.intercept, 0.2)
    assert reached == pytest.approx(kernel_cost("hinge", X, Y, X, A, b, 0.2), rel=TOLERANCES["smo"])


@pytest.mark.slow
def test_a_kernel_beyond_the_cache_with_most_rows_on_the_margin_meets_the_optimality_conditions():
    X, Y = table("binary", 8500, n=20)
    machine = fitted(
        "binary", X, Y, model_spec("svm_gaussian", sigma=2), penalty=PenaltySpec("l2", 0.2)
    ).model
    kernel, alpha = machine.margins, np.zeros(len(X))
    alpha[kernel.support] = np.abs(kernel.coefficients[:, 0])
    assert abs(kernel.coefficients.sum()) < 1e-6
    assert alpha.max() <= 5
    assert np.count_nonzero((alpha > 0) & (alpha < 5)) > 4500
    scores = rbf_kernel(X[:500], kernel.landmarks, gamma=1 / 8) @ kernel.coefficients + kernel.intercept
    margins = ((2 * Y[:500] - 1) * scores)[:, 0]
    assert margins[alpha[:500] < 5].min() > 0.99
    assert margins[alpha[:500] > 0].max() < 1.01
