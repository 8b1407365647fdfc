"""The table's raw columns, read as `predict` reads them: numbers, categories and moments."""

import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.data.columns.categories import spelling_key
from thetalab.data.columns.raw_column import USUAL_MARKS, sentinels
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.export.arrays import Array, Codes, Program
from thetalab.features.categories import UNSEEN, Categories, CategoryEncoder
from thetalab.features.generated.combinations import CombinationEncoder, Values
from thetalab.features.target_encoding import TargetEncoder
from thetalab.predictor import Predictor

_SECONDS_PER_DAY = 86_400
_TRUTHS = {"1.0": ("true", "1"), "0.0": ("false", "0")}


class Numbers(NamedTuple):
    values: Array
    """Some finite number stands in for a missing one."""
    present: Array

    def take(self, columns: Sequence[int] | np.ndarray) -> "Numbers":
        return Numbers(self.values[columns], self.present[columns])

    def filled(self, values: Floats | float) -> Array:
        return self.present.choose(self.values, values)


class Moment(NamedTuple):
    days: Array
    """Since 1970, with the time of day as their fraction."""
    whole_days: Array
    day_of_month: Array
    present: Array


class Inputs:
    def __init__(self, program: Program, predictor: Predictor) -> None:
        self.program, self.predictor = program, predictor
        self._numeric = [name for name, each in predictor.formats.items() if each.storage == "number"]
        self._marks = _marks(predictor)

    def numbers(self, columns: Sequence[str]) -> Numbers:
        return self._numbers.take([self._numeric.index(name) for name in columns])

    @cached_property
    def _numbers(self) -> Numbers:
        cells, present = self.program.numbers(self._numeric, self._marks)
        for mark in sentinels(self.predictor.layout.missing):
            present &= ~cells.equals(mark)
        return Numbers(present.choose(cells, 0), present)

    def by_category(self, columns: Sequence[Categories | Values], tables: Sequence[np.ndarray]) -> Array:
        """Looks each row up in tables with a line for each category, and a last line for any other."""
        in_common_order = []
        for each, table in zip(columns, tables, strict=True):
            ranks = {name: rank for rank, name in enumerate(self._own_names(each))}
            in_common_order.append(table[[*(ranks.get(name, -1) for name in self._names[each.column]), -1]])
        codes = self._codes[[list(self._names).index(each.column) for each in columns]]
        return self.program.look_up(codes, in_common_order)

    def ranks(self, columns: Sequence[Categories | Values]) -> Array:
        tables = [np.append(np.arange(len(each.names), dtype=float), UNSEEN)[:, None] for each in columns]
        return self.by_category(columns, tables)

    @cached_property
    def _codes(self) -> Array:
        """Each cell's place among its column's `_names`, or one past the last."""
        texts = {name: self._text_codes(name) for name in self._names if name not in self._numeric}
        parts = [self.program.codes(texts)] if texts else []
        for column in list(self._names)[len(texts) :]:
            values, present = self.numbers([column])
            parts.append(
                present.choose(self.program.places(values, np.array(self._names[column][1:])) + 1, 0)
            )
        return self.program.join(parts)

    def _text_codes(self, column: str) -> Codes:
        codes, known = (
            {name: at for at, name in enumerate(self._names[column])},
            self.predictor.formats[column],
        )
        exact = {
            text: codes[name] for text, name in spellings(self.predictor, column).items() if name in codes
        }
        # As in `known_spellings`, letter case is overlooked where only one category can be meant.
        sharing = Counter(map(spelling_key, known.spellings))
        alone = {
            key: codes[name]
            for name in known.spellings
            if name in codes and sharing[key := spelling_key(name)] == 1
        }
        lowered = {
            lower: alone[key]
            for text in exact
            if (key := spelling_key(text)) in alone
            for lower in (text.lower(), text.encode().lower().decode())  # Some runtimes lower only A to Z.
        }
        return Codes(exact, lowered, len(codes))

    def _own_names(self, each: Categories | Values) -> list[Any]:
        """Texts or numbers, and a blank for a missing value."""
        if isinstance(each, Values):
            return [name if name < np.inf else "" for name in each.names.tolist()]
        return [name and float(name) for name in each.names] if each.column in self._numeric else each.names

    @cached_property
    def _names(self) -> dict[str, list[Any]]:
        """The categories of each column, after the blank. Columns of texts come first."""
        names: dict[str, set[Any]] = defaultdict(set)
        for each in _categories(self.predictor):
            names[each.column].update(self._own_names(each))
        return {name: ["", *sorted(names[name] - {""})] for name in sorted(names, key=self._numeric.count)}

    def moment(self, column: str) -> Moment:
        format = self.predictor.formats[column]
        missing = self.program.codes({column: Codes(dict.fromkeys(self._marks, 1), {}, 0)}) > 0
        parts, is_read = self.program.moment(column, format, missing)
        year, month, day, hour = (parts[at] for at in range(4))
        first, next_first = _first_of_month(year, month), _first_of_month(year, month + 1)
        exists = (month >= 1) & (month < 13) & (day >= 1) & (next_first - first >= day) & (hour < 24)
        example = "time of day such as 18:30:00" if format.storage == "time" else "date such as 2024-01-31"
        self.program.faults[f"Column {column!r} holds a text that is no {example}."] = ~(
            missing | (is_read & exists)
        )
        whole_days, seconds = first + day - 1, parts[3:] @ np.array([[3600.0], [60], [1]])
        return Moment((whole_days * _SECONDS_PER_DAY + seconds) / _SECONDS_PER_DAY, whole_days, day, ~missing)


def spellings(predictor: Predictor, column: str) -> dict[str, str]:
    """The usual ways to write a column's categories, and the category that `predict` reads in each."""
    format = predictor.formats[column]
    names = (name for each in _categories(predictor) if each.column == column for name in each.names)
    usual = (text for name in (*format.spellings, "true", "false") for text in _usual_spellings(name))
    texts = list(dict.fromkeys([*usual, *format.other_spellings, *names, *_marks(predictor)]))
    read = read_like(pd.DataFrame({column: texts}), {column: format}, predictor.layout, ReadOptions()).frame
    return {text: "" if pd.isna(name) else name for text, name in zip(texts, read[column], strict=True)}


def _marks(predictor: Predictor) -> list[str]:
    """The texts that stand for a missing value."""
    return sorted(USUAL_MARKS.union(map(str.strip, predictor.layout.missing)))


def _categories(predictor: Predictor) -> Iterator[Categories | Values]:
    for member in predictor.members:
        for encoder in member.preprocessor.encoding.encoders:
            if isinstance(encoder, CategoryEncoder):
                yield encoder.categories
            elif isinstance(encoder, TargetEncoder | CombinationEncoder):
                yield from encoder.columns


def _usual_spellings(name: str) -> Iterator[str]:
    """In each letter case, and as a database writes a number or a truth that stands for it."""
    key = spelling_key(name)
    for text in (
        name,
        key,
        key.removesuffix(".0"),
        unicodedata.normalize("NFD", name),
        *_TRUTHS.get(key, ()),
    ):
        yield from (text, text.lower(), text.upper(), text.title(), text.capitalize())


def _first_of_month(year: Array, month: Array) -> Array:
    """In days since 1970. The years are counted from March, so that a leap day ends one."""
    is_early = (month < 3).as_number()
    years, months = year - is_early, month + is_early * 12 - 3
    return years * 365 + years // 4 - years // 100 + years // 400 + (months * 153 + 2) // 5 - 719_468
