import numpy as np
import pandas as pd
import pytest
from outside import ROOT
from trials import TARGETS, configure, parts_table, run_trial, saved

import thetalab
from thetalab.base.archive import load_archive, save_archive
from thetalab.base.errors import UserError
from thetalab.predictor import save_predictor
from thetalab.predictor.model_file import FORMAT_VERSION

STORED = ROOT / "tests/stored/models"
COLUMNS = {
    "regression": ["prediction"],
    "several targets": ["prediction_price", "prediction_cost"],
    "binary": ["prediction", "probability_no", "probability_yes"],
    "multiclass": ["prediction", "probability_low", "probability_mid", "probability_top"],
    "multilabel": ["prediction_large", "prediction_shiny", "probability_large", "probability_shiny"],
}


def model_file(task, folder):
    trial = run_trial(configure("evaluation.curve_points=0", saved(parts_table(task), folder), TARGETS[task]))
    save_predictor(trial.predictor, folder / "model.npz")
    return folder / "model.npz"


@pytest.mark.parametrize("task", TARGETS)
def test_a_row_gets_one_answer_alone_in_a_frame_or_in_a_file(task, tmp_path):
    predictor = thetalab.load(model_file(task, tmp_path))
    rows = parts_table(task, rows=40, seed=1).set_axis(range(140, 100, -1))
    rows.loc[140, "weight"] = np.nan
    answers = predictor.predict(rows)
    assert answers.columns.tolist() == COLUMNS[task]
    assert answers.index.equals(rows.index)
    pd.testing.assert_frame_equal(predictor.predict(saved(rows, tmp_path)), answers.reset_index(drop=True))
    for at in range(3):
        pd.testing.assert_frame_equal(predictor.predict(rows.iloc[[at]]), answers.iloc[[at]])


def test_the_saved_threshold_decides(tmp_path):
    table = parts_table("binary")
    trial = run_trial(configure("evaluation.threshold=0.9", saved(table, tmp_path), "sold"))
    save_predictor(trial.predictor, tmp_path / "model.npz")
    answers = thetalab.load(tmp_path / "model.npz").predict(table)
    assert answers.probability_yes.between(0.5, 0.9).any()
    assert (answers.prediction == "yes").equals(answers.probability_yes >= 0.9)


def test_the_file_holds_no_pickle(tmp_path):
    with np.load(model_file("binary", tmp_path), allow_pickle=False) as arrays:
        assert {arrays[name].dtype.kind for name in arrays} <= set("fiub")


def test_a_damaged_file_is_refused_or_still_answers_the_same(tmp_path):
    path, rows = model_file("binary", tmp_path), parts_table("binary", rows=5)
    whole, expected = path.read_bytes(), thetalab.load(path).predict(rows)
    for damaged in (b"", b"text", whole[: len(whole) // 2]):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="damaged"):
            thetalab.load(path)
    for at in np.random.default_rng(0).integers(len(whole), size=60):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x40]) + whole[at + 1 :])
        try:
            predictor = thetalab.load(path)
        except UserError:
            continue
        pd.testing.assert_frame_equal(predictor.predict(rows), expected)


def test_a_newer_file_asks_for_an_upgrade(tmp_path):
    path = model_file("binary", tmp_path)
    save_archive(path, load_archive(path) | {"version": FORMAT_VERSION + 1})
    with pytest.raises(UserError, match="Upgrade thetalab"):
        thetalab.load(path)


@pytest.mark.parametrize(
    "name",
    ["linear", "logistic", "one_vs_all", "softmax", "network", "svm_linear", "svm_gaussian", "kernel_ridge"],
)
def test_models_of_format_1_predict_as_they_did(name):
    answers = thetalab.load(STORED / f"{name}.npz").predict(STORED / "rows.csv")
    pd.testing.assert_frame_equal(answers, pd.read_csv(STORED / f"{name}.csv"), rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize("name", ["boosted_trees", "tabular_network", "feature_machine"])
def test_models_of_format_2_predict_as_they_did(name):
    answers = thetalab.load(STORED / f"format_2/{name}.npz").predict(STORED / "rows.csv")
    expected = pd.read_csv(STORED / f"format_2/{name}.csv")
    pd.testing.assert_frame_equal(answers, expected, rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["text", "time_split", "floor", "wild_cells", "ordered_classes", "whole_search"]
)
def test_models_that_release_0_2_0_fitted_predict_as_they_did_also_once_saved_again(name, tmp_path):
    folder = ROOT / "tests/stored/release_0_2_0/models"
    expected = pd.read_csv(folder / f"{name}.csv")
    thetalab.load(folder / f"{name}.npz").save(tmp_path / "again.npz")
    for path in (folder / f"{name}.npz", tmp_path / "again.npz"):
        found = thetalab.load(path).predict(
            folder / f"{name}_rows.csv", interval=0.9 if "low" in expected else None
        )
        pd.testing.assert_frame_equal(found, expected, rtol=1e-4, atol=1e-4)
