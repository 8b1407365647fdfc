"""A predictor as ONNX or as SQL, which runs without thetalab."""

from pathlib import Path

from thetalab.base.errors import UserError
from thetalab.base.files import replacing
from thetalab.base.messages import log
from thetalab.base.wording import listed
from thetalab.data.columns.formats import ColumnFormat
from thetalab.export import refusals
from thetalab.export.check import require_agreement, trial_rows
from thetalab.predictor import Predictor

DIALECTS = ("duckdb", "postgres", "sqlite", "bigquery", "databricks", "snowflake")


def export(predictor: Predictor, path: Path, table: str | None = None, dialect: str | None = None) -> float:
    """Write FILE.onnx or FILE.sql, if it agrees with the model, and give the largest difference."""
    kind = path.suffix.lower()
    if kind not in (".onnx", ".sql"):
        raise UserError(f"The name of an export ends in .onnx or .sql, unlike {path}.")
    if kind == ".onnx" and (table or dialect):
        raise UserError("--table and --dialect are for SQL. Leave them out, or end the file's name in .sql.")
    if dialect and dialect not in DIALECTS:
        raise UserError(f"There is no dialect {dialect!r}. Give one of {', '.join(DIALECTS)}.")
    if kind == ".sql" and not (table and dialect):
        raise UserError(f"SQL needs --table NAME, and --dialect with one of {', '.join(DIALECTS)}.")
    refusals.refuse_estimators(predictor)
    refusals.refuse_text(predictor)
    try:
        contents, difference = _sql(predictor, table, dialect) if table and dialect else _onnx(predictor)
    except ModuleNotFoundError as error:
        raise UserError(
            f"Exporting needs the package {error.name}, which comes with the extra thetalab[export]. "
            "In thetalab's folder, run: pip install '.[export]'"
        ) from error
    with replacing(path) as scratch:
        scratch.write_bytes(contents)
    _say_what_to_convert(predictor.formats, dialect)
    return difference


def _say_what_to_convert(formats: dict[str, ColumnFormat], dialect: str | None) -> None:
    """`predict` reads more ways of writing a cell than an export can."""
    numbers = [
        name
        for name, own in formats.items()
        if own.storage == "number" and (own.unit or own.grouped or own.annotated or own.decimal == ",")
    ]
    if numbers:
        log.warning(
            "The training table wrote %s with units, signs or commas. The export needs plain numbers, as "
            "`thetalab inspect` shows them: 12 for 12%%, and 1234.5 for $1,234.50.",
            listed(numbers),
        )
    if dates := [name for name, own in formats.items() if own.storage == "date"]:
        log.info("The export needs the dates of %s in digits, such as 2024-01-31.", listed(dates))
    restored = int(dialect in ("duckdb", "postgres"))  # Their queries go back to a single zone.
    if dialect and (zoned := [name for name, own in formats.items() if len(own.zones) > restored]):
        log.warning(
            "Keep %s as text in the database. The model reads the local time, which a timestamp can lose.",
            listed(zoned),
        )


def _onnx(predictor: Predictor) -> tuple[bytes, float]:
    from thetalab.export.onnx.file import TOLERANCE, onnx_file, run_onnx

    file, rows = onnx_file(predictor), trial_rows(predictor)
    return file, require_agreement(predictor, rows, run_onnx(file, rows), TOLERANCE)


def _sql(predictor: Predictor, table: str, dialect: str) -> tuple[bytes, float]:
    refusals.refuse_other_than_sql_models(predictor)
    from thetalab.export.sql.query import TooLarge, query
    from thetalab.export.sql.trial_run import TOLERANCE, run_sql

    try:
        text, rows = query(predictor, table, dialect), trial_rows(predictor)
    except TooLarge as error:
        raise UserError(
            f"This model is too large for SQL. {error} {refusals.smaller_model(predictor)}"
        ) from None
    found = run_sql(text, predictor, table, dialect, rows)
    return text.encode(), require_agreement(predictor, rows, found, TOLERANCE)
