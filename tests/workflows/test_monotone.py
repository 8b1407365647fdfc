"""`fit --monotone` in the saved model: for every row, and every value of the column."""

import numpy as np
import pandas as pd
import pytest
from finished import COMPOSER

import thetalab
from thetalab.fitted_model import FittedModel
from thetalab.models import family_names, find_family
from thetalab.training import Workbench, ingest, run_trials

pytestmark = pytest.mark.slow
WAYS = {"late": "up", "income": "down", "shop": "up", "opened": "down"}


def loans(rows, seed):
    """The risk turns back in each constrained column, at its codes for missing values, and beside `age`."""
    random = np.random.default_rng(seed)
    late, shop, days = (random.integers(0, count, rows) for count in (9, 25, 800))
    income, age = random.lognormal(3, 0.5, rows), random.uniform(-1, 1, rows)
    job = random.choice(["a", "b", "c"], rows)
    risk = np.minimum(late, 12 - late) / 2 - 0.5 - np.log(income) * (1 + 2 * age) / 2 + np.sin(days / 58) / 2
    risk += shop / 12 + np.random.default_rng(5).normal(size=25)[shop] + (job == "a") * (4 - late) / 3
    coded, unknown = random.random((2, rows)) < 0.05
    table = pd.DataFrame(
        {
            "late": np.where(coded, -999, np.where(unknown, np.nan, late)),
            "income": np.where(unknown, 999_999, income),
            "shop": shop,
            "opened": pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D"),
            "age": age,
            "job": job,
        }
    )
    return table, risk + 1.5 * coded + 2 * unknown + random.normal(0, 0.5, rows)


def values_of(column):
    if column == "opened":
        return pd.DatetimeIndex(
            ["1900-01-01", *pd.date_range("2019-01-01", "2023-12-31", freq="17D"), "2200-01-01"]
        )
    far = np.geomspace(30, 1e12, 25)
    return np.sort([*-far, -1000, -999, -998, *np.arange(-2, 40, 0.5), 999_998, 999_999, 1e6, *far])


def moves(model, column, outputs):
    """Along the column's values, the way that it is meant to go: (values − 1, rows, outputs)."""
    rows, values = loans(40, 1)[0], values_of(column)
    rows.loc[:4, ["age", "job"]] = [[np.nan, None], [50, "new"], [-50, "a"], [1, "a"], [-1, "c"]]
    grid = pd.concat([rows] * len(values), ignore_index=True).assign(**{column: values.repeat(len(rows))})
    predicted = model.predict(grid)[outputs].to_numpy().reshape(len(values), len(rows), -1)
    return np.diff(predicted, axis=0) * (1 if WAYS[column] == "up" else -1)


@pytest.mark.parametrize(
    ("targets", "outputs"),
    [
        (lambda risk: {"y": risk}, ["prediction"]),
        (lambda risk: {"y": np.where(risk > 2, "yes", "no")}, ["probability_yes"]),
        (lambda risk: {"y": risk > 2, "z": risk > 1}, ["probability_y", "probability_z"]),
    ],
    ids=["a number", "two classes", "labels"],
)
def test_the_saved_blend_never_moves_the_other_way(targets, outputs, tmp_path):
    table, risk = loans(400, 0)
    flags = {
        "monotone": WAYS,
        "set": {"evaluation.folds": 2, "evaluation.curve_points": 0},
        "jobs": 1,
        "track": False,
    }
    fitted = thetalab.fit(table.assign(**targets(risk)), target=list(targets(risk)), **flags)
    fitted.save(tmp_path / "model.npz")
    model = thetalab.load(tmp_path / "model.npz")
    assert len({member.name for member in model.predictor.members}) > 1
    for column in WAYS:
        assert moves(model, column, outputs).min() >= -1e-12, column
    assert moves(model, "late", outputs)[..., 0].sum(axis=0).mean() > 0.01


def trained(settings):
    table, risk = loans(400, 0)
    problem = {"data": "file", "data.target": ["y"], "evaluation.curve_points": 0}
    config = COMPOSER.compose(problem | settings)
    bench = Workbench(ingest(config, COMPOSER.project, table.assign(y=risk + 12)))
    return FittedModel(run_trials([config], bench)[0].predictor)


@pytest.mark.parametrize(
    "settings",
    [
        *(
            {"model": name}
            for name in family_names()
            if "regression" in find_family(name).tasks and find_family(name).takes_monotone
        ),
        {"model": "linear", "features": "piecewise", "features.keep_raw": True, "model.loss": "gamma"},
        {"model": "linear", "features": "piecewise", "regularization": "l1", "training.log_target": True},
        {"model": "linear", "features": "polynomial", "scaling": "robust"},
    ],
    ids=lambda settings: " ".join(map(str, settings.values())),
)
def test_so_it_is_for_each_model_that_a_blend_may_hold(settings):
    model = trained(settings | {"training.monotone": WAYS})
    for column in WAYS:
        assert moves(model, column, ["prediction"]).min() >= -1e-12, column
    assert moves(model, "shop", ["prediction"]).sum(axis=0).mean() > 0.01


def test_without_constraints_these_rows_teach_a_model_to_turn_back():
    model = trained({"model": "additive"})
    for column in WAYS:
        assert moves(model, column, ["prediction"]).min() < -0.01, column
