import json
import re
import shlex
import shutil
import signal

import numpy as np
import pandas as pd
import pytest
from driving import call, client_of, family_in, finish, runs_in, start
from trials import parts_table, saved

import thetalab
from thetalab.base.hashing import file_digest

pytestmark = pytest.mark.slow

FIT = "thetalab fit table.csv --target sold --drop made --positive no --seed 3 --out result"
FIT += " --models logistic,svm_gaussian,network"


def bent_table():
    table = parts_table("binary")
    odds = 6 - np.abs(table.length - 50) / 1.5 + table.weight.fillna(5) - 5
    return table.assign(sold=np.where(np.random.default_rng(0).logistic(size=240) < odds, "yes", "no"))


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
    assert summary["test"]["score"] > 0.8
    assert "refitted on all 240 rows" in (folder / "result/report.html").read_text()

    parent, children = family_in(folder)
    assert {run.data.tags["model"] for run in children} == {"logistic", "svm_gaussian", "network", "blend"}
    (opened,) = (run for run in runs_in(folder) if "test_f1" in run.data.metrics)
    assert opened.info.run_id == summary["run_id"] == summary["leaderboard"]["recommended"]
    first, *_ = runs = summary["leaderboard"]["runs"]
    (chosen,) = (run for run in runs if run["recommended"])
    assert first["val_log_loss"] == min(run.data.metrics["val_log_loss"] for run in children)
    assert chosen is first or (chosen["model"] == "blend" and chosen["tied"])
    assert len(client_of(folder).get_metric_history(opened.info.run_id, "learning_curve_val")) == 2
    assert parent.data.params["data.target"] == "[sold]"
    assert "weight" in parent.inputs.dataset_inputs[0].dataset.schema


def test_the_model_has_one_name_and_a_run_of_its_own(fitted):
    folder, done, summary = fitted
    client, (parent, children) = client_of(folder), family_in(folder)
    final, digest = client.get_run(summary["run_id"]), file_digest(folder / "result/model.npz")
    (printed,) = re.findall(r"(?m)^\S*< +\d+ +(\w+)", done.stdout)
    assert f"thetalab promote {printed}" in done.stdout
    names = ("result", printed, parent.info.run_id, digest[:8])
    assert len({call(folder, "thetalab predict", name, "table.csv").stdout for name in names}) == 1

    assert final.data.tags["thetalab.model_hash"] == digest
    weights = [
        value for key, value in final.data.metrics.items() if key.startswith("member_weight/") and value
    ]
    assert sorted(weights) == pytest.approx(sorted(member["weight"] for member in summary["members"]))
    assert [final.data.metrics["threshold"]] == summary["thresholds"]
    assert final.data.tags["command"] == summary["command"]
    assert final.inputs.dataset_inputs[0].dataset.name == "table"

    assert f"/runs/{final.info.run_id})" in parent.data.tags["mlflow.note.content"]
    assert not [name for name in (*parent.data.tags, *parent.data.metrics) if "best" in name]
    assert "model.npz" not in [file.path for file in client.list_artifacts(parent.info.run_id)]
    assert len({run.info.run_name for run in children}) == len(children)
    assert "auto" not in {run.data.params["model.name"] for run in children}


def test_two_fits_at_once_cannot_share_a_folder(tmp_path):
    saved(parts_table("binary"), tmp_path)
    command = "thetalab fit table.csv --target sold --models logistic --jobs 1"
    first = start(tmp_path, command)
    while "trying" not in first.stderr.readline():
        assert first.poll() is None
    first.send_signal(signal.SIGSTOP)
    try:
        assert "another --out" in call(tmp_path, command, fails=True).stderr
    finally:
        first.send_signal(signal.SIGCONT)
    finish(first)


def test_run_reproduces_the_blend_elsewhere(fitted, tmp_path):
    (blend,) = (run for run in family_in(fitted[0])[1] if run.data.tags.get("model") == "blend")
    weights = {key: value for key, value in blend.data.metrics.items() if key.startswith("member_weight/")}
    assert sum(weights.values()) == pytest.approx(1)
    saved(bent_table(), tmp_path)
    call(tmp_path, "thetalab", *shlex.split(blend.data.tags["command"])[1:])
    (run,) = runs_in(tmp_path)
    assert weights.items() <= run.data.metrics.items()
    assert run.data.metrics["val_cost"] == pytest.approx(blend.data.metrics["val_cost"], rel=1e-3)


