"""A user's estimator in one trial, against the same estimator fitted directly."""

import numpy as np
import pandas as pd
import pytest
import yaml
from lightgbm import LGBMClassifier
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss
from sklearn.svm import SVC, LinearSVC
from trials import TARGETS, overrides_from, parts_table, saved

from thetalab.base.errors import UserError
from thetalab.config.composition import Composer
from thetalab.external.fitting import fit_estimator
from thetalab.fitted_model import FittedModel
from thetalab.models import EstimatorSpec, FoldRows
from thetalab.predictor import load_predictor, save_predictor
from thetalab.report.plots.model import whole_model
from thetalab.resampling import TRAIN, VAL, Splitter
from thetalab.selection import rank
from thetalab.training import Workbench, ingest, run_trials

FOREST = {"_target_": "sklearn.ensemble.ExtraTreesRegressor", "n_estimators": 5}
LIGHTGBM = {"_target_": "lightgbm.LGBMClassifier", "n_estimators": 20}


@pytest.fixture
def configure(own_project):
    def configure(file, table, target, words=""):
        (own_project.root / "conf/model/mine.yaml").write_text(yaml.safe_dump(file))
        data = {"data": "file", "data.path": str(saved(table, own_project.root)), "data.target": target}
        return Composer(own_project).compose(
            data | overrides_from(f"model=mine evaluation.curve_points=0 {words}")
        )

    return configure


@pytest.fixture
def train(configure, own_project):
    def train(*arguments):
        config = configure(*arguments)
        dataset = ingest(config, own_project)
        return run_trials([config], Workbench(dataset))[0], dataset

    return train


def fitted(estimator, task, X, Y, weights=None, seed=0, labels=None):
    rows = FoldRows(X, Y, weights, splitter=Splitter.of(task, Y, None, None))
    labels = [] if task == "regression" else [labels or range(max(Y.shape[1], 2))]
    return fit_estimator(estimator, EstimatorSpec(name="mine", seed=seed), task, rows, labels).model


@pytest.mark.slow
def test_it_learns_from_the_training_rows_with_their_weights(train):
    table = parts_table("regression")[["length", "price"]].assign(count=np.arange(240) % 7 + 1)
    file = {"_target_": "sklearn.linear_model.Ridge", "alpha": 1.0, "raw_frame": True}
    trial, dataset = train(file, table, ["price"], "data.weight=count model.alpha=5000")
    own, unseen = (table.iloc[dataset.rows(part)] for part in (TRAIN, VAL))
    direct = Ridge(5000).fit(own[["length"]], own.price, sample_weight=own["count"] / own["count"].mean())
    assert trial.outcome.val.predictions.outputs[:, 0] == pytest.approx(direct.predict(unseen[["length"]]))


@pytest.mark.slow
def test_lightgbm_gets_the_raw_frame_with_its_categories_and_missing_values(train, capfd):
    table = parts_table("multiclass").drop(columns="made")
    trial, dataset = train(LIGHTGBM | {"raw_frame": True}, table, ["grade"])
    own = table.astype({"metal": "category"}).iloc[dataset.rows(TRAIN)]
    direct = LGBMClassifier(n_estimators=20, verbose=-1, n_jobs=1).fit(own.drop(columns="grade"), own.grade)
    rows = table.drop(columns="grade").head(50).replace({"metal": {"iron": "gold"}})
    found = FittedModel(trial.predictor).predict_proba(rows)[direct.classes_]
    assert found.to_numpy() == pytest.approx(
        direct.predict_proba(rows.astype({"metal": "category"})), abs=1e-3
    )
    assert not capfd.readouterr().out


@pytest.mark.slow
@pytest.mark.parametrize("task", TARGETS)
def test_every_task(train, task):
    is_number = task in ("regression", "several targets")
    trial, _ = train(FOREST if is_number else LIGHTGBM, parts_table(task), TARGETS[task])
    assert trial.outcome.val.scores["r2" if is_number else "f1"] > 0.65


@pytest.mark.slow
def test_text_reaches_it_as_features_and_as_strings(train):
    random = np.random.default_rng(0)
    words = [f"word{chr(97 + at // 26)}{chr(97 + at % 26)}" for at in range(60)]
    is_spam = random.random(200) < 0.4
    texts = [" ".join([*random.choice(words, 8), "prize" if each else "lunch"]) for each in is_spam]
    table = pd.DataFrame({"message": texts, "spam": is_spam})
    vectorizer = {"_target_": "sklearn.feature_extraction.text.CountVectorizer"}
    steps = [
        [
            "words",
            {
                "_target_": "sklearn.compose.ColumnTransformer",
                "transformers": [["all", vectorizer, "message"]],
            },
        ],
        ["bayes", {"_target_": "sklearn.naive_bayes.MultinomialNB"}],
    ]
    pipeline = {"_target_": "sklearn.pipeline.Pipeline", "steps": steps}
    forest = {"_target_": "sklearn.ensemble.RandomForestClassifier", "n_estimators": 20}
    for file, words in ((forest, ""), (LIGHTGBM, ""), (pipeline, "model.bayes__alpha=0.5")):
        assert train(file, table, ["spam"], words)[0].outcome.val.scores["f1"] > 0.9


