"""Choosing the columns that a model will use."""

from collections.abc import Sequence

import pandas as pd

from thetalab.base.errors import UserError
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.names import find_name
from thetalab.data.options import Kind
from thetalab.features.options import FeatureOptions


def select_columns(
    train: pd.DataFrame, formats: dict[str, ColumnFormat], options: FeatureOptions, others: Sequence[str]
) -> tuple[dict[str, Kind], list[str]]:
    """The usable columns with their kinds, and notes on those that were found to be of no use.

    `others` are columns that are no features, such as the target. Dropping one asks for nothing.
    """
    kept = {find_name(name, formats, "features.keep") for name in options.keep} or set(formats)
    droppable = dict.fromkeys([*formats, *others])
    dropped = {find_name(name, droppable, "--drop (features.drop)") for name in options.drop}
    wanted = kept - dropped
    kinds = {name: kind_of(name, train[name], formats[name]) for name in formats if name in wanted}
    useless = {"identifier": "identifiers", "constant": "constant"}
    if options.text == "never":
        useless["text"] = "free text, since features.text is never"
    notes = []
    for kind, wording in useless.items():
        if left_out := [name for name in kinds if kinds[name] == kind]:
            notes.append(f"Left out as {wording}: {', '.join(left_out)}.")
    usable = {name: kind for name, kind in kinds.items() if kind not in useless}
    if not usable and not options.engineered:
        mend = "Change a column's kind with --kind COL=KIND (data.kinds), or drop fewer."
        raise UserError(" ".join(["No column is left to learn from.", *notes, mend]))
    return usable, notes
