"""What is predicted: the task, the classes, and the way between a table's values and the matrix Y."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Mask, Task
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.wording import counted, quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.labels import Labels
from thetalab.data.options import option


@stored
@dataclass(frozen=True)
class Target:
    task: Task
    columns: tuple[str, ...]
    formats: tuple[ColumnFormat, ...]
    # Per column, its classes: (negative, positive) where there are two to a label. Empty for regression.
    levels: tuple[tuple[str, ...], ...] = ()
    counts: bool = False  # whether this is regression on counts of things
    ordered: bool = False  # whether the classes are the steps of a scale, in their order
    given_as: tuple[Labels, ...] = ()  # per column of classes; models of earlier releases have none
    positive_in_doubt: bool = False  # whether a class is positive only for being a little rarer

    @property
    def classes(self) -> tuple[str, ...]:
        return self.levels[0] if self.task in ("binary", "multiclass") else ()

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each column of Y."""
        return self.classes[1:] if self.task == "binary" else self.classes or self.columns

    def encode(self, frame: pd.DataFrame) -> Floats:
        """Y for rows that all have their targets."""
        if self.task == "regression":
            return np.ascontiguousarray(frame[list(self.columns)], dtype=float)
        codes = [_codes(frame[name], levels) for name, levels in zip(self.columns, self.levels, strict=True)]
        if self.task == "multiclass":
            return np.asarray(np.eye(len(self.classes))[codes[0]])
        return np.column_stack(codes).astype(float)

    def decode(self, decisions: Floats) -> dict[str, Any]:
        """From values or 0/1 decisions, shaped like Y, to each target column in its own type."""
        if self.task == "regression":
            return dict(zip(self.columns, decisions.T, strict=True))
        codes = [decisions.argmax(axis=1)] if self.task == "multiclass" else (decisions.T > 0.5).astype(int)
        pairs = zip(self._labels, codes, strict=True)
        return dict(zip(self.columns, (labels[chosen] for labels, chosen in pairs), strict=True))

    def require_positive(self) -> None:
        """Costs and minimums work backwards for the wrong positive class, so they take no guess."""
        if self.positive_in_doubt:
            raise UserError(
                f"The classes {quoted(self.levels[0])} are about as common, so it is not clear which one the "
                f"costs or minimums are about. Name the class to be caught with {option('positive')}."
            )

    @cached_property
    def _labels(self) -> list[Any]:
        given = self.given_as or [Labels.from_text(levels, (int,)) for levels in self.levels]
        return [labels.array() for labels in given]


def rows_with(frame: pd.DataFrame, columns: list[str], role: str) -> tuple[Mask, list[str]]:
    """The rows that have a value in all these columns, and a note that counts the others."""
    complete = frame[columns].notna().all(axis=1).to_numpy()
    if complete.all():
        return complete, []
    if not complete.any():
        raise UserError(f"No row has a value for the {role} {quoted(columns)}.")
    lacking = frame.index[~complete]
    note = f"Left out {counted(len(lacking), 'row')} with no value for the {role} {quoted(columns)}"
    return complete, [f"{note} (the first is row {lacking[0]})."]


def _codes(values: "pd.Series[Any]", levels: tuple[str, ...]) -> np.ndarray[Any, Any]:
    codes = np.asarray(values.cat.set_categories(levels).cat.codes)
    if (codes < 0).any():
        at = int(np.argmax(codes < 0))
        raise UserError(
            f"Column {values.name!r} holds {values.iloc[at]!r} in row {values.index[at]}, a class that the "
            f"model was not trained on. It knows {quoted(levels, 20)}. Correct or remove such rows."
        )
    return codes
