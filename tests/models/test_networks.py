import numpy as np
import pytest
from models.samples import fitted, rings, table
from scipy.special import expit
from sklearn.metrics import log_loss, r2_score

from thetalab.models import OptimizerSpec, PenaltySpec, model_spec


def network(**settings):
    return model_spec(
        "network", **{"hidden": (16,), "early_stopping": False, "scale_target": False} | settings
    )


@pytest.mark.parametrize(
    ("activation", "optimizer"),
    [
        ("relu", "adam"),
        ("tanh", "sgd"),
        ("sigmoid", "lbfgs"),
        ("tanh", "gradient_descent"),
        ("tanh", "proximal"),
    ],
)
def test_learns_a_boundary_that_no_line_can_draw(activation, optimizer):
    (X, Y), (new_X, new_Y) = rings(400, noise=0), rings(400, seed=1, noise=0)
    optimizer = OptimizerSpec(optimizer, max_iter=300 if optimizer == "gradient_descent" else 60)
    model = fitted("binary", X, Y, network(activation=activation), optimizer, PenaltySpec("l2", 0.01)).model
    assert np.mean((model.predict(new_X) > 0.5) == new_Y) > 0.94


def test_the_courses_network_has_sigmoid_units_and_independent_cross_entropies():
    X, Y = table("multiclass")
    spec = network(activation="sigmoid", output="independent")
    fit = fitted("multiclass", X, Y, spec, OptimizerSpec("lbfgs", max_iter=20), PenaltySpec("l2", 2))
    (W1, b1), (W2, b2) = fit.model.networks[0]
    H = expit(expit(X @ W1 + b1) @ W2 + b2)
    loss = -np.sum(Y * np.log(H) + (1 - Y) * np.log(1 - H)) / len(X)
    assert fit.model.cost(fit.model.scores(X), Y) == pytest.approx(loss)
    assert fit.evidence.cost_history[-1] == pytest.approx(loss + (np.sum(W1**2) + np.sum(W2**2)) / len(X))
    np.testing.assert_allclose(fit.model.predict(X), H / H.sum(axis=1, keepdims=True))


def test_early_stopping_beats_overfitting_on_new_rows():
    X, Y = table("binary", m=1300, n=20)
    Y[::4] = 1 - Y[::4]
    optimizer = OptimizerSpec("adam", learning_rate=0.01, max_iter=100)
    stopped, overfitted = (
        fitted("binary", X[:300], Y[:300], network(early_stopping=early), optimizer, "none")
        for early in (True, False)
    )
    assert stopped.evidence.status == "stopped_early"
    losses = [log_loss(Y[300:], fit.model.predict(X[300:])) for fit in (stopped, overfitted)]
    assert losses[0] < 0.5 * losses[1]


def test_an_average_is_the_mean_of_the_networks_from_consecutive_seeds():
    (X, Y), optimizer = table("regression"), OptimizerSpec(max_iter=5)
    members = [
        fitted("regression", X, Y, network(seed=seed), optimizer).model.predict(X) for seed in (4, 5, 6)
    ]
    average = fitted("regression", X, Y, network(seed=4, average=3), optimizer).model
    np.testing.assert_allclose(average.predict(X), np.mean(members, axis=0))


def test_a_scaled_target_is_answered_in_its_own_units():
    X, _ = rings(400)
    Y = np.column_stack([3e5 + 1e5 * np.hypot(*X.T), 1e-4 * X[:, 0]])
    model = fitted("regression", X, Y, network(scale_target=True), OptimizerSpec(max_iter=60)).model
    assert r2_score(Y, model.predict(X), multioutput="raw_values").min() > 0.95


def test_balanced_weights_find_more_of_the_rare_class():
    X, Y = rings(600, radius=2.2, noise=0.5)
    plain, balanced = (
        fitted("binary", X, Y, network(class_weight=weight), OptimizerSpec(max_iter=30)).model.predict(X)
        for weight in (None, "balanced")
    )
    assert np.mean(balanced[Y == 1] > 0.5) > np.mean(plain[Y == 1] > 0.5) + 0.2


def test_l1_prunes_a_network():
    X, Y = table("binary")
    fit = fitted("binary", X, Y, network(activation="tanh"), OptimizerSpec(max_iter=100), "l1")
    kept = sum(np.count_nonzero(W) for W, _ in fit.model.networks[0])
    assert 0 < fit.evidence.figures["nonzero_weights"] == kept < (5 * 16 + 16) / 2
