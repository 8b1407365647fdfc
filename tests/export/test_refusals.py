"""What is not exported, what the user is told, and that nothing is written then."""

import pkgutil
import re
import shlex
import sys
from importlib import import_module

import numpy as np
import pandas as pd
import pytest
from driving import call
from exports import assert_predicts_alike, by_duckdb, by_onnx, parts, parts_model, trained
from finished import messages
from sklearn.linear_model import Ridge
from trials import saved

import thetalab
from thetalab.base import codec
from thetalab.base.errors import UserError
from thetalab.export.sql import query
from thetalab.export.translation import encoders, hypotheses, outputs, preprocessing
from thetalab.models.network import ACTIVATIONS
from thetalab.objectives import losses

SQL = {"table": "parts", "dialect": "duckdb"}

# Records that are translated as a part of another.
PARTS = {
    *("Architecture", "Calibrator", "Categories", "Cells", "Combination", "Encoding", "Formula", "Layer"),
    *("Output", "Pair", "Preprocessor", "Scaler", "Values", "Bounds", "Calibration"),
}
REFUSED_TEXT = {"DenseView", "Terms", "TextEncoder", "Vocabulary"}
# Records of training and of prediction intervals.
IN_NO_PREDICTION = {
    *("Evidence", "Fold", "Part", "DriftByHorizon", "ErrorSize", "Horizon", "PredictionIntervals"),
    *("Proportion", "SizeInput", "TargetInterval"),
}


def test_every_transform_and_family_has_a_translation():
    packages = [f"thetalab.{name}." for name in ("features", "models", "postprocess")]
    for package in packages:
        for module in pkgutil.walk_packages(import_module(package[:-1]).__path__, package):
            import_module(module.name)
    records = {kind for kind in codec._names if kind.__module__.startswith(tuple(packages))}
    dispatchers = (encoders.encode, encoders.clip, preprocessing.expand, hypotheses.scores, outputs.back)
    translated = {kind for each in dispatchers for kind in each.registry}
    assert {kind.__name__ for kind in records - translated} == PARTS | REFUSED_TEXT | IN_NO_PREDICTION
    assert set(hypotheses.LINKS) == {module.name for module in pkgutil.iter_modules(losses.__path__)}
    assert set(hypotheses.ACTIVATIONS) == set(ACTIVATIONS)


@pytest.fixture(scope="module")
def model():
    return parts_model("regression", "linear")


def assert_refused(model, path, message, **options):
    path.write_text("an earlier export")
    with pytest.raises(UserError, match=message) as refusal:
        model.export(path, **options)
    assert path.read_text() == "an earlier export"
    return str(refusal.value)


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("model.pmml", {}, "ends in .onnx or .sql"),
        ("model.onnx", SQL, "are for SQL"),
        ("model.sql", {"dialect": "duckdb"}, "needs --table"),
        ("model.sql", SQL | {"dialect": "cobol"}, "one of duckdb, postgres, sqlite"),
        ("model.sql", SQL | {"table": "shop..parts"}, "SCHEMA.NAME"),
    ],
)
def test_a_wrong_request_is_explained(model, name, options, message, tmp_path):
    assert_refused(model, tmp_path / name, message, **options)


@pytest.mark.parametrize(("name", "options"), [("model.onnx", {}), ("model.sql", SQL)])
def test_an_export_that_disagrees_is_not_written(model, name, options, tmp_path, monkeypatch):
    monkeypatch.setattr(encoders, "DAYS_PER_YEAR", 360)
    assert_refused(model, tmp_path / name, "disagrees with the model", **options)


@pytest.mark.parametrize(
    ("package", "name", "options"), [("onnxruntime", "model.onnx", {}), ("sqlglot", "model.sql", SQL)]
)
def test_a_missing_library_names_the_extra(model, package, name, options, tmp_path, monkeypatch):
    for module in [
        each for each in sys.modules if each.startswith(("thetalab.export.onnx.", "thetalab.export.sql."))
    ]:
        monkeypatch.delitem(sys.modules, module)
    monkeypatch.setitem(sys.modules, package, None)
    assert_refused(model, tmp_path / name, rf"{package}, .* thetalab\[export\]", **options)


def test_columns_that_need_converting_are_named(tmp_path, caplog):
    table = parts("regression")
    table = table.assign(heat=table["heat"].map("{}%".format), made=table["made"].dt.strftime("%d %b %Y"))
    model = trained(table, ["price"], "model=linear")
    with caplog.at_level("INFO", "thetalab"):
        model.export(tmp_path / "model.onnx")
    assert "wrote 'heat' with units" in caplog.text
    assert "dates of 'made' and 'checked' in digits" in caplog.text


def test_free_text_is_refused_by_name(tmp_path):
    model = trained(messages(np.random.default_rng(0), 200), ["y"], "model=logistic")
    assert_refused(model, tmp_path / "model.onnx", "(?s)reads 'message' as free text.*features.text=never")


@pytest.mark.slow
def test_a_users_estimator_is_refused_by_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    options = {"models": [], "estimators": {"ridge": Ridge()}, "effort": "quick", "jobs": 1, "track": False}
    model = thetalab.fit(parts("regression"), target="price", **options)
    assert_refused(model, tmp_path / "model.onnx", "your own estimator 'ridge'")


@pytest.mark.slow
def test_a_query_past_the_limit_is_refused_with_a_smaller_model(tmp_path, monkeypatch):
    model = parts_model("regression", "boosted_trees", "evaluation.folds=2 training.bagging=true")
    monkeypatch.setattr(query, "MOST_BRANCHES", 50)
    assert_refused(model, tmp_path / "model.sql", "(?s)the limit is 50.*--models additive", **SQL)


@pytest.mark.slow
def test_a_blend_is_refused_for_sql_with_a_command_that_works_and_its_cost(tmp_path):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(500, 3)).round(3), columns=["it's", "b", "c"])
    table["y"] = (
        table["it's"] + np.sin(2 * table["b"] + table["c"]) + (table["c"] > 1) + random.normal(0, 0.2, 500)
    )
    path = saved(table, tmp_path)
    quickly = [
        "--effort",
        "quick",
        "--jobs",
        "1",
        "--set",
        "evaluation.folds=2",
        "--set",
        "evaluation.curve_points=0",
    ]
    call(tmp_path, "thetalab fit table.csv --target y --monotone", "it's=up", *quickly)
    blend = thetalab.load(tmp_path / "result/model.npz")
    call(tmp_path, "thetalab export result/model.npz -o model.onnx")
    assert_predicts_alike(by_onnx(tmp_path / "model.onnx", table), blend.predict(table), 1e-7)

    to_sql = "thetalab export {}/model.npz -o model.sql --table parts --dialect duckdb"
    said = call(tmp_path, to_sql.format("result"), fails=True).stderr
    assert "a blend of" in said
    assert not (tmp_path / "model.sql").exists()
    words = shlex.split(said.splitlines()[-1].replace("TABLE", path.name))
    call(tmp_path, *words, *quickly)
    call(tmp_path, to_sql.format("exportable"))
    single = thetalab.load(tmp_path / "exportable/model.npz")
    assert single.predictor.summary["monotone"] == {"it's": "up"}
    found = by_duckdb((tmp_path / "model.sql").read_text(), table)
    assert_predicts_alike(found.iloc[:, -1:], single.predict(table), 1e-7)
    promised = map(float, re.search(r"RMSE was ([\d.]+) against ([\d.]+)", said).groups())
    scores = [each.scores["validation"]["score"] for each in (single, blend)]
    assert list(promised) == pytest.approx(scores, rel=0.05)
