"""The embedded store, read without waiting seconds for MLflow to be imported. All raw SQL is here."""

import json
import math
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from thetalab.tracking import tags
from thetalab.tracking.records import RegisteredVersion, RunQuery, RunStatus, StoredRun
from thetalab.tracking.store import location

_LOCK_SECONDS = 60

# MLflow stores absolute paths. Each is named by its table, its column, and how an experiment owns the row.
_PATHS = [
    ("experiments", "artifact_location", "experiment_id = :experiment"),
    ("runs", "artifact_uri", "experiment_id = :experiment"),
    ("logged_models", "artifact_location", "experiment_id = :experiment"),
    (
        "model_versions",
        "storage_location",
        "run_id IN (SELECT run_uuid FROM runs WHERE experiment_id = :experiment)",
    ),
]
_VERSIONS = (
    "model_versions LEFT JOIN registered_model_aliases USING (name, version) "
    "WHERE current_stage != 'Deleted_Internal'"
)
_OUR_RUNS = f"SELECT run_uuid FROM tags WHERE key = '{tags.KEY}'"
_OUR_EXPERIMENTS = f"SELECT experiment_id FROM experiment_tags WHERE key = '{tags.CREATOR}'"


@dataclass(frozen=True)
class EmbeddedStore:
    """Its methods raise `sqlite3.Error` on a file that is not laid out as expected."""

    path: Path

    @property
    def exists(self) -> bool:
        return self.path.exists() and self.path.stat().st_size > 0

    @property
    def artifact_folder(self) -> Path:
        return self.path.parent / location.ARTIFACT_FOLDER

    @contextmanager
    def connect(self) -> Iterator[sqlite3.Connection]:
        address = f"{self.path.as_uri()}?mode=rw"  # Without the mode, SQLite would create a missing file.
        with closing(sqlite3.connect(address, _LOCK_SECONDS, uri=True)) as connection, connection:
            yield connection

    def runs(self, query: RunQuery) -> list[StoredRun]:
        if not self.exists:
            return []
        metrics: dict[str, dict[str, float]] = defaultdict(dict)
        with self.connect() as store:
            selection, values = _select_runs(query)
            store.execute(f"CREATE TEMP TABLE found AS {selection}", values)
            # These do not come as JSON, in which SQLite would round them.
            for run_id, name, value, is_nan in store.execute(
                "SELECT run_uuid, key, value, is_nan FROM found CROSS JOIN latest_metrics USING (run_uuid)"
            ):
                metrics[run_id][name] = math.nan if is_nan else value
            rows = store.execute(
                f"SELECT *, {_as_json('tags')}, {_as_json('params')} FROM found ORDER BY rowid"
            )
            return [
                StoredRun(
                    run_id,
                    name,
                    RunStatus(status),
                    json.loads(run_tags),
                    metrics[run_id],
                    json.loads(params),
                    str(experiment),
                )
                for run_id, name, status, experiment, run_tags, params in rows
            ]

    def artifact_uri(self, run_id: str) -> str | None:
        found = self._first("SELECT artifact_uri FROM runs WHERE run_uuid = ?", run_id)
        return found[0] if found else None

    def model_uri(self, address: str) -> str | None:
        """Where the files of `models:/name@alias` or `models:/name/version` are, if it is registered."""
        named = "? IN ('models:/' || name || '@' || alias, 'models:/' || name || '/' || version)"
        found = self._first(f"SELECT storage_location FROM {_VERSIONS} AND {named}", address)
        return found[0] if found else None

    def registered(self, name: str, alias: str | None) -> RegisteredVersion | None:
        wanted = "name = ? AND alias IS coalesce(?, alias) ORDER BY version DESC"
        found = self._first(f"SELECT version, run_id FROM {_VERSIONS} AND {wanted}", name, alias)
        return RegisteredVersion(name, str(found[0]), found[1] or None) if found else None

    def is_thetalabs_alone(self) -> bool:
        """Whether thetalab has worked here, and every run and experiment but MLflow's default is its own."""
        experiments_with_runs = f"SELECT experiment_id FROM runs WHERE run_uuid IN ({_OUR_RUNS})"
        ours = f"{_OUR_EXPERIMENTS} UNION {experiments_with_runs}"
        with self.connect() as store:
            (alone,) = store.execute(
                f"SELECT EXISTS ({ours}) "
                f"AND NOT EXISTS (SELECT 1 FROM runs WHERE run_uuid NOT IN ({_OUR_RUNS})) AND NOT EXISTS "
                f"(SELECT 1 FROM experiments WHERE experiment_id != 0 AND experiment_id NOT IN ({ours}))"
            ).fetchone()
        return bool(alone)

    def follow_move(self) -> None:
        """Point thetalab's own experiments at the artifact folder, if it has moved along with the store."""
        here = self.artifact_folder.as_uri()
        with self.connect() as store:
            elsewhere = store.execute(
                "SELECT experiment_id, artifact_location FROM experiments "
                "WHERE artifact_location != ? AND artifact_location GLOB ?",
                [here, f"file:*/{location.ARTIFACT_FOLDER}"],
            ).fetchall()
            for experiment, old in elsewhere:
                if not self._moved_here(store, experiment):
                    continue
                for table, column, owned in _PATHS:
                    store.execute(
                        f"UPDATE {table} SET {column} = :here || substr({column}, length(:old) + 1) "
                        f"WHERE {owned} AND substr({column}, 1, length(:old)) = :old",
                        {"here": here, "old": old, "experiment": experiment},
                    )

    def _first(self, statement: str, *values: str | None) -> Any:
        if not self.exists:
            return None
        with self.connect() as store:
            return store.execute(statement, values).fetchone()

    def _moved_here(self, store: sqlite3.Connection, experiment: int) -> bool:
        """An experiment of release 0.1.0 has no mark, but the files of thetalab's runs in it are here."""
        if store.execute(f"{_OUR_EXPERIMENTS} AND experiment_id = ?", [experiment]).fetchone():
            return True
        runs = store.execute(
            f"SELECT run_uuid FROM runs WHERE experiment_id = ? AND run_uuid IN ({_OUR_RUNS})", [experiment]
        )
        return any((self.artifact_folder / run_id).is_dir() for (run_id,) in runs.fetchall())


def _as_json(table: str) -> str:
    """The subquery for a found run's keys and values in this table."""
    return f"(SELECT json_group_object(key, value) FROM {table} WHERE run_uuid = found.run_uuid)"


def _select_runs(query: RunQuery) -> tuple[str, list[Any]]:
    """The statement that selects these runs, and the values of its placeholders."""
    conditions: list[tuple[str, list[Any]]] = [("run_uuid GLOB ?", [f"{query.id_prefix}*"])]
    if not query.everywhere:
        conditions += [
            ("runs.lifecycle_stage = 'active' AND experiments.lifecycle_stage = 'active'", []),
            ("experiments.name = ?", [location.experiment_name()]),
        ]
    if query.status:
        conditions.append(("status = ?", [query.status]))
    conditions += [
        ("run_uuid IN (SELECT run_uuid FROM tags WHERE key = ? AND value = coalesce(?, value))", list(tag))
        for tag in query.tags.items()
    ]
    statement = (
        "SELECT run_uuid, runs.name, status, experiment_id FROM runs JOIN experiments USING (experiment_id) "
        f"WHERE {' AND '.join(condition for condition, _ in conditions)} "
        "ORDER BY start_time DESC, run_uuid LIMIT ?"
    )
    no_limit = -1
    values = [value for _, values in conditions for value in values]
    return statement, [*values, no_limit if query.limit is None else query.limit]
