import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from finished import BAGGED, finished_model, model_and_dataset
from scipy.special import expit, softmax

from thetalab.explain.coefficients import short_theta
from thetalab.resampling import TRAIN


def houses(kind, rows=500):
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "area": random.normal(1500, 400, rows),
            "age": random.uniform(0, 50, rows),
            "zone": random.choice(["north", "south", "east"], rows, p=[0.6, 0.25, 0.15]),
        }
    )
    score = (table.area - 1500) / 400 - table.age / 25 + (table.zone == "east") + 1
    noisy = score + random.logistic(size=rows)
    targets = {
        "number": 100 + 10 * noisy,
        "count": random.poisson(np.exp(score / 2 + 1)),
        "binary": np.where(noisy > 0.5, "yes", "no"),
        "classes": np.array(["1", "2", "3"])[np.digitize(noisy, [-1, 1])],
    }
    return table.assign(y=targets[kind])


def feature(table, name):
    if softened := re.fullmatch(r"soften\(\((\w+) − (.*)\) / (.*)\)", name):
        z = (table[softened[1]] - float(softened[2])) / float(softened[3])
        excess = z - z.clip(-2.5, 2.5)
        return z - excess + excess / np.sqrt(1 + excess**2 / 9)
    if stretch := re.fullmatch(r"(\w+), per unit from (.*) to (.*)", name):
        return table[stretch[1]].clip(float(stretch[2]), float(stretch[3])) - float(stretch[2])
    column, _, category = name.partition(" = ")
    return (
        np.ones(len(table)) if name == "intercept" else table[column] == category if category else table[name]
    )


def by_hand(model, table):
    scores = {}
    for each in model.explain()["coefficients"]:
        term = each["value"] * np.asarray(feature(table, each["feature"]), float)
        scores[each["output"]] = scores.get(each["output"], 0) + term
    return np.column_stack(list(scores.values()))


@pytest.mark.parametrize(
    ("kind", "words", "link"),
    [
        ("number", "", np.asarray),
        ("number", "regularization=none scaling=max", np.asarray),
        ("number", "scaling.soften=true", np.asarray),
        ("number", "features=piecewise features.keep_raw=true", np.asarray),
        ("number", f"features=piecewise {BAGGED}", np.asarray),
        ("number", BAGGED, np.asarray),
        ("number", "training.log_target=true", np.exp),
        ("count", "model.loss=poisson", np.exp),
        ("binary", "evaluation.calibrate=true", expit),
        ("binary", "model=svm_linear model.class_weight=balanced", expit),
        ("classes", "evaluation.calibrate=true", lambda Z: softmax(Z, axis=1)),
        ("classes", "training.ordinal=true evaluation.calibrate=true", lambda Z: softmax(Z, axis=1)),
    ],
)
def test_coefficients_reproduce_the_predictions(kind, words, link):
    table = houses(kind)
    model = finished_model(table, words)
    names = [f"probability_{label}" for label in model.predictor.target.labels]
    answers = model.predict(table)[names if kind in ("binary", "classes") else ["prediction"]]
    np.testing.assert_allclose(link(by_hand(model, table)), answers, rtol=1e-5)


@pytest.mark.parametrize(
    ("kind", "words", "theirs"),
    [
        ("number", "", sm.OLS),
        ("binary", "data.positive=yes", sm.Logit),
        ("count", "model.loss=poisson", sm.Poisson),
    ],
)
def test_an_unpenalised_fit_has_statsmodels_standard_errors(kind, words, theirs):
    table = houses(kind)
    model, dataset = model_and_dataset(table, f"regularization=none {words}")
    names, rows = ["intercept", "area", "age", "zone = south", "zone = east"], dataset.rows(TRAIN)
    X = np.column_stack([feature(table, name) for name in names]).astype(float)
    expected = theirs(dataset.Y[rows, 0], X[rows]).fit(disp=0)
    found = {each["feature"]: each for each in model.explain()["coefficients"]}
    assert [found[name]["value"] for name in names] == pytest.approx(expected.params, rel=1e-4)
    assert [found[name]["standard_error"] for name in names] == pytest.approx(expected.bse, rel=1e-4)
    assert found["zone = north"]["value"] == 0
    assert found["age"].get("odds_ratio") == (
        pytest.approx(np.exp(expected.params[2])) if kind == "binary" else None
    )
    assert short_theta(model.predictor).startswith(f"intercept {found['intercept']['value']:.5g}, ")


def test_a_penalised_fit_has_no_standard_errors():
    found = finished_model(houses("binary"), "regularization.strength=1").explain()["coefficients"]
    assert len(found) == 6
    assert not any("standard_error" in each for each in found)


@pytest.mark.parametrize("words", ["model=svm_gaussian", BAGGED])
def test_a_model_whose_log_odds_are_no_sum_has_no_coefficients(words):
    assert finished_model(houses("binary"), words).explain()["coefficients"] == []


@pytest.mark.parametrize("words", ["", BAGGED])
def test_slopes_are_per_unit_and_in_order_and_categories_are_set_against_a_reference(words):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"age": random.uniform(0, 60, 900), "smoker": np.resize(["no", "yes"], 900)})
    table["y"] = 5 * table.age + 100 * (table.smoker == "yes") + random.standard_normal(900)
    findings = finished_model(
        table, f"features=piecewise features.knots=4 regularization.strength=0.01 {words}"
    ).explain()
    slopes = [each for each in findings["coefficients"] if each["feature"].startswith("age")]
    ends = np.array([re.findall(r"[\d.]+", each["feature"]) for each in slopes], float)
    assert (ends[1:, 0] == ends[:-1, 1]).all()
    inner = [each["value"] for each, (start, end) in zip(slopes, ends, strict=True) if start > 1 and end < 59]
    assert inner == pytest.approx([5] * len(inner), rel=0.02)
    flags = sorted(abs(each["value"]) for each in findings["coefficients"] if "against" in each)
    assert flags == pytest.approx([0, 100], rel=0.01)
    assert len(re.findall(r"smoker = \w+ \(against \w+\)", repr(findings))) == 1


@pytest.mark.parametrize(("positive", "sign"), [("yes", 1), ("no", -1)])
def test_every_coefficient_and_effect_names_its_class(positive, sign):
    model = finished_model(houses("binary"), f"data.positive='{positive}'")
    found = model.explain()
    area = next(each for each in found["coefficients"] if each["feature"] == "area")
    assert (area["output"], np.sign(area["value"])) == (positive, sign)
    assert re.search(rf"area +'{positive}' ", repr(found))
    assert f"The odds are those of '{positive}'" in repr(found)
    assert all(f"probability of '{positive}'" in each["sentence"] for each in found["effects"])
    assert short_theta(model.predictor).endswith(f"(for '{positive}')")


def test_a_label_is_named_with_its_positive_class():
    table = houses("binary").assign(size=lambda table: np.where(table.area > 1800, "large", "small"))
    assert "'size' = 'large'" in repr(finished_model(table, target=["y", "size"]).explain())
