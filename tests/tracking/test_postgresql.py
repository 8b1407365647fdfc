"""A team's store on PostgreSQL, through `mlflow server` and directly."""

import shutil

import pytest
import sqlalchemy
from driving import STORED, client_of, free_port, postgresql, tracking_server

from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.records import Record, RunStatus
from thetalab.tracking.tracker import Tracker

pytestmark = pytest.mark.slow

PASSWORD = "s3cret-word"
MODEL = STORED / "models/linear.npz"


@pytest.fixture(scope="module")
def team(tmp_path_factory):
    """The URIs of the database and of a server in front of it."""
    with postgresql(PASSWORD) as database_port:
        database = f"postgresql+psycopg2://team@127.0.0.1:{database_port}/postgres?password={PASSWORD}"
        port = free_port()
        with tracking_server(tmp_path_factory.mktemp("server"), port, database):
            yield database, f"http://127.0.0.1:{port}"


def member(folder):
    """A project with a model in its cache."""
    project = Project(folder, folder)
    project.state.mkdir(parents=True)
    shutil.copy(MODEL, project.state / "model.npz")
    return project


def trial(key, **fields):
    return Record(key, key, files=[".thetalab/model.npz"], model=".thetalab/model.npz", **fields)


def test_a_server_takes_long_names_and_lists_past_a_thousand_experiments(
    team, tmp_path, monkeypatch, messages
):
    database, server = team
    client = client_of(server)
    earliest = client.create_experiment("earliest")
    client.create_run(earliest, tags={tags.TEST_USED: "true"})
    with sqlalchemy.create_engine(database, poolclass=sqlalchemy.NullPool).begin() as connection:
        connection.exec_driver_sql(
            "INSERT INTO experiments (name, artifact_location, lifecycle_stage, creation_time) "
            "SELECT 'other ' || n, 'mlflow-artifacts:/', 'active', 9e12 + n FROM generate_series(1, 1100) n"
        )
    monkeypatch.setenv("MLFLOW_TRACKING_URI", server)
    with Tracker(member(tmp_path / "mine")) as tracker:
        parent = ("fit", "fit of " + ", ".join(f"a long name for target {n}" for n in range(12)))
        tracker.log(trial("best", parent=parent, tags={tags.TEST_USED: "true", "column": "a\0b"}))
        tracker.log(Record(*parent))
        assert tracker.register("best", "prices", "champion", tags={"thetalab.table": "t"}) == "1"
        assert len(tracker.runs({tags.TEST_USED: "true"}, everywhere=True)) == 2
        best, fit = tracker.runs({}, status=RunStatus.FINISHED)
        assert len(fit.name) == 250
        assert tracker.run(best.run_id[:6]) == best
        assert tracker.registered("prices", "champion").run_id == best.run_id
        assert tracker.registered("rents") is None
        tracker.download(best.run_id, "model.npz", tmp_path / "run.npz")
        tracker.download_model("models:/prices@champion", tmp_path / "champion.npz")
    assert {path.read_bytes() for path in tmp_path.glob("*.npz")} == {MODEL.read_bytes()}
    assert not messages()


def test_without_a_server_the_files_go_to_a_shared_folder_and_nobodys_project(
    team, tmp_path, monkeypatch, messages
):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team[0])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "direct")
    first, second = member(tmp_path / "first"), member(tmp_path / "second")
    with Tracker(first) as tracker:
        tracker.log(trial("first"))
    (message,) = messages()
    assert "Set MLFLOW_DEFAULT_ARTIFACT_ROOT" in message

    with monkeypatch.context() as once:
        once.setenv("MLFLOW_DEFAULT_ARTIFACT_ROOT", str(tmp_path / "shared"))
        with Tracker(first) as tracker:
            tracker.register("first", "direct", "champion")
    assert not (first.home / "mlartifacts").exists()
    shutil.rmtree(first.home)
    with Tracker(second) as tracker:
        tracker.log(trial("second"))
        tracker.download_model("models:/direct@champion", tmp_path / "champion.npz")
    assert (tmp_path / "champion.npz").read_bytes() == MODEL.read_bytes()
    assert len(list(tmp_path.glob("shared/*/artifacts/model.npz"))) == 2


def test_an_experiment_in_a_teammates_project_gets_no_more_files(team, tmp_path, monkeypatch, messages):
    theirs = member(tmp_path / "theirs").home / "mlartifacts"
    client_of(team[1]).create_experiment("as 0.1.0 made it", theirs.as_uri())
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team[0])
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "as 0.1.0 made it")
    with Tracker(member(tmp_path / "mine")) as tracker:
        tracker.log(trial("mine"))
    assert "someone else's project" in messages()[0]
    assert not theirs.exists()
    assert len(tracker.outbox.waiting()) == 1


@pytest.mark.parametrize(
    ("password", "cause"), [("wrong horse", "authentication failed"), ("wrong@127.0.0.1", "write @ as %40")]
)
def test_a_wrong_password_is_not_repeated(password, cause, team, project, monkeypatch, messages):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", team[0].replace(PASSWORD, password))
    with Tracker(project) as tracker:
        tracker.log(Record("key", "name"))
    (message,) = messages()
    assert cause in message
    assert not any(word in message for word in ("wrong", "horse"))
