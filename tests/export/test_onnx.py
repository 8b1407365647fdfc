"""ONNX files in onnxruntime, against `predict` on fresh rows with missing, unseen and far values."""

import json

import numpy as np
import onnx
import pandas as pd
import pytest
from driving import STORED
from exports import (
    assert_predicts_alike,
    by_onnx,
    encoders_of,
    feed_of,
    fresh,
    parts,
    parts_model,
    session_of,
    shops,
    trained,
)
from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
from trials import TARGETS

import thetalab
from thetalab.export.arrays import Trees
from thetalab.export.onnx.builder import DOUBLE, Builder, model_of
from thetalab.export.onnx.trees import tree_ensemble
from thetalab.features.generated.arithmetic import Arithmetic
from thetalab.features.generated.combinations import CombinationEncoder
from thetalab.models import family_names, find_family
from thetalab.models.trees.walking import Nodes

QUICK = ("logistic", "boosted_trees", "tabular_network")
PAIRS = [
    pytest.param(task, model, marks=[pytest.mark.slow] * (at > 0 or model not in QUICK))
    for model in family_names()
    for at, task in enumerate(
        task for task in TARGETS if task.replace("several targets", "regression") in find_family(model).tasks
    )
]


@pytest.fixture
def agrees(tmp_path):
    def check(model, rows):
        model.export(tmp_path / "model.onnx")
        # A network's probabilities are worked out in single precision.
        tolerance = 1e-7 if model.predictor.target.task == "regression" else 1e-5
        assert_predicts_alike(by_onnx(tmp_path / "model.onnx", rows), model.predict(rows), tolerance)
        return session_of(tmp_path / "model.onnx")

    return check


@pytest.mark.parametrize(("task", "model"), PAIRS)
def test_every_family_agrees_on_every_task(task, model, agrees):
    rows = fresh(parts(task, seed=1))
    session = agrees(parts_model(task, model), rows)
    assert all(len(each) == 0 for each in session.run(None, feed_of(session, rows[:0])))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("task", "model", "words"),
    [
        ("regression", "linear", "features=polynomial features.degree=3 scaling=mean"),
        ("regression", "linear", "features=polynomial features.interactions=false scaling=max"),
        ("regression", "linear", "features=piecewise features.keep_raw=true scaling.soften=true"),
        ("regression", "linear", "features.wild_cells=keep scaling=none features.sparse=false"),
        ("regression", "linear", "training.log_target=true features.effects_above=4 scaling=robust"),
        ("regression", "linear", "model.loss=poisson features.missing_ends=true"),
        ("regression", "boosted_trees", "model.loss=gamma training.monotone={length:up}"),
        ("regression", "additive", "model.loss=tweedie"),
        ("regression", "feature_machine", "model.cell_rows=60"),
        ("binary", "logistic", "model.class_weight=balanced evaluation.folds=3 evaluation.calibrate=true"),
        ("binary", "network", "model.activation=tanh evaluation.cost_fp=1 evaluation.cost_fn=5"),
        ("multiclass", "linear", "training.ordinal=true"),
        ("regression", "linear", "training.floor=90 data.kinds={length:categorical}"),
        ("multiclass", "network", "model.activation=sigmoid model.output=independent"),
        ("multiclass", "softmax", "evaluation.folds=3 evaluation.calibrate=true evaluation.favour_rare=true"),
        ("multilabel", "logistic", "evaluation.folds=3 evaluation.calibrate=true training.bagging=true"),
    ],
)
def test_so_does_every_transform_loss_and_later_step(task, model, words, agrees):
    agrees(parts_model(task, model, words), fresh(parts(task, seed=1)))


@pytest.mark.slow
def test_engineered_columns_agree_outside_their_domains(agrees):
    formulas = {
        "product": {"op": "product", "of": ["length", "weight", "heat"]},
        "ratio": {"op": "ratio", "of": ["length", "weight"]},
        "root": {"op": "sqrt", "of": ["weight"]},
        "log": {"op": "log", "of": ["ratio"]},
        "inverse": {"op": "power", "of": ["length"], "exponent": -1.5},
    }
    model = parts_model("regression", "linear", **{"features.engineered": formulas})
    agrees(model, fresh(parts("regression", seed=1)))


