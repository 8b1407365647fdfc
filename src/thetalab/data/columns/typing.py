"""Giving each column its type: numbers, dates or times of day, or else categories."""

from dataclasses import replace

from thetalab.data.columns.categories import read_categories
from thetalab.data.columns.dates import is_named_as_date, read_dates
from thetalab.data.columns.kinds import are_codes, names_a_contact
from thetalab.data.columns.numbers import read_numbers, read_plain_numbers
from thetalab.data.columns.raw import Habits, RawColumn, Typed, Undecided
from thetalab.data.files.cells import Distinct


def read_columns(columns: list[RawColumn]) -> dict[str, Typed]:
    """Read the columns that speak for themselves, then the others by their example."""
    typed: dict[str, Typed] = {}
    undecided = []
    for column in columns:
        try:
            typed[column.name] = _read(column)
        except Undecided:
            undecided.append(column)
    marks = {column.format.decimal for column in typed.values()} - {None}
    orders = {column.format.date_order for column in typed.values()} - {None}
    habits = Habits(marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None)
    typed |= {column.name: _read(replace(column, habits=habits)) for column in undecided}
    return {column.name: typed[column.name] for column in columns}


def _read(column: RawColumn) -> Typed:
    readers = {
        "number": [read_numbers],
        "date": [read_dates],
        "time": [read_dates],
        "text": [],
        None: [read_dates, read_numbers] if is_named_as_date(column.name) else [read_numbers, read_dates],
    }[column.storage or ("text" if names_a_contact(column.name) else None)]
    if readers[:1] == [read_numbers] and (plain := read_plain_numbers(column)):
        if column.storage or not are_codes(column.name, plain.values):
            return plain
        readers = []
    texts = Distinct.of(column.cells.column(column.name))
    texts = texts.without(column.gaps.among_words(texts.texts))
    values = texts.without(column.gaps.among_values(texts.texts))
    if column.storage or len(values.texts):
        for read in readers:
            if typed := read(column, values):
                return typed
    return read_categories(column, texts)
