"""Monotone constraints in the linear and the additive models, on targets that pull the other way."""

import numpy as np
import pytest
from models.samples import fitted, table
from scipy.optimize import lsq_linear, minimize
from scipy.sparse import csr_array

from thetalab.base.errors import UserError
from thetalab.models import PenaltySpec, model_spec, unbounded
from thetalab.objectives import find_loss

SIGNS = np.array([1, -1, 1, -1, 0])
BOUNDS = [(0, np.inf), (-np.inf, 0), (0, np.inf), (-np.inf, 0), (-np.inf, np.inf)]


def test_least_squares_matches_scipy():
    X, Y = table("regression")
    model = fitted("regression", X, Y, penalty="none", monotone=SIGNS).model
    for output, y in enumerate(Y.T):
        best = lsq_linear(np.c_[X, np.ones(len(X))], y, np.transpose([*BOUNDS, BOUNDS[-1]]), method="bvls").x
        assert (best == 0).any()
        np.testing.assert_allclose([*model.weights[:, output], model.intercept[output]], best, atol=1e-6)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("penalty", ["l2", "l1"])
@pytest.mark.parametrize("loss", ["squared", "logistic", "poisson", "gamma", "tweedie"])
def test_every_loss_and_penalty_reaches_the_constrained_optimum(loss, penalty, form):
    X, Y = table("regression")
    Y = {"squared": Y, "logistic": 1.0 * (Y > 0)}.get(loss, np.exp(Y / 3))[:, :1]
    task, weights = "binary" if loss == "logistic" else "regression", np.linspace(0.5, 1.5, len(Y))
    spec, strength = model_spec("auto", loss=loss), PenaltySpec(penalty, 2)
    fit = fitted(task, form(X), Y, spec, penalty=strength, monotone=SIGNS, weights=weights)

    def cost(theta):
        w, losses = theta[:-1], find_loss(loss).evaluate(X @ theta[:-1, None] + theta[-1], Y)[0]
        return (weights @ losses[:, 0] + (w @ w if penalty == "l2" else 2 * np.abs(w).sum())) / len(Y)

    model, best = unbounded(fit.model), minimize(cost, np.zeros(6), bounds=[*BOUNDS, BOUNDS[-1]], tol=1e-12)
    assert fit.evidence.status == "converged"
    assert (SIGNS * model.weights[:, 0] >= 0).all()
    assert np.abs(model.weights[:4]).min() < 1e-12
    assert cost(np.append(model.weights, model.intercept)) < best.fun + 1e-8


def test_an_optimizer_that_would_ignore_the_constraint_is_refused():
    with pytest.raises(UserError, match="gradient_descent cannot honour"):
        fitted("binary", *table("binary"), optimizer="gradient_descent", monotone=SIGNS)


@pytest.mark.slow
@pytest.mark.parametrize("task", ["regression", "binary", "multilabel"])
def test_every_table_of_an_additive_model_is_monotone(task):
    rng = np.random.default_rng(0)
    X, fresh = rng.uniform(-1, 1, (1500, 3)), rng.uniform(-3, 3, (300, 3))
    a, b, c = X.T
    z = a + np.sin(6 * a) / 2 - b + 3 * (a > 0) * (b < 0) + 2 * (a > 0.3) * (c > 0) + a * b + 2 * c**2 - 2
    Y = np.column_stack([z, z + c]) + 0.5 * rng.normal(size=(1500, 2))
    Y = {"regression": Y, "binary": Y[:, :1] > 0, "multilabel": Y > 0}[task]
    model = fitted(task, X, Y, "additive", monotone=np.array([1, -1, 0])).model
    assert model.pairs
    assert np.corrcoef(model.scores(X)[:, 0], z)[0, 1] > 0.9
    for column, sign in enumerate((1, -1)):
        rows = np.tile(fresh, (200, 1, 1))
        rows[:, :, column] = np.linspace(-1.2, 1.2, 200)[:, None]
        assert (sign * np.diff(model.scores(rows.reshape(-1, 3)).reshape(200, 300, -1), axis=0) >= 0).all()
