"""Working out the task, the classes and the positive class from the target columns."""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.wording import counted, quoted
from thetalab.data.columns import categories
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.columns.raw_column import RawColumn
from thetalab.data.columns.values import ColumnValues
from thetalab.data.files.cells import Cells, text_of
from thetalab.data.files.limits import MAX_CLASSES
from thetalab.data.options import DataOptions, Kind, option
from thetalab.data.reading import Table, read_column, type_cells
from thetalab.data.target import Labels, Target
from thetalab.data.target_values import are_classes, are_ordered, refuse_outliers

# The share of a target's rows past which a mark for a missing value may as well be a class.
_DOUBTFUL_SHARES = {"none": 0.02, "nil": 0.02, "na": 0.1, "n/a": 0.1, "null": 0.1, "missing": 0.1, "-": 0.1}
_NEAR_EVEN = 0.4


def read_for_task(
    cells: Cells, data: DataOptions, declared: dict[str, Kind], targets: list[str]
) -> tuple[Table, Task]:
    """The typed table, with the targets as categories unless the task is regression, and that task."""
    classes: dict[str, Kind] = {name: "categorical" for name in targets if _holds_classes(cells, name, data)}
    table = type_cells(cells, data, classes | declared)
    frame, formats, task = table.frame, table.formats, data.task
    if task is None:
        task, reason = _infer_task(frame[targets], formats)
        table.notes.append(
            f"Took the task to be {task} from the target {quoted(targets)} ({reason}). "
            f"{option('task')} sets another."
        )
    for name in targets:
        _refuse_unlearnable(name, frame[name], formats[name], data.task)
        # Classes are read as text, which keeps their spelling, and amounts as numbers.
        if task == "regression":
            if name not in declared and any(map(categories.is_number, formats[name].spellings)):
                as_numbers = RawColumn(cells, name, data, known=ColumnFormat("number"))
                frame[name], formats[name] = read_column(as_numbers)
            if formats[name].storage != "number":
                raise UserError(
                    f"The target {name!r} holds categories, which regression cannot predict. Several targets "
                    f"must be all numbers, or all have two values. See {option('task')}."
                )
            continue
        if formats[name].storage == "number":
            frame[name], formats[name] = read_column(RawColumn(cells, name, data, "categorical"))
        if not pa.types.is_dictionary(cells.column(name).type):
            spellings = formats[name].spellings
            frame[name] = categories.without_missing_marks(frame[name], spellings, data.not_missing)
            _refuse_doubtful_marks(cells, name, table, data)
    return table, task


def _holds_classes(cells: Cells, name: str, data: DataOptions) -> bool:
    """Whether the user said so, by the task or by calling one of a target's few values no missing value."""
    if data.task or not data.not_missing:
        return data.task not in (None, "regression")
    texts = text_of(cells.column(name)).unique().to_pylist()
    return len(texts) <= 11 and not set(texts).isdisjoint(data.not_missing)


def _refuse_doubtful_marks(cells: Cells, name: str, table: Table, data: DataOptions) -> None:
    """A mark such as None or NA may name a class, whose rows must not be lost."""
    missing = table.frame[name].isna().to_numpy()
    classes = table.formats[name].spellings
    beside_codes = len(classes) > 1 and all(re.fullmatch("[A-Z]{2}", text) for text in classes)
    marks = Counter(text_of(cells.column(name).filter(missing)).to_pylist())
    for mark, rows in marks.items():
        share = 0 if mark == "NA" and beside_codes else _DOUBTFUL_SHARES.get(mark.lower(), 1)
        if mark not in data.missing and rows > share * len(missing):
            raise UserError(
                f"The target {name!r} holds {mark!r} in {counted(rows, 'row')}, a class or a "
                f"missing value. Say which with {option('not_missing', mark)} or {option('missing', mark)}."
            )


def _infer_task(targets: pd.DataFrame, formats: dict[str, ColumnFormat]) -> tuple[Task, str]:
    """The task that the target columns suggest, and why."""
    name, distinct = targets.columns[0], targets.nunique()
    if all(formats[name].declared == "numeric" for name in targets.columns):
        return "regression", "declared numeric"
    if (distinct <= 2).all():
        return ("binary" if len(distinct) == 1 else "multilabel"), "two values"
    if len(distinct) > 1:
        return "regression", "several columns"
    if formats[name].storage != "number":
        return "multiclass", f"{distinct[name]:,} categories"
    if are_classes(name, targets[name].dropna().to_numpy()):
        return "multiclass", f"only {distinct[name]} different whole numbers"
    return "regression", "numbers"


