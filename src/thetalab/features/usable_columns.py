"""The columns that the user's settings leave to a model, and their kinds."""

from collections.abc import Sequence

import pandas as pd

from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.names import find_name
from thetalab.data.options import Kind
from thetalab.features.options import FeatureOptions


def usable_columns(
    train: pd.DataFrame, formats: dict[str, ColumnFormat], options: FeatureOptions, others: Sequence[str]
) -> dict[str, Kind]:
    """`others` are columns that are no features, such as the target. Dropping one asks for nothing."""
    kept = {find_name(name, formats, "features.keep") for name in options.keep} or set(formats)
    droppable = dict.fromkeys([*formats, *others])
    wanted = kept - {find_name(name, droppable, "--drop (features.drop)") for name in options.drop}
    return {name: kind_of(name, train[name], formats[name]) for name in formats if name in wanted}
