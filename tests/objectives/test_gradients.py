from dataclasses import replace

import numpy as np
import pytest
from models.samples import TASKS, fitted, table
from scipy.special import expit, log_expit, log_softmax, softmax

from thetalab.base.errors import UserError
from thetalab.models import LinearObjective, OptimizerSpec, PenaltySpec, fit_path, model_spec
from thetalab.models.network import ACTIVATIONS, NetworkObjective
from thetalab.objectives import Examples, Penalty, find_loss
from thetalab.objectives.gradient_check import gradient_error
from thetalab.objectives.losses import logistic

LOSSES = {"squared": "regression", "logistic": "multilabel", "softmax": "multiclass", "poisson": "multilabel"}
ONE_STEP = OptimizerSpec(max_iter=1)


def weighted_examples(loss, m=120):
    X, Y = table(LOSSES[loss], m)
    return Examples(X, Y, np.linspace(0.5, 1.5, m)[:, None])


def differences(function, theta, epsilon=1e-5):
    moves = epsilon * np.eye(len(theta))
    return np.array([function(theta + move) - function(theta - move) for move in moves]) / (2 * epsilon)


@pytest.mark.parametrize("hidden", [(1,), (7,), (6, 4), (5, 4, 3, 3)])
@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize("loss", LOSSES)
def test_every_network_passes_the_gradient_check(loss, activation, hidden):
    objective = NetworkObjective(weighted_examples(loss), find_loss(loss), Penalty(3), hidden, activation)
    assert gradient_error(objective, objective.random_start(seed=0)) < 1e-6


@pytest.mark.parametrize("penalty", ["none", "l2", "elastic_net"])
@pytest.mark.parametrize("model", ["auto", "network"])
@pytest.mark.parametrize("task", TASKS)
def test_a_fit_reports_its_gradient_check(task, model, penalty):
    fit = fitted(task, *table(task), model_spec(model, check_gradient=True), ONE_STEP, penalty)
    assert 0 < fit.evidence.figures["gradient_check_error"] < 1e-6


@pytest.mark.parametrize(
    ("features", "targets"),
    [((1, 0), (1e6, 5e6)), ((1e6, 0), (1e12, 0)), ((1, 1e9), (1, 1e9)), ((1e-9, 0), (1e-9, 0))],
)
@pytest.mark.parametrize("loss", ["squared", "poisson"])
@pytest.mark.parametrize("keys", [{}, {"name": "network", "scale_target": False, "activation": "tanh"}])
def test_a_right_gradient_passes_whatever_the_units(keys, loss, features, targets):
    X, Y = table("regression")
    X, Y = features[0] * X + features[1], targets[0] * np.abs(Y) + targets[1]
    penalties = [PenaltySpec("l1", 1e12), PenaltySpec("l2", 1), PenaltySpec("l2", 0.1)]
    spec = model_spec(**keys, loss=loss, check_gradient=True)
    for fit in fit_path("regression", X, Y, spec, ONE_STEP, penalties):
        assert fit.evidence.figures["gradient_check_error"] < 1e-7


@pytest.mark.parametrize("model", ["logistic", "network"])
def test_a_slope_that_is_wrong_by_a_thousandth_stops_the_fit(model, monkeypatch):
    def evaluate(Z, Y):
        losses, slopes = logistic.evaluate(Z, Y)
        return losses, 1.001 * slopes

    monkeypatch.setattr(logistic, "LOSS", replace(logistic.LOSS, evaluate=evaluate))
    with pytest.raises(UserError, match="gradient check failed"):
        fitted("binary", *table("binary"), model_spec(model, check_gradient=True), ONE_STEP)


def test_a_gradient_that_forgets_the_penalty_fails_the_check():
    class Forgetful(LinearObjective):
        def evaluate(self, theta, batch=None):
            return super().evaluate(theta, batch)[0], self.mean_loss(theta, batch)[1]

    objective = Forgetful(weighted_examples("logistic"), find_loss("logistic"), Penalty(1))
    assert gradient_error(objective, np.zeros(objective.size)) > 1e-4


@pytest.mark.parametrize("loss", LOSSES)
def test_the_gradient_of_a_table_of_several_blocks(loss):
    objective = LinearObjective(weighted_examples(loss, m=9000), find_loss(loss), Penalty(300))
    theta = np.random.default_rng(0).normal(size=objective.size)
    expected = differences(lambda moved: objective.evaluate(moved)[0], theta)
    np.testing.assert_allclose(objective.evaluate(theta)[1], expected, atol=1e-8)


@pytest.mark.parametrize("loss", LOSSES)
def test_curvature_is_the_derivative_of_the_slope(loss):
    (_, Y), loss = table(LOSSES[loss]), find_loss(loss)
    Z, move = np.random.default_rng(0).normal(size=Y.shape), 1e-5 * np.eye(Y.shape[1])[0]
    expected = (loss.evaluate(Z + move, Y)[1] - loss.evaluate(Z - move, Y)[1]) / 2e-5
    np.testing.assert_allclose(loss.curvature(Z, Y)[:, 0], expected[:, 0], atol=1e-8)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("size", [1, 30, 1e3, 1e30])
def test_cross_entropies_are_exact_at_huge_logits(size, dtype):
    _, Y = table("multiclass")
    Y, Z = Y.astype(dtype), (size * np.random.default_rng(0).normal(size=Y.shape)).astype(dtype)
    expected = {
        "logistic": (-Y * log_expit(Z) - (1 - Y) * log_expit(-Z), expit(Z)),
        "softmax": (-Y * log_softmax(Z, axis=1), softmax(Z, axis=1)),
    }
    for name, (losses, probabilities) in expected.items():
        loss = find_loss(name)
        cost, slopes = loss.mean(Z, Y)
        assert cost == pytest.approx(losses.sum() / len(Z), rel=1e-5)
        np.testing.assert_allclose(slopes * len(Z), probabilities - Y, atol=1e-6)
        np.testing.assert_allclose(loss.predict(Z), probabilities, atol=1e-6)
        assert np.isfinite(loss.curvature(Z, Y)).all()