def test_a_frame_in_one_process_gives_the_commands_model(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keywords = {
        "drop": "made",
        "positive": "no",
        "seed": 3,
        "models": ["logistic", "svm_gaussian", "network"],
    }
    model = thetalab.fit(bent_table(), "sold", track=False, jobs=1, **keywords)
    rows = parts_table("binary", seed=1)
    pd.testing.assert_frame_equal(
        model.predict(rows), thetalab.load(fitted[0] / "result/model.npz").predict(rows)
    )
    assert not list(tmp_path.iterdir())


def test_predict_and_evaluate(fitted):
    folder, *_ = fitted
    rows = parts_table("binary", seed=1).assign(note=["=1+1", "-2"] * 120)
    saved(rows, folder, "new.csv")
    command = "python -X importtime -m thetalab predict result/model.npz new.csv --keep note -o out.csv"
    imported = {line.split("|")[-1].strip() for line in call(folder, command).stderr.splitlines()}
    assert "pandas" in imported
    assert not {"mlflow", "sklearn", "hydra"} & imported
    answers = pd.read_csv(folder / "out.csv")
    assert answers.note[:2].tolist() == ["'=1+1", "-2"]
    scores = json.loads(call(folder, "thetalab evaluate result/model.npz new.csv --json").stdout)["scores"]
    assert scores["accuracy"] == pytest.approx((answers.prediction == rows.sold).mean())
    assert (
        "trained on 240 of these 240" in call(folder, "thetalab evaluate result/model.npz table.csv").stderr
    )


def test_no_output_replaces_an_input_a_model_or_the_store(fitted):
    folder, _, summary = fitted
    saved(bent_table().head(5), folder, "few.csv")
    for precious in ("table.csv", "result/model.npz", "mlflow.db"):
        before = (folder / precious).read_bytes()
        for command in (f"report {summary['run_id']}", f"predict {summary['run_id']} few.csv"):
            assert "would overwrite" in call(folder, f"thetalab {command} -o {precious}", fails=True).stderr
        assert (folder / precious).read_bytes() == before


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

    first_model = family_in(tmp_path)[0].data.tags["thetalab.final_run"]
    assert first_model == summary["run_id"]
    written = (tmp_path / "result/model.npz").read_bytes()
    call(tmp_path, command)
    parent, children = family_in(tmp_path)
    assert len(children) > 1
    assert parent.data.tags["thetalab.final_run"] != first_model
    assert (tmp_path / f"mlartifacts/{first_model}/artifacts/model.npz").read_bytes() == written

    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    saved(parts_table("several targets"), elsewhere)
    call(elsewhere, "thetalab", *shlex.split(summary["command"])[1:])
    (again,) = elsewhere.glob("mlartifacts/models/**/model.npz")
    assert again.read_bytes() == written


def test_a_damaged_cache_is_rebuilt(tmp_path):
    saved(parts_table("binary"), tmp_path)
    command = "thetalab fit table.csv --target sold --models logistic --jobs 1"
    call(tmp_path, command)
    model, board = (tmp_path / "result/model.npz").read_bytes(), call(tmp_path, "thetalab compare").stdout
    for again in ("thetalab compare", command):
        for file in (path for path in (tmp_path / ".thetalab/results").rglob("*") if path.is_file()):
            file.write_bytes(file.read_bytes()[:100])
        done = call(tmp_path, again)
        assert again == command or done.stdout == board
    assert (tmp_path / "result/model.npz").read_bytes() == model


def test_a_fit_whose_trials_all_fail_is_recorded_as_failed(tmp_path):
    call(tmp_path, "thetalab init .")
    saved(parts_table("regression"), tmp_path)
    diverging = "{optimizer: gradient_descent, optimizer.learning_rate: 50}"
    effort = "effort: [{below_rows: .inf, folds: 0, survivors: []}]\nsteps: {}"
    (tmp_path / "conf/search.yaml").write_text(f"{effort}\ncandidates: [settings: {diverging}]")
    assert (
        "Every trial failed"
        in call(tmp_path, "thetalab fit table.csv --target price --jobs 1", fails=True).stderr
    )
    assert family_in(tmp_path)[0].info.status == "FAILED"


def test_promote_registers_the_very_model_and_later_uses_of_test_rows_are_counted(fitted, tmp_path):
    folder, *_ = fitted
    copy = shutil.copytree(folder, tmp_path / "copy")
    assert "not scored again" in call(copy, "thetalab promote").stdout
    answers = [
        call(copy, "thetalab predict", model, "table.csv").stdout
        for model in ("result", "models:/table-sold@champion")
    ]
    assert answers[0] == answers[1]

    quick = FIT.replace("logistic,svm_gaussian,network", "logistic --jobs 1 --drop length")
    assert "have now been seen 2 times" in call(copy, quick).stdout
    refused = call(copy, "thetalab promote", fails=True).stderr
    assert "clearly worse" in refused
    assert "version 2" in call(copy, "thetalab promote --force").stdout
    other_seed = call(copy, f"{quick} --seed 4")
    assert "shared out differently" in other_seed.stderr
    assert "for the first time. Another split of this table was tested 2 times" in other_seed.stdout


def test_promote_makes_the_model_the_pipelines_own_and_it_stays_the_choice(fitted, tmp_path):
    folder, _, summary = fitted
    copy = shutil.copytree(folder, tmp_path / "copy")
    call(copy, "thetalab init .")
    call(copy, "thetalab promote")
    assert "model: search" in (copy / "params.yaml").read_text()
    assert (copy / "artifacts/result/model.npz").read_bytes() == (copy / "result/model.npz").read_bytes()
    reproduced = json.loads((copy / "artifacts/metrics.json").read_text())
    assert reproduced["val_cost"] == pytest.approx(summary["validation"]["scores"]["cost"], rel=1e-3)
    for _ in range(2):
        assert json.loads(call(copy, "thetalab compare --json").stdout)["recommended"] == summary["run_id"]
        shutil.rmtree(copy / ".thetalab")
