"""Row weights, from a column of the table."""

from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Mask
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.options import option


def rows_with_weight(column: "pd.Series[Any]", usable: Mask) -> tuple[Mask, list[str]]:
    """The usable rows whose weight is above 0, and a note that counts the others. None may be negative."""
    weights = column.to_numpy(dtype=float)
    subject = f"The column {column.name!r} for {option('weight')}"
    for wrong, fault in (
        (usable & np.isnan(weights), "no number"),
        (usable & (weights < 0), "a negative number"),
    ):
        if wrong.any():
            raise UserError(
                f"{subject} has {fault} in {counted(int(wrong.sum()), 'row')}, first in row "
                f"{column.index[wrong][0]}. Give every row a weight of 0 or more."
            )
    weighty = usable & (weights > 0)
    if not weighty.any():
        raise UserError(f"{subject} is 0 in every row, so there is nothing to learn from.")
    left_out = int(usable.sum() - weighty.sum())
    return weighty, [f"Left out {counted(left_out, 'row')} of weight 0."] if left_out else []
