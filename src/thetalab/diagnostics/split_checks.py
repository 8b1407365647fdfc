"""A random split flatters a model where rows that are near in time, or of one group, are alike."""

import json
import shlex
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.roles import group_columns, series_among, time_column
from thetalab.data.dataset import Dataset
from thetalab.data.options import SplitOptions
from thetalab.data.parts import draw_parts
from thetalab.diagnostics.quick_model import main_directions, standard_errors
from thetalab.diagnostics.reference import quick_predictions
from thetalab.features.options import FeatureOptions
from thetalab.resampling import TEST, Splitter, cut, sample, time_line

_MOST_ROWS, _FEWEST_ROWS, _STANDARD_ERRORS, _MATERIAL_SHARE = 4000, 15, 3, 0.2


@dataclass(frozen=True)
class SplitFindings:
    """What the checks found. A caller that keeps its random split prints `notes`."""

    time_column: str | None = None
    """The column by which the model should be judged forward."""
    notes: list[str] = field(default_factory=list)
    notes_if_split_by_time: list[str] = field(default_factory=list)
    """What to print in their place, for a caller that goes on to split by `time_column`."""


def check_split(dataset: Dataset, features: FeatureOptions, split: SplitOptions) -> SplitFindings:
    """Check a data set that `split` drew at random. No test row of that split, or of one by time, is read."""
    dataset, readable = dataset.per_exposure, dataset.parts != TEST
    name, in_order = time_column(dataset.frame, dataset.formats) or (None, False)
    if name:
        times = dataset.frame[name].rank().to_numpy()
        known = ~np.isnan(times)
        by_time = draw_parts(split, dataset.splitter.strata[known], None, times[known])
        readable[known] &= by_time != TEST
        readable &= known
    rows = np.flatnonzero(readable)
    if dataset.groups is not None:  # Copies are alike whatever their time or group.
        rows = rows[~pd.Series(dataset.groups[rows]).duplicated().to_numpy()]
    if len(rows) < _FEWEST_ROWS:
        return SplitFindings()
    notes = _group_notes(dataset, features, rows)
    rows = rows[dataset.splitter.take(rows).sample(_MOST_ROWS)]
    share = _share_of_time(dataset, features, name, rows, times[rows]) if name else 0
    if not name or share <= (0 if in_order else _MATERIAL_SHARE):
        return SplitFindings(None, notes, notes)
    found = f"Rows that are near in {name!r} are more alike than others."
    how = _options("--time-column", "time", name)
    kept = f"{found} So a random split flatters a model that will predict the future. For that, give {how}."
    # Where the classes were collected one after another, the past cannot teach them.
    classes, early = dataset.splitter.strata[rows], times[rows] <= np.quantile(times[rows], 1 / 3)
    can_split = np.isin(np.flatnonzero(np.bincount(classes) >= _FEWEST_ROWS), classes[early]).all()
    changed = "So the model learns from the past and is judged on later rows. --split random overrules this."
    return SplitFindings(name if can_split else None, [kept, *notes], [f"{found} {changed}", *notes])


def _share_of_time(dataset: Dataset, features: FeatureOptions, name: str, rows: Ints, times: Floats) -> float:
    """The most that stretches of any length explain, of all rows or within each series.

    The target counts beside the residuals, since another column, such as a row number, may carry the time.
    """
    places, series = time_line(times), series_among(dataset.frame.iloc[rows], times)
    counts = {min(2**power, places.max() + 1) for power in range(1, len(rows).bit_length() - 1, 2)}
    return max(
        _share_explained(values, stretches, within)
        for values in (_residuals(dataset, features, name, rows), dataset.Y[rows])
        for stretches in (cut(places, [1] * count) for count in counts)
        for within in (0 * series, series)[: 1 + bool(series.any())]
    )


def _group_notes(dataset: Dataset, features: FeatureOptions, rows: Ints) -> list[str]:
    notes = []
    for name in group_columns(dataset.frame, dataset.formats, rows[sample(len(rows), 50_000)])[:2]:
        groups = pd.factorize(dataset.frame[name].iloc[rows])[0]
        chosen = _whole_groups(groups)
        residuals = _residuals(dataset, features, name, rows[chosen])
        if (share := _share_explained(residuals, groups[chosen], 0 * chosen)) > _MATERIAL_SHARE:
            notes.append(
                f"New values of {name!r} are harder to predict than known ones: it explains {share:.0%} of "
                "the variance that a quick model of the other columns leaves. If the model will meet new "
                f"ones, give {_options('--group', 'group', name)}."
            )
    return notes


def _whole_groups(groups: Ints) -> Ints:
    """A sample in which groups still recur, and no large one crowds out the others."""
    line = Splitter(0 * groups).order()
    line = line[(pd.Series(line).groupby(groups[line]).cumcount() < 40) & (groups[line] >= 0)]
    return np.sort(line[Splitter(0 * line, groups[line]).order()[:_MOST_ROWS]])


def _residuals(dataset: Dataset, features: FeatureOptions, without: str, rows: Ints) -> Floats:
    """Of the quick model on the other columns. It has too few terms to memorise its rows."""
    plain = FeatureOptions(keep=features.keep, drop=(*features.drop, without), text="never")
    found = quick_predictions(dataset, plain, "regression", rows, rows[:1])
    return np.asarray(dataset.Y[rows] - (found[1] if found else 0))


def _share_explained(values: Floats, labels: Ints, within: Ints) -> float:
    """The share of the variance within series that the labels explain, or 0 if chance could give as much.

    The test is on the products of pairs of rows that share a label, so no single row can pass it.
    """
    cells = pd.factorize(labels + within * (labels.max() + 1))[0]
    centred = values - pd.DataFrame(values).groupby(within).transform("mean").to_numpy()
    if not len(directions := main_directions(centred)):
        return 0.0
    directions /= abs(directions).max()
    sums, squares, fourths = (
        np.array([np.bincount(cells, each) for each in directions**n]) for n in (1, 2, 4)
    )
    variances = np.maximum(squares**2 - fourths, 0)
    if variances.sum() < 1e-9:
        return 0.0
    # The products' sum is about a χ² of these degrees of freedom, moved and scaled.
    degrees = variances.sum() ** 3 / (variances**1.5).sum() ** 2
    chi_square = degrees + (sums**2 - squares).sum() * np.sqrt(degrees / variances.sum())
    if standard_errors(chi_square, degrees) < _STANDARD_ERRORS:
        return 0.0
    left = (squares - sums**2 / np.bincount(cells)).sum() / (len(cells) - cells.max() - 1)
    return float(1 - left / (squares.sum() / len(cells)))


def _options(flag: str, split: str, name: str) -> str:
    """How each command asks for this split. A name that Hydra would misread goes in quotes."""
    spelled = name if name.isidentifier() and name.isascii() else json.dumps(name, ensure_ascii=False)
    for_run = shlex.join([f"split={split}", f"split.column={spelled}"])
    return f"fit `{shlex.join([flag, name])}`, or run `{for_run}`"
