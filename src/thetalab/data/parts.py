"""Carrying out the user's choice of split, and saying what it left wanting."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.options import SplitOptions, option
from thetalab.data.target import Target
from thetalab.resampling import TEST, TRAIN, VAL, cut, lasting_parts, shuffled_line, time_line

FEWEST_ROWS = 8

_PARTS_BY_NAME = {
    **dict.fromkeys(("train", "training"), TRAIN),
    **dict.fromkeys(("val", "valid", "validation", "dev", "cv"), VAL),
    **dict.fromkeys(("test", "testing"), TEST),
}


def draw_parts(split: SplitOptions, strata: Ints, groups: "Ints | None", times: "Floats | None") -> Ints:
    if len(strata) < FEWEST_ROWS:
        raise UserError(
            f"The table has only {counted(len(strata), 'usable row')}. "
            f"Training and judging a model takes at least {FEWEST_ROWS}."
        )
    shares = [share for share in (1 - split.val - split.test, split.val, split.test) if share > 0]
    units = groups if times is None else times
    if units is not None and (count := len(np.unique(units))) < len(shares):
        raise UserError(
            f"split.column {split.column!r} has only {counted(count, 'different value')}, and "
            f"each of the {len(shares)} parts needs its own. Choose another column, or split=random."
        )
    return _at_random(strata, groups, shares, split) if times is None else cut(time_line(times), shares)


def _at_random(strata: Ints, groups: "Ints | None", shares: list[float], split: SplitOptions) -> Ints:
    parts = lasting_parts(strata, groups if split.name == "group" else None, shares, split.seed)
    if groups is not None:
        # A copy takes its original's part, so whether one row is a copy moves no other row.
        _, firsts, own = np.unique(groups, return_index=True, return_inverse=True)
        parts = parts[firsts[own]]
    if len(np.unique(parts)) == len(shares) and (np.ptp(strata[parts == TRAIN]) or not np.ptp(strata)):
        return parts
    # A handful of units may leave a part empty, or training with one class. A cut line does neither.
    return cut(shuffled_line(strata, groups, split.seed), shares)


def named_parts(values: "pd.Series[Any]") -> Ints:
    """The parts that a column spells out."""
    parts = values.astype(object).map(lambda text: _PARTS_BY_NAME.get(str(text).lower()))
    if parts.isna().any():
        at = int(np.argmax(parts.isna()))
        found = "nothing" if pd.isna(values.iloc[at]) else repr(values.iloc[at])
        raise UserError(
            f"split.column {values.name!r} holds {found} in row {values.index[at]}. "
            "Every row needs train, val or test there."
        )
    return parts.to_numpy(dtype=int, copy=True)


def complete_parts(
    parts: Ints, split: SplitOptions, strata: Ints, groups: "Ints | None"
) -> tuple[Ints, list[str]]:
    """Ready-made parts, with validation rows drawn from the training rows if none were given."""
    training = np.flatnonzero(parts == TRAIN)
    if len(training) < 2:
        raise UserError(f"split=given leaves {counted(len(training), 'training row')}, which is too few.")
    notes = [] if TEST in parts else ["No test rows were given, so there is no test part."]
    if VAL not in parts:
        parts = parts.copy()
        copies = None if groups is None else groups[training]
        parts[training] = _at_random(strata[training], copies, [1 - split.val, split.val], split)
        notes.append(f"No validation rows were given, so {split.val:.0%} of the training rows serve as them.")
    return parts, notes


def times_of(values: "pd.Series[Any]", format: ColumnFormat) -> Floats:
    if format.storage == "number":
        return values.to_numpy(dtype=float)
    if format.storage == "date":
        return values.to_numpy(dtype="datetime64[us]").astype(np.int64) / 1e6
    held = "times of day with no date" if format.storage == "time" else f"text such as {values.iloc[0]!r}"
    raise UserError(
        f"split=time needs dates or numbers in split.column, but {values.name!r} holds {held}. "
        f"Choose another column, or set its kind with {option('kinds')}."
    )


def check_classes(target: Target, Y: Floats, parts: Ints) -> list[str]:
    """Raise if the training rows cannot teach the task. Name the classes that a part lacks."""
    if not target.classes:
        return []
    members = np.column_stack([1 - Y, Y]) if target.task == "binary" else Y
    classes = np.array(target.classes, dtype=object)
    total, trained, judged = (
        members.sum(axis=0, where=rows[:, None]) for rows in (parts >= 0, parts == TRAIN, parts == VAL)
    )
    if np.count_nonzero(trained) < 2:
        raise UserError(
            f"The training rows hold only the class {quoted(classes[trained > 0])}. "
            "Choose another split, or bring rows of the other classes."
        )
    findings = (
        ((total == 1) & (trained == 1), "Classes with a single row, which is in the training part"),
        (trained == 0, "Classes with no training row, which the model cannot learn"),
        ((total > 1) & (judged == 0), "Classes with no validation row, on which the model is not judged"),
    )
    return [f"{finding}: {quoted(classes[found])}." for found, finding in findings if found.any()]
