"""Standard errors against statsmodels, and against how far the estimates really move."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from finished import model_and_dataset
from scipy.signal import lfilter

from thetalab.models import LinearModel, Output, coefficient_errors
from thetalab.resampling import TRAIN


def errors_and_training_rows(table, words):
    model, dataset = model_and_dataset(table, f"regularization=none {words}")
    found = {each["feature"]: each.get("standard_error") for each in model.explain()["coefficients"]}
    return [found["intercept"], found["x"]], table.iloc[dataset.rows(TRAIN)]


def shops(random, count=40, size=25):
    shop = np.repeat(range(count), size)
    x = random.normal(size=count)[shop] + random.normal(0, 0.2, len(shop))
    noise = random.normal(size=count)[shop] + random.normal(0, 0.5, len(shop))
    return pd.DataFrame({"shop": shop, "x": x, "y": x + noise})


def series(random, steps=500, carried=0.8):
    x, noise = lfilter([1], [1, -carried], random.normal(size=(2, steps)))
    return pd.DataFrame({"day": np.arange(steps), "x": x, "y": x + noise})


def panel(random):
    """Shops differ for good, and each day has a shock of its own."""
    shop, day = np.divmod(np.arange(40 * 60), 60)
    x, noise = random.normal(size=(2, 40))[:, shop] + random.normal(size=(2, 60))[:, day]
    return pd.DataFrame({"shop": shop, "day": day, "x": x, "y": x + noise + random.normal(size=len(x))})


def survey(random, rows=800):
    """The weights are uneven, and say nothing of a row's precision."""
    x = random.normal(size=rows)
    return pd.DataFrame({"x": x, "y": x + random.normal(size=rows), "w": random.lognormal(5, 0.8, rows)})


@pytest.mark.parametrize("binary", [False, True])
def test_groups_give_statsmodels_clustered_errors(binary):
    table = shops(np.random.default_rng(0))
    table = table.assign(y=(table.y > 0.5).astype(int)) if binary else table
    ours, rows = errors_and_training_rows(table, "split=group split.column=shop")
    model = (sm.Logit if binary else sm.OLS)(rows.y, sm.add_constant(rows.x))
    theirs = model.fit(cov_type="cluster", cov_kwds={"groups": rows.shop})
    assert ours == pytest.approx(theirs.bse.tolist(), rel=1e-3)


def test_a_split_by_time_gives_about_newey_and_wests_errors():
    table = series(np.random.default_rng(0), 5000)
    ours, rows = errors_and_training_rows(table, "split=time split.column=day features.drop=[day]")
    model = sm.OLS(rows.y, sm.add_constant(rows.x))
    assert ours == pytest.approx(model.fit(cov_type="HAC", cov_kwds={"maxlags": 40}).bse.tolist(), rel=0.15)
    assert ours[1] > 1.8 * model.fit().bse.x


@pytest.mark.parametrize("unit", [1, 1000])
def test_weights_give_statsmodels_robust_errors_whatever_their_unit(unit):
    table = survey(np.random.default_rng(0))
    ours, rows = errors_and_training_rows(table.assign(w=table.w / unit), "data.weight=w")
    theirs = sm.WLS(rows.y, sm.add_constant(rows.x), rows.w).fit(cov_type="HC1")
    assert ours == pytest.approx(theirs.bse.tolist(), rel=1e-4)


def test_a_rate_weighted_by_exposure_has_the_errors_of_counts_with_an_offset():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"x": random.normal(size=5000), "w": random.uniform(100, 1700, 5000)})
    table["y"] = random.poisson(table.w * np.exp(table.x / 3 - 4)) / table.w
    ours, rows = errors_and_training_rows(table, "data.weight=w model.loss=poisson")
    theirs = sm.GLM(rows.y * rows.w, sm.add_constant(rows.x), sm.families.Poisson(), exposure=rows.w).fit()
    assert ours == pytest.approx(theirs.bse.tolist(), rel=0.06)


def least_squares_errors(X, table):
    weights = table.get("w", np.ones(len(table)))
    intercept, *slopes = sm.WLS(table.y.to_numpy(), np.c_[np.ones(len(X)), X], weights).fit().params
    model = LinearModel(np.array(slopes)[:, None], np.array([intercept]), Output.for_task("regression"))
    structure = (table[name].to_numpy() if name in table else None for name in ("w", "shop", "day"))
    return slopes[0], coefficient_errors(model, X, table[["y"]].to_numpy(), *structure)[:, 0]


@pytest.mark.slow
@pytest.mark.parametrize("draw", [shops, series, panel, survey, lambda random: series(random, 200, 0)])
def test_two_errors_each_way_hold_the_true_slope(draw):
    tables = (draw(np.random.default_rng(seed)) for seed in range(300))
    found = [least_squares_errors(table[["x"]].to_numpy(), table) for table in tables]
    assert 0.9 <= np.mean([abs(slope - 1) < 2 * errors[1] for slope, errors in found]) <= 0.985


@pytest.mark.filterwarnings("ignore:.*rank-deficient")
@pytest.mark.parametrize("columns", [["y"], ["y", "shop"]])
def test_only_what_the_rows_cannot_determine_has_no_error(columns):
    table = shops(np.random.default_rng(0))
    X = np.c_[table.x, np.eye(3)[table.index % 3], np.full(len(table), 0.1)]
    whole, reduced = (least_squares_errors(part, table[columns])[1] for part in (X, X[:, :3]))
    assert whole[1] == pytest.approx(reduced[1])
    assert np.isnan(whole[[0, 2, 3, 4, 5]]).all()


@pytest.mark.parametrize("intercept", [True, False])
def test_plain_errors_of_several_targets_are_statsmodels(intercept):
    random = np.random.default_rng(0)
    X, Y = random.normal([50, 0], [1, 1e-3], (100, 2)), random.normal(size=(100, 2))
    theirs = [sm.OLS(y, sm.add_constant(X) if intercept else X).fit() for y in Y.T]
    theta = np.array([[0] * (not intercept) + each.params.tolist() for each in theirs]).T
    ours = coefficient_errors(LinearModel(theta[1:], theta[0], Output.for_task("regression")), X, Y)
    np.testing.assert_allclose(ours[1 - intercept :].T, [each.bse for each in theirs], rtol=1e-6)
