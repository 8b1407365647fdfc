"""What the numbers in a target are: counts, steps of a scale, mere labels, or a slip."""

import re

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.columns.values import ColumnValues
from thetalab.data.names import words
from thetalab.data.options import option

_LABEL_WORDS = {
    *("class", "label", "type", "kind", "category", "digit", "cluster", "group", "segment", "species"),
    *("code", "id", "status", "state", "cultivar"),
}
_SCALE_WORDS = {
    *("rating", "star", "stars", "quality", "grade", "score", "level", "rank", "severity", "stage"),
    *("satisfaction", "priority"),
}
_COUNT_NAME = re.compile(r"(n|num|number|nr|nb|no of) .+|(.+ )?(counts?|cnt|qty|quantity)")
_THIN_TAIL = 0.03
_TAIL_ROWS = 20
_FALSE_ALARMS = 1e-4


def are_counts(values: Floats) -> bool:
    """Whether amounts could be counts of things: whole numbers that begin near 0."""
    return bool(0 <= values.min() <= 10 and not (values % 1).any())


def are_classes(name: str, values: Floats) -> bool:
    """Whether numbers name classes: whole ones that recur, and are few or stand under a name that says so.

    Few numbers are counts if the name says that, or if they begin at 0, have one peak and thin out.
    """
    named, distinct = words(name), len(np.unique(values))
    is_label = bool(_LABEL_WORDS.intersection(named[-1:]))
    if (values % 1).any() or distinct > min(100 if is_label else 10, len(values) / 5):
        return False
    values = values[np.abs(values) < 99]  # A code such as -9999 is left for `refuse_outliers` to name.
    if is_label or _SCALE_WORDS.intersection(named[-1:]) or not len(values) or not are_counts(values):
        return True
    levels, rows = np.unique(values, return_counts=True)
    has_thin_tail = len(levels) > 3 and rows[-1] <= max(_THIN_TAIL * len(values), 2)
    has_the_shape = levels[:3].tolist() == [0, 1, 2] and has_thin_tail and _has_one_peak(rows)
    return not (has_the_shape or _COUNT_NAME.fullmatch(" ".join(named)))


def are_ordered(name: str, classes: tuple[str, ...], rows: Ints) -> bool:
    """Whether classes, with so many rows each, are the steps of a scale such as 1 to 5 stars."""
    if len(classes) < 3 or not all(re.fullmatch(r"-?\d{1,3}(\.\d+)?", text) for text in classes):
        return False
    if _SCALE_WORDS.intersection(words(name)):
        return True
    if _LABEL_WORDS.intersection(words(name)) or len(set(np.diff(list(map(float, classes))))) > 1:
        return False
    is_bell = _has_one_peak(rows) and rows.max() > 2 * max(rows[0], rows[-1])
    return is_bell or (float(classes[0]), float(classes[-1])) == (1, 5)


def _has_one_peak(rows: Ints) -> bool:
    """Whether the numbers of rows rise and then fall, chance aside."""
    peak = int(rows.argmax())
    rises = np.diff(rows) / np.sqrt(rows[1:] + rows[:-1])  # in standard deviations
    return bool((rises[:peak] > -2.5).all() and (rises[peak:] < 2.5).all())


def refuse_outliers(column: ColumnValues) -> None:
    """Raise if a few values lie further beyond the others than even a heavy tail would put them."""
    values = column.to_numpy(dtype=float)
    distances = np.abs(values - np.median(values))
    for start in np.unique(distances)[::-1][:5]:
        beyond = distances >= start
        if _are_outliers(values[beyond], values[~beyond], start, distances[~beyond]):
            at = int(distances.argmax())
            written, others = f"{values[at]:.15g}", values[~beyond]
            raise UserError(
                f"The target {column.name!r} holds {written} in row {column.index[at]}, while all but "
                f"{counted(int(beyond.sum()), 'value')} lie from {others.min():.6g} to {others.max():.6g}. "
                "It would outweigh all the other rows. Correct the cell, declare it missing with "
                f"{option('missing', written)}, or if it is real keep it with "
                f"{option('kinds', repr(f'{column.name}=numeric'))}."
            )


def _are_outliers(suspects: Floats, others: Floats, distance: float, other_distances: Floats) -> bool:
    tail = np.log(np.sort(other_distances[other_distances > 0])[-_TAIL_ROWS - 1 :])
    if len(tail) < 5:
        return False
    # People mark missing values with nines, or with one negative number where no other is negative.
    # Among prices that end in 9, nines are one more price.
    are_nines = all(re.fullmatch(r"-?9{2,}(\.9+)?", f"{value:.15g}") for value in np.unique(suspects))
    are_marks = (are_nines and np.mean([f"{value:.15g}"[-1] == "9" for value in others]) < 0.5) or (
        np.ptp(suspects) == 0 and suspects[0] < 0 <= others.min()
    )
    if not are_marks and len(suspects) > max(3, len(others) / 100):
        return False
    # In a tail that follows a power law, the step to the next value, in logs, is exponential.
    # Hill's estimate of its mean, from k values, is exceeded t times with the chance (1 + t/k)^-k.
    k, mean_step = len(tail) - 1, np.mean(tail[1:] - tail[0])
    chance, least_ratio = (100 * _FALSE_ALARMS, 5) if are_marks else (_FALSE_ALARMS, 50)
    longest_step = max(mean_step * k * (chance ** (-1 / k) - 1), np.log(least_ratio))
    return bool(np.log(distance) - tail[-1] > longest_step)
