"""`make run` and DVC in a fresh clone. The tests share it, and each leaves it as it found it."""

import json
import re
import shutil
import sqlite3
import sys
from contextlib import closing, contextmanager

import pytest
from driving import call, client_of, copy_of_checkout, runs_in
from trials import configure, parts_table, run_trial, saved

from thetalab.base.hashing import file_digest
from thetalab.training import part_scores

pytestmark = pytest.mark.slow

ALWAYS = ["configure", "track"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = copy_of_checkout(tmp_path_factory.mktemp("clone"))
    call(folder, "make run", PYTHONPATH="")
    return folder


def dvc(clone, arguments):
    """This checkout's programs start sooner than the clone's own, and their source is the same."""
    return call(clone, f"dvc {arguments}").stdout


def stages_run(clone, arguments=""):
    return re.findall(r"Running stage '(\w+)'", dvc(clone, f"repro {arguments}"))


@contextmanager
def edited(path, old, new):
    before = path.read_text()
    assert old in before
    path.write_text(before.replace(old, new))
    try:
        yield
    finally:
        path.write_text(before)


def test_make_run_leaves_one_whole_run_and_a_clean_tree(clone):
    assert call(clone, "git status --porcelain").stdout == "?? dvc.lock\n"
    (run,) = runs_in(clone)
    assert (run.info.run_name, run.info.status) == ("breast_cancer logistic", "FINISHED")
    assert run.data.params["regularization.strength"] == "1.0"
    assert run.inputs.dataset_inputs[0].dataset.digest == run.data.tags["data_hash"]
    wanted = {f"{part}_{name}" for part in ("train", "val") for name in ("cost", "f1", "precision", "recall")}
    assert wanted | {"val_accuracy", "converged", "gradient_norm"} <= run.data.metrics.keys()
    assert not any(name.startswith("test") for name in run.data.metrics)

    client = client_of(clone)
    costs, curve = (client.get_metric_history(run.info.run_id, key) for key in ("cost", "learning_curve_val"))
    assert [point.step for point in costs] == list(range(int(run.data.metrics["iterations"]) + 1))
    assert [point.step for point in curve] == [21, 42, 85, 170, 341]
    assert "report.html" in [file.path for file in client.list_artifacts(run.info.run_id)]


def test_a_second_repro_trains_nothing_and_adds_no_run(clone):
    assert stages_run(clone) == ALWAYS
    assert len(runs_in(clone)) == 1


def test_metrics_and_plots(clone):
    assert "val_f1" in dvc(clone, "metrics show")
    plots = json.loads(dvc(clone, "plots show --json"))["data"]
    rows = {name: plot["content"]["data"]["values"] for name, (plot,) in plots.items()}
    assert rows.keys() == {"cost", "learning_curve", "confusion"}
    assert sum(cell["rows"] for cell in rows["confusion"]) == 114


def test_the_pipeline_and_run_agree_to_the_bit(clone, tmp_path):
    call(tmp_path, "thetalab run")
    (model,) = tmp_path.glob("mlartifacts/models/**/model.npz")
    assert file_digest(model) == file_digest(clone / "artifacts/result/model.npz")
    scores = part_scores(run_trial(configure()).outcome)
    assert json.loads((clone / "artifacts/metrics.json").read_text()) == scores


def test_a_deleted_store_gets_the_run_again(clone):
    (clone / "mlflow.db").unlink()
    for folder in ("mlartifacts", ".thetalab"):
        shutil.rmtree(clone / folder)
    assert stages_run(clone) == ALWAYS
    # Not through MLflow, whose connections in this process are to the deleted file.
    with closing(sqlite3.connect(clone / "mlflow.db")) as store:
        assert store.execute("SELECT status FROM runs").fetchall() == [("FINISHED",)]


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("params.yaml", "model: auto", "model: network"),
        ("conf/regularization/l2.yaml", "strength: 1.0", "strength: 2.0"),
    ],
)
def test_an_edit_reruns_from_the_first_stage_that_it_touches(clone, name, old, new):
    with edited(clone / name, old, new):
        assert stages_run(clone, "train") == ["configure", "train"]


def test_an_edit_to_the_source_reruns_from_the_start(clone):
    with edited(clone / "src/thetalab/resampling/parts.py", "\nimport numpy", "\n# An edit.\nimport numpy"):
        done = call(clone, "uv run --no-sync dvc repro ingest", PYTHONPATH="")
    assert "Running stage 'ingest'" in done.stdout


def test_an_edit_to_the_table_is_picked_up(clone, tmp_path):
    table = saved(parts_table("binary"), tmp_path)
    own = f"overrides:\n  data.path: {table}\n  data.target: sold"
    with (
        edited(clone / "params.yaml", "breast_cancer", "file"),
        edited(clone / "params.yaml", "overrides: {}", own),
    ):
        assert "ingest" in stages_run(clone, "ingest")
        saved(parts_table("binary", seed=1), tmp_path)
        assert "ingest" in stages_run(clone, "ingest")


def test_a_bad_config_stops_the_pipeline_before_training(clone):
    with edited(clone / "params.yaml", "optimizer: auto", "optimizer: smo"):
        failed = call(clone, "dvc repro", fails=True)
    assert "optimizer=newton" in failed.stderr
    assert "'ingest'" not in failed.stdout


def test_experiments_log_to_the_projects_own_store(clone):
    dvc(clone, "exp run --temp --name aside -S model=svm_linear")
    dvc(clone, "exp run --queue --name queued -S model=one_vs_all")
    dvc(clone, "exp run --run-all")
    with closing(sqlite3.connect(clone / "mlflow.db")) as store:
        query = "SELECT value, name, artifact_uri FROM runs JOIN tags USING (run_uuid) WHERE key = ?"
        found = sorted(store.execute(query, ["dvc_experiment"]))
    assert [row[:2] for row in found] == [
        ("aside", "breast_cancer svm_linear"),
        ("queued", "breast_cancer one_vs_all"),
    ]
    assert all(uri.startswith((clone / "mlartifacts").as_uri()) for *_, uri in found)


def test_the_logged_model_requires_every_library_that_predicting_imports(clone):
    script = (
        "import sys, thetalab.predictor.predictor\n"
        "ours = [vars(module) for name, module in sys.modules.items() if name.startswith('thetalab')]\n"
        "print(*(each.__name__ for names in ours for each in names.values() if type(each) is type(sys)))"
    )
    imported = {name.partition(".")[0] for name in call(clone, "python -c", script).stdout.split()}
    libraries = imported - sys.stdlib_module_names - {"thetalab"}
    requirements = next(clone.glob("mlartifacts/**/requirements.txt")).read_text()
    assert "numpy" in libraries
    assert libraries <= set(re.findall(r"(?m)^\w+", requirements))
