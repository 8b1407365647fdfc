"""A target that is a total over an exposure, such as a policy's claims over the years that it ran."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Mask
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.notes import counting
from thetalab.base.wording import counted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.options import option

# Amounts of money are often whole numbers too, but they scatter thousands of times as widely as counts do.
_WIDEST_SCATTER_OF_COUNTS = 200


@stored
@dataclass(frozen=True)
class Exposure:
    column: str
    format: ColumnFormat
    loss: str | None = None
    """The loss that suits the totals. There is none if some are negative."""

    def of(self, frame: pd.DataFrame) -> Floats:
        """(m, 1): each row's exposure, which must be a number that is 0 or more."""
        values = frame[self.column].to_numpy(dtype=float)
        for wrong, fault in ((~np.isfinite(values), "no number"), (values < 0, "a negative number")):
            self._refuse(frame, wrong, fault, "Give every row an exposure of 0 or more.")
        return values[:, None]

    def exposed_rows(
        self, frame: pd.DataFrame, Y: Floats, *, is_part: bool = False
    ) -> tuple[Mask, list[str]]:
        """The rows with some exposure, and a note that counts the others, whose totals must be 0."""
        exposed = self.of(frame)[:, 0] > 0
        mend = "Nothing can happen without exposure, so correct or remove such rows."
        self._refuse(frame, ~exposed & Y.any(axis=1), "0 beside a target that is not 0", mend)
        if not (is_part or exposed.any()):
            raise UserError(f"The column {self.column!r} for {option('exposure')} is 0 in every row.")
        left_out = int((~exposed).sum())
        note = counting(("left out", 1), "Left out ", left_out, "row", " with no exposure.")
        return exposed, [note] if left_out else []

    def with_loss_for(self, Y: Floats, exposures: Floats) -> Self:
        """Poisson's for counts, Tweedie's for amounts that may be 0, and gamma's for those that never are."""
        if Y.min() < 0 or not Y.any(axis=0).all():
            return self
        at_one_rate, positive = exposures * Y.sum(axis=0) / exposures.sum(), Y > 0
        scatter = np.mean(Y[positive] * np.log(Y[positive] / at_one_rate[positive]))
        are_counts = scatter < _WIDEST_SCATTER_OF_COUNTS and not (Y % 1).any()
        loss = "poisson" if are_counts else "gamma" if positive.all() else "tweedie"
        return type(self)(self.column, self.format, loss)

    def _refuse(self, frame: pd.DataFrame, wrong: Mask, fault: str, mend: str) -> None:
        if wrong.any():
            raise UserError(
                f"The column {self.column!r} for {option('exposure')} has {fault} in "
                f"{counted(int(wrong.sum()), 'row')}, first in row {frame.index[wrong][0]}. {mend}"
            )
