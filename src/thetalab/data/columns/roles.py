"""Columns that may say how rows belong together: when each was recorded, or whom it is about."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import words_per_value
from thetalab.data.names import words

# With the largest number that is only a place in the calendar, and so does not order the rows.
_TIME_WORDS = {
    **dict.fromkeys(("date", "datetime", "time", "timestamp", "ts", "t", "when", "datum", "fecha"), 0),
    **dict.fromkeys(("period", "year", "yr", "jahr", "año"), 0),
    "day": 31,
    "week": 53,
    "month": 12,
    "quarter": 4,
    "hour": 24,
}
_RECORD_WORDS = {
    *("at", "on", "of", "no", "number", "index", "created", "recorded", "record", "logged", "event", "order"),
    *("transaction", "sale", "sales", "sold", "fiscal", "calendar", "report", "survey", "observation"),
}
_ATTRIBUTE_WORDS = {
    *("birth", "born", "dob", "birthdate", "birthday", "geburtsdatum", "nacimiento", "built", "build"),
    *("construction", "constructed", "founded", "model", "manufacture", "manufactured", "expiry"),
    *("established", "hire", "hired", "release", "released", "vintage"),
}
_THING_WORDS = {
    *("patient", "subject", "participant", "person", "customer", "client", "user", "account", "student"),
    *("shop", "store", "branch", "site", "school", "hospital", "clinic", "company", "household", "player"),
    *("device", "machine", "sensor", "station", "batch", "session", "speaker", "vehicle"),
}
_FEWEST_MOMENTS, _FEWEST_NAMED_THINGS, _FEWEST_THINGS = 5, 8, 30


def time_column(frame: pd.DataFrame, formats: dict[str, ColumnFormat]) -> tuple[str, bool] | None:
    """The column that may tell when each row was recorded, and whether the rows stand in its order.

    A date needs that order or a telling name. A number needs both, as `year` may be a car's. Equally many
    rows for each value, as in a panel, stand in for the order.
    """
    found = []
    for name, format in formats.items():
        named, is_date = set(words(name)), format.storage == "date"
        cycles = [_TIME_WORDS[word] for word in named & _TIME_WORDS.keys()]
        is_named = named <= _TIME_WORDS.keys() | _RECORD_WORDS
        is_count = format.storage == "number" and is_named and cycles and frame[name].max() > min(cycles)
        if not (is_date or is_count) or named & _ATTRIBUTE_WORDS:
            continue
        moments = frame[name].dropna()
        counts = moments.value_counts()
        # A split by time would leave out the rows that have no time.
        if len(moments) < 0.99 * len(frame) or len(counts) < _FEWEST_MOMENTS:
            continue
        steps = np.sign(np.diff(moments.rank()))
        # Series that stand one below the other, as of several shops, step back once each.
        in_order = bool(max((steps > 0).sum(), (steps < 0).sum()) >= 0.8 * np.count_nonzero(steps))
        if in_order or (is_named and (is_date or counts.min() == counts.max() > 1)):
            found.append((name, in_order))
    return max(found, key=lambda each: (each[1], formats[each[0]].storage == "date"), default=None)


def series_among(frame: pd.DataFrame, times: Floats) -> Ints:
    """Each row's series, such as its shop: its values in the naming columns that tell a time's rows apart."""
    series = np.zeros(len(frame), np.int64)
    for name in frame.columns:
        if pd.DataFrame({"time": times, "series": series}).duplicated().mean() < 0.1:
            break
        if frame[name].dtype == "category" or _is_named_as_thing(name):
            series = pd.factorize(series * (len(frame) + 1) + pd.factorize(frame[name])[0])[0]
    return series


def group_columns(frame: pd.DataFrame, formats: dict[str, ColumnFormat], rows: Ints) -> list[str]:
    """The columns that may name things which recur in these rows, those with a telling name first."""
    named = [name for name in formats if _is_named_as_thing(name)]
    others = [name for name, format in formats.items() if format.storage == "text" and name not in named]
    return [
        name
        for names, fewest in ((named, _FEWEST_NAMED_THINGS), (others, _FEWEST_THINGS))
        for name in names
        if _names_things(frame[name].iloc[rows], fewest)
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
