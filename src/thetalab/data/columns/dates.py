"""Dates and times of day as people write them. A time is the one on the clock, whatever its zone."""

import re
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from thetalab.base.arrays import Floats
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.raw_column import RawColumn, Typed
from thetalab.data.files.cells import Column, Distinct, matches, plain_text
from thetalab.data.names import words
from thetalab.data.options import DateOrder, option

Moments: TypeAlias = np.ndarray[Any, np.dtype[np.datetime64]]
Readings: TypeAlias = dict[DateOrder | None, Moments]

_NO_MOMENT = np.datetime64("NaT", "us")
_EPOCH = np.datetime64("1970-01-01", "us")
_LAST_SHORT_YEAR = 2039  # 55 is a year of birth far more often than a year to come
_DATE_WORDS = {"date", "datetime", "timestamp", "dob", "birthdate", "datum", "fecha"}

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_YEAR = r"(?:\d{4}|\d\d)"
_DATE = (
    rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/]\d\d?[-/]{_YEAR}|\d\d?\. ?\d\d?\. ?\d{{4}}|\d\d\.\d\d\.\d\d"
    rf"|{_DAY}[-/ ]?{_MONTH}[-/ ,]*{_YEAR}|{_MONTH}[-/ ]{_DAY}[-/ ,]+{_YEAR}"
    rf"|\d{{4}}[-/ ]{_MONTH}[-/ ]\d\d?|{_MONTH}[-/ ]\d{{4}}|{_MONTH}-\d\d|\d\d?/(?:19|20)\d\d"
    r"|(?:19|20)\d\d(?:[-/]\d\d|\d{4}|年\d\d?月\d\d?日)"
    r"|(?:1[6-9]|20)\d\d[-/ ]?(?:q[1-4]|[mw]\d\d)|q[1-4][-/ ]?(?:1[6-9]|20)\d\d"
)
MOMENT = rf"(?:{_DATE})(?:[t ].*)?"
_CLOCK = (
    r"(?P<hour>\d\d?)[:.](?P<minute>[0-5]\d)(?:[:.](?P<second>[0-5]\d(?:\.\d+)?))?"
    r" ?(?P<half>[ap]?)(?:\.?m\.?)?"
    r" ?(?:z|utc|[a-z]{2,3}t)?(?:(?P<sign>[-+])(?P<zone_hours>\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_PARTS = rf"^(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(?P<date>{_DATE})(?:(?:[t:]|,? +){_CLOCK})?$"
# Other spellings, put into that form: runs of digits, a span of days, Jan 31 18:30:00 2024, 6 pm, 18:30:00,5.
_RESPELLINGS = (
    (r"^(\d{6,})\.0$", r"\1"),
    (r"^((?:19|20)\d\d)(\d\d)$", r"\1-\2"),
    (r"^(9999)(\d\d)(\d\d)$", r"\1-\2-\3"),
    (r"^(\d{8})(\d\d)$", r"\1 \2:00"),
    (r"^(\d{8})(\d\d)(\d\d)$", r"\1 \2:\3"),
    (r"^(\d{8})t?(\d\d)(\d\d)(\d\d)(z?)$", r"\1 \2:\3:\4\5"),
    (r"^(\d{4}-\d\d-\d\d)/\d{4}-\d\d-\d\d$", r"\1"),
    (r"^([a-z ]+\d+) (\d+:.*) (\d{4})$", r"\1 \3 \2"),
    (r"(^| )(\d\d?) ?([ap]m)$", r"\1\2:00\3"),
    (r"(:\d\d),(\d+)$", r"\1.\2"),
)

_CLEAR_FORMATS = (
    *("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y"),
    *("%b %Y", "%b %y", "%Y %m", "%m %Y", "%G wee %V %u"),
)
_ORDERED_FORMATS: dict[DateOrder, tuple[str, ...]] = {
    "dmy": ("%d %m %Y", "%d %m %y"),
    "mdy": ("%m %d %Y", "%m %d %y"),
    "ymd": ("%y %m %d",),
}


def is_named_as_date(name: str) -> bool:
    """Under such a name, 20240131 and a spreadsheet's 45322 are dates. 'Sales to date' is no such name."""
    return bool(_DATE_WORDS.intersection(words(name))) and "to" not in words(name)


def read_compact_dates(column: RawColumn, numbers: Floats) -> Typed | None:
    """Under any name, so many different numbers that begin with a year are not all dates by chance."""
    least = f"{np.nanmin(numbers, initial=np.inf):.0f}"
    may_be_dates = re.fullmatch(r"(19|20)\d\d(\d\d){1,5}", least) and len(pd.unique(numbers)) > 12
    return read_dates(column, column.values()) if may_be_dates else None


def note_far_dates(column: RawColumn, moments: Moments) -> None:
    """Name the dates that lie more than a century from the median."""
    days = moments[~np.isnat(moments)].astype("datetime64[D]")
    numbers = days.astype(np.int64)
    if len(days) and len(far := days[np.abs(numbers - np.median(numbers)) > 36_525]):
        rows, dates = counted(len(far), "row"), quoted(map(str, np.unique(far)), 3)
        column.note(f"kept a date far from the others in {rows}: {dates}. Correct any that is a slip.")


def read_typed_moments(column: RawColumn) -> Typed | None:
    """The column's moments, if they came with that type."""
    moments, cells = column.content, column.cells
    given = cells.originals[cells.names.index(column.name)] if cells.originals else None
    if isinstance(given, pd.Series) and isinstance(given.dtype, pd.PeriodDtype):
        moments = pa.array(given.dt.start_time)
        if column.known and column.storage == "number" and cells.from_file:
            # Models up to 0.2.0 learned the periods of a Parquet file by their count since 1970.
            return Typed(given.astype("int64").where(given.notna()).to_numpy(float), column.known)
    if not pa.types.is_timestamp(moments.type) or column.storage not in (None, "date"):
        return None
    series = moments.to_pandas()
    values = (series.dt.tz_localize(None) if column.local_clock else series).to_numpy("datetime64[us]")
    zones = (moments.type.tz,) if moments.type.tz else ()
    return Typed(values, ColumnFormat("date", column.declared, local_clock=column.local_clock, zones=zones))


def read_dates(column: RawColumn, distinct: Distinct) -> Typed | None:
    """The column as dates or times of day, or None if it is free to be something else and is."""
    if column.storage is None and not matches(distinct.texts[:200], r".*\d.*\d.*").any():
        return None
    texts, counts = pc.utf8_lower(plain_text(distinct.texts)), distinct.counts
    for pattern, replacement in _RESPELLINGS:
        texts = pc.replace_substring_regex(texts, pattern, replacement)

    def share(moments: Moments) -> float:
        return float(counts[~np.isnat(moments)].sum() / max(counts.sum(), 1))

    readings = _parse_dates(texts, column.local_clock)
    if column.storage == "date" or is_named_as_date(column.name):
        serials = _parse_serials(texts)
        readings = {order: np.where(np.isnat(dates), serials, dates) for order, dates in readings.items()}
    as_dates = max(map(share, readings.values()))
    are_dates = as_dates == 1 and column.storage != "time"
    times = readings[None] if are_dates else _parse_times(texts, column.local_clock)
    is_time = column.known.storage == "time" if column.known else share(times) > as_dates
    needed = 1 if matches(distinct.texts, r"\d+(\.\d+)?").all() else 0.6  # Numbers must all be dates.
    if column.storage is None and max(as_dates, share(times)) < needed:
        return None
    if is_time:
        times = np.where(np.isnat(times), readings[None], times)
        moments, order = _EPOCH + (times - times.astype("datetime64[D]")), None
    else:
        best = [order for order, dates in readings.items() if share(dates) == as_dates]
        order = (
            column.settled.date_order if column.settled else _settle_order(column, distinct, readings, best)
        )
        moments = readings[order]
    column.refuse_unread(distinct, np.isnat(moments), "time of day" if is_time else "date")
    found = ColumnFormat(
        "time" if is_time else "date", column.declared, date_order=order, local_clock=column.local_clock
    )
    found = found if column.known or is_time else replace(found, zones=_zones(texts))
    return Typed(distinct.spread(moments, _NO_MOMENT), found)


def _zones(texts: Column) -> tuple[str, ...]:
    ends = pc.extract_regex(texts, r":\d\d(?:\.\d+)? ?(?P<zone>z|utc|[-+]\d\d:?(?:\d\d)?)$")
    written = pc.unique(pc.struct_field(ends, "zone")).drop_null().to_pylist()
    offsets = ("+0000" if text.isalpha() else text.replace(":", "").ljust(5, "0") for text in written)
    return tuple(sorted({f"{offset[:3]}:{offset[3:]}" for offset in offsets}))


def _settle_order(
    column: RawColumn, distinct: Distinct, readings: Readings, best: list[DateOrder | None]
) -> DateOrder | None:
    """Decide whether 01/02/2024 is in February or in January. The `best` orders read the most cells."""
    if None in best:
        return None
    fitting = [order for order in best if order]
    read = ~np.isnat(readings[fitting[0]])
    if told := column.options.date_order or (column.known and column.known.date_order):
        if told in fitting:
            return told
        mend = f"If the order is another, use {option('date_order', fitting[0])}."
        wrong = read & np.isnat(readings[told])
        raise column.error(distinct, wrong, f"which is not a date in the order {told}. {mend}")
    # With points, people write the day first. Only with dashes do they write a short year first.
    example = distinct.texts[(unsure := read & np.isnat(readings[None])).argmax()].as_py()
    customary = {"dmy": "", "mdy": r"(?!\d+\.)", "ymd": r"\d\d-\d\d-\d\d\b"}
    orders = [order for order in fitting if re.match(customary[order], example)] or fitting
    order: DateOrder = orders[0] if len(orders) == 1 else column.habit("date_order")
    if order in orders:
        return order
    mend = f"Give the order with {option('date_order', ' or '.join(orders))}."
    raise column.error(distinct, unsure, f"and no date tells the day from the month. {mend}")


def _parse_times(texts: Column, local_clock: bool) -> Moments:
    """Times of day, on 1 January 1970. 12.30 alone is a number."""
    seconds = _seconds(pc.extract_regex(texts, f"^{_CLOCK}$"), local_clock)
    return _after(np.full(len(texts), _EPOCH), np.where(matches(texts, r"\d+\.\d+"), np.nan, seconds))


def _parse_serials(texts: Column) -> Moments:
    """A spreadsheet's count of days, for the years 1954 to 2064."""
    is_serial = matches(texts, r"[2-5]\d{4}(\.\d+)?")
    days = np.asarray(pc.if_else(is_serial, texts, None).cast(pa.float64()))
    return _after(np.array("1899-12-30", "datetime64[us]"), np.round(days * 86_400))


def _parse_dates(texts: Column, local_clock: bool) -> Readings:
    """The texts read in each order of day and month, and under None those that need no order."""
    parts = pc.extract_regex(texts, _PARTS)
    codes, written = pd.factorize(pc.struct_field(parts, "date").to_pandas())
    days = pd.Index([_spaced(day) for day in written], dtype=object)
    seconds = _seconds(parts, local_clock)

    def read(formats: tuple[str, ...], known: Moments) -> Moments:
        for pattern in formats:
            if np.isnat(known).any():
                parsed = pd.to_datetime(days, format=pattern, errors="coerce")
                if "%y" in pattern:
                    parsed = parsed.where(parsed.year <= _LAST_SHORT_YEAR, parsed - pd.DateOffset(years=100))
                known = np.where(np.isnat(known), parsed.to_numpy("datetime64[us]"), known)
        return known

    clear = read(_CLEAR_FORMATS, np.full(len(days), _NO_MOMENT))
    readings: Readings = {None: clear}
    readings |= {order: read(formats, clear) for order, formats in _ORDERED_FORMATS.items()}
    return {order: _after(np.append(dates, _NO_MOMENT)[codes], seconds) for order, dates in readings.items()}


def _spaced(date: str) -> str:
    """'31st January, 2024' as '31 jan 2024', and '20240131' as '2024 01 31'. A period is its first day."""
    if quarter := re.search(r"q(\d)", date):
        return f"{date.replace(quarter[0], '').strip('-/ ')} {3 * int(quarter[1]) - 2}"
    date = re.sub(r"\W?w(\d\d)$", r" week \1 1", date)
    date = re.sub(r"^(\d{4})(\d\d)(\d\d)$", r"\1 \2 \3", date)
    tokens = re.findall(r"\d+|[a-z]{3,}", date)
    return " ".join(token if token.isdigit() else token[:3] for token in tokens)


def _seconds(parts: Column, local_clock: bool) -> Floats:
    """Seconds since midnight, local or UTC. NaN where the clock is impossible or the text did not match."""

    def number(name: str) -> Floats:
        text = pc.struct_field(parts, name)
        return np.asarray(pc.if_else(pc.equal(text, ""), "0", text).cast(pa.float64()))

    half, sign = (np.asarray(pc.struct_field(parts, name)) for name in ("half", "sign"))
    hour = number("hour")
    hour = np.where(hour > 24, np.nan, hour)
    hour = np.where(half == "", hour, hour % 12 + 12 * (half == "p"))
    zone = np.where(sign == "-", -1, 1) * (number("zone_hours") * 60 + number("zone_minutes"))
    return (hour * 60 + number("minute") - (0 if local_clock else zone)) * 60 + number("second")


def _after(days: Moments, seconds: Floats) -> Moments:
    microseconds = np.round(np.nan_to_num(seconds) * 1e6).astype("timedelta64[us]")
    return np.where(np.isnan(seconds), _NO_MOMENT, days + microseconds)
