"""Logging to the embedded store and reading it back, checked against MLflow's own client."""

import json
import os
import shutil
import sys
from dataclasses import replace
from zipfile import ZipFile

import psutil
import pytest
from driving import STORED, call, client_of, wait_for

from thetalab.base.errors import UserError
from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.records import Record, RunQuery, RunStatus
from thetalab.tracking.store.artifacts import LARGEST_COPY
from thetalab.tracking.store.embedded import EmbeddedStore
from thetalab.tracking.store.outbox import Outbox
from thetalab.tracking.store.worker import StoreProcess
from thetalab.tracking.tracker import Tracker

pytestmark = pytest.mark.slow

TABLE = {"name": "t", "digest": "d1", "source": "t.csv", "columns": {"size": "double", "town": "string"}}


def cached_model(project, name):
    path = project.state / "results" / name / "model.npz"
    path.parent.mkdir(parents=True)
    shutil.copy(STORED / f"models/{name}.npz", path)
    if name == "linear":  # This one is large enough to be linked.
        with ZipFile(path, "a") as archive:
            archive.writestr("padding", bytes(LARGEST_COPY))
    return path


@pytest.fixture(scope="module")
def filled(tmp_path_factory):
    """A project whose sweep has three trials, the first two of which were registered in turn."""
    home = tmp_path_factory.mktemp("filled") / "my project 100%20?"
    project = Project(home, home)
    with Tracker(project) as tracker:
        tracker.log(Record("sweep", "s" * 400, description="Why", params={"budget": "9"}, dataset=TABLE))
        for score, name in enumerate(["linear", "logistic"]):
            model = str(cached_model(project, name))
            trial = Record(name, name, parent=("sweep", "s"), files=[model], model=model)
            scores = [("test_f1", 0, score / 4), ("cost", 0, 9.0), ("cost", 1, 1 / 3)]
            tracker.log(replace(trial, params={"data.path": "t.csv"}, tags={"by": "Neil"}, metrics=scores))
            tracker.register(name, "prices", "champion", tags={"thetalab.table": "it's"}, description=name)
        tracker.log(Record("bad", "bad", RunStatus.FAILED, parent=("sweep", "s"), tags={"by": "Li"}))
    return project


QUERIES = [
    (RunQuery(), ["bad", "logistic", "linear", "sweep"]),
    (RunQuery(limit=2), ["bad", "logistic"]),
    (RunQuery({"by": "Neil"}), ["logistic", "linear"]),
    (RunQuery({"by": "Neil"}, limit=1), ["logistic"]),
    (RunQuery({"by": None, tags.KEY: "linear"}), ["linear"]),
    (RunQuery({"by": None}, RunStatus.FAILED, everywhere=True), ["bad"]),
    (RunQuery({"by": "li"}), []),
]


def test_the_direct_reader_lists_what_mlflow_lists(filled, request):
    direct = EmbeddedStore(filled.home / "mlflow.db")
    mlflow = StoreProcess(filled)
    request.addfinalizer(mlflow.end)
    with Tracker(filled) as tracker:
        for query, keys in QUERIES:
            assert [run.tags[tags.KEY] for run in direct.runs(query)] == keys
            assert direct.runs(query) == mlflow.call("runs", query)
        (run,) = tracker.runs({tags.KEY: "linear"})
        assert (run.metrics["cost"], run.params) == (1 / 3, {"data.path": "t.csv"})
        assert tracker.run(run.run_id[:8]) == run
        assert mlflow.call("runs", RunQuery(id_prefix=run.run_id[:8])) == [run]
        with pytest.raises(UserError, match="No run has"):
            tracker.run("*")

        champion, previous = (tracker.registered("prices", alias) for alias in ("champion", "previous"))
        assert (champion.version, previous.version, previous.run_id) == ("2", "1", run.run_id)
        assert client_of(filled.home).get_model_version("prices", "2").tags["test_f1"] == "0.25"
        assert tracker.registered("prices") == champion
        assert tracker.registered("prices", "other") is tracker.registered("rents") is None
        for question in [("prices", "previous"), ("prices", None), ("prices", "other"), ("rents", None)]:
            assert direct.registered(*question) == mlflow.call("registered", *question)
        assert tracker.register("logistic", "prices", "champion") == "2"
        assert tracker.registered("prices", "previous") == previous


def test_a_parent_has_its_description_params_and_schema(filled):
    (sweep,) = EmbeddedStore(filled.home / "mlflow.db").runs(RunQuery({tags.KEY: "sweep"}))
    run = client_of(filled.home).get_run(sweep.run_id)
    assert run.info.run_name == "s" * 249 + "…"
    assert (run.data.tags["mlflow.note.content"], run.data.params) == ("Why", {"budget": "9"})
    columns = json.loads(run.inputs.dataset_inputs[0].dataset.schema)["mlflow_colspec"]
    assert {column["name"]: column["type"] for column in columns} == TABLE["columns"]
    assert [path.name for path in filled.home.parent.iterdir()] == [filled.home.name]


