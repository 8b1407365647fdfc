"""What is remembered of a training table, so that later rows are read the same way."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

from thetalab.base.codec import stored
from thetalab.data.options import DateOrder, DecimalMark, Kind


@stored
@dataclass(frozen=True)
class ColumnFormat:
    """How one column is stored and spelled."""

    storage: Literal["number", "date", "time", "text"]
    declared: Kind | None = None
    decimal: DecimalMark | None = None
    grouped: bool = False  # whether thousands are set apart
    unit: str = ""
    date_order: DateOrder | None = None
    spellings: tuple[str, ...] = ()  # of the commonest categories
    local_clock: bool = False  # whether a time with an offset is read as written, and not as UTC
    flag: bool = False  # whether the numbers were all 0 or 1, so that False and True may stand for them
    missing_category: str | None = None  # the category, such as None, that pandas reads as missing
    annotated: bool = False  # whether numbers came with bounds or flags, as <1 and 8.9 d do
    # The training table's other ways to write a category. An export cannot tidy texts, so it lists them.
    other_spellings: tuple[str, ...] = field(default=(), compare=False)
    # The time zones that the training table gave, as names or as +05:00. A database's type may forget them.
    zones: tuple[str, ...] = field(default=(), compare=False)

    @cached_property
    def categories(self) -> frozenset[str]:
        return frozenset(self.spellings)

    def without_texts(self) -> "ColumnFormat":
        return replace(self, spellings=(), other_spellings=())


@stored
@dataclass(frozen=True)
class Layout:
    """The training file's columns in order, and the user's marks for missing values."""

    columns: tuple[str, ...]
    targets: tuple[str, ...] = ()
    header: bool = True
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()
    group: str | None = None
    time: str | None = None
    weight: str | None = None
    """These three name the columns that gave the rows their structure."""
    index_time: str | None = None  # the column that was the time in a frame's index


@dataclass(frozen=True)
class Expected:
    """What training has shown of a table of new rows."""

    layout: Layout
    to_predict: bool = False  # If so, every row that could be data is kept.
    plain_values: frozenset[str] = frozenset()  # the keys of the columns that hold only numbers
