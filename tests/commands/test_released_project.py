"""A project and its store as release 0.1.0 left them, under today's commands."""

import io
import json
import re

import pandas as pd
import pytest
import yaml
from driving import call, commit, released_project, runs_in
from outside import ROOT

from thetalab.base.project import Project
from thetalab.config.composition import Composer
from thetalab.config.search_space import SearchSpace
from thetalab.search.plan import Plan
from thetalab.training import ingest
from thetalab.workflows.init import stock_files
from thetalab.workflows.upgrade import upgrade

RELEASE = ROOT / "tests/stored/release_0_1_0"
OWN = ("conf/regularization/l2.yaml", "conf/model/tiny.yaml", "params.yaml")


@pytest.fixture
def project(tmp_path):
    return released_project(tmp_path)


def upgraded(root):
    return " ".join(upgrade(Project(root, root)))


@pytest.mark.slow
def test_before_its_upgrade_a_project_has_every_new_key_model_and_search(project):
    old = Project(project, project)
    composer = Composer(old)
    config = composer.compose(composer.on_params({"model": "blend", "evaluation.calibrate": True}))
    assert len(config.members) > 1
    assert SearchSpace.load(old) == SearchSpace.load(Project(ROOT, ROOT))
    own, stock = (composer.compose({"model": name, "model.hidden": [4]}) for name in ("tiny", "network"))
    assert own.model == stock.model
    assert own.regularization.strength == 2


def test_an_edited_search_of_that_release_is_still_read(project):
    path = project / "conf/search.yaml"
    path.write_text(path.read_text().replace("below_rows: 1500", "below_rows: 99"))
    assert SearchSpace.load(Project(project, project)).effort[0].below_rows == 99


def test_upgrade_replaces_untouched_copies_and_keeps_the_rest(project):
    before = {name: (project / name).read_bytes() for name in OWN}
    said = upgraded(project)
    assert "pipelines/train.py" in said
    assert "Kept conf/regularization/l2.yaml" in said
    assert before == {name: (project / name).read_bytes() for name in OWN}
    for name in set(stock_files()) - set(OWN):
        assert (project / name).read_bytes() == (ROOT / name).read_bytes()
    assert "up to date" in upgraded(project)


def test_upgrade_keeps_edits_to_the_pipeline(project):
    script, pipeline = project / "pipelines/train.py", project / "dvc.yaml"
    edited = script.read_text() + "print('ours')\n"
    script.write_text(edited)
    own_stage = '  ours:  # Keep this.\n    cmd: "echo"\n    deps:\n      - artifacts/result\n'
    pipeline.write_text(pipeline.read_text().replace("\nplots:", f"{own_stage}\nplots:"))
    assert "train.py.before-upgrade" in upgraded(project)
    assert (project / "pipelines/train.py.before-upgrade").read_text() == edited
    assert own_stage in pipeline.read_text()
    ours, stock = (yaml.safe_load(path.read_text())["stages"] for path in (pipeline, ROOT / "dvc.yaml"))
    assert set(ours["train"]["deps"]) == set(stock["train"]["deps"])
    keys = [set(stages["train"]["params"][0]["artifacts/config.json"]) for stages in (ours, stock)]
    assert keys[0] == keys[1]


def files_in(root):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in root.rglob("*") if path.is_file()}


def candidates_in(root):
    """The config of all that `fit` could try."""
    composer = Composer(Project(root, root))
    table = {"data": "file", "data.path": "data/churn.csv", "data.target": ["churned"]}
    config = composer.compose(table | {"model": "search", "model.effort": "thorough"})
    plan = Plan(composer, config, ingest(config, composer.project))
    return [plan.configure(each.settings) for each in plan.candidates]


@pytest.mark.slow
@pytest.mark.parametrize("release", ["0_1_0", "0_2_0"])
def test_a_project_whose_every_setting_file_is_edited_keeps_them_and_can_still_search(release, tmp_path):
    root = released_project(tmp_path, release)
    for path in [*root.glob("conf/**/*.yaml"), root / "dvc.yaml"]:
        path.write_text(path.read_text() + "# Ours.\n")
    before = files_in(root / "conf")
    assert "hides" not in upgraded(root)
    after = files_in(root)
    assert before.items() <= after.items()
    assert "up to date" in upgraded(root)
    assert files_in(root) == after

    assert "forest" not in {config.model.name for config in candidates_in(root)}
    (root / "conf/search.yaml").unlink()
    assert "Added 1 file: conf/search.yaml" in upgraded(root)
    assert "forest" in {config.model.name for config in candidates_in(root)}


