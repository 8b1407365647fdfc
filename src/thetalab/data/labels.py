"""Class labels as the table gave them, so that predictions come back in the same type."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.codec import stored, stored_as
from thetalab.data.files.cells import Cells, original_values

stored_as(
    pd.Interval, lambda band: {"left": band.left, "right": band.right, "closed": band.closed}, pd.Interval
)


@stored
@dataclass(frozen=True)
class Labels:
    values: tuple[Any, ...]  # one for each class
    dtype: str = "object"
    categories: tuple[Any, ...] = ()  # all those of a Categorical, in its order
    ordered: bool = False

    @classmethod
    def of(cls, classes: tuple[str, ...], read: "pd.Series[Any]", cells: Cells) -> Self:
        """`read` is a column of `cells` as categories, which spell the classes."""
        if not cells.originals or cells.appended:
            return cls.from_text(classes)
        given = original_values(cells.originals[cells.names.index(str(read.name))])
        # Where several spellings make one class, the commonest stands for it.
        spellings = given.groupby(read.array, observed=True)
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


def _commonest(values: "pd.Series[Any]") -> Any:
    return values.take([np.argmax(np.bincount(codes := pd.factorize(values.astype(str))[0])[codes])]).item()


def _can_be_stored(label: object) -> bool:
    value = label.left if isinstance(label, pd.Interval) else label
    return isinstance(value, str | int | float | np.number | np.bool_)
