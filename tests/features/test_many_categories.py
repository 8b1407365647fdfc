import numpy as np
import pandas as pd
import pytest
from outside import ROOT
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import root_mean_squared_error

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def named(codes):
    return [f"k{code}" for code in codes]


def error_of(fitted):
    return root_mean_squared_error(fitted.y_new, Ridge().fit(fitted.X, fitted.y).predict(fitted.X_new))


def test_thousands_of_categories_do_as_well_as_a_mean_for_each(prepare, rng):
    codes = rng.integers(2000, size=30_000)
    y = rng.normal(0, 3, 2000)[codes] + rng.normal(0, 0.5, len(codes))
    fitted = prepare({"shop": named(codes)}, y)
    means = pd.Series(fitted.y).groupby(codes[:20_000]).mean().reindex(codes[20_000:], fill_value=0)
    assert error_of(fitted) < 1.01 * root_mean_squared_error(fitted.y_new, means)
    assert fitted.names == ["shop: effect"]
    assert "'shop' has 2,000 categories" in fitted.notes


def test_the_towns_that_were_pooled(prepare):
    table = pd.read_csv(ROOT / "tests/faults/high_cardinality_300_towns.csv")
    assert error_of(prepare(table.drop(columns="price"), table.price)) < 2.4


def test_columns_that_overlap_share_the_credit_as_well_as_ridge_on_all_their_flags(prepare, rng):
    shop, item = rng.integers(400, size=(2, 6000))
    shop_effect, item_effect = rng.normal(0, 3, (2, 400))
    size = shop_effect[shop] / 3 + rng.normal(size=6000)
    y = shop_effect[shop] + item_effect[item] + size + rng.normal(0, 0.5, 6000)
    columns = {"shop": named(shop), "item": named(item), "size": size}
    flags = prepare(columns, y, sparse=True, max_categories=400, min_count=1)
    assert error_of(prepare(columns, y)) < error_of(flags) < 1  # Each column alone leaves 3.


def test_an_effect_of_noise_does_not_know_its_own_rows_target(prepare, rng):
    fitted = prepare({"shop": named(rng.integers(1000, size=6000))}, rng.normal(size=6000))
    assert abs(np.corrcoef(fitted.X[:, 0], fitted.y)[0, 1]) < 0.06


def test_flags_beside_effects_give_nothing_away(prepare, rng):
    codes = np.where(rng.random(3000) < 0.9, rng.integers(50, size=3000), rng.integers(50, 300, size=3000))
    fitted = prepare({"shop": named(codes)}, np.where(codes < 50, codes % 5, 2) + rng.normal(size=3000))
    assert {"shop: effect", "shop = k1"} < set(fitted.names)
    model = Ridge(1e-6).fit(fitted.X, fitted.y)
    assert model.score(fitted.X, fitted.y) < model.score(fitted.X_new, fitted.y_new) + 0.05


def test_a_category_within_one_group_has_no_effect(prepare, rng):
    patient = rng.integers(400, size=3000)
    fitted = prepare({"bed": named(patient)}, 1e5 * rng.normal(size=400)[patient], groups=patient)
    assert not fitted.X.any()
    assert not fitted.X_new.any()


@pytest.mark.parametrize("classes", [3, 60])
def test_classes(prepare, rng, classes):
    codes = rng.integers(300, size=3000)
    fitted = prepare({"shop": named(codes)}, codes % classes, "multiclass")
    assert fitted.X.shape[1] == min(classes, 32)
    assert LogisticRegression().fit(fitted.X, fitted.y).score(fitted.X_new, fitted.y_new) > 0.98


def test_each_of_several_targets_is_shrunk_by_its_own_noise(prepare, rng):
    codes = rng.integers(300, size=3000)
    Y = np.column_stack([rng.normal(size=300)[codes], rng.normal(size=3000)])
    signal, noise = prepare({"shop": named(codes)}, Y, scaling="none").X_new.std(axis=0)
    assert signal > 0.9
    assert noise < 0.1


def test_an_unseen_category_is_average(prepare, rng):
    codes = np.append(rng.integers(300, size=2999), 777)
    fitted = prepare({"shop": named(codes)}, codes, scaling="none")
    assert fitted.X_new[-1] == 0


def test_effects_start_above_a_number_of_categories(prepare):
    codes = np.arange(600) % 40
    assert prepare({"shop": named(codes)}, codes).X.shape[1] == 40
    assert prepare({"shop": named(codes)}, codes, effects_above=39).names == ["shop: effect"]


def test_a_given_limit_pools_the_rest_and_says_so(prepare, rng):
    codes = np.arange(3000) % 300
    fitted = prepare({"shop": named(codes)}, codes, max_categories=10)
    assert (fitted.X.shape[1], fitted.names[-1]) == (11, "shop is rare")
    assert "290 rarest categories" in fitted.notes


@pytest.mark.parametrize("limit", [200, 300])
def test_many_flags_are_sparse_where_the_model_allows(prepare, limit):
    codes = np.append(np.arange(2999) % 300, 777)
    dense, sparse = (
        prepare({"shop": named(codes)}, codes, scaling="none", max_categories=limit, sparse=sparse)
        for sparse in (False, True)
    )
    np.testing.assert_array_equal(sparse.X_new.toarray(), dense.X_new)
    assert sparse.names == dense.names


def test_a_category_within_one_stretch_of_time_has_no_effect(prepare, rng):
    day = np.arange(3000) // 10
    fitted = prepare({"batch": named(day)}, rng.normal(size=300)[day], times=day.astype(float))
    assert not fitted.X.any()


def test_effects_are_weighted_means(prepare, rng):
    codes, trusted = rng.integers(150, size=9000), rng.random(9000) < 0.5
    y = np.where(trusted, 1, -1) * rng.normal(size=150)[codes] + rng.normal(0, 0.1, 9000)
    weights = np.where(trusted, 9.0, 1.0)
    fitted = prepare({"shop": named(codes)}, y, weights=weights, scaling="none")
    means = np.bincount(codes[:6000], (weights * y)[:6000]) / np.bincount(codes[:6000], weights[:6000])
    assert (
        np.abs(fitted.X_new[:, 0] + np.average(fitted.y, weights=weights[:6000]) - means[codes[6000:]]).mean()
        < 0.03
    )


@pytest.mark.parametrize(("count", "rows"), [(25, 900), (300, 1500), (2000, 9000)])
def test_codes_written_as_numbers_do_as_well_as_with_a_letter(prepare, rng, count, rows):
    codes, size = rng.integers(count, size=rows), rng.normal(size=rows)
    y = rng.normal(0, 2, count)[codes] + size + rng.normal(size=rows)
    as_numbers, as_names = (prepare({"shop": own, "size": size}, y) for own in (codes, named(codes)))
    assert error_of(as_numbers) < 1.02 * error_of(as_names)
    assert prepare({"shop": codes}, y, kinds={"shop": "numeric"}).names == ["shop"]


@pytest.mark.parametrize("noise", [0, 0.01, 1])
@pytest.mark.parametrize("curve", [np.zeros_like, np.negative, np.square, np.log, np.exp, lambda x: x > 3])
def test_amounts_that_recur_get_no_effects(prepare, rng, curve, noise):
    age = rng.integers(18, 80, 3000)
    assert prepare({"age": age}, curve(age / 15) + rng.normal(0, noise, 3000)).names == ["age"]
