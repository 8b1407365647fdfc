"""The search as scikit-learn estimators."""

import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from thetalab.base.errors import UserError
from thetalab.estimators import AutoClassifier, AutoRegressor

pytestmark = pytest.mark.slow

LINEAR = {"effort": "quick", "models": ["auto"], "n_jobs": 1}
# The checks fit some 140 times, so they search a single λ.
SMALLEST = LINEAR | {"settings": {"evaluation.folds": 2, "regularization.strength": 1.0}}
CANNOT_HOLD = {
    "check_sample_weight_equivalence_on_dense_data": (
        "The search holds rows out at random, so a row of weight 2 and its two copies meet other folds."
    )
}


def shops(rows=200, seed=0):
    """Columns of every type, under a shuffled index, and a number that is a known function of them."""
    random = np.random.default_rng(seed)
    X = pd.DataFrame(
        {
            "area": random.normal(size=rows),
            "noise": random.normal(size=rows),
            "late": random.random(rows) < 0.5,
            "zone": pd.Categorical(random.choice([10, 20, 30], rows)),
            "town": random.choice(["Leeds", "York"], rows),
        },
        index=random.permutation(rows),
    )
    y = 3 * X.area + 2 * X.late + 4 * (X.zone == 20) + (X.town == "York") + random.normal(0, 0.1, rows)
    return X, y.rename("sales")


@pytest.fixture(scope="module")
def regressor():
    return AutoRegressor(**LINEAR).fit(*shops())


@parametrize_with_checks(
    [AutoClassifier(**SMALLEST), AutoRegressor(**SMALLEST)], expected_failed_checks=lambda _: CANNOT_HOLD
)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_whole_search_takes_a_users_estimator_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    own = ExtraTreesRegressor(3)
    model = AutoRegressor("quick", estimators={"own": own}, n_jobs=1).fit(*shops(100))
    assert {"own", "linear", "boosted_trees"} <= set(model.model_.leaderboard.model)
    assert pickle.loads(pickle.dumps(model)).score(*shops(seed=1)) > 0.98
    assert not hasattr(own, "estimators_")
    assert not list(tmp_path.iterdir())


def test_in_a_pipeline_under_cross_validation():
    X, _ = shops()
    pipeline = make_pipeline(StandardScaler(), AutoClassifier(**LINEAR))
    assert cross_val_score(pipeline, X[["area", "noise"]], X.area > 0.5, cv=2, scoring="roc_auc").min() > 0.98


def test_permutation_importance(regressor):
    X, y = shops(seed=1)
    found = pd.Series(permutation_importance(regressor, X, y, random_state=0).importances_mean, X.columns)
    assert found.sort_values().index.tolist() == ["noise", "town", "late", "zone", "area"]


def test_shap_gives_each_columns_true_share():
    shap = pytest.importorskip("shap")
    X, y = shops()
    X, y = X.drop(columns="town"), y - (X.town == "York")
    model, numbers = AutoRegressor(**LINEAR).fit(X, y), X.astype(float)
    terms = np.column_stack([3 * X.area, 0 * X.noise, 2 * X.late, 4 * (X.zone == 20)])
    truth = terms[-3:] - terms[:20].mean(axis=0)
    kernel = shap.KernelExplainer(model.predict, X.head(20)).shap_values(X.tail(3), silent=True)
    assert kernel == pytest.approx(truth, abs=0.1)
    kernel = shap.KernelExplainer(model.predict, numbers.head(20)).shap_values(numbers.tail(3), silent=True)
    assert kernel == pytest.approx(truth, abs=0.1)


@pytest.mark.filterwarnings("error")
def test_arrays_and_other_frames_give_what_the_frame_does(regressor):
    X, _ = shops(50, seed=1)
    expected = regressor.predict(X)
    others = X.to_numpy(), X.to_numpy().tolist(), X[X.columns[::-1]], pl.from_pandas(X.astype({"zone": int}))
    for other in others:
        assert regressor.predict(other) == pytest.approx(expected)
    with pytest.raises(UserError, match="lacks the columns 'town'"):
        regressor.predict(X.rename(columns={"town": "city"}))


