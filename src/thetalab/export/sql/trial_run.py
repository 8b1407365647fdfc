"""What a real database makes of a query. SQLite runs its own, and DuckDB stands in for the warehouses."""

import sqlite3
from contextlib import closing

import duckdb
import pandas as pd

from thetalab.export.sql.query import query, source
from thetalab.predictor import Predictor

TOLERANCE = 1e-6

_TABLE = "rows"


def run_sql(text: str, predictor: Predictor, table: str, dialect: str, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of `predict`, for rows of numbers and texts."""
    if dialect in ("duckdb", "sqlite"):
        text = text.replace(source(table).sql(dialect), source(_TABLE).sql(dialect))
    else:
        text = query(predictor, _TABLE, "duckdb")
    if dialect == "sqlite":
        with closing(sqlite3.connect(":memory:")) as connection:
            rows.to_sql(_TABLE, connection, index=False)
            found = connection.execute(text).fetchall()
    else:
        with duckdb.connect() as database:
            found = database.register(_TABLE, rows).execute(text).fetchall()
    return pd.DataFrame(found).iloc[:, rows.shape[1] :]
