"""Whether a random split flatters: are later rows, or new groups, clearly harder than random rows?"""

import shlex
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import number
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.roles import group_columns, time_columns
from thetalab.data.dataset import Dataset
from thetalab.data.identity.row_hashes import earlier_equals
from thetalab.features.options import FeatureOptions, ScalingOptions
from thetalab.features.preprocessor import Preprocessor
from thetalab.models.boosted_trees import BoostedTreesSpec
from thetalab.models.fitting import fit_path
from thetalab.models.specs import OptimizerSpec, PenaltySpec
from thetalab.resampling.parts import TRAIN, VAL

Cut = tuple[Ints, Ints]

_MOST_ROWS, _FEWEST_ROWS = 2_400, 15
_MOST_GROUP_COLUMNS = 2
_MOST_ROWS_PER_GROUP = 40
_CLEARLY_HARDER = 1.25  # times the squared error
_STANDARD_ERRORS = 3
_QUICK_MODEL = BoostedTreesSpec(
    rounds=30, learning_rate=0.15, depth=5, row_share=1, column_share=1, max_columns=48, holdout=0
)


@dataclass(frozen=True)
class SplitFindings:
    """What the checks found. A caller that keeps its random split prints `notes`."""

    time_column: str | None = None
    """The date column along which predicting forward is clearly harder."""
    notes: list[str] = field(default_factory=list)
    notes_if_split_by_time: list[str] = field(default_factory=list)
    """What to print in their place, for a caller that goes on to split by `time_column`."""


def check_split(dataset: Dataset, features: FeatureOptions) -> SplitFindings:
    """Check a data set that was split at random. No test row is looked at."""
    rows = dataset.rows(TRAIN, VAL)
    if dataset.groups is not None:  # Copies would make known rows look easy.
        rows = rows[~pd.Series(dataset.groups[rows]).duplicated().to_numpy()]
    features = replace(features, name="plain", text="never")
    notes = _group_notes(dataset, features, rows)
    for name in time_columns(dataset.frame, dataset.formats, rows)[:1]:
        if scores := _scores_if_harder(dataset, features, _later_rows(dataset.frame[name], rows)):
            found = f"By {name!r}, later rows are harder to predict than random ones: {scores}."
            if_kept = (
                f"{found} So this split flatters a model that will predict the future. "
                f"To judge that, use split=time with {name!r} as split.column."
            )
            if_changed = (
                f"{found} So the model trains on the past and is judged on the latest rows. "
                "--split random overrules this."
            )
            return SplitFindings(name, [if_kept, *notes], [if_changed, *notes])
    return SplitFindings(None, notes, notes)


def _group_notes(dataset: Dataset, features: FeatureOptions, rows: Ints) -> list[str]:
    notes = []
    for name in group_columns(dataset.frame, dataset.formats, rows)[:_MOST_GROUP_COLUMNS]:
        labelled = _with_categories(dataset, name)
        if scores := _scores_if_harder(labelled, features, _new_groups(dataset.frame[name], rows)):
            notes.append(
                f"New values of {name!r} are harder to predict than known ones: {scores}. If the model will "
                f"meet new ones, judge it on those with --group {shlex.quote(name)} (split=group)."
            )
    return notes


def _with_categories(dataset: Dataset, name: str) -> Dataset:
    """A long search can single out numbered groups. The quick model needs them as categories for that."""
    if dataset.formats[name].storage == "text":
        return dataset
    frame = dataset.frame.copy(deep=False)
    frame[name] = frame[name].astype("category").cat.rename_categories(str)
    return replace(dataset, frame=frame, formats=dataset.formats | {name: ColumnFormat("text")})


def _later_rows(moments: "pd.Series[Any]", rows: Ints) -> list[Cut]:
    """The third and the last quarter of a sample, each with the rows before it."""
    rows = np.random.default_rng(0).permutation(rows)[:_MOST_ROWS]
    sample = moments.iloc[rows]
    half, three_quarters = (sample <= sample.quantile(share) for share in (0.5, 0.75))
    return [(rows[half], rows[three_quarters & ~half]), (rows[three_quarters], rows[~three_quarters])]


def _new_groups(values: "pd.Series[Any]", rows: Ints) -> list[Cut]:
    """Two quarters of the groups, each with the other rows, in a sample where groups still recur."""
    rng = np.random.default_rng(0)
    rows = rng.permutation(rows)
    codes = pd.factorize(values.iloc[rows])[0]
    rows, groups = rows[codes >= 0], rng.permutation(codes.max() + 1)[codes[codes >= 0]]
    chosen = np.flatnonzero(earlier_equals(groups) < _MOST_ROWS_PER_GROUP)
    chosen = np.sort(chosen[np.argsort(groups[chosen], kind="stable")[:_MOST_ROWS]])
    rows, quarters = rows[chosen], groups[chosen] % 4
    return [(rows[quarters != quarter], rows[quarters == quarter]) for quarter in (0, 1)]


def _scores_if_harder(dataset: Dataset, features: FeatureOptions, cuts: list[Cut]) -> str | None:
    """The held rows' scores, predicted apart and among their like, if the first is clearly worse.

    Both ways score the same rows, and train on as many.
    """
    cuts = [(train, held) for train, held in cuts if min(len(train), len(held)) >= _FEWEST_ROWS]
    if not cuts:
        return None
    mixes = [
        (np.concatenate([np.setdiff1d(held, half), train])[: len(train)], half)
        for train, held in cuts
        for half in np.array_split(held, 2)
    ]
    try:
        apart, mixed = (
            np.concatenate([_squared_errors(dataset, features, *cut) for cut in way]) for way in (cuts, mixes)
        )
    except UserError:
        return None  # A sample may have no usable column. Training names any fault of the whole table.
    excess = apart - mixed
    is_certain = excess.mean() > _STANDARD_ERRORS * excess.std() / np.sqrt(len(excess))
    if not (is_certain and apart.mean() > _CLEARLY_HARDER * mixed.mean()):
        return None
    if dataset.target.task == "regression":
        return f"a quick model's RMSE is {number(apart.mean() ** 0.5)} against {number(mixed.mean() ** 0.5)}"
    return f"a quick model's Brier score is {number(apart.mean())} against {number(mixed.mean())}"


def _squared_errors(dataset: Dataset, features: FeatureOptions, train: Ints, scored: Ints) -> Floats:
    """Each scored row's error under a few boosted trees. Classes count as 0 and 1."""
    frame, Y, task = dataset.frame.iloc[train], dataset.Y[train], dataset.target.task
    preprocessor = Preprocessor.fit(frame, dataset.formats, features, ScalingOptions(), task=task, Y=Y)
    X = preprocessor.transform_training(frame, Y)
    [fit] = fit_path(task, X, Y, _QUICK_MODEL, OptimizerSpec(), [PenaltySpec()])
    errors = fit.model.predict(preprocessor.transform(dataset.frame.iloc[scored])) - dataset.Y[scored]
    return np.asarray((errors**2).mean(axis=1))
