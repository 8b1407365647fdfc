"""Working out the task, the classes and the positive class from the target columns."""

import re
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.wording import quoted
from thetalab.data.columns.categories import known_spellings, natural_order
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.files.cells import Cells, holds
from thetalab.data.files.limits import MAX_CLASSES
from thetalab.data.matching import pick_columns
from thetalab.data.names import tidy
from thetalab.data.options import DataOptions, Kind, option
from thetalab.data.reading import Table, type_cells
from thetalab.data.target import Target

_MOST_NUMBERED_CLASSES = 10
_FEWEST_ROWS_PER_CLASS = 5
_AFFIRMATIVE = {"1", "1.0", "true", "t", "yes", "y"}
_TASK = option("task")


def read_for_task(
    cells: Cells, data: DataOptions, declared: dict[str, Kind], targets: list[str]
) -> tuple[Table, Task]:
    """The typed table, with the targets as categories unless the task is regression, and that task."""
    table = type_cells(cells, data, declared)
    _refuse_doubtful_na(cells, table, data, targets)
    task, notes = data.task, table.notes
    if task is None:
        task, note = _infer_task(table.frame[targets], table.formats)
        notes = [*notes, note]
    for name in targets:
        _refuse_unlearnable(name, table.frame[name], table.formats[name], task)
    numeric = [name for name in targets if table.formats[name].storage == "number"]
    if task == "regression" or not numeric:
        return replace(table, notes=notes), task
    # Classes are read again as text, to keep their spelling.
    classes = type_cells(pick_columns(cells, numeric), data, dict.fromkeys(numeric, "categorical"))
    frame = table.frame.copy(deep=False)
    for name in numeric:
        frame[name] = classes.frame[name].array
        frame[name] = frame[name].where(table.frame[name].notna().to_numpy())
    return Table(frame, table.formats | classes.formats, notes), task


def _refuse_doubtful_na(cells: Cells, table: Table, data: DataOptions, targets: list[str]) -> None:
    """Beside EU and AS, NA may be a class, whose rows must not be lost as gaps."""
    if "NA" in (*data.missing, *data.not_missing):
        return
    for name in targets:
        classes = table.formats[name].spellings
        are_codes = len(classes) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in classes)
        if are_codes and holds(cells.column(name), "NA").any():
            raise UserError(
                f"The target {name!r} holds 'NA' beside {quoted(classes, 3)}, so it may be a class or a gap. "
                f"Say which with {option('not_missing', 'NA')} or {option('missing', 'NA')}."
            )


def _infer_task(targets: pd.DataFrame, formats: dict[str, ColumnFormat]) -> tuple[Task, str]:
    """The task that the target columns suggest, and a note that says why."""
    names = list(targets.columns)
    distinct = targets.nunique()
    first = targets[names[0]].dropna()
    task: Task
    if all(formats[name].declared == "numeric" for name in names):
        task, reason = "regression", "declared numeric"
    elif (distinct <= 2).all():
        task, reason = ("binary" if len(names) == 1 else "multilabel"), "two values"
    elif len(names) > 1:
        task, reason = "regression", "several columns"
    elif formats[names[0]].storage != "number":
        task, reason = "multiclass", f"{distinct.iloc[0]:,} categories"
    elif (
        distinct.iloc[0] <= min(_MOST_NUMBERED_CLASSES, len(first) / _FEWEST_ROWS_PER_CLASS)
        and (first % 1 == 0).all()
    ):
        task, reason = "multiclass", f"only {distinct.iloc[0]} different whole numbers"
    else:
        task, reason = "regression", "numbers"
    return (
        task,
        f"Took the task to be {task} from the target {quoted(names)} ({reason}). {_TASK} sets another.",
    )


def _refuse_unlearnable(name: str, values: "pd.Series[Any]", format: ColumnFormat, task: Task) -> None:
    kind = kind_of(name, values.dropna(), format)
    if not values.count():
        raise UserError(f"No row has a value for the target {name!r}.")
    if values.nunique() == 1:
        raise UserError(f"The target {name!r} has the same value in every row, so there is nothing to learn.")
    if kind not in ("numeric", "categorical"):
        usable = "numeric" if format.storage == "number" else "categorical"
        described = {"identifier": "an identifier", "text": "free text", "date": "a date"}.get(kind, kind)
        raise UserError(
            f"The target {name!r} looks like {described}, with {values.nunique():,} different values in "
            f"{values.count():,} rows. Choose another {option('target')}, or insist with "
            f"{option('kinds', repr(f'{name}={usable}'))}."
        )
    if task == "regression" and kind != "numeric":
        raise UserError(
            f"The target {name!r} holds categories, which regression cannot predict. Several targets must be "
            f"all numbers, or all have two values. See {option('target')}, {_TASK} and {option('kinds')}."
        )


def describe_target(
    task: Task, targets: pd.DataFrame, formats: dict[str, ColumnFormat], positive: str | None
) -> Target:
    """`targets` has no gaps, and holds categories unless the task is regression."""
    names = tuple(targets.columns)
    if positive is not None and task in ("regression", "multiclass"):
        raise UserError(
            f"{option('positive')} names one of two classes, but the task is {task}. See {_TASK}."
        )
    if len(names) > 1 and task in ("binary", "multiclass"):
        raise UserError(f"The task {task} has one target, not {len(names)}. See {_TASK}.")
    if task == "regression":
        return Target(task, names, tuple(formats[name] for name in names))
    levels = tuple(_levels(name, targets[name], task, positive) for name in names)
    spelled = [replace(formats[name], spellings=classes) for name, classes in zip(names, levels, strict=True)]
    return Target(task, names, tuple(spelled), levels)


def _levels(name: str, values: "pd.Series[Any]", task: Task, positive: str | None) -> tuple[str, ...]:
    counts = values.value_counts()
    classes = natural_order(list(counts.index[counts > 0]))
    if len(classes) > MAX_CLASSES:
        raise UserError(
            f"The target {name!r} has {len(classes):,} classes, past the limit of {MAX_CLASSES:,}. "
            f"Merge some, or if they are amounts use {option('task', 'regression')}."
        )
    if task == "multiclass":
        if np.median(counts[classes]) == 1 and len(classes) > 2 * _MOST_NUMBERED_CLASSES:
            raise UserError(
                f"Most of the {len(classes):,} classes of the target {name!r} have a single row. "
                f"If they are amounts, use {option('task', 'regression')}."
            )
        return tuple(classes)
    if len(classes) != 2:
        raise UserError(
            f"The task {task} needs two values in the target {name!r}, which has {len(classes):,}: "
            f"{quoted(classes)}. Correct them, declare gaps with {option('missing')}, or see {_TASK}."
        )
    affirmative = [text for text in classes if text.lower() in _AFFIRMATIVE]
    if positive is not None:
        chosen = known_spellings([tidy(positive)], classes)[0]
        if chosen not in classes:
            raise UserError(
                f"The target {name!r} has no class {positive!r} for {option('positive')}. "
                + did_you_mean(positive, classes)
            )
    elif task == "multilabel" and len(affirmative) == 1:
        chosen = affirmative[0]  # a label is present or absent, however common it is
    else:
        chosen = min(reversed(classes), key=lambda text: counts[text])
    return (classes[1 - classes.index(chosen)], chosen)
