"""scikit-learn's X, which is a frame at one time and an array at another, as one table."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.utils import check_array

from thetalab.base.errors import UserError
from thetalab.base.wording import quoted
from thetalab.data.names import name_key, tidy

_WITH_MISSING: dict[str, Any] = {"b": "boolean", "i": "Int64", "u": "UInt64"}


@dataclass(frozen=True)
class Columns:
    names: list[str]
    """Those of a frame, or else x0, x1 and so on."""
    are_named: bool
    dtypes: list[Any]

    @classmethod
    def learn(cls, X: Any) -> tuple[Self, pd.DataFrame]:
        frame = _as_frame(X)
        are_named = _has_names(frame)
        names = list(map(str, frame.columns)) if are_named else [f"x{at}" for at in range(frame.shape[1])]
        if len(twins := pd.Index(names)[pd.Index(map(tidy, names)).duplicated()]):
            raise UserError(f"X has more than one column named {quoted(twins)}. Rename them.")
        return cls(names, are_named, list(frame.dtypes)), frame.set_axis(names, axis=1)

    def frame_of(self, X: Any, model: str) -> pd.DataFrame:
        """Columns are matched by name where both sides have names, and otherwise by position."""
        frame = _as_frame(X)
        if self.are_named and _has_names(frame):
            frame = frame.rename(columns=str)
            if missing := [name for name in self.names if name not in frame.columns]:
                raise UserError(f"X lacks the columns {quoted(missing)}, which {model} was fitted with.")
            return frame
        if frame.shape[1] != len(self.names):
            raise UserError(
                f"X has {frame.shape[1]} features, but {model} is expecting {len(self.names)} features "
                "as input."
            )
        own = zip(self.names, frame.items(), self.dtypes, strict=True)
        return pd.DataFrame({name: _restored(values, dtype) for name, (_, values), dtype in own})


def add_column(table: pd.DataFrame, name: str, values: Any) -> str:
    """Under that name, or one like it that is free, which is returned."""
    name, taken = tidy(name), set(map(name_key, table.columns))
    while name_key(name) in taken:
        name += "_"
    table[name] = values
    return name


def _as_frame(X: Any) -> pd.DataFrame:
    """Without its index, which scikit-learn's tools take to say nothing."""
    if not isinstance(X, pd.DataFrame) and hasattr(X, "__arrow_c_stream__") and hasattr(X, "columns"):
        X = pa.table(X).to_pandas()
    if isinstance(X, pd.DataFrame):
        return X.reset_index(drop=True)
    # NumPy would make text of all the cells in lists that hold some.
    cells = np.array(X, object) if isinstance(X, list | tuple) else X
    return pd.DataFrame(check_array(cells, dtype=None, ensure_all_finite=False)).infer_objects()


def _has_names(frame: pd.DataFrame) -> bool:
    return any(isinstance(name, str) for name in frame.columns)


def _restored(values: "pd.Series[Any]", dtype: Any) -> "pd.Series[Any]":
    """In the column's own type where that changes no value, since an array gives 1.0 for True and for 1."""
    plain = dtype.categories.dtype if isinstance(dtype, pd.CategoricalDtype) else dtype
    if values.dtype.kind == "f" and plain.kind in "biuf" and values.dtype != plain:
        with suppress(TypeError, ValueError), np.errstate(all="ignore"):
            typed: pd.Series[Any] = values.astype(_WITH_MISSING.get(plain.kind, plain))
            if typed.astype(values.dtype).equals(values):
                return typed
    return values