def test_an_own_file_that_has_the_name_of_a_new_stock_file_is_kept_and_pointed_out(project):
    own = (project / "conf/model/tiny.yaml").rename(project / "conf/model/forest.yaml")
    before = own.read_bytes()
    assert "Your conf/model/forest.yaml hides" in upgraded(project)
    assert own.read_bytes() == before
    own.rename(own.with_stem("tiny"))
    assert "Added 1 file: conf/model/forest.yaml" in upgraded(project)
    own.write_text(own.read_text() + "# Ours.\n")
    assert "Kept conf/model/forest.yaml" in upgraded(project)


@pytest.mark.slow
def test_old_models_runs_and_reports_open(project):
    def predicted(model):
        return pd.read_csv(io.StringIO(call(project, "thetalab predict", model, RELEASE / "rows.csv").stdout))

    champion = predicted("models:/churn-churned@champion")
    pd.testing.assert_frame_equal(champion, pd.read_csv(RELEASE / "champion.csv"))
    runs = runs_in(project)
    (fit,) = (run for run in runs if " fit of " in run.info.run_name)
    for address in ("result/model.npz", fit.info.run_id):
        pd.testing.assert_frame_equal(predicted(address), pd.read_csv(RELEASE / "fit.csv"))
    assert any("strength=33" in run.info.run_name for run in runs), "The run in the outbox was not logged."

    board = json.loads(call(project, "thetalab compare --json").stdout)
    assert {run["model"] for run in board["runs"]} == {"logistic", "network"}
    network = next(run["run_id"] for run in board["runs"] if run["model"] == "network")
    call(project, f"thetalab report {network} -o old.html")
    assert "network" in (project / "old.html").read_text()


@pytest.mark.slow
def test_the_pipeline_names_the_upgrade_and_then_reproduces_sweeps_and_promotes(project):
    commit(project)
    stopped = call(project, "dvc repro", fails=True).stderr
    assert "thetalab upgrade" in stopped
    assert "thetalab upgrade" in call(project, "thetalab promote", fails=True).stderr
    old = json.loads(call(project, "thetalab compare --json").stdout)["best"]

    call(project, "thetalab upgrade")
    assert "Running stage 'train'" in call(project, "dvc repro").stdout
    swept = call(project, "thetalab run -m model=logistic,tiny").stdout
    assert len(re.findall(r"(?m)^\S* +\d +[0-9a-f]{8} ", swept)) == 2
    assert (
        "version 2 as models:/churn-churned@champion"
        in call(project, f"thetalab promote {old} --force").stdout
    )


@pytest.mark.slow
def test_the_project_of_release_0_2_0_opens_whole_and_goes_on(tmp_path):
    project, release = released_project(tmp_path, "0_2_0"), ROOT / "tests/stored/release_0_2_0"

    def assert_predicts(model, name):
        found = pd.read_csv(
            io.StringIO(call(project, "thetalab predict", model, release / "rows.csv").stdout)
        )
        pd.testing.assert_frame_equal(found, pd.read_csv(release / f"{name}.csv"), rtol=1e-5)

    (fit,) = (run.info.run_id for run in runs_in(project) if " fit of " in run.info.run_name)
    for model in ("models:/churn-churned@champion", "result/model.npz", fit):
        assert_predicts(model, "champion")
    assert_predicts("artifacts/result/model.npz", "pipeline")
    board = json.loads(call(project, "thetalab compare --json").stdout)
    assert board["recommended"] == fit
    call(project, f"thetalab report {board['runs'][-1]['run_id']} -o old.html")

    commit(project)
    call(project, "thetalab upgrade")
    assert "version 1 as" in call(project, "thetalab promote").stdout
    assert_predicts("artifacts/result/model.npz", "champion")
    call(project, "thetalab fit data/churn.csv --target churned --models logistic,boosted_trees")
    assert "Against the champion (version 1)" in call(project, "thetalab promote").stdout
