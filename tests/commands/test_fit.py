import json
import shlex
import shutil

import numpy as np
import pandas as pd
import pytest
from driving import call, client_of, family_in, runs_in
from trials import parts_table, saved

import thetalab

pytestmark = pytest.mark.slow

FIT = "thetalab fit table.csv --target sold --drop made --positive no --seed 3 --out result"


def bent_table():
    table = parts_table("binary")
    return table.assign(sold=np.where(table.length.between(42, 58), "yes", "no"))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fit")
    saved(bent_table(), folder)
    done = call(folder, FIT)
    return folder, done, json.loads((folder / "result/summary.json").read_text())


def test_fit_finds_a_model_that_bends_and_scores_the_test_rows_once(fitted):
    folder, done, summary = fitted
    assert "binary classification, with 'no' as the positive class" in done.stderr
    assert all(words in done.stdout for words in ("Test F1", "95% interval", "Verdict", "thetalab predict"))
    assert summary["test"]["score"] > 0.9
    assert "refitted on all 240 rows" in (folder / "result/report.html").read_text()

    _, children = family_in(folder)
    assert {run.data.tags["model"] for run in children} == {"logistic", "svm_gaussian", "network"}
    (opened,) = (run for run in runs_in(folder) if "test_f1" in run.data.metrics)
    assert opened.info.run_id == summary["run_id"]
    assert opened.data.metrics["val_f1"] == max(run.data.metrics["val_f1"] for run in children)
    assert len(client_of(folder).get_metric_history(opened.info.run_id, "learning_curve_val")) == 2


def test_the_model_learned_from_all_rows(fitted):
    folder, *_ = fitted
    encoder = thetalab.load(folder / "result/model.npz").preprocessor.encoders["weight"]
    assert encoder.medians["value"] == bent_table().weight.median()


def test_run_reproduces_the_choice_elsewhere(fitted, tmp_path):
    *_, summary = fitted
    saved(bent_table(), tmp_path)
    call(tmp_path, "thetalab", *shlex.split(summary["command"])[1:])
    (run,) = runs_in(tmp_path)
    assert run.data.metrics["val_f1"] == summary["validation"]["score"]
    assert run.data.metrics["val_cost"] == pytest.approx(summary["validation"]["scores"]["cost"], rel=0.01)


def test_the_same_seed_gives_the_same_model_in_two_processes(fitted, tmp_path):
    folder, *_ = fitted
    saved(bent_table(), tmp_path)
    call(tmp_path, f"{FIT} --jobs 2")
    assert (tmp_path / "result/model.npz").read_bytes() == (folder / "result/model.npz").read_bytes()


def test_predict_and_evaluate(fitted):
    folder, *_ = fitted
    rows = bent_table().assign(note=["=1+1", "-2"] * 120)
    saved(rows, folder, "new.csv")
    command = "python -X importtime -m thetalab predict result/model.npz new.csv --keep note -o out.csv"
    imported = {line.split("|")[-1].strip() for line in call(folder, command).stderr.splitlines()}
    assert "pandas" in imported
    assert not {"mlflow", "sklearn"} & imported
    answers = pd.read_csv(folder / "out.csv")
    assert answers.note[:2].tolist() == ["'=1+1", "-2"]
    scores = json.loads(call(folder, "thetalab evaluate result/model.npz new.csv --json").stdout)["scores"]
    assert scores["accuracy"] == pytest.approx((answers.prediction == rows.sold).mean())


def test_an_output_that_cannot_be_written_leaves_the_old_one(fitted):
    folder, *_ = fitted
    (folder / "old.csv").write_text("kept\n")
    full_disk = "ulimit -f 9; thetalab predict result/model.npz table.csv --keep made -o old.csv"
    assert "Cannot write old.csv" in call(folder, "bash -c", full_disk, fails=True).stderr
    assert "Cannot write in old.csv" in call(folder, f"{FIT} --out old.csv/result", fails=True).stderr
    assert (folder / "old.csv").read_text() == "kept\n"
    assert not list(folder.glob("*.partial"))


def test_a_tiny_budget_still_gives_a_model_and_a_larger_one_goes_on(tmp_path):
    saved(parts_table("several targets"), tmp_path)
    command = "thetalab fit table.csv --target price --target cost --time-column made --models linear"
    done = call(tmp_path, f"{command} --budget 0.001")
    summary = json.loads((tmp_path / "result/summary.json").read_text())
    assert "budget ran out" in done.stderr
    assert len(summary["leaderboard"]["runs"]) == 1
    assert summary["config"]["split"] == "time"
    assert summary["test"]["scores"]["r2"] > 0.8

    first_model = family_in(tmp_path)[0].data.tags["thetalab.model_uri"]
    call(tmp_path, command)
    parent, children = family_in(tmp_path)
    assert len(children) > 1
    assert parent.data.tags["thetalab.model_uri"] != first_model


def test_later_looks_at_the_test_rows_are_counted_and_other_parts_are_flagged(fitted, tmp_path):
    folder, *_ = fitted
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert "have now been seen 2 times" in call(copy, "thetalab promote").stdout
    other_seed = call(copy, f"{FIT} --seed 4 --models logistic")
    assert "test set was opened on other rows" in other_seed.stderr
    assert "for the first time, after 2 looks at other draws" in other_seed.stdout