def _refuse_unlearnable(name: str, values: ColumnValues, format: ColumnFormat, given: Task | None) -> None:
    if values.nunique() < 2:
        fault = "Every row has the same value" if values.count() else "No row has a value"
        raise UserError(f"{fault} for the target {name!r}, so there is nothing to learn.")
    if not given and (kind := kind_of(name, values.dropna(), format)) not in ("numeric", "categorical"):
        described = {"identifier": "an identifier", "text": "free text", "date": "a date"}.get(kind, kind)
        raise UserError(
            f"The target {name!r} looks like {described}, with {values.nunique():,} different values in "
            f"{values.count():,} rows. Choose another {option('target')}, or insist with "
            f"{option('task', 'regression' if format.storage == 'number' else 'multiclass')}."
        )


def describe_target(
    task: Task, frame: pd.DataFrame, table: Table, cells: Cells, positive: str | None, weights: Floats | None
) -> Target:
    """`frame` holds the targets in the usable rows of `table`, and `weights` has one for each row."""
    names = tuple(frame.columns)
    if positive is not None and task in ("regression", "multiclass"):
        raise UserError(f"{option('positive')} needs two classes, but {option('task')} is {task}.")
    if len(names) > 1 and task in ("binary", "multiclass"):
        raise UserError(f"The task {task} has one target, not {len(names)}. See {option('task')}.")
    if task == "regression":
        for name in names:
            if not table.formats[name].declared:
                refuse_outliers(frame[name])
        return Target(task, names, tuple(table.formats[name] for name in names))
    levels, formats, labels, in_doubt = [], [], [], False
    for name in names:
        classes = _classes(name, frame[name], task)
        if task != "multiclass":
            share = float(np.average(frame[name] == classes[0], weights=weights))
            named = _named_positive(name, classes, positive)
            in_doubt |= named is None and min(share, 1 - share) >= _NEAR_EVEN
            if classes[0] == named or (named is None and share < 0.5):
                classes = classes[::-1]
        levels.append(classes)
        formats.append(replace(table.formats[name], spellings=classes, missing_category=None))
        labels.append(Labels.of(classes, table.frame[name], cells))
    ordered = are_ordered(names[0], levels[0], frame[names[0]].value_counts()[list(levels[0])].to_numpy())
    return Target(task, names, tuple(formats), tuple(levels), False, ordered, tuple(labels), in_doubt)


def _classes(name: str, values: ColumnValues, task: Task) -> tuple[str, ...]:
    counts = values.value_counts()
    classes = categories.natural_order(list(counts.index[counts > 0]))
    if task != "multiclass" and len(classes) != 2:
        raise UserError(
            f"The task {task} needs two values in the target {name!r}, which has {len(classes):,}: "
            f"{quoted(classes)}. Correct them, or see {option('missing')} and {option('task')}."
        )
    if len(classes) > MAX_CLASSES or (len(classes) > 20 and np.median(counts[classes]) == 1):
        fault = f"past the limit of {MAX_CLASSES:,}" if len(classes) > MAX_CLASSES else "most with one row"
        raise UserError(
            f"The target {name!r} has {len(classes):,} classes, {fault}. "
            f"Merge some, or if they are amounts use {option('task', 'regression')}."
        )
    return tuple(classes)


def _named_positive(name: str, classes: tuple[str, ...], positive: str | None) -> str | None:
    """The class that the user named, or else 1, true or yes. Y counts only beside N, and T beside F."""
    if positive is None:
        keys = {categories.spelling_key(text): text for text in classes}
        letters = {"y"} if "n" in keys else {"t"} if "f" in keys else set()
        affirmative = keys.keys() & {"1.0", "yes", *letters}
        return keys[affirmative.pop()] if len(affirmative) == 1 else None
    chosen = categories.known_spellings([positive], classes)[0]
    if chosen not in classes:
        mend = did_you_mean(positive, classes)
        raise UserError(f"The target {name!r} has no class {positive!r} for {option('positive')}. {mend}")
    return chosen