@pytest.mark.slow
def test_a_blend_of_folds_with_generated_features_agrees(agrees, tmp_path):
    members = [
        {"model": "linear", "features.generated": 12},
        {"model": "boosted_trees", "model.rounds": 15, "features.generated": 12},
        {"model": "tabular_network", "model.steps": 30, "model.hidden": [16]},
    ]
    words = "model=blend evaluation.folds=2 training.bagging=true"
    model = trained(shops(1, 8000), ["y"], words, **{"model.members": members})
    assert {Arithmetic, CombinationEncoder} <= encoders_of(model)
    assert len(model.predictor.members) > 2
    agrees(model, fresh(shops(2, 600)))
    onnx.checker.check_model(tmp_path / "model.onnx", full_check=True)


@pytest.mark.slow
@pytest.mark.parametrize("path", sorted(STORED.glob("models/**/*.npz")), ids=lambda path: path.stem)
def test_a_model_of_an_earlier_release_agrees(path, agrees):
    agrees(thetalab.load(path), pd.read_csv(STORED / "models/rows.csv"))


@pytest.mark.slow
def test_a_roots_children_have_different_numbers_as_older_runtimes_need():
    """Numbered in order, both children of the second root would be number 2."""
    left, builder = np.array([2, 4, 2, 3, 6, 5, 6, 7]), Builder("~")
    nodes = Nodes(np.arange(2), np.arange(8), left)
    trees = Trees(nodes, np.zeros(8, int), np.array([0, 2, 0, 0, 1, 0, 0, 0]), 10.0 ** np.arange(8)[:, None])
    total = tree_ensemble(builder, builder.input("x", DOUBLE, ["rows", 1]), trees, apart=False)
    file = model_of(builder.graph({"total": (total, ["rows", 1])}))
    found = {each.name: each.ints for each in file.graph.node[0].attribute}
    assert found["nodes_truenodeids"][1] != found["nodes_falsenodeids"][1]
    (sums,) = session_of(file.SerializeToString()).run(None, {"x": np.array([[0], [1.5], [3]])})
    assert sums.ravel().tolist() == [1_000_100, 10_001_000, 101_000]


def test_the_inputs_and_outputs_are_as_documented(agrees):
    session = agrees(parts_model("binary", "logistic"), parts("binary")[:1])
    inputs = {each.name: (each.type, each.shape) for each in session.get_inputs()}
    numbers, texts = ["length", "weight", "heat"], ["metal", "made", "checked", "painted", "maker"]
    assert inputs == {
        **dict.fromkeys(numbers, ("tensor(double)", ["rows", 1])),
        **dict.fromkeys(texts, ("tensor(string)", ["rows", 1])),
    }
    assert [each.name for each in session.get_outputs()] == ["prediction", "probabilities"]
    names = json.loads(session.get_modelmeta().custom_metadata_map["probabilities"])
    assert names == ["probability_no", "probability_yes"]


@pytest.mark.slow
@pytest.mark.parametrize("classes", [(3, 7), (False, True), (0.5, 1.5), ("007", "7 o'clock")])
def test_a_prediction_has_the_type_of_the_labels(classes, agrees):
    table = parts("binary")
    table["sold"] = table["sold"].map(dict(zip(("no", "yes"), classes, strict=True)))
    model = trained(table, ["sold"], "model=logistic data.task=binary")
    agrees(model, table)


@pytest.mark.slow
@pytest.mark.parametrize("date", ["31st of May", "2024-02-30", "2024-01-31 25:00", "01/02/2024"])
def test_a_date_that_cannot_be_read_is_an_error_that_names_the_column(date, agrees):
    rows = parts("regression")[:3]
    session = agrees(parts_model("regression", "linear"), rows)
    with pytest.raises(InvalidArgument, match="Column 'made' holds a text that is no date"):
        session.run(None, feed_of(session, rows.assign(made=["2024-01-31", date, ""])))


@pytest.mark.slow
def test_totals_follow_the_exposure_which_may_not_be_missing(agrees):
    table = parts("regression").assign(years=np.linspace(0.1, 2, 240))
    model = trained(table, ["price"], "model=linear model.loss=poisson data.exposure=years")
    session = agrees(model, fresh(table).assign(years=np.linspace(0, 5, 240)))
    with pytest.raises(InvalidArgument, match="The exposure 'years' is missing or negative"):
        session.run(None, feed_of(session, table.assign(years=np.nan)))
