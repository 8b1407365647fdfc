import numpy as np
import pytest
from models.samples import fitted, table
from sklearn.linear_model import PoissonRegressor
from sklearn.metrics import mean_poisson_deviance

from thetalab.base.errors import UserError
from thetalab.estimators import LinearRegression
from thetalab.models import OptimizerSpec, model_spec
from thetalab.objectives import find_loss

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def counts(m, typical, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, 3))
    means = typical * np.exp(X @ [0.7, -0.4, 0])
    return X, rng.poisson(means).astype(float), means


@pytest.mark.parametrize("typical", [0.05, 3, 1e6])
@pytest.mark.parametrize("optimizer", ["auto", "lbfgs", "proximal", "gradient_descent"])
def test_poisson_regression_reaches_scikit_learns_optimum(optimizer, typical):
    X, y, _ = counts(400, typical)
    ours = LinearRegression(2, loss="poisson", optimizer=optimizer).fit(X, y)
    theirs = PoissonRegressor(alpha=2 / 400, solver="newton-cholesky", tol=1e-7).fit(X, y)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), rtol=1e-3)
    assert ours.evidence_.status == "converged"
    cost = ours.model_.cost(ours.model_.scores(X), y[:, None])
    assert cost == pytest.approx(mean_poisson_deviance(y, ours.predict(X)) / 2)


@pytest.mark.parametrize("scale_target", [True, False])
@pytest.mark.parametrize("typical", [2, 5000])
def test_a_network_finds_the_expected_counts_of_new_rows(typical, scale_target):
    (X, y, _), (new_X, _, means) = counts(1000, typical), counts(500, typical, seed=1)
    spec = model_spec("network", hidden=(16,), loss="poisson", scale_target=scale_target, check_gradient=True)
    model = fitted("regression", X, y[:, None], spec, OptimizerSpec(max_iter=60)).model
    assert np.median(np.abs(model.predict(new_X)[:, 0] / means - 1)) < 0.1


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_no_score_overflows(dtype):
    Z, loss = np.array([[-1e6, -50, 0, 50, 1e6]], dtype), find_loss("poisson")
    for count in (0, 7):
        losses, slopes = loss.evaluate(Z, np.full_like(Z, count))
        assert np.isfinite([losses, slopes**2, loss.predict(Z)]).all()
        assert (losses >= 0).all()
        assert losses[0, 4] > losses[0, 3]


@pytest.mark.parametrize("model", ["linear", "network"])
def test_targets_that_are_all_zero_are_predicted(model):
    X, _ = table("regression")
    fit = fitted("regression", X, np.zeros((120, 1)), model_spec(model, loss="poisson"))
    assert fit.model.predict(X).max() < 1e-6


def test_a_negative_target_is_refused():
    with pytest.raises(UserError, match="never negative"):
        fitted("regression", *table("regression"), model_spec(loss="poisson"))
