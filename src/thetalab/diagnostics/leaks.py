"""Ways in which a table can make a model look better than it is."""

import shlex
from dataclasses import dataclass
from itertools import product

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask, Task
from thetalab.base.wording import listed, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.columns.values import as_numbers, is_categorical
from thetalab.diagnostics.exact_formula import exact_formula
from thetalab.resampling import Splitter, sample

# The share of a blind guess's error that a column may leave, and still be said to leak the target.
_LEAK_OF_CLASS, _LEAK_OF_VALUE = 0.02, 0.005
# Honest columns are seldom empty for just one outcome, so missing values are suspect sooner.
_LEAK_BY_MISSING = 0.15
_FEWEST_ROWS = 20


@dataclass(frozen=True)
class Leak:
    columns: tuple[str, ...]
    message: str


def find_leaks(task: Task, frame: pd.DataFrame, Y: Floats, *, groups: Ints | None = None) -> list[Leak]:
    """Columns that give a target away. `frame` holds training rows: numbers, dates, categories or text."""
    if len(frame) < _FEWEST_ROWS or frame.empty:
        return []
    targets = Y.argmax(axis=1, keepdims=True) if task == "multiclass" else Y
    rows = _sample(task, targets, frame.shape[1])
    frame, targets = frame.iloc[rows], targets[rows]
    values = np.column_stack([_as_numbers(column) for _, column in frame.items()])
    distinct = ~pd.Index([row.tobytes() for row in values]).duplicated()
    firsts = distinct if groups is None else ~pd.Index(groups[rows]).duplicated()
    leaks = _single_columns(task, frame, values, targets, firsts)
    leaks += _texts(task, frame[firsts], targets[firsts])
    if task == "regression":
        leaks += _formulas(frame[distinct].select_dtypes("number"), targets[distinct])
    return list({leak.columns: leak for leak in leaks}.values())


def _sample(task: Task, targets: Floats, columns: int) -> Ints:
    """Rows in random order, with an equal share for each class, since a plain sample may miss a rare one."""
    classes = np.unique(targets[:, 0] * (task in ("binary", "multiclass")), return_inverse=True)[1]
    most = int(np.clip(1e6 / (columns * targets.shape[1]), 200, 2000))
    by_class = [np.flatnonzero(classes == each) for each in range(classes.max() + 1)]
    rows = np.concatenate([own[sample(len(own), max(most // len(by_class), 5))] for own in by_class])
    return rows[Splitter(0 * rows).order()]


def _single_columns(
    task: Task, frame: pd.DataFrame, values: Floats, targets: Floats, firsts: Mask
) -> list[Leak]:
    """`firsts` marks one row of each group, or of each set of equal rows."""
    is_category = np.array([is_categorical(column) for _, column in frame.items()])
    missing = frame.isna().to_numpy()
    has_missing = np.flatnonzero(missing.any(axis=0))

    def ratios(columns: Floats, unordered: Mask, rows: Mask | slice = slice(None)) -> Floats:
        return _neighbour_error_ratios(columns[rows], unordered, targets[rows], classes=task != "regression")

    by_missing = ratios(missing[:, has_missing].astype(float), is_category[has_missing]) <= _LEAK_BY_MISSING
    limit = _LEAK_OF_VALUE if task == "regression" else _LEAK_OF_CLASS
    by_value = ratios(values, is_category) <= limit
    # A column of many values finds a row's own copy, and with it the target. It must do as well without.
    telling = np.flatnonzero(by_value)
    telling = telling[frame.iloc[:, telling].nunique() > max(firsts.sum() / 2, _FEWEST_ROWS)]
    by_value[telling] = ratios(values[:, telling], is_category[telling], firsts) <= limit
    found = {"alone": frame.columns[by_value], "by where it is empty": frame.columns[has_missing][by_missing]}
    return [_leak([name], f"gives the target away {how}") for how, names in found.items() for name in names]


def _neighbour_error_ratios(columns: Floats, unordered: Mask, targets: Floats, *, classes: bool) -> Floats:
    """For each column, the error of copying the nearest other row's target, over a random row's.

    So 0 is a leak and 1 says nothing. Of several targets, the best predicted one counts. In an
    unordered column only an equal value is near, so one with a new value in each row predicts nothing.
    """
    order = np.argsort(columns, axis=0, kind="stable")
    steps = np.diff(np.take_along_axis(columns, order, axis=0), axis=0, prepend=-np.inf, append=np.inf)
    before, after = steps[:-1], steps[1:]
    neighbours = np.where(before <= after, np.roll(order, 1, axis=0), np.roll(order, -1, axis=0))
    alone = unordered & (np.minimum(before, after) > 0)

    ratios = np.ones(columns.shape[1])
    for target in targets.T:
        _, level, counts = np.unique(target, return_inverse=True, return_counts=True)
        blind_error = 1 - np.square(counts / len(target)).sum()
        if blind_error * len(target) < 9:  # Some column would avoid so few errors by luck.
            continue
        if classes:
            errors = level[order] != level[neighbours]
        else:
            # On ranks, so that a few huge values neither hide a leak nor fake one.
            ranks = (counts.cumsum() - counts / 2)[level]
            errors, blind_error = np.square(ranks[order] - ranks[neighbours]), 2 * ranks.var()
        ratios = np.minimum(ratios, np.where(alone, 1, errors / blind_error).mean(axis=0))
    return ratios


def _texts(task: Task, frame: pd.DataFrame, targets: Floats) -> list[Leak]:
    names = [
        name
        for name in frame.select_dtypes("category").columns
        if kind_of(name, frame[name], ColumnFormat("text")) in ("text", "identifier")
    ]
    if not names:
        return []
    from thetalab.diagnostics.text_leaks import quotes_the_value, telling_words  # They import SciPy.

    leaks = []
    for name, target in product(names, targets.T):
        if words := telling_words(frame[name], target, classes=task != "regression"):
            leaks.append(_leak([name], f"gives the target away by its words ({quoted(words, 5)})"))
        elif task == "regression" and quotes_the_value(frame[name], target):
            leaks.append(_leak([name], "holds the target's value in its text"))
    return leaks


def _as_numbers(column: pd.Series) -> Floats:
    """Missing values become one value, far from all the others."""
    values = np.asarray(column.cat.codes, float) if is_categorical(column) else as_numbers(column)
    return np.where(np.isfinite(values), values, 1e300)


def _formulas(numeric: pd.DataFrame, targets: Floats) -> list[Leak]:
    X = numeric.to_numpy(dtype=float)
    formulas = [list(numeric.columns[exact_formula(X, y)]) for y in targets.T]
    finding = "the target exactly, by a linear formula"
    return [_leak(names, f"{'give' if names[1:] else 'gives'} {finding}") for names in formulas if names]


def _leak(columns: list[str], finding: str) -> Leak:
    noun, subject, pronoun = ("columns", "they are", "them") if columns[1:] else ("column", "it is", "it")
    flags = shlex.join(f"--drop={name}" for name in columns)
    return Leak(
        tuple(columns),
        f"The {noun} {listed(columns)} {finding}. Unless {subject} known at the time of "
        f"prediction, the scores are too good to be true: drop {pronoun} with `{flags}` (features.drop).",
    )
