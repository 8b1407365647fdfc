"""What is predicted: the task, the classes, and the way between a table's values and the matrix Y."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored, stored_as
from thetalab.base.errors import UserError
from thetalab.base.wording import quoted
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.values import ColumnValues
from thetalab.data.exposure import Exposure
from thetalab.data.files.cells import Cells
from thetalab.data.options import option

stored_as(
    pd.Interval, lambda band: {"left": band.left, "right": band.right, "closed": band.closed}, pd.Interval
)


@stored
@dataclass(frozen=True)
class Labels:
    """Class labels as the table gave them, so that predictions come back in the same type."""

    values: tuple[Any, ...]  # one for each class
    dtype: str = "object"
    categories: tuple[Any, ...] = ()  # all those of a Categorical, in its order
    ordered: bool = False

    @classmethod
    def of(cls, classes: tuple[str, ...], read: ColumnValues, cells: Cells) -> Self:
        """`read` is a column of `cells` as categories, which spell the classes."""
        if not cells.originals:
            return cls.from_text(classes)
        given = cells.original(str(read.name))
        # Where several spellings make one class, the commonest stands for it.
        spellings = given.groupby(read.reset_index(drop=True), observed=True)
        values = [_commonest(spellings.get_group(text)) for text in classes]
        categories = given.cat.categories.tolist() if given.dtype == "category" else []
        if not all(map(_can_be_stored, values + categories)):
            return cls.from_text(classes)
        is_plain = given.dtype.kind in "biuf" or isinstance(given.dtype, pd.StringDtype)
        dtype = given.dtype if is_plain else pd.Series(values).dtype
        return cls(tuple(values), str(dtype), tuple(categories), bool(categories and given.cat.ordered))

    @classmethod
    def from_text(cls, classes: tuple[str, ...], types: tuple[type, ...] = (int, float, bool)) -> Self:
        """Labels from a text file take the first type that is written back just as they are spelled."""
        for kind in types:
            with suppress(ValueError, OverflowError):
                values: Any = np.array([text == "True" if kind is bool else text for text in classes], kind)
                if tuple(map(str, values)) == classes and max(map(len, classes)) < 19:
                    return cls(tuple(values.tolist()), str(values.dtype))
        return cls(classes, "str")

    def array(self) -> Any:
        if self.categories:
            return pd.Categorical(self.values, self.categories, self.ordered)
        return pd.Series(self.values, dtype=self.dtype).values


def _commonest(values: ColumnValues) -> Any:
    return values.take([np.argmax(np.bincount(codes := pd.factorize(values.astype(str))[0])[codes])]).item()


def _can_be_stored(label: object) -> bool:
    value = label.left if isinstance(label, pd.Interval) else label
    return isinstance(value, str | int | float | np.number | np.bool_)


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
    exposure: Exposure | None = None  # what the targets are totals over

    @property
    def classes(self) -> tuple[str, ...]:
        return self.levels[0] if self.task in ("binary", "multiclass") else ()

    @property
    def labels(self) -> tuple[str, ...]:
        """A name for each column of Y."""
        return self.classes[1:] if self.task == "binary" else self.classes or self.columns

    @property
    def usual_loss(self) -> str | None:
        """The loss that suits totals over an exposure."""
        return self.exposure.loss if self.exposure else None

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


def _codes(values: ColumnValues, levels: tuple[str, ...]) -> np.ndarray[Any, Any]:
    codes = np.asarray(values.cat.set_categories(levels).cat.codes)
    if len(odd := values[codes < 0]):
        raise UserError(
            f"Column {values.name!r} holds {odd.iloc[0]!r} in row {odd.index[0]}, a class that the "
            f"model was not trained on. It knows {quoted(levels, 20)}. Correct or remove such rows."
        )
    return codes
