"""Row weights, from a column of the table."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.options import option
from thetalab.data.splits.parts import PART_NAMES


def row_weights(column: "pd.Series[Any]", parts: Ints) -> Floats:
    """The weights as written. Each must be 0 or more, and each part needs some weight."""
    weights = column.to_numpy(dtype=float)
    subject = f"The column {column.name!r} for {option('weight')}"
    for wrong, fault in ((np.isnan(weights), "no number"), (weights < 0, "a negative number")):
        if wrong.any():
            raise UserError(
                f"{subject} has {fault} in {counted(int(wrong.sum()), 'row')}, first in row "
                f"{column.index[wrong][0]}. Give every row a weight of 0 or more."
            )
    if not weights.any():
        raise UserError(f"{subject} is 0 in every row, so there is nothing to learn from.")
    for part in np.setdiff1d(parts, parts[weights > 0]):
        raise UserError(f"{subject} is 0 in every {PART_NAMES[part]} row. Remove the rows of weight 0.")
    return weights
