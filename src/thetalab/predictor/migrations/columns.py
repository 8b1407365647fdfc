"""How formats 1 and 2 described a table. Format 1 lacks some keys, whose defaults read rows as it did."""

from thetalab.base.arrays import State
from thetalab.data.columns.formats import ColumnFormat, Layout
from thetalab.data.target import Target


def column_format(state: State) -> ColumnFormat:
    fields = _with_tuples(state)
    fields["missing_category"] = fields.pop("gap_category", None)
    return ColumnFormat(**fields)


def layout(state: State) -> Layout:
    return Layout(**_with_tuples(state))


def target(state: State) -> Target:
    nested = {
        "formats": tuple(map(column_format, state["formats"])),
        "levels": tuple(map(tuple, state["levels"])),
    }
    fields: State = _with_tuples(state) | nested
    fields.pop("floors", None)  # A model's bounds hold them.
    return Target(**fields)


def _with_tuples(state: State) -> State:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in state.items()}
