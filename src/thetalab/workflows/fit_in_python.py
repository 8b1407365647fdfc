"""`thetalab.fit`: the command's work, from keywords, in a host program that must be left as it was."""

import os
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.messages import log
from thetalab.workflows.fit_options import PYTHON_OPTIONS, SEARCH_OPTIONS, FitOptions

if TYPE_CHECKING:
    from thetalab.fitted_model import FittedModel


def fit_in_python(table: Any, track: bool, keywords: dict[str, Any]) -> "FittedModel":
    # joblib and threadpoolctl set variables of their own when they are imported.
    before = set(os.environ)
    try:
        from thetalab.fitted_model import FittedModel
        from thetalab.tracking.workspace import open_workspace

        options = options_of(table, keywords)
        with open_workspace() if track else nullcontext() as workspace:
            from thetalab.workflows.fit import fit_table

            fitted = fit_table(options, workspace)
    finally:
        for name in set(os.environ) - before:
            del os.environ[name]
    for warning in fitted.cautions:
        log.warning(warning)
    return FittedModel(fitted.predictor)


def options_of(table: Any, keywords: dict[str, Any]) -> FitOptions:
    from thetalab.config.flags import KEYS
    from thetalab.data.files.sources import table_source

    # NumPy's numbers and pandas' indexes become Python's own.
    keywords = {
        "kinds" if name == "kind" else name: value.tolist() if hasattr(value, "tolist") else value
        for name, value in keywords.items()
        if value is not None
    }
    known = [*KEYS, *SEARCH_OPTIONS, *PYTHON_OPTIONS]
    if unknown := [name for name in keywords if name not in known]:
        raise UserError(f"fit has no keyword {unknown[0]!r}. {did_you_mean(unknown[0], known, most=50)}")
    # A frame's columns and classes may be numbers, and are named by their text.
    named = {"target", "drop", "weight", "exposure", "group", "time_column", "positive", "missing", "by"}
    for name in keywords.keys() & named:
        value = keywords[name]
        keywords[name] = list(map(str, value)) if isinstance(value, list | tuple | range) else str(value)
    for name in keywords.keys() & {"kinds", "monotone"}:
        try:
            keywords[name] = {str(column): value for column, value in dict(keywords[name]).items()}
        except (TypeError, ValueError):
            raise UserError(f"{name} is a dict by column, not {keywords[name]!r}.") from None
    flags = {name: value for name, value in keywords.items() if name in KEYS}
    search = {name: value for name, value in keywords.items() if name not in KEYS}
    models = search.get("models", ())
    search["models"] = tuple(models.split(",") if isinstance(models, str) else models)
    if isinstance(raw := search.get("raw_frame"), str | bool):
        search["raw_frame"] = [raw] if isinstance(raw, str) else list(search.get("estimators", ())) * raw
    search["out"] = Path(search["out"]) if "out" in search else None
    if isinstance(table_source(table), Path):
        return FitOptions(flags=flags | {"data": table}, **search)
    return FitOptions(flags=flags, table=table, **search)
