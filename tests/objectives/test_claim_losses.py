import numpy as np
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

from thetalab.estimators import LinearRegression
from thetalab.objectives import find_loss

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
POWERS = {"gamma": 2, "tweedie": 1.5, "tweedie:1.1": 1.1, "tweedie:1.9": 1.9}


def amounts(power, typical=1.0):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 3))
    y = random.gamma(2, typical * np.exp(X @ [0.7, -0.4, 0]))
    return X, y * (power == 2 or random.random(300) < 0.5)


@pytest.mark.parametrize(("name", "power"), POWERS.items())
def test_the_loss_is_half_the_deviance_and_has_these_derivatives(name, power):
    (X, y), loss, step = amounts(power), find_loss(name), 1e-5
    Z, Y = X[:, :1], y[:, None]
    (losses, slopes), above, below = (loss.evaluate(Z + each, Y) for each in (0, step, -step))
    assert 2 * losses.mean() == pytest.approx(mean_tweedie_deviance(y, np.exp(Z[:, 0]), power=power))
    np.testing.assert_allclose(slopes, (above[0] - below[0]) / (2 * step), rtol=1e-5, atol=1e-7)
    np.testing.assert_allclose(loss.curvature(Z, Y), (above[1] - below[1]) / (2 * step), rtol=1e-5)
    assert (loss.curvature(Z, Y) > 0).all()


@pytest.mark.parametrize("name", POWERS)
def test_no_score_overflows(name):
    Z, loss = np.array([[-1e6, -50, 0, 50, 1e6]], np.float32), find_loss(name)
    Y = np.full_like(Z, 7)
    losses, slopes = loss.evaluate(Z, Y)
    assert np.isfinite([losses, slopes**2, loss.curvature(Z, Y), loss.predict(Z)]).all()
    assert losses[0, 0] > losses[0, 1] > losses[0, 2] < losses[0, 3] < losses[0, 4]


@pytest.mark.parametrize("typical", [1e-3, 1e6])
@pytest.mark.parametrize("optimizer", ["auto", "lbfgs", "proximal", "newton_cg"])
@pytest.mark.parametrize("name", ["gamma", "tweedie"])
def test_a_linear_model_reaches_scikit_learns_optimum(name, optimizer, typical):
    X, y = amounts(POWERS[name], typical)
    ours = LinearRegression(2, loss=name, optimizer=optimizer).fit(X, y)
    theirs = TweedieRegressor(power=POWERS[name], alpha=2 / 300, solver="newton-cholesky", tol=1e-8).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=2e-3)
    assert ours.evidence_.status == "converged"


def test_tiny_poisson_rates_reach_the_same_optimum():
    X, y = amounts(1.5)
    usual, tiny = (LinearRegression(0, loss="poisson").fit(X, unit * y).predict(X) for unit in (1, 1e-9))
    np.testing.assert_allclose(1e9 * tiny, usual, rtol=1e-4)
