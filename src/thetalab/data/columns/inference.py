"""Giving each column its type: numbers, dates or times of day, or else categories."""

from dataclasses import replace

from thetalab.data.columns.categories import read_categories
from thetalab.data.columns.codes import reason_for_codes
from thetalab.data.columns.dates import (
    far_date_notes,
    is_named_as_date,
    may_be_compact_dates,
    read_dates,
    read_typed_moments,
)
from thetalab.data.columns.numbers import read_numbers, read_plain_numbers
from thetalab.data.columns.raw_column import Habits, RawColumn, Typed, Undecided
from thetalab.data.files.cells import Distinct, matches, typed_numbers
from thetalab.data.options import option


def read_columns(columns: list[RawColumn]) -> dict[str, Typed]:
    """Read the columns that speak for themselves, then the others by their example."""
    typed: dict[str, Typed] = {}
    undecided = []
    for column in columns:
        try:
            typed[column.name] = _read(column)
        except Undecided:
            undecided.append(column)
    if undecided:
        examples = [typed[each.name].format for each in columns if each.name in typed and _shows_habits(each)]
        marks = {format.decimal for format in examples} - {None}
        orders = {format.date_order for format in examples} - {None}
        habits = Habits(marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None)
        typed |= {column.name: _read(replace(column, habits=habits)) for column in undecided}
    return {column.name: typed[column.name] for column in columns}


def _shows_habits(column: RawColumn) -> bool:
    """Typed numbers have no decimal mark. Only a frame to train on counts as the CSV written from it."""
    return not typed_numbers(column.content).any() or not (column.cells.from_file or column.known)


def _read(column: RawColumn) -> Typed:
    typed = _read_values(column) if column.storage != "text" else None
    if typed is None:
        return read_categories(column, _words(column))
    if column.storage is None and typed.format.storage == "number":
        if may_be_compact_dates(typed.values) and (dates := read_dates(column, _values(column))):
            typed = dates
        elif reason := reason_for_codes(column, typed.values):
            as_numbers = option("kinds", repr(f"{column.name}=numeric"))
            note = f"Column {column.name!r} is read as codes, since {reason}. For amounts, use {as_numbers}."
            return replace(read_categories(column, _words(column)), notes=(note,))
    if typed.format.storage == "date" and not column.known:
        return replace(typed, notes=typed.notes + far_date_notes(column.name, typed.values))
    return typed


def _read_values(column: RawColumn) -> Typed | None:
    """The column as numbers, dates or times of day, or None if it is free to be categories and is."""
    if moments := read_typed_moments(column):
        return moments
    readers = {
        "number": [read_numbers],
        "date": [read_dates],
        "time": [read_dates],
        None: [read_dates, read_numbers] if is_named_as_date(column.name) else [read_numbers, read_dates],
    }[column.storage]
    if readers[0] is read_numbers and (plain := read_plain_numbers(column)):
        return plain
    values = _values(column)
    if not (column.storage or len(values.texts)):
        return None
    return next(filter(None, (read(column, values) for read in readers)), None)


def _values(column: RawColumn) -> Distinct:
    texts = _words(column)
    return texts.without(column.marks.among_values(texts.texts))


def _words(column: RawColumn) -> Distinct:
    texts = Distinct.of(column.content)
    missing = column.marks.among_words(texts.texts)
    # Beside codes such as EU, and beside another mark for a missing value, NA is a code too.
    if missing.sum() > 1 and not (column.known or "NA" in column.options.missing or missing.all()):
        codes = matches(texts.texts, "[A-Z]{2}")
        if (codes | missing).all() and codes.sum() > 2:
            missing &= ~codes
    return texts.without(missing)
