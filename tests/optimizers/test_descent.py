import numpy as np
import pytest
from models.samples import fitted, table

from thetalab.base.errors import UserError
from thetalab.estimators import LinearRegression
from thetalab.models import OptimizerSpec, model_spec
from thetalab.optimizers.adam import Adam
from thetalab.optimizers.sgd import Momentum

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def descent(**settings):
    return OptimizerSpec("gradient_descent", **settings)


@pytest.mark.parametrize("units", [1e-2, 1, 10, 1e3])
def test_the_ladder_takes_the_highest_rung_that_is_stable(units):
    X, Y = table("regression")
    X = units * X
    evidence = fitted("regression", X, Y, optimizer=descent(max_iter=200), penalty="none").evidence
    # Descent on a quadratic is stable exactly while α is below 2 / (the largest curvature).
    with_ones = np.column_stack([np.ones(len(X)), X])
    limit = 2 / np.linalg.eigvalsh(with_ones.T @ with_ones / len(X)).max()
    rung = np.floor(np.log(limit / 0.001) / np.log(3))
    assert evidence.figures["learning_rate"] == pytest.approx(0.001 * 3**rung)
    assert (np.diff(evidence.cost_history) <= 0).all()


@pytest.mark.parametrize(
    ("task", "model", "optimizer", "rate"),
    [
        ("regression", "linear", "gradient_descent", 3),
        ("regression", "linear", "gradient_descent", 1e300),
        ("regression", "linear", "sgd", 30),
        ("binary", "logistic", "gradient_descent", 100),
        ("regression", "network", "sgd", 30),
        ("regression", model_spec("network", early_stopping=True), "sgd", 30),
        ("multiclass", model_spec("network", early_stopping=True), "adam", 100),
    ],
)
def test_divergence_stops_early_and_suggests_a_smaller_rate(task, model, optimizer, rate):
    evidence = fitted(task, *table(task), model, OptimizerSpec(optimizer, learning_rate=rate)).evidence
    assert evidence.status == "diverged"
    assert evidence.iterations < 100
    assert np.isfinite(evidence.cost_history).all()
    assert f"learning_rate={rate / 10:g}" in evidence.notes[0]


def test_an_estimator_raises_when_it_diverges():
    with pytest.raises(UserError, match=r"such as learning_rate=0\.3"):
        LinearRegression(learning_rate=3).fit(*table("regression"))


def test_the_epsilon_test_stops_at_the_first_small_decrease():
    costs = fitted("binary", *table("binary"), optimizer=descent(tol=1e-4)).evidence.cost_history
    decreases = -np.diff(costs) / costs[:-1]
    assert decreases[-1] <= 1e-4 < decreases[:-1].min()


@pytest.mark.parametrize("name", ["gradient_descent", "sgd", "adam", "lbfgs", "newton", "proximal"])
def test_a_tolerance_of_zero_runs_every_iteration(name):
    evidence = fitted("binary", *table("binary"), optimizer=OptimizerSpec(name, max_iter=70, tol=0)).evidence
    assert (evidence.iterations, len(evidence.cost_history)) == (70, 71)
    assert evidence.cost_history[0] == pytest.approx(np.log(2))


@pytest.mark.parametrize("name", ["gradient_descent", "sgd", "lbfgs", "newton", "proximal"])
def test_too_few_iterations_are_reported(name):
    evidence = fitted("binary", *table("binary"), optimizer=OptimizerSpec(name, max_iter=1)).evidence
    assert evidence.status == "out_of_iterations"
    assert "Raise optimizer.max_iter" in evidence.notes[0]


def test_the_gradient_norm_is_free_of_units():
    X, Y = table("regression")
    optimizer = OptimizerSpec("proximal", max_iter=3)
    plain, rescaled = (
        fitted("regression", a * X, b * Y, optimizer=optimizer, penalty="none").evidence.figures[
            "gradient_norm"
        ]
        for a, b in [(1, 1), (1e-5, 1e6)]
    )
    assert rescaled == pytest.approx(plain)
    assert plain > 1e-3


def test_one_feature_leaves_its_path_through_the_plane():
    X, Y = table("regression")
    fit = fitted("regression", X[:, :1], Y[:, :1], optimizer=descent(learning_rate=0.1, max_iter=5))
    assert fit.evidence.path.shape == (6, 2)
    assert fit.evidence.path[1] == pytest.approx([0.1 * Y[:, 0].mean(), 0.1 * np.mean(X[:, 0] * Y[:, 0])])


def test_adam_and_momentum_follow_their_textbook_formulas():
    gradients = np.random.default_rng(0).normal(size=(120, 4))
    by_adam, by_momentum, expected_adam, expected_momentum, mean, square, velocity = np.zeros((7, 4))
    adam, momentum = Adam(by_adam), Momentum(by_momentum, 0.8)
    for t, gradient in enumerate(gradients, start=1):
        adam(by_adam, gradient.copy(), 0.1)
        momentum(by_momentum, gradient.copy(), 0.1)
        mean, square = 0.9 * mean + 0.1 * gradient, 0.999 * square + 0.001 * gradient**2
        expected_adam -= 0.1 * mean / (1 - 0.9**t) / (np.sqrt(square / (1 - 0.999**t)) + 1e-8)
        velocity = 0.8 * velocity + gradient
        expected_momentum -= 0.1 * velocity
    np.testing.assert_allclose(by_adam, expected_adam)
    np.testing.assert_allclose(by_momentum, expected_momentum)
