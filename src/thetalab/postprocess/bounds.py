"""The least that a number is predicted to be, where the target shows a boundary or a setting gives one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.base.notes import counting
from thetalab.data.columns.values import as_numbers
from thetalab.data.dataset import Dataset
from thetalab.data.target_values import are_counts


@stored
@dataclass(frozen=True)
class Bounds:
    least: list[float | None]
    """For each target."""
    until: list[tuple[str, float] | None]
    """Release 0.2 lifted a falling target's floor from a moment on: the time's column, and that moment."""

    @classmethod
    def fit(cls, dataset: Dataset, rows: Ints, floor: float | str | None) -> Self | None:
        """From these rows alone. `floor` is training.floor."""
        if dataset.target.task != "regression" or floor is None:
            return None
        least = [_evident_floor(y) if floor == "auto" else float(floor) for y in dataset.Y[rows].T]
        return None if set(least) == {None} else cls(least, [None] * len(least))

    def apply(self, outputs: Floats, frame: pd.DataFrame) -> Floats:
        floored = outputs.copy()
        for at, (least, until) in enumerate(zip(self.least, self.until, strict=True)):
            if least is not None:
                held: slice | Mask = slice(None)
                if until:
                    seconds = 86_400 if frame[until[0]].dtype.kind == "M" else 1
                    held = ~(as_numbers(frame[until[0]]) > until[1] / seconds)
                floored[held, at] = np.maximum(outputs[held, at], least)
        return floored

    def notes(self, outputs: Floats, targets: Sequence[str]) -> list[str]:
        """A sentence for each target of which `apply` raised some of these outputs."""
        mend = (
            "A model that is trained with training.floor=null has none (for fit, --set training.floor=null)."
        )
        return [
            counting(
                ("range", 0, at),
                "Raised ",
                raised,
                "prediction",
                f" of {name!r} to its floor of {least:g}. {mend}",
            )
            for at, (name, least, own) in enumerate(zip(targets, self.least, outputs.T, strict=True))
            if least is not None and (raised := int((own == least).sum()))
        ]


def _evident_floor(y: Floats) -> float | None:
    """Counts, or a pile of zeros, show a boundary. An amount may merely happen not to have been negative."""
    return 0.0 if are_counts(y) or (y.min() == 0 and np.count_nonzero(y == 0) >= 3) else None
