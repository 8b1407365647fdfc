"""Creating a database for MLflow, and keeping MLflow from migrating one that is not thetalab's.

MLflow migrates an older database as it opens it, and the older MLflow then refuses that database.
"""

import re
import sqlite3
from contextlib import closing, suppress

import mlflow
import sqlalchemy
from alembic.migration import MigrationContext
from alembic.util import CommandError
from filelock import FileLock
from mlflow.store.db.utils import _get_latest_schema_revision, _initialize_tables
from platformdirs import user_cache_path

from thetalab.base.errors import UserError
from thetalab.base.files import replacing
from thetalab.tracking.records import StoreError
from thetalab.tracking.store.embedded import EmbeddedStore


def prepare_embedded(store: EmbeddedStore) -> None:
    """Make the file ready for the installed MLflow.

    The work is done in memory and copied back in one transaction, since an interrupted migration ruins it.
    """
    lock = FileLock(store.path.parent / ".thetalab/locks/schema")
    with lock, closing(sqlite3.connect(":memory:")) as draft:
        if not store.path.exists():
            store.path.touch()
        with store.connect() as stored:
            if _revision(_engine(stored)) == _get_latest_schema_revision():
                return
            if not sqlalchemy.inspect(_engine(stored)).get_table_names():
                _create_tables(draft)
            elif _may_migrate(store):
                stored.backup(draft)
                _migrate(draft, store)
            else:
                raise _refusal(str(store.path), f"sqlite:///{store.path.name}")
            draft.backup(stored)


def require_no_migration(uri: str) -> None:
    """Raise if this database holds the tables of another version of MLflow."""
    engine = sqlalchemy.create_engine(_parsed(uri), poolclass=sqlalchemy.NullPool)
    if sqlalchemy.inspect(engine).has_table("runs") and _revision(engine) != _get_latest_schema_revision():
        raise _refusal("The database in MLFLOW_TRACKING_URI", "$MLFLOW_TRACKING_URI")


def _parsed(uri: str) -> sqlalchemy.URL:
    """SQLAlchemy takes what follows an `@` in a password for the host, which it would look up and print."""
    with suppress(ValueError, sqlalchemy.exc.ArgumentError):
        url = sqlalchemy.make_url(uri)
        if "@" not in (url.host or "") and not re.search(r"\?\w+=", url.password or ""):
            return url
    raise StoreError("MLFLOW_TRACKING_URI is not a valid database address. In a password, write @ as %40.")


def _create_tables(database: sqlite3.Connection) -> None:
    """MLflow takes seconds to make its tables, so an empty store is cached for the user's next project."""
    cached = user_cache_path("thetalab") / f"empty-mlflow-{mlflow.__version__}.db"
    with suppress(OSError, MemoryError, sqlite3.Error), closing(sqlite3.connect(":memory:")) as empty:
        empty.deserialize(cached.read_bytes())
        if empty.execute("PRAGMA quick_check").fetchone() == ("ok",) and _revision(_engine(empty)):
            empty.backup(database)
            return
    _initialize_tables(_engine(database))
    with suppress(UserError, OSError), replacing(cached) as scratch:
        scratch.write_bytes(database.serialize())


def _migrate(database: sqlite3.Connection, store: EmbeddedStore) -> None:
    try:
        _initialize_tables(_engine(database))
    except CommandError:  # Alembic knows no way from the store's revision.
        raise StoreError(
            f"{store.path} was made by a later MLflow than this one ({mlflow.__version__}). Upgrade MLflow."
        ) from None


def _may_migrate(store: EmbeddedStore) -> bool:
    try:
        return store.is_thetalabs_alone()
    except sqlite3.OperationalError:  # It lacks MLflow's tables.
        return False


def _engine(connection: sqlite3.Connection) -> sqlalchemy.Engine:
    return sqlalchemy.create_engine("sqlite://", creator=lambda: connection, poolclass=sqlalchemy.StaticPool)


def _revision(engine: sqlalchemy.Engine) -> str | None:
    with engine.connect() as connection:
        return MigrationContext.configure(connection).get_current_revision()


def _refusal(database: str, uri: str) -> StoreError:
    return StoreError(
        f"{database} was not made by this version of MLflow ({mlflow.__version__}) and is not thetalab's "
        "own, so it is left untouched: migrating it would lock an older MLflow out. Set MLFLOW_TRACKING_URI "
        f"to another store, such as sqlite:///thetalab.db, or migrate it with `mlflow db upgrade {uri}`."
    )
