"""What is remembered of a training table, so that later rows are read the same way."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from thetalab.base.arrays import State
from thetalab.data.options import DateOrder, DecimalMark, Kind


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
    gap_category: str | None = None  # the category, such as None, that a gap in new rows stands for

    def __post_init__(self) -> None:
        object.__setattr__(self, "spellings", tuple(self.spellings))  # JSON gives a list

    @cached_property
    def categories(self) -> frozenset[str]:
        return frozenset(self.spellings)

    def to_state(self) -> State:
        return {
            "storage": self.storage,
            "declared": self.declared,
            "decimal": self.decimal,
            "grouped": self.grouped,
            "unit": self.unit,
            "date_order": self.date_order,
            "spellings": list(self.spellings),
            "local_clock": self.local_clock,
            "flag": self.flag,
            "gap_category": self.gap_category,
        }

    @classmethod
    def from_state(cls, state: State) -> "ColumnFormat":
        """Format 1 lacks the last three keys, and its models read new rows as they always did."""
        return cls(
            storage=state["storage"],
            declared=state["declared"],
            decimal=state["decimal"],
            grouped=state["grouped"],
            unit=state["unit"],
            date_order=state["date_order"],
            spellings=state["spellings"],
            local_clock=state.get("local_clock", False),
            flag=state.get("flag", False),
            gap_category=state.get("gap_category"),
        )


@dataclass(frozen=True)
class Layout:
    """The training file's columns in order, and the user's word on its gaps."""

    columns: tuple[str, ...]
    targets: tuple[str, ...] = ()
    header: bool = True
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    def to_state(self) -> State:
        return {
            "columns": list(self.columns),
            "targets": list(self.targets),
            "header": self.header,
            "missing": list(self.missing),
            "not_missing": list(self.not_missing),
        }

    @classmethod
    def from_state(cls, state: State) -> "Layout":
        return cls(
            columns=tuple(state["columns"]),
            targets=tuple(state["targets"]),
            header=state["header"],
            missing=tuple(state["missing"]),
            not_missing=tuple(state["not_missing"]),
        )
