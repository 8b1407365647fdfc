"""The manual's page, with the real Hydra, DVC and MLflow. The tests share one project, in this order."""

import io
import json
import re
import shutil

import pandas as pd
import pytest
from driving import call, commit, family_in, runs_in
from outside import ROOT
from trials import parts_table, saved

import thetalab
from thetalab.base.hashing import file_digest

pytestmark = pytest.mark.slow

CHAMPION, MODEL = "models:/table-sold@champion", "artifacts/result/model.npz"


def snippets(language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs/scikit-learn.md").read_text(), re.S)


def stages_run(project):
    return re.findall(r"Running stage '(\w+)'", call(project, "dvc repro").stdout)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("estimators")
    saved(parts_table("binary"), folder)
    call(folder, "thetalab init project --data table.csv --target sold")
    (folder / "project/conf/model/lightgbm.yaml").write_text(*snippets("yaml"))
    call(folder / "project", snippets("sh")[0].splitlines()[0])
    return folder / "project"


@pytest.fixture(scope="module")
def run_id(project):
    runs = json.loads(call(project, "thetalab compare --json").stdout)["runs"]
    return next(run["run_id"] for run in runs if run["model"] == "lightgbm")


def test_the_python_snippets_run(tmp_path):
    script = "\n".join(snippets("python")) + "assert len(search.out_of_fold_) == len(y)\n"
    call(
        tmp_path,
        "python -c",
        script + "assert 'forest' in set(model.leaderboard.model)",
        LOKY_MAX_CPU_COUNT="1",
    )
    assert "forest" in {run.data.tags.get("model") for run in runs_in(tmp_path)}


def test_a_sweep_ranks_it_beside_ours_on_the_same_rows(project):
    _, children = family_in(project)
    scores = {
        (run.data.tags["model"], run.data.params["model.learning_rate"]): run.data.metrics["val_cost"]
        for run in children
    }
    assert set(scores) == {(name, rate) for name in ("lightgbm", "boosted_trees") for rate in ("0.03", "0.1")}
    assert len(set(scores.values())) == 4
    assert len({run.data.tags["thetalab.comparable"] for run in children}) == 1


def test_its_run_opens_only_with_trust(project, run_id):
    for command in (f"predict {run_id} ../table.csv", f"report {run_id}", f"promote {run_id}"):
        assert "lightgbm.sklearn.LGBMClassifier" in call(project, f"thetalab {command}", fails=True).stderr
    call(project, f"thetalab report {run_id} --trust -o page.html")
    assert "--trust" in (project / "page.html").read_text()


def test_the_champion_is_one_model_in_dvc_the_registry_and_pyfunc(project, run_id):
    call(project, snippets("sh")[0].splitlines()[1], run_id)
    expected = thetalab.load(project / MODEL, trust=True).predict(project.parent / "table.csv")
    assert "--trust" in call(project, f"thetalab predict {CHAMPION} ../table.csv", fails=True).stderr
    script = (
        "import mlflow, pandas, pytest\n"
        "mlflow.set_tracking_uri('sqlite:///mlflow.db')\n"
        "with pytest.raises(Exception, match='LGBMClassifier.*model_config'):\n"
        f"    mlflow.pyfunc.load_model({CHAMPION!r})\n"
        f"assert 'lightgbm==' in open(mlflow.pyfunc.get_model_dependencies({CHAMPION!r})).read()\n"
        f"model = mlflow.pyfunc.load_model({CHAMPION!r}, model_config={{'trust': True}})\n"
        "print(model.predict(pandas.read_csv('../table.csv')).to_csv(index=False))"
    )
    for found in (
        call(project, f"thetalab predict {CHAMPION} ../table.csv --trust"),
        call(project, "python -c", script),
    ):
        pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(found.stdout)), expected)


def test_dvc_retrains_when_the_file_changes_and_a_clone_logs_what_it_pulled(project, tmp_path):
    promoted, file = file_digest(project / MODEL), project / "conf/model/lightgbm.yaml"
    file.write_text(file.read_text() + "num_leaves: 2\n")
    assert stages_run(project) == ["configure", "train", "evaluate", "track"]
    assert file_digest(project / MODEL) != promoted
    commit(project)
    clone = tmp_path / "clone"
    shutil.copytree(project, clone, ignore=shutil.ignore_patterns(".thetalab", "mlflow.db*", "mlartifacts"))
    assert stages_run(clone) == ["configure", "track"]
    (run,) = runs_in(clone)
    assert (run.data.params["model.num_leaves"], run.info.status) == ("2", "FINISHED")