def test_totals_are_in_proportion_to_the_exposure_and_never_negative(train):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.uniform(0, 1, 400), "years": random.uniform(0.1, 3, 400)})
    table["claims"] = random.poisson(table.years * 3 * table.age**3)
    trial, dataset = train(
        {"_target_": "sklearn.linear_model.Ridge"}, table, ["claims"], "data.exposure=years"
    )
    model, own = FittedModel(trial.predictor), table.iloc[dataset.rows(TRAIN)]
    once, twice = (model.predict(own.assign(years=own.years * times)).prediction for times in (1, 2))
    assert twice.to_numpy() == pytest.approx(2 * once.to_numpy())
    direct = Ridge(0).fit(own[["age"]], own.claims / own.years, sample_weight=own.years).predict(own[["age"]])
    assert direct.min() < 0 <= once.min()
    assert (once / own.years)[direct > 0.2].to_numpy() == pytest.approx(direct[direct > 0.2], rel=0.05)


def test_a_class_that_a_fold_lacks_keeps_its_column():
    random = np.random.default_rng(0)
    y = random.choice([0, 2, 3], 90)
    X = y[:, None] + random.normal(0, 0.5, (90, 2))
    found = fitted(LogisticRegression(), "multiclass", X, np.eye(4)[y]).predict(X)
    assert found[:, [0, 2, 3]] == pytest.approx(LogisticRegression().fit(X, y).predict_proba(X), abs=1e-3)
    assert 0 < found[:, 1].max() < 1e-3
    assert fitted(LogisticRegression(), "binary", X, np.zeros((90, 1))).predict(X).max() < 1e-3


@pytest.mark.parametrize(
    ("labels", "weights"),
    [([1, 0], {0: 9}), ([1, 2, 3], {1: 9, 2: 3}), (["good", "bad"], {"bad": 9}), ([True, False], {False: 9})],
)
def test_a_class_weight_goes_to_the_label_that_it_names(train, labels, weights):
    """The rare class, which is our positive one, comes first in scikit-learn's order."""
    random = np.random.default_rng(0)
    codes = random.choice([0, 0, *range(len(labels))], 120)
    table = pd.DataFrame({"x": random.normal(codes), "label": np.array(labels)[codes]})
    file = {"_target_": "sklearn.linear_model.LogisticRegression", "class_weight": weights, "raw_frame": True}
    trial, dataset = train(file, table, ["label"])
    own = table.iloc[dataset.rows(TRAIN)]
    direct = LogisticRegression(class_weight=weights).fit(own[["x"]], own.label)
    found = FittedModel(trial.predictor).predict_proba(table)[list(map(str, direct.classes_))]
    assert found.to_numpy() == pytest.approx(direct.predict_proba(table[["x"]]), abs=2e-3)


def test_a_class_weight_may_name_a_class_that_a_fold_lacks_but_no_other():
    y = np.arange(60) % 2 + 1
    X, Y = np.random.default_rng(0).normal(y)[:, None], np.eye(3)[y]
    found = fitted(LogisticRegression(class_weight={"a": 2, "b": 9}), "multiclass", X, Y, labels="abc")
    direct = LogisticRegression(class_weight={1: 9}).fit(X, y)
    assert found.predict(X)[:, 1:] == pytest.approx(direct.predict_proba(X), abs=2e-3)
    with pytest.raises(UserError, match="names 'd', but the classes are 'a', 'b', 'c'"):
        fitted(LogisticRegression(class_weight={"d": 2}), "multiclass", X, Y, labels="abc")


@pytest.mark.parametrize("labels", ["cab", "dacb"])
def test_the_margins_of_pairs_are_not_taken_for_those_of_classes(labels):
    y = np.arange(120) % len(labels)
    X, Y = np.random.default_rng(0).normal(y, 0.1)[:, None], np.eye(len(labels))[y]
    found = fitted(SVC(decision_function_shape="ovo"), "multiclass", X, Y, labels=labels)
    assert (found.predict(X).argmax(axis=1) == y).all()


