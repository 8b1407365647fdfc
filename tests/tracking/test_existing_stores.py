"""An `mlflow.db` that was there before: the user's own, an older MLflow's, or that of release 0.1.0."""

import sqlite3
from contextlib import closing

import pytest
from driving import call, client_of, released_project

from thetalab.base.project import Project
from thetalab.tracking import tags
from thetalab.tracking.records import Record, RunStatus
from thetalab.tracking.store.embedded import EmbeddedStore
from thetalab.tracking.store.outbox import Outbox, read_record
from thetalab.tracking.tracker import Tracker


def execute(database, script):
    with closing(sqlite3.connect(database)) as connection:
        connection.executescript(script)


def locations(database):
    with closing(sqlite3.connect(database)) as connection:
        return dict(connection.execute("SELECT name, artifact_location FROM experiments"))


@pytest.fixture(scope="module")
def older_store(tmp_path_factory):
    """The bytes of a store that is ten migrations behind, with one run."""
    # These take seconds, which a run without the slow tests should not pay.
    import sqlalchemy
    from alembic import command
    from alembic.script import ScriptDirectory
    from mlflow.store.db.utils import _get_alembic_config
    from mlflow.store.tracking.dbmodels.initial_models import Base

    path = tmp_path_factory.mktemp("older") / "mlflow.db"
    engine = sqlalchemy.create_engine(f"sqlite:///{path}", poolclass=sqlalchemy.NullPool)
    Base.metadata.create_all(engine)
    config = _get_alembic_config(str(engine.url))
    with engine.begin() as config.attributes["connection"]:
        command.upgrade(config, list(ScriptDirectory.from_config(config).walk_revisions())[10].revision)
    execute(
        path,
        "INSERT INTO experiments (experiment_id, name, artifact_location, lifecycle_stage) "
        f"VALUES (1, 'thetalab', '{path.parent.as_uri()}/mlartifacts', 'active');"
        "INSERT INTO runs (run_uuid, name, status, start_time, lifecycle_stage, experiment_id) "
        "VALUES ('abc', 'old', 'FINISHED', 1, 'active', 1)",
    )
    return path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["older MLflow", "other program"])
def test_a_database_of_the_users_is_left_as_it_is(kind, older_store, project, messages):
    database = project.home / "mlflow.db"
    if kind == "older MLflow":
        database.write_bytes(older_store)
    else:
        execute(database, "CREATE TABLE notes (text)")
    before = database.read_bytes()
    with Tracker(project) as tracker:
        tracker.log(Record("key", "new"))
        assert tracker.runs_if_reachable({}) == []
    (message,) = messages()
    assert "left untouched" in message
    assert database.read_bytes() == before
    assert len(tracker.outbox.waiting()) == 1


@pytest.mark.slow
def test_thetalabs_own_older_store_is_migrated(older_store, project, messages):
    (project.home / "mlflow.db").write_bytes(older_store)
    execute(project.home / "mlflow.db", f"INSERT INTO tags VALUES ('{tags.KEY}', 'old', 'abc')")
    with Tracker(project) as tracker:
        tracker.log(Record("key", "new"))
        assert [run.name for run in tracker.runs({})] == ["new", "old"]
    assert not messages()


@pytest.mark.slow
def test_only_thetalabs_experiment_follows_a_move(tmp_path):
    home = released_project(tmp_path)
    database = home / "mlflow.db"
    theirs = {"far": "file:///data/mlartifacts", "near": "file:///srv/churn/mlartifacts"}
    for number, (name, place) in enumerate(theirs.items(), start=7):
        execute(
            database,
            "INSERT INTO experiments (experiment_id, name, artifact_location) "
            f"VALUES ({number}, '{name}', '{place}');"
            "INSERT INTO runs (run_uuid, artifact_uri, experiment_id) "
            f"VALUES ('{name}', '{place}/1', {number})",
        )
    # thetalab once logged to the first of these, as MLFLOW_EXPERIMENT_NAME lets it.
    execute(database, f"INSERT INTO tags VALUES ('{tags.KEY}', 'key', 'far')")
    store = EmbeddedStore(database)
    store.follow_move()
    assert locations(database).items() >= (theirs | {"thetalab": (home / "mlartifacts").as_uri()}).items()
    uris = {name: store.artifact_uri(name) for name in theirs}
    assert uris == {name: f"{place}/1" for name, place in theirs.items()}
    assert store.model_uri("models:/churn-churned@champion").startswith(home.as_uri())


@pytest.mark.slow
def test_a_record_of_the_release_is_read_and_written_again(tmp_path):
    home = released_project(tmp_path)
    outbox = Outbox(Project(home, home))
    (path,) = outbox.waiting()
    record = read_record(path)
    assert (record.name, record.status) == ("churn logistic strength=33", RunStatus.FINISHED)
    assert record.dataset["source"] == "data/churn.csv"
    outbox.put(record)
    assert read_record(outbox.waiting()[1]) == record
    path.write_text('{"format": 99}')
    with pytest.raises(ValueError, match="later thetalab"):
        read_record(path)


@pytest.mark.slow
def test_the_releases_store_takes_what_waited_in_its_outbox(tmp_path, messages):
    home = released_project(tmp_path)
    with Tracker(Project(home, home), reading=True) as tracker:
        newest, *others = tracker.runs({})
        champion = tracker.registered("churn-churned", "champion")
    assert (newest.name, newest.status, len(others)) == ("churn logistic strength=33", "FINISHED", 22)
    assert tags.MODEL_URI in newest.tags
    params = client_of(home).get_run(champion.run_id).data.params
    assert (params["data.path"], params["data.target"]) == ("data/churn.csv", "[churned]")
    assert all(client_of(home).list_artifacts(run.run_id) for run in [newest, *others])
    assert not messages()


@pytest.mark.slow
def test_the_ui_of_a_folder_without_runs_creates_nothing(tmp_path):
    assert "There are no runs" in call(tmp_path, "thetalab ui --port 0", fails=True).stderr
    assert not list(tmp_path.iterdir())
