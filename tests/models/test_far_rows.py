"""Beyond the training range a prediction goes on sensibly or levels off. It never turns back or explodes."""

import numpy as np
import pytest
import statsmodels.api as sm
from models.samples import fitted
from scipy.sparse import csr_array

from thetalab.models import as_linear, model_spec
from thetalab.postprocess import LogScale

POISSON = model_spec("linear", loss="poisson")


def orders(rows, seed):
    """Counts, their true means, and a column with a long tail."""
    rng = np.random.default_rng(seed)
    spend, x = rng.lognormal(3, 1, rows), rng.normal(size=(rows, 2))
    means = np.exp(x @ [0.6, 0.5]) * (1 + spend / 60)
    return np.column_stack([spend / 40, x]), rng.poisson(means)[:, None] * 1.0, means[:, None]


def through_the_logarithm(X, Y, weights=None):
    scale = LogScale.fit(Y, weights)
    model = fitted("regression", X, scale.forward(Y), penalty="none", weights=weights, log_target=True).model
    return lambda rows: scale.back(model.predict(rows))


@pytest.mark.parametrize("name", ["boosted_trees", "tabular_network", "feature_machine"])
def test_a_step_up_stays_up(name):
    rng = np.random.default_rng(2)
    X = rng.uniform(-1, 1, (400, 2))
    model = fitted("regression", X, 2.0 * (X[:, :1] > 0) + rng.normal(0, 0.3, (400, 1)), name).model
    far = np.column_stack([np.geomspace(1, 1e6, 200), np.zeros(200)])
    np.testing.assert_allclose(model.predict(far), 2, atol=0.5)
    np.testing.assert_allclose(model.predict(-far), 0, atol=0.5)


@pytest.mark.parametrize("name", ["linear", "network", "tabular_network", "boosted_trees"])
def test_counts_do_not_explode_on_a_long_tail(name):
    (X, Y, _), (fresh, _, means) = orders(1000, seed=0), orders(50_000, seed=1)
    model = fitted("regression", X, Y, model_spec(name, loss="poisson")).model
    plain = fitted("regression", X, Y).model
    assert np.std(model.predict(fresh) - means) < np.std(plain.predict(fresh) - means)
    assert model.predict(np.full((1, 3), 1e9)).item() <= np.e * Y.max() * (1 + 1e-9)


def test_a_huge_house_is_dear_but_is_not_priced_by_its_exponential():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(1, 3, 500), rng.normal(size=500)])
    predict = through_the_logarithm(X, X[:, :1] * np.exp(X[:, 1:]))
    prices = predict(np.array([[3, 0], [4, 0], [8, 0], [1e6, 0]]))[:, 0]
    assert (np.diff(prices) >= 0).all()
    assert 4 < prices[2] < 8


def test_steady_growth_goes_on():
    days = np.arange(1180.0)[:, None]
    Y = 100 * np.exp(0.003 * days)
    by_counts = fitted("regression", days[:1000], Y[:1000], POISSON, penalty="none").model.predict
    for predict in (by_counts, through_the_logarithm(days[:1000], Y[:1000])):
        np.testing.assert_allclose(predict(days[1000:]), Y[1000:], rtol=1e-5)


def test_on_its_training_rows_poisson_regression_is_that_of_statsmodels():
    X, Y, _ = orders(1000, seed=0)
    theirs = sm.GLM(Y[:, 0], sm.add_constant(X), sm.families.Poisson()).fit()
    model = fitted("regression", X, Y, POISSON, penalty="none").model
    np.testing.assert_allclose(as_linear(model).weights[:, 0], theirs.params[1:], rtol=1e-6)
    np.testing.assert_allclose(model.predict(X)[:, 0], theirs.fittedvalues, rtol=1e-6)


def test_sparse_features_are_bounded_as_dense_ones_are():
    X, Y, _ = orders(500, seed=0)
    X[X < 0.3] = 0
    dense, sparse = (fitted("regression", each, Y, POISSON).model for each in (X, csr_array(X)))
    np.testing.assert_allclose(sparse.predict(csr_array(3 * X)), dense.predict(3 * X), rtol=1e-4)


def test_through_the_logarithm_a_weight_acts_as_a_repeated_row():
    X, Y, _ = orders(300, seed=0)
    counts = np.where(Y[:, 0] > 2, 4, 1)
    weighted = through_the_logarithm(X, Y, counts * 1.0)
    repeated = through_the_logarithm(X.repeat(counts, 0), Y.repeat(counts, 0))
    np.testing.assert_allclose(weighted(3 * X), repeated(3 * X), atol=1e-8)
