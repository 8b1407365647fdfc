"""Columns that may say how rows belong together: when each was recorded, or whom it is about."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import words_per_value
from thetalab.data.names import words

_TIME_WORDS = {
    "date",
    "datetime",
    "time",
    "timestamp",
    "ts",
    "day",
    "week",
    "month",
    "when",
    "datum",
    "fecha",
}
_RECORD_WORDS = {"at", "on", "of", "created", "recorded", "record", "logged", "event", "order", "transaction"}
_BIRTH_WORDS = {"birth", "born", "dob", "birthdate", "birthday", "geburtsdatum", "nacimiento"}
_THING_WORDS = {
    *("patient", "subject", "participant", "person", "customer", "client", "user", "account", "student"),
    *("shop", "store", "branch", "site", "school", "hospital", "clinic", "company", "household", "player"),
    *("device", "machine", "sensor", "station", "batch", "session", "speaker", "vehicle"),
}
_IN_ORDER = 0.9
_FEWEST_MOMENTS = 5
_FEWEST_NAMED_THINGS, _FEWEST_THINGS = 8, 30
_ROWS_SEEN = 50_000


def time_columns(frame: pd.DataFrame, formats: dict[str, ColumnFormat], rows: Ints) -> list[str]:
    """The date columns that order these rows, then those whose name says that they date the record."""
    ordering, named = [], []
    for name, format in formats.items():
        if format.storage != "date" or _BIRTH_WORDS.intersection(words(name)):
            continue
        moments = frame[name].iloc[rows]
        # A split by time would leave out the rows that have no date.
        if moments.isna().mean() > 0.01 or moments.nunique() < _FEWEST_MOMENTS:
            continue
        steps = np.sign(np.diff(moments.dropna().to_numpy(dtype="datetime64[us]").astype(np.int64)))
        # Series that stand one below the other, as of several shops, step back once each.
        if max((steps > 0).sum(), (steps < 0).sum()) >= _IN_ORDER * np.count_nonzero(steps):
            ordering.append(name)
        elif set(words(name)) <= _TIME_WORDS | _RECORD_WORDS:
            named.append(name)
    return ordering + named


def group_columns(frame: pd.DataFrame, formats: dict[str, ColumnFormat], rows: Ints) -> list[str]:
    """The columns that may name things which recur in these rows, those with a telling name first."""
    named = [name for name in formats if _is_named_as_thing(name)]
    others = [name for name, format in formats.items() if format.storage == "text" and name not in named]
    return [
        name
        for names, fewest in ((named, _FEWEST_NAMED_THINGS), (others, _FEWEST_THINGS))
        for name in names
        if _names_things(frame[name].iloc[rows[:_ROWS_SEEN]], fewest)
    ]


def _is_named_as_thing(name: str) -> bool:
    """As are 'patient', 'shop no' and 'batch_id', but not 'years at company'."""
    parts = [word for word in words(name) if word not in ("no", "nr", "number", "#", "name", "code", "key")]
    return parts[-1:] == ["id"] or (0 < len(parts) <= 2 and parts[-1] in _THING_WORDS)


def _names_things(values: "pd.Series[Any]", fewest: int) -> bool:
    if values.dtype == "category":
        are_names = words_per_value(values) < 5
    else:
        are_names = values.dtype == float and not (values % 1).any()
    counts = values.value_counts()
    recur = counts[counts > 1].sum() > len(values) / 2 and counts.max() < len(values) / 4
    return bool(are_names and recur and np.count_nonzero(counts) >= fewest)