def test_a_frame_with_some_numbered_columns_is_matched_by_name():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["size", 0])
    model = AutoRegressor(**SMALLEST).fit(X, X["size"] - X[0])
    assert model.score(X[[0, "size"]], X["size"] - X[0]) > 0.99


@pytest.mark.parametrize("rows", [200, 2500])
def test_out_of_fold_predictions_are_for_every_row_in_its_order(rows):
    X, y = shops(rows)
    weights = np.arange(rows) % 5
    found = AutoRegressor(**LINEAR).fit(X, y, sample_weight=weights).out_of_fold_
    assert np.abs(found - y).max() < 0.6


def test_they_come_from_models_that_never_saw_the_row_or_its_group():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 4)
    X, y = (
        random.normal(size=(60, 3))[groups] + random.normal(0, 1e-3, (240, 3)),
        random.normal(size=60)[groups],
    )
    memory = {"models": ["nearest"], "estimators": {"nearest": KNeighborsRegressor(1)}}
    model = AutoRegressor(**LINEAR | memory).fit(X, y, groups=groups)
    assert r2_score(y, model.out_of_fold_) < 0 < model.score(X, y)


def test_in_time_the_first_rows_have_none():
    X, y = shops()
    found = AutoRegressor(**LINEAR, time_column="day").fit(X.assign(day=np.arange(200)[::-1]), y).out_of_fold_
    assert np.isnan(found[-20:]).all()
    assert np.abs(found - y)[:20].max() < 0.6


def test_series_in_time_are_a_column_since_predict_takes_no_groups():
    X, y = shops()
    X, model = X.assign(day=np.arange(200) // 4), AutoRegressor(**LINEAR, time_column="day")
    with pytest.raises(UserError, match=r"settings=\{'split.group': COLUMN\}"):
        model.fit(X, y, groups=X.town)
    assert model.set_params(settings={"split.group": "town"}).fit(X, y).score(X, y) > 0.9


@pytest.mark.parametrize(("labels", "dtype"), [([2**60, 2**60 + 1], "Int64"), ([False, True], "boolean")])
def test_labels_of_a_type_that_allows_missing_values_do_not_become_floats(labels, dtype):
    X, y = (
        np.random.default_rng(0).normal(np.arange(60) % 2, 0.05)[:, None],
        pd.Series(labels * 30, dtype=dtype),
    )
    assert list(map(str, AutoClassifier(**SMALLEST).fit(X, y).predict(X))) == list(map(str, y))


def test_weights_move_the_probabilities_as_copies_would():
    X, y = np.random.default_rng(0).normal(size=(400, 1)), np.arange(400) % 2
    model = AutoClassifier(**LINEAR).fit(X, y, sample_weight=np.where(y, 3, 1))
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(0.75, abs=0.02)


@pytest.mark.parametrize("labels", [["NA", "EU"], ["b", "None", "B"], [10, 9, -1], [2.0, 1.0], [True, False]])
def test_labels_come_back_as_they_were_and_probabilities_in_their_order(labels):
    codes = np.arange(90) % len(labels)
    X = pd.DataFrame({"y": codes + np.random.default_rng(0).normal(0, 0.05, 90)})
    y = np.array(labels)[codes]
    model = AutoClassifier(**LINEAR).fit(X, y)
    assert model.classes_.tolist() == sorted(labels)
    assert model.predict(X).tolist() == model.model_.predict(X).prediction.tolist() == y.tolist()
    assert (model.classes_[model.out_of_fold_.argmax(axis=1)] == y).all()


def test_a_class_without_weight_has_no_probability():
    y = np.arange(90) % 3
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.05, (90, 1))
    model = AutoClassifier(**LINEAR).fit(X, y, sample_weight=y != 1)
    assert not model.predict_proba(X)[:, 1].any()
    assert (model.predict(X) == y)[y != 1].all()


def test_labels_that_cannot_be_told_apart_are_refused():
    with pytest.raises(UserError, match="too like others"):
        AutoClassifier(**LINEAR).fit(shops(90)[0], ["x", "x ", "z"] * 30)
