"""Dates and times of day as people write them. A moment with a time zone is read as UTC."""

import re
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.arrays import Floats
from thetalab.data.cells import Column
from thetalab.data.options import DateOrder

Moments: TypeAlias = np.ndarray[Any, np.dtype[np.datetime64]]

NO_MOMENT = np.datetime64("NaT", "us")
_EPOCH = np.datetime64("1970-01-01", "us")

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/ ,]*{_YEAR}|{_MONTH}[-/ ]{_DAY}[-/ ,]+{_YEAR}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|{_MONTH}[-/ ]\d{{4}}|(?:19|20)\d\d-\d\d|\d{{8}}"
)
_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]?)(?:\.?m\.?)?"
    r" ?(?:z|utc|gmt)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_MOMENT = rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{DATE})(?:(?:t|,? +){_CLOCK})?$"

_CLEAR_FORMATS = ("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%b %Y", "%Y %m")
_ORDERED_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}


def parse_times(texts: Column) -> Moments:
    """Times of day, on 1 January 1970."""
    parts = pc.extract_regex(pc.utf8_lower(texts), f"^{_CLOCK}$")
    return _after(np.full(len(texts), _EPOCH), _seconds(parts) % 86400)


def parse_dates(texts: Column) -> dict[DateOrder | None, Moments]:
    """The texts read in each order of day and month, and under None those that need no order."""
    parts = pc.extract_regex(pc.utf8_lower(texts), _MOMENT)
    codes, written = pd.factorize(pc.struct_field(parts, "date").to_pandas())
    days = pd.Index([_spaced(day) for day in written], dtype=object)
    seconds = _seconds(parts)

    def read(formats: tuple[str, ...], known: Moments) -> Moments:
        for pattern in formats:
            if np.isnat(known).any():
                parsed = pd.to_datetime(days, format=pattern, errors="coerce").to_numpy("datetime64[us]")
                known = np.where(np.isnat(known), parsed, known)
        return known

    clear = read(_CLEAR_FORMATS, np.full(len(days), NO_MOMENT))
    readings: dict[DateOrder | None, Moments] = {None: clear}
    readings |= {order: read(formats, clear) for order, formats in _ORDERED_FORMATS.items()}
    return {order: _after(np.append(dates, NO_MOMENT)[codes], seconds) for order, dates in readings.items()}


def customary_orders(example: str) -> tuple[DateOrder, ...]:
    """The orders in which people write dates with the punctuation of this one."""
    if re.match(r"\d+\.", example):
        return ("dmy",)
    return ("dmy", "mdy", "ymd") if re.match(r"\d\d-\d\d-\d\d\b", example) else ("dmy", "mdy")


def _spaced(date: str) -> str:
    """'31st January, 2024' as '31 jan 2024', and '20240131' as '2024 01 31'."""
    date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", date)
    tokens = re.findall(r"\d+|[a-z]{3,}", date)
    return " ".join(token if token.isdigit() else token[:3] for token in tokens)


def _seconds(parts: Column) -> Floats:
    """Seconds since midnight UTC, or NaN where the clock is impossible or the text did not match."""

    def number(name: str) -> Floats:
        text = pc.struct_field(parts, name)
        return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))

    half, sign = (np.asarray(pc.struct_field(parts, name)) for name in ("half", "sign"))
    hour = number("hour")
    hour = np.where(hour > 24, np.nan, hour)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    zone = np.where(sign == "-", -1, 1) * (number("zone_hours") * 60 + number("zone_minutes"))
    return (hour * 60 + number("minute") - zone) * 60 + number("second")


def _after(days: Moments, seconds: Floats) -> Moments:
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype("timedelta64[us]")
    return np.where(np.isnan(seconds), NO_MOMENT, days + microseconds)