def test_reading_starts_no_process_and_only_large_cached_files_are_shared(filled, tmp_path):
    original = filled.state / "results/linear/model.npz"
    cached, mine, champion = filled.state / "again/model.npz", tmp_path / "mine.npz", tmp_path / "old.npz"
    children = {child.pid for child in psutil.Process().children()}
    with Tracker(filled, reading=True) as tracker:
        (run,) = tracker.runs({tags.KEY: "linear"})
        tracker.download(run.run_id, "model.npz", cached)
        tracker.download(run.run_id, "model.npz", mine)
        tracker.download_model("models:/prices@previous", champion)
        assert tracker.registered("prices", "champion").version == "2"
        assert {child.pid for child in psutil.Process().children()} == children
    assert original.read_bytes() == cached.read_bytes() == mine.read_bytes() == champion.read_bytes()
    assert cached.samefile(original)
    assert (filled.state / "results/logistic/model.npz").stat().st_nlink == 1
    registered = list(filled.home.glob("mlartifacts/models/*/artifacts/data/model.npz"))
    assert [path.stat().st_nlink for path in [mine, *registered]] == [1, 1, 1]
    with Tracker(filled, idle=True) as tracker:
        assert tracker.newest({tags.KEY: "linear"}, status=RunStatus.FINISHED)
        assert not tracker.newest({tags.KEY: "bad"}, status=RunStatus.FINISHED)
        assert {child.pid for child in psutil.Process().children()} == children


def test_records_that_cannot_be_logged_are_named_and_block_no_other(project, messages):
    outbox, model = Outbox(project), cached_model(project, "linear")
    damaged = cached_model(project, "logistic")
    os.truncate(damaged, 100)
    outbox.put(Record("half", "half"))
    os.truncate(outbox.waiting()[0], 40)
    outbox.put(Record("key", "bad key", metrics=[("a(b)", 0, 1.0)]))
    outbox.put(Record("type", "bad type", tags={"n": 3}))
    outbox.put(Record("model", "bad model", model=str(damaged)))
    with Tracker(project) as tracker:
        tracker.log(Record("good", "nul \0 and \udcff", model=str(model)))
        (good,) = tracker.runs({}, status=RunStatus.FINISHED)
    assert good.name == r"nul \x00 and \udcff"
    assert model.stat().st_nlink == 2
    kept = sorted(project.outbox.glob("*.refused"))
    assert len(kept) == len(messages()) == 4
    assert all(str(path) in message for path, message in zip(kept, messages(), strict=True))
    assert not outbox.waiting()


def test_a_final_models_run_takes_nothing_more_than_a_use_of_its_test_rows(project):
    page, use = project.home / "report.html", tags.TEST_USE_PREFIX + "later"
    page.write_text("first")
    with Tracker(project) as tracker:
        tracker.log(Record("final", "final", tags={"by": "Li", tags.REPORTED: "true"}, files=[page]))
        tracker.wait()
        page.write_text("second")
        tracker.log(
            Record("final", "final", RunStatus.RUNNING, tags={"by": "Neil", use: "fit"}, files=[page])
        )
        (run,) = tracker.runs({})
        tracker.download(run.run_id, page.name, page)
    assert (run.status, run.tags["by"], run.tags[use], page.read_text()) == ("FINISHED", "Li", "fit", "first")


def test_a_script_without_a_main_guard_is_left_as_it_was(project):
    (project.home / "script.py").write_text(
        "import logging, os, sys\n"
        "state = lambda: (dict(os.environ), os.getcwd(), logging.root.handlers[:], logging.root.level)\n"
        "before = state()\n"
        "from thetalab.base.project import Project\n"
        "from thetalab.tracking.records import Record\n"
        "from thetalab.tracking.tracker import Tracker\n"
        "with Tracker(Project.find()) as tracker:\n"
        "    tracker.log(Record('key', 'name'))\n"
        "    print(len(tracker.runs({})), state() == before, 'mlflow' in sys.modules)\n"
    )
    done = call(project.home, sys.executable, "script.py")
    assert (done.stdout, done.stderr) == ("1 True False\n", "")


def test_a_tracker_that_logs_nothing_leaves_nothing(project):
    others = set(psutil.Process().children())
    with Tracker(project) as tracker:
        assert tracker.runs({}) == []
        (process,) = set(psutil.Process().children()) - others
        wait_for(
            lambda: (
                process.cpu_times().user > 0.2
                and process.cpu_percent(0.3) == 0
                and process.status() == "sleeping"
            )
        )
    assert not list(project.home.iterdir())
