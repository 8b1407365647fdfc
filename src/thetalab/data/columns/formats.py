"""What is remembered of a training table, so that later rows are read the same way."""

from dataclasses import asdict, dataclass
from typing import Literal

from thetalab.base.arrays import State
from thetalab.data.options import DateOrder, DecimalMark, Kind


@dataclass(frozen=True)
class ColumnFormat:
    """How one column is stored and spelled. Part of the model file, so new fields need defaults."""

    storage: Literal["number", "date", "time", "text"]
    declared: Kind | None = None
    decimal: DecimalMark | None = None
    grouped: bool = False  # whether thousands are set apart
    unit: str = ""
    date_order: DateOrder | None = None
    spellings: tuple[str, ...] = ()  # of the commonest categories

    def __post_init__(self) -> None:
        object.__setattr__(self, "spellings", tuple(self.spellings))  # JSON gives a list


@dataclass(frozen=True)
class Layout:
    """The training file's columns in order, and the user's word on its gaps."""

    columns: tuple[str, ...]
    targets: tuple[str, ...] = ()
    header: bool = True
    missing: tuple[str, ...] = ()
    not_missing: tuple[str, ...] = ()

    def to_state(self) -> State:
        return asdict(self)

    @classmethod
    def from_state(cls, state: State) -> "Layout":
        lists = {key: tuple(value) for key, value in state.items() if key != "header"}
        return cls(header=state["header"], **lists)
