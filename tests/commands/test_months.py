"""Three months of one project, with the real DVC and MLflow."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
from driving import call, client_of, commit, runs_in

pytestmark = pytest.mark.slow

NAME = "customers-left"


def customers(rows, seed):
    random = np.random.default_rng(seed)
    charges, months = random.uniform(20, 110, rows).round(2), random.integers(1, 72, rows)
    odds = (charges - 65) / 20 + ((months - 36) / 14) ** 2 - 3.5
    left = np.where(random.logistic(size=rows) < odds, "yes", "no")
    return pd.DataFrame(
        {"charges": charges, "months": months, "noise": random.normal(size=rows), "left": left}
    )


def run_id(done):
    return re.search(r"Run: (\w+)", done.stdout)[1]


def test_promote_then_append_and_challenge_then_catch_a_change_of_units(tmp_path):
    project = tmp_path / "project"
    customers(1500, seed=0).to_csv(tmp_path / "customers.csv", index=False)
    call(tmp_path, "thetalab init project --data customers.csv --target left")

    first = call(project, f"thetalab promote {run_id(call(project, 'dvc repro'))}").stdout
    assert "for the first time" in first
    assert "track" not in call(project, "dvc status --json track").stdout.replace(
        '"track": ["always changed"]', ""
    )
    report = project / re.search(r"Report: (.*)", first)[1]
    page = report.read_text()
    call(project, "thetalab run")
    assert report.read_text() == page

    table = project / "data/customers.csv"
    customers(500, seed=1).to_csv(table, mode="a", header=False, index=False)
    poor = call(project, "thetalab run features.keep=[noise]")
    assert "shared out differently" not in poor.stderr
    params = (project / "params.yaml").read_text()
    refused = call(project, f"thetalab promote {run_id(poor)}", fails=True).stderr
    assert all(words in refused for words in ("clearly worse", "95% interval", "--force"))
    assert (project / "params.yaml").read_text() == params

    call(project, "thetalab run features=piecewise features.knots=6")
    board = json.loads(call(project, "thetalab compare --json").stdout)
    assert board["champion"]["run_id"] in [run["run_id"] for run in board["runs"]]
    second = call(project, "thetalab promote").stdout
    assert "clearly better" in second
    assert "seen 3 times" in second
    aliases = client_of(project).get_registered_model(NAME).aliases
    assert {alias: int(version) for alias, version in aliases.items()} == {"champion": 2, "previous": 1}

    champion = f"models:/{NAME}@champion"
    scored = call(project, f"thetalab evaluate {champion} data/customers.csv --json")
    assert "trained on" in scored.stderr
    assert json.loads(scored.stdout)["rows"] == pytest.approx(800, abs=10)

    month = customers(500, seed=2)
    month.to_csv(project / "same.csv", index=False)
    month.assign(charges=100 * month.charges).to_csv(project / "cents.csv", index=False)
    assert json.loads(call(project, f"thetalab drift {champion} same.csv --json").stdout)["drifted"] == []
    drift = call(project, f"thetalab drift {champion} cents.csv --json", fails=True)
    assert json.loads(drift.stdout)["drifted"] == ["charges"]
    assert "'charges'" in call(project, f"thetalab predict {champion} cents.csv -o out.csv").stderr


def test_a_clone_pulls_the_appended_rows_and_makes_the_champion_again(tmp_path):
    project, clone = tmp_path / "project", tmp_path / "clone"
    customers(400, seed=0).to_csv(tmp_path / "customers.csv", index=False)
    call(tmp_path, "thetalab init project --data customers.csv --target left")
    call(project, "dvc remote add --default shared", tmp_path / "remote")
    fit = "thetalab fit data/customers.csv --target left --models logistic,boosted_trees --effort quick"
    fit += " --set evaluation.curve_points=0"
    with (project / "pipelines/evaluate.py").open("a") as script:
        script.write("import shutil; shutil.copy('artifacts/result/model.npz', 'ours.npz')\n")
    pipeline = project / "dvc.yaml"
    pipeline.write_text(
        pipeline.read_text().replace("- artifacts/cost.json\n", "- artifacts/cost.json\n      - ours.npz\n")
    )
    announced = "trying logistic"
    assert announced in call(project, fit).stderr
    promoted = call(project, "thetalab promote").stderr
    assert not any(words in promoted for words in ("stage 'train'", announced))
    customers(150, seed=1).to_csv(project / "data/customers.csv", mode="a", header=False, index=False)
    call(project, fit)
    assert all(words in call(project, "thetalab promote").stdout for words in ("new rows", "version 2"))
    assert re.findall(r"Running stage '(\w+)'", call(project, "dvc repro").stdout) == ["configure", "track"]
    commit(project)
    call(project, "dvc push")

    call(tmp_path, "git clone project clone")
    call(clone, "dvc pull")
    assert len(pd.read_csv(clone / "data/customers.csv")) == 550
    version = client_of(project).get_model_version_by_alias(NAME, "champion")
    (champion,) = (project / "mlartifacts/models" / version.source.removeprefix("models:/")).rglob(
        "model.npz"
    )
    assert (clone / "artifacts/result/model.npz").read_bytes() == champion.read_bytes()
    assert (clone / "ours.npz").read_bytes() == champion.read_bytes()
    assert "Running stage 'train'" not in call(clone, "dvc repro").stdout
    assert "Running stage 'train'" in call(clone, "dvc repro --force").stdout
    assert (clone / "artifacts/result/model.npz").read_bytes() == champion.read_bytes()
    assert sum("test_f1" in run.data.metrics for run in runs_in(clone)) == 1


def test_rows_appended_in_a_folder_that_dvc_keeps_are_recorded_and_its_other_files_stay(tmp_path):
    table, other = tmp_path / "data/customers.csv", tmp_path / "data/not pulled.csv"
    call(tmp_path, "thetalab init .")
    table.parent.mkdir()
    customers(50, seed=0).to_csv(table, index=False)
    other.write_text("a\n1\n")
    call(tmp_path, "dvc add data")
    (tmp_path / "params.yaml").write_text(
        "data: file\noverrides: {data.path: data/customers.csv, data.target: left}"
    )
    other.unlink()
    customers(10, seed=1).to_csv(table, mode="a", header=False, index=False)
    call(tmp_path, "dvc repro configure")
    shutil.rmtree(table.parent)
    call(tmp_path, "dvc checkout data.dvc")
    assert (len(pd.read_csv(table)), other.read_text()) == (60, "a\n1\n")


def test_a_fit_that_a_budget_cut_short_meets_the_champion_and_so_does_one_from_python(tmp_path):
    table = customers(800, seed=0).assign(spend=lambda t: (t.months - 36) ** 2 + t.noise).drop(columns="left")
    table.to_csv(tmp_path / "t.csv", index=False)
    fit = "thetalab fit t.csv --target spend --models linear --jobs 1"
    call(tmp_path, fit)
    call(tmp_path, "thetalab promote")
    shutil.rmtree(tmp_path / ".thetalab")
    call(tmp_path, fit, "--budget", "0.001")
    assert "clearly worse" in call(tmp_path, "thetalab promote", fails=True).stderr

    script = "thetalab.fit(pandas.read_csv('t.csv'), 'spend', drop='months', models='linear', jobs=1)"
    call(tmp_path, "python -c", f"import pandas, thetalab; {script}")
    assert "clearly worse" in call(tmp_path, "thetalab promote --name t-spend", fails=True).stderr


def test_a_promoted_trial_of_a_sweep_keeps_its_one_run(tmp_path):
    customers(300, seed=0).to_csv(tmp_path / "customers.csv", index=False)
    call(tmp_path, "thetalab init . --data customers.csv --target left")
    call(tmp_path, "thetalab run -m regularization.strength=range(1,9)")
    before = {run.info.run_id for run in runs_in(tmp_path)}
    call(tmp_path, "thetalab promote")
    call(tmp_path, "dvc repro --force")
    client = client_of(tmp_path)
    version = client.get_model_version_by_alias(NAME, "champion")
    assert version.run_id in before == {run.info.run_id for run in runs_in(tmp_path)}
    names = (version.run_id, f"models:/{NAME}@champion", "artifacts/result")
    assert len({call(tmp_path, "thetalab predict", name, "customers.csv").stdout for name in names}) == 1
    logged = client.get_logged_model(version.source.removeprefix("models:/"))
    assert json.loads(logged.tags["mlflow.modelVersions"]) == [{"name": NAME, "version": 1}]


def test_targets_whose_names_are_not_latin_get_models_of_their_own(tmp_path):
    table = customers(200, seed=0)
    table.assign(価格=1000 + table.charges * table.months, 家賃=table.months / 2 + table.noise).to_csv(
        tmp_path / "t.csv", index=False
    )
    addresses = {}
    for target in ("価格", "家賃", "価格"):
        call(tmp_path, "thetalab run --data t.csv features.keep=[charges,months] --target", target)
        address = re.search(r"models:/\S+", call(tmp_path, "thetalab promote").stdout)[0]
        assert addresses.setdefault(target, address) == address
    assert len(set(addresses.values())) == 2
    taken = addresses["家賃"].removeprefix("models:/").removesuffix("@champion")
    assert "家賃" in call(tmp_path, "thetalab promote --name", taken, fails=True).stderr
    assert sum("test_rmse" in run.data.metrics for run in runs_in(tmp_path)) == 2


def test_runs_with_costs_are_ranked_apart_and_contest_by_cost(tmp_path):
    customers(1500, seed=0).to_csv(tmp_path / "t.csv", index=False)
    run = "thetalab run --data t.csv --target left features=piecewise"
    call(tmp_path, f"thetalab promote {run_id(call(tmp_path, run))}")
    costed = run_id(call(tmp_path, run, "--cost-fp", "1", "--cost-fn", "30"))
    board = json.loads(call(tmp_path, "thetalab compare --json").stdout)
    assert (board["recommended"], board["ranked_by"]) == (costed, "log_loss")
    promoted = call(tmp_path, "thetalab promote").stdout
    assert all(words in promoted for words in ("cost per row", "clearly better"))

    customers(300, seed=1).to_csv(tmp_path / "new.csv", index=False)
    scored = call(tmp_path, "thetalab evaluate models:/t-left@champion new.csv").stdout
    assert "than flagging no one" in scored


def test_promote_says_that_a_file_is_no_run(tmp_path):
    (tmp_path / "model.npz").touch()
    assert "a run, not a file" in call(tmp_path, "thetalab promote model.npz", fails=True).stderr