def test_margins_become_calibrated_probabilities():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 2))
    truth = 1 / (1 + np.exp(1 - 3 * X[:, 0]))
    y = (random.random(3000) < truth).astype(float)
    found = fitted(LinearSVC(), "binary", X[:1500], y[:1500, None]).predict(X[1500:])
    assert log_loss(y[1500:], found) < 1.03 * log_loss(y[1500:], truth[1500:])


def test_the_seed_is_ours_unless_the_user_gave_one():
    X, Y = np.hsplit(np.random.default_rng(0).normal(size=(40, 3)), [2])
    for given, seed, used in ((None, 7, 7), (3, 7, 3)):
        estimator = ExtraTreesRegressor(3, random_state=given)
        direct = ExtraTreesRegressor(3, random_state=used).fit(X, Y[:, 0])
        assert (
            fitted(estimator, "regression", X, Y, seed=seed).predict(X + 1)[:, 0] == direct.predict(X + 1)
        ).all()
        assert estimator.random_state == given
        assert not hasattr(estimator, "estimators_")


class CopiesItsParameters:
    """As CatBoost's estimators do, which extend none of scikit-learn's classes."""

    def __init__(self, columns):
        self.columns = list(columns)

    def get_params(self, deep=True):
        return {"columns": list(self.columns)}

    def set_params(self):
        return self

    def fit(self, X, y):
        self.slopes = np.linalg.lstsq(X[:, self.columns], y)[0]

    def predict(self, X):
        return X[:, self.columns] @ self.slopes


def test_it_need_not_extend_scikit_learns_classes():
    X = np.random.default_rng(0).normal(size=(20, 2))
    assert fitted(CopiesItsParameters([1]), "regression", X, 2 * X[:, 1:]).predict(X) == pytest.approx(
        2 * X[:, 1:]
    )


@pytest.mark.slow
def test_runs_are_told_apart_by_a_parameter_that_only_one_sets(train):
    results = [
        train(FOREST, parts_table("regression"), ["price"], own)[0].outcome
        for own in ("", "model.max_depth=1")
    ]
    assert [each.settings for each in rank(results, {}).standings] == [{}, {"model.max_depth": 1}]


def test_a_report_leaves_out_the_plot_that_would_run_an_untrusted_one(train, tmp_path):
    trial, dataset = train(FOREST, parts_table("regression")[["length", "price"]], ["price"])
    save_predictor(trial.predictor, tmp_path / "model.npz")
    assert list(whole_model(trial.predictor, dataset))
    assert not list(whole_model(load_predictor(tmp_path / "model.npz"), dataset))


def test_predictions_that_are_not_finite_are_an_error():
    X = np.ones((5, 1))
    with pytest.raises(UserError, match="'mine' could not"):
        fitted(DummyRegressor(strategy="constant", constant=np.nan), "regression", X, X)


@pytest.mark.slow
@pytest.mark.parametrize(("file", "task"), [(FOREST, "regression"), (LIGHTGBM, "binary")])
def test_one_config_gives_one_file(train, tmp_path, file, task):
    for name in ("first", "second"):
        save_predictor(train(file, parts_table(task), TARGETS[task])[0].predictor, tmp_path / name)
    assert (tmp_path / "first").read_bytes() == (tmp_path / "second").read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "words", "message"),
    [
        (FOREST, "model.max_deth=3", "no setting model.max_deth. Did you mean 'max_depth'"),
        (FOREST | {"trees": 3}, "", "'mine' cannot be made of .*'trees'"),
        (FOREST, "model._target_=sklearn.svm.SVR", "only a file in conf/model/ may name a class"),
        (FOREST, "model.max_depth=-1", "'mine' could not be fitted.*max_depth"),
        (FOREST, "training.monotone={length:up}", "'mine' cannot be held to --monotone"),
        (LIGHTGBM, "", "'mine' is a classifier, and the task is regression"),
        ({"_target_": "no_such_library.Model"}, "", "no_such_library.*Install its library"),
        ({"_target_": "sklearn.preprocessing.StandardScaler"}, "", "'mine' .*predict"),
        (
            {"_target_": "sklearn.neighbors.KNeighborsRegressor"},
            "data.weight=length",
            "takes no sample_weight",
        ),
        (
            {"_target_": "sklearn.neighbors.KNeighborsRegressor"},
            "data.exposure=length",
            "takes no sample_weight",
        ),
    ],
)
def test_what_cannot_be_right_is_refused_by_name(train, file, words, message):
    with pytest.raises(UserError, match=message):
        train(file, parts_table("regression"), ["price"], words)
