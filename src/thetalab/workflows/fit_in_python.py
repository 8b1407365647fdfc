"""`thetalab.fit`: the command's work, from keywords, in a host program that must be left as it was."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.messages import log
from thetalab.base.project import Project
from thetalab.workflows.fit_options import PYTHON_OPTIONS, SEARCH_OPTIONS, FitOptions

if TYPE_CHECKING:
    from thetalab.fitted_model import FittedModel
    from thetalab.predictor import Predictor


def fit_in_python(table: Any, track: bool, keywords: dict[str, Any]) -> "FittedModel":
    with _same_environment():
        from thetalab.fitted_model import FittedModel
        from thetalab.tracking.workspace import open_workspace

        options = _options(table, keywords)
        with open_workspace() if track else nullcontext() as workspace:
            from thetalab.workflows.fit import fit_table

            fitted = fit_table(options, workspace)
    for warning in fitted.cautions:
        log.warning(warning)
    return FittedModel(fitted.predictor)


def search_in_python(table: Any, keywords: dict[str, Any]) -> tuple["Predictor", Ints, Floats]:
    """The model alone, with the positions of the rows that were held out and their outputs."""
    with _same_environment():
        from thetalab.config.composition import Composer
        from thetalab.workflows.fit import plan_of
        from thetalab.workflows.search import search_without_report

        options = _options(table, keywords)
        plan, notes = plan_of(options, Composer(Project.find()))
        predictor, held_out, cautions = search_without_report(
            replace(plan, holds_out_every_row=True, favours_rare=False), options
        )
    for warning in (*notes, *cautions):
        log.warning(warning)
    # The frame's index numbers the table's rows from 1.
    return predictor, plan.dataset.frame.index.to_numpy()[held_out.rows] - 1, held_out.outputs


@contextmanager
def _same_environment() -> Iterator[None]:
    """joblib and threadpoolctl set variables of their own when they are imported."""
    before = set(os.environ)
    try:
        yield
    finally:
        for name in set(os.environ) - before:
            os.environ.pop(name, None)


def _options(table: Any, keywords: dict[str, Any]) -> FitOptions:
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
