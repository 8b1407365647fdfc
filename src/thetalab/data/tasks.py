"""Working out the task, the classes and the positive class from the target columns."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.categories import is_number, known_spellings, natural_order
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.files.cells import Cells, text_of
from thetalab.data.files.limits import MAX_CLASSES
from thetalab.data.matching import pick_columns
from thetalab.data.names import tidy
from thetalab.data.options import DataOptions, Kind, option
from thetalab.data.reading import Table, type_cells
from thetalab.data.target import Target
from thetalab.data.target_values import are_counts, are_ordered, are_small_counts, refuse_wild_values

_MOST_NUMBERED_CLASSES = 10
_FEWEST_ROWS_PER_CLASS = 5
_AFFIRMATIVE = {"1", "1.0", "true", "t", "yes", "y"}
# The share of a target's rows past which a mark for a gap may as well be a class.
_DOUBTFUL_SHARES = {"none": 0.02, "nil": 0.02, "na": 0.1, "n/a": 0.1, "null": 0.1, "missing": 0.1, "-": 0.1}
_TASK = option("task")


def read_for_task(
    cells: Cells, data: DataOptions, declared: dict[str, Kind], targets: list[str]
) -> tuple[Table, Task]:
    """The typed table, with the targets as categories unless the task is regression, and that task."""
    worded: dict[str, Kind] = {name: "categorical" for name in targets if _has_kept_mark(cells, name, data)}
    table = type_cells(cells, data, worded | declared)
    for name in targets if data.task == "regression" else []:
        if name not in declared and set(map(is_number, table.formats[name].spellings)) == {True}:
            table = _read_again(table, cells, data, name, "numeric")
    task, notes = data.task, table.notes
    if task is None:
        task, note = _infer_task(table.frame[targets], table.formats)
        notes = [*notes, note]
    for name in targets:
        if task != "regression":
            _refuse_doubtful_gaps(cells, name, table, data)
        _refuse_unlearnable(name, table.frame[name], table.formats[name], task)
        if task != "regression" and table.formats[name].storage == "number":
            # Classes are read again as text, to keep their spelling.
            present = table.frame[name].notna().to_numpy()
            table = _read_again(table, cells, data, name, "categorical")
            table.frame[name] = table.frame[name].where(present)
    return replace(table, notes=notes), task


def _has_kept_mark(cells: Cells, name: str, data: DataOptions) -> bool:
    """Whether a target of few values holds a mark that the user called no gap, which makes it a class."""
    if not data.not_missing or data.task == "regression":
        return False
    texts = text_of(cells.column(name)).unique().to_pylist()
    are_few = data.task is not None or len(texts) <= _MOST_NUMBERED_CLASSES + 1
    return are_few and not set(texts).isdisjoint(data.not_missing)


def _read_again(table: Table, cells: Cells, data: DataOptions, name: str, kind: Kind) -> Table:
    column = type_cells(pick_columns(cells, [name]), data, {name: kind})
    frame = table.frame.copy(deep=False)
    frame[name] = column.frame[name].array
    return replace(table, frame=frame, formats=table.formats | column.formats)


def _refuse_doubtful_gaps(cells: Cells, name: str, table: Table, data: DataOptions) -> None:
    """A mark such as None or NA may name a class, whose rows must not be lost as gaps."""
    gaps = table.frame[name].isna().to_numpy()
    classes = table.formats[name].spellings
    beside_codes = len(classes) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in classes)
    marks = Counter(text_of(cells.column(name).filter(pa.array(gaps))).to_pylist())
    for mark, rows in marks.items():
        share = 0 if mark == "NA" and beside_codes else _DOUBTFUL_SHARES.get(mark.lower(), 1)
        if mark not in data.missing and rows > share * len(gaps) and not gaps.all():
            raise UserError(
                f"The target {name!r} holds {mark!r} in {counted(rows, 'row')}, which may be a class or a "
                f"gap. Say which with {option('not_missing', mark)} or {option('missing', mark)}."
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
        if are_small_counts(names[0], first.to_numpy()):
            task, reason = "regression", "counts"
        else:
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
        for name in names:
            if not formats[name].declared:
                refuse_wild_values(targets[name])
        return Target(
            task,
            names,
            tuple(formats[name] for name in names),
            counts=all(are_counts(targets[name].to_numpy()) for name in names),
            floors=tuple(0.0 if targets[name].min() >= 0 else None for name in names),
        )
    levels = tuple(_levels(name, targets[name], task, positive) for name in names)
    spelled = tuple(
        replace(formats[name], spellings=classes, gap_category=None)
        for name, classes in zip(names, levels, strict=True)
    )
    rows = targets[names[0]].value_counts()[list(levels[0])].to_numpy()
    return Target(task, names, spelled, levels, ordered=are_ordered(names[0], levels[0], rows))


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
