"""An additive model's tables, added up by hand for fresh rows, against its own predictions."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from finished import BAGGED, COMPOSER
from scipy.special import expit, softmax
from trials import overrides_from

from thetalab.explain.shapes import additive_reasons, additive_shapes
from thetalab.fitted_model import FittedModel
from thetalab.predictor import load_predictor
from thetalab.training import Workbench, ingest, run_trials

EPOCH = pd.Timestamp("1970-01-01")


def applicants(rows, seed):
    """Every kind of column, and a score. Training has only even ages, so that odd ones lie midway."""
    random = np.random.default_rng(seed)
    job, zone, shop = (random.integers(0, count, rows) for count in (5, 150, 40))
    table = pd.DataFrame(
        {
            "age": 2.0 * random.integers(10, 35, rows) + seed % 2,
            "income": random.lognormal(10, 0.5, rows).round(2),
            "balance": random.normal(0, 1e-3, rows),
            "job": np.array(["clerk", "nurse", "cook", "<b>pilot", None])[job],
            "zone": [f"z{each}" for each in zone],
            "shop": 100 + shop,
            "joined": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 300, rows), "D"),
        }
    )
    worth = np.random.default_rng(7).normal(size=150)
    score = np.sin(table.age / 8) + np.log(table.income / 2e4) + worth[zone] + worth[shop] + (job == 4)
    score += (
        4 * (table.balance > 0) * (job < 2) + (table.joined.dt.day_of_week > 4) + table.joined.dt.month / 6
    )
    table.loc[random.random(rows) < 0.1, "age"] = np.nan
    table.loc[random.random(rows) < 0.05, "income"] = -9999
    table.loc[random.random(rows) < 0.05, "joined"] = pd.NaT
    return table, score.to_numpy() - 1 + random.normal(0, 0.3, rows)


def fresh_rows():
    table = applicants(400, 1)[0]
    table.loc[:19, ["job", "zone", "shop"]] = ["astronaut", "z999", 7]
    table.loc[20:39, ["income", "balance", "zone", "shop"]] = np.nan
    table.loc[40:79, "income"] = np.linspace(-2e4, 5e5, 40)
    table.loc[80:99, ["age", "balance"]] = [1e9, -1e9]
    return table.assign(years=np.linspace(0.1, 3, 400))


def additive_model(table, words="", target=("y",)):
    problem = {"data": "file", "data.target": list(target), "evaluation.curve_points": 0, "model": "additive"}
    config = COMPOSER.compose(problem | overrides_from(words))
    return FittedModel(run_trials([config], Workbench(ingest(config, COMPOSER.project, table)))[0].predictor)


def levels(side, table):
    cells, part = table[side["columns"][0]], side["name"].partition(": ")[2]
    if side["kind"] == "category":
        known = {name: at for at, own in enumerate(side["categories"]) for name in own}
        found = [known.get(str(cell), len(side["categories"])) for cell in cells]
    else:
        if side["kind"] == "date":
            cells = (cells - EPOCH).dt.days
        elif part:
            cells = {"weekday": cells.dt.day_of_week, "day of month": cells.dt.day}[part]
        found = np.searchsorted(side["edges"], cells)
    return np.where(cells.isna(), -1, found)


def by_hand(tables, table):
    sums = tables["intercept"] + sum(
        np.array(term["scores"])[tuple(levels(side, table) for side in term["sides"])]
        for term in tables["terms"]
    )
    if tables["link"] in ("logit", "softmax"):
        return expit(sums) if tables["link"] == "logit" else softmax(sums, axis=1)
    values = np.exp(sums) - tables["shift"] if tables["link"] == "log" else sums
    values = np.fmin(np.fmax(values, np.array(tables["least"], float)), np.array(tables["most"], float))
    return values * (table[[tables["exposure"]]].to_numpy() if tables["exposure"] else 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("targets", "words"),
    [
        (lambda z: {"y": z, "other": -z}, "scaling=robust"),
        (lambda z: {"y": np.maximum(z, 0)}, ""),
        (lambda z: {"y": np.exp(z) * (z > -1)}, "training.log_target=true"),
        (lambda z: {"y": np.exp(z / 2).round(), "years": 1 + np.arange(len(z)) % 3}, "data.exposure=years"),
        (lambda z: {"y": z > 1}, "evaluation.calibrate=true training.monotone={income:up}"),
        (lambda z: {"y": np.array(["a", "b", "c"])[np.digitize(z, [0, 1.5])]}, "evaluation.calibrate=true"),
        (lambda z: {"y": z > 1, "other": z < 0}, "evaluation.calibrate=true"),
    ],
    ids=["numbers", "floor", "log target", "exposure", "two classes", "three classes", "labels"],
)
def test_adding_up_the_tables_gives_the_predictions(targets, words, tmp_path):
    (table, z), fresh = applicants(2500, 0), fresh_rows()
    names = [name for name in targets(z) if name != "years"]
    additive_model(table.assign(**targets(z)), words, names).save(tmp_path / "model.npz")
    model = FittedModel(load_predictor(tmp_path / "model.npz"))
    tables = json.loads(json.dumps(additive_shapes(model.predictor).plain(), allow_nan=False))
    assert any(len(term["sides"]) == 2 for term in tables["terms"])
    assert {side["columns"][0] for term in tables["terms"] for side in term["sides"]} == set(table)
    found = model.predict(fresh)
    if tables["link"] in ("logit", "softmax"):
        found = found[[f"probability_{name}" for name in tables["outputs"]]]
    np.testing.assert_allclose(by_hand(tables, fresh.astype({"shop": float})), found, rtol=1e-8, atol=1e-9)


@pytest.fixture(scope="module")
def model():
    table, z = applicants(2500, 0)
    return additive_model(table.assign(y=z).drop(columns="joined"))


def test_the_labels_are_in_the_users_units_and_names(model):
    shapes = additive_shapes(model.predictor)
    frames = shapes.frames()
    assert list(frames["age"].index) == [
        "up to 21",
        *(f"{at} to {at + 2}" for at in range(21, 67, 2)),
        "over 67",
        "(missing)",
    ]
    assert set(frames["job"].index) == {"clerk", "nurse", "cook", "<b>pilot", "(any other)", "(missing)"}
    assert frames["job"].y["(missing)"] - frames["job"].y["cook"] == pytest.approx(1, abs=0.2)
    assert set(shapes.pairs[0].name.split(" × ")) == {"balance", "job"}
    assert float(re.match(r"Start at (\S+),", shapes.recipe())[1]) == pytest.approx(
        frames["intercept"].y[0], rel=1e-5
    )
    (age,) = (shape for shape in shapes.curves if shape.name == "age")
    assert age.shares[-1] == pytest.approx(0.1, abs=0.02)


def test_a_reason_is_the_columns_entry_and_half_of_each_of_its_pairs(model):
    fresh, tables = fresh_rows().astype({"shop": float}), additive_shapes(model.predictor).plain()
    expected = {name: np.zeros(len(fresh)) for name in model.predictor.columns}
    for term in tables["terms"]:
        entries = np.array(term["scores"])[tuple(levels(side, fresh) for side in term["sides"])][:, 0]
        for side in term["sides"]:
            expected[side["columns"][0]] += entries / len(term["sides"])
    typed = fresh[list(expected)].astype({"job": "category", "zone": "category"})
    reasons = additive_reasons(model.predictor, typed)[..., 0]
    np.testing.assert_allclose(reasons[:, 1:], pd.DataFrame(expected), atol=1e-9)
    np.testing.assert_allclose(reasons.sum(axis=1), model.predict(fresh).prediction, atol=1e-9)


def test_a_time_of_day_has_a_table_by_the_hour():
    hours = np.arange(240) % 3 + 9
    table = pd.DataFrame({"called": [f"{hour:02}:00:00" for hour in hours], "y": 1.0 * (hours == 10)})
    scores = additive_model(table.assign(y=table.y + np.sin(np.arange(240)) / 99)).tables()["called: hour"].y
    assert scores["9.5 to 10.5"] - scores["up to 9.5"] == pytest.approx(1, abs=0.05)


def test_an_average_of_folds_has_no_tables():
    table, z = applicants(200, 0)
    assert additive_shapes(additive_model(table[["age"]].assign(y=z > 1), BAGGED).predictor) is None


def test_python_gives_the_tables_and_the_reasons_that_they_hold(model):
    tables, row = model.tables(), fresh_rows().iloc[[200]].assign(zone="z1", age=22)
    assert [term["name"] for term in model.explain()["tables"]["terms"]] == [
        name.removesuffix(" (2)") for name in list(tables)[1:]
    ]
    assert model.explain(row).baseline.iloc[0] == pytest.approx(tables["intercept"].y[0])
