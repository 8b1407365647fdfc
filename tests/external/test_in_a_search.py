"""`thetalab.fit(estimators=...)`, and the trust that its model file then needs."""

import json
import sys

import numpy as np
import pandas as pd
import pytest
from driving import call
from lightgbm import LGBMRegressor
from sklearn.compose import make_column_transformer
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from trials import saved

import thetalab
from thetalab.base.errors import UserError

pytestmark = pytest.mark.slow

QUICK = {"models": ["linear"], "effort": "quick", "track": False, "jobs": 1}
OWN_CLASS = """\
from pathlib import Path
from sklearn.linear_model import Ridge

Path("imported").touch()

class HouseRidge(Ridge):
    pass
"""


def bent_table(rows=300, seed=0):
    """A line and a bend, so that a linear model and trees each have something to add."""
    random = np.random.default_rng(seed)
    table = pd.DataFrame(random.normal(size=(rows, 3)), columns=["a", "b", "c"])
    table["shop"] = random.choice(["north", "south"], rows)
    bend = 3 * np.sign(abs(table.b) - 0.7) + (table.shop == "north")
    return table.assign(y=3 * table.a + table.c + bend + random.normal(0, 0.3, rows))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return tmp_path_factory.mktemp("out")


@pytest.fixture(scope="module")
def blend(out):
    estimators = {
        "forest": ExtraTreesRegressor(8),
        "lightgbm": LGBMRegressor(n_estimators=30, learning_rate=0.3, min_child_samples=5),
        "broken": Ridge(alpha=-1),
    }
    return thetalab.fit(bent_table(), "y", estimators=estimators, raw_frame=["lightgbm"], out=out, **QUICK)


def test_they_are_ranked_and_blended_and_one_that_fails_does_so_alone(blend, out):
    summary = json.loads((out / "summary.json").read_text())
    best = blend.leaderboard.groupby("model").val_rmse.min()
    assert set(best.index) == {"blend", "forest", "lightgbm", "linear"}
    assert {"forest", "lightgbm"} <= {each["model"] for each in summary["members"]}
    assert best["blend"] < 0.7 * best["linear"]
    (failure,) = summary["failures"].values()
    assert "'broken' could not be fitted" in failure


def test_the_report_names_their_classes_and_says_that_it_needs_trust(blend, out):
    page = (out / "report.html").read_text()
    assert "Forest: your own ExtraTreesRegressor" in page
    assert "each grown with some chance" not in page
    assert "--trust" in page
    assert "0 iterations" not in page


@pytest.mark.filterwarnings("error::UserWarning")
def test_the_file_opens_only_with_trust_and_then_does_all_that_a_model_does(blend, out):
    for doubt in ({}, {"trust": "false"}):
        with pytest.raises(UserError, match=r"ExtraTreesRegressor.*trust=True") as refusal:
            thetalab.load(out, **doubt)
    assert "lightgbm.sklearn.LGBMRegressor" in str(refusal.value)
    loaded, rows = thetalab.load(out, trust=True), bent_table(seed=1)
    found = loaded.predict(rows, interval=0.9)
    pd.testing.assert_frame_equal(found, blend.predict(rows, interval=0.9))
    assert rows.y.between(found.low, found.high).mean() > 0.8
    assert len(loaded.predict(rows.head(0))) == 0
    reasons = loaded.explain(rows.head(3)).filter(regex="^baseline|^contribution_")
    assert reasons.sum(axis=1).to_numpy() == pytest.approx(found.prediction.head(3).to_numpy())
    assert loaded.explain()["importance"][0]["column"] == "b"
    assert loaded.drift(rows.assign(a=rows.a + 3))["drifted"] == ["a"]


def test_without_trust_no_command_imports_what_the_file_names(tmp_path, monkeypatch):
    (tmp_path / "house.py").write_text(OWN_CLASS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    estimators = {"house": __import__("house").HouseRidge()}
    thetalab.fit(bent_table(), "y", estimators=estimators, **QUICK | {"models": "house"}).save("model.npz")
    del sys.modules["house"]
    (tmp_path / "imported").unlink()
    saved(bent_table(), tmp_path)
    for command in ("predict", "explain", "evaluate", "drift"):
        said = call(tmp_path, f"thetalab {command} model.npz table.csv", fails=True, PYTHONPATH=".").stderr
        assert "house.HouseRidge" in said
        assert "--trust" in said
    assert not (tmp_path / "imported").exists()
    found = call(tmp_path, "thetalab predict model.npz table.csv --trust", PYTHONPATH=".")
    assert len(found.stdout.splitlines()) == 301
    assert (tmp_path / "imported").exists()


def test_a_pipeline_that_picks_columns_gets_them_and_the_weights():
    table = bent_table()[["shop", "y"]].assign(count=lambda rows: np.where(rows.y > 0, 9, 1))
    pipeline = make_pipeline(make_column_transformer((OneHotEncoder(), ["shop"])), Ridge(1e-6))
    model = thetalab.fit(
        table, "y", weight="count", estimators={"own": pipeline}, **QUICK | {"models": "own"}
    )
    north = table[table.shop == "north"]
    expected = np.average(north.y, weights=north["count"])
    assert model.predict(north.head(1)).prediction.item() == pytest.approx(expected, rel=0.03)


def test_one_that_has_the_name_of_a_family_is_told_from_it():
    keywords = QUICK | {"estimators": {"linear": Ridge(1e6)}}
    assert {"linear", "your_linear"} <= set(thetalab.fit(bent_table(), "y", **keywords).leaderboard.model)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"estimators": [Ridge()]}, "a dict by name"),
        ({"estimators": {"own": Ridge}}, "'own' must be an object"),
        ({"estimators": {"blend": Ridge()}}, "cannot be named 'blend'"),
        ({"estimators": {"own": Ridge()}, "raw_frame": ["won"]}, "'won', which is not among"),
        ({"estimators": {"own": Ridge()}, "monotone": {"a": "up"}}, "'own' cannot be held to --monotone"),
        ({"estimators": {"own": KNeighborsRegressor()}, "weight": "count"}, "'own' cannot honour"),
        ({"estimators": {"own": make_pipeline(FunctionTransformer(lambda X: X), Ridge())}}, "no lambda"),
    ],
)
def test_what_would_spoil_the_search_is_refused_before_it(keywords, message):
    with pytest.raises(UserError, match=message):
        thetalab.fit(bent_table().assign(count=np.arange(300) % 3 + 1), "y", **QUICK | keywords)


def test_a_search_of_our_own_imports_neither_scikit_learn_nor_skops(tmp_path):
    saved(bent_table(), tmp_path)
    script = (
        f"import sys, thetalab; thetalab.fit('table.csv', 'y', **{QUICK}).save('model.npz');"
        "thetalab.load('model.npz').predict('table.csv'); print({'sklearn', 'skops'} & set(sys.modules))"
    )
    assert call(tmp_path, "python -c", script).stdout == "set()\n"
