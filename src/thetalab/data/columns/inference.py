"""Giving a column its type: numbers, dates or times of day, or else categories."""

from thetalab.data.columns import dates
from thetalab.data.columns.categories import read_categories
from thetalab.data.columns.codes import reason_for_codes
from thetalab.data.columns.numbers import read_numbers, read_plain_numbers
from thetalab.data.columns.raw_column import RawColumn, Typed
from thetalab.data.options import option


def read_column(column: RawColumn) -> Typed:
    typed = _read_values(column) if column.storage != "text" else None
    if typed is None:
        return read_categories(column)
    if column.storage is None and typed.format.storage == "number":
        if dates.may_be_compact_dates(typed.values) and (
            compact := dates.read_dates(column, column.values())
        ):
            typed = compact
        elif reason := reason_for_codes(column, typed.values):
            as_numbers = option("kinds", repr(f"{column.name}=numeric"))
            column.notes.clear()
            column.note(f"read as codes, since {reason}. For amounts, use {as_numbers}.")
            return read_categories(column)
    if typed.format.storage == "date" and not column.known:
        dates.note_far_dates(column, typed.values)
    return typed


def _read_values(column: RawColumn) -> Typed | None:
    """The column as numbers, dates or times of day, or None if it is free to be categories and is."""
    if moments := dates.read_typed_moments(column):
        return moments
    dates_first = column.storage != "number" if column.storage else dates.is_named_as_date(column.name)
    if not dates_first and (plain := read_plain_numbers(column)):
        return plain
    values = column.values()
    if not (column.storage or len(values.texts)):
        return None
    if dates_first:
        return dates.read_dates(column, values) or read_numbers(column, values)
    return read_numbers(column, values) or dates.read_dates(column, values)
