"""Tables whose columns have types of their own: pandas, Polars, Arrow and Parquet."""

import re
from dataclasses import replace
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.base.hashing import digest
from thetalab.data.columns.dates import MOMENT, is_named_as_date
from thetalab.data.files.cells import Cells, Column, as_mixed, in_pandas, mixed_column, text_of, typed_numbers
from thetalab.data.files.limits import require_within_limits
from thetalab.data.names import tidy, words

MemoryTable: TypeAlias = Any  # a pandas or Polars data frame, or an Arrow table
Named: TypeAlias = list[tuple[Any, Any]]  # columns, each after its name

UNNAMED_INDEX = "__index_level_"


def table_cells(table: MemoryTable, source: str = "the data frame") -> Cells:
    require_within_limits(source, *table.shape)
    if isinstance(table, pd.DataFrame):
        given, index = list[Any](table.items()), _index_columns(table.index)
    elif hasattr(table, "get_columns"):
        given, index = [(series.name, _polars_column(series)) for series in table.get_columns()], []
    else:
        given, index = _arrow_columns(pa.table(table))
    given += [(name, values) for name, values in index if name not in dict(given)]
    originals = [values for _, values in given]
    columns = [_from_series(each) if isinstance(each, pd.Series) else _from_arrow(each) for each in originals]
    cells = Cells(source, columns, np.arange(1, len(table) + 1), [tidy(str(name)) for name, _ in given])
    time = next((tidy(str(name)) for name, values in index if _is_time(pd.Index(values))), None)
    return replace(cells, from_file=False, originals=originals, index_time=time)


def table_digest(table: MemoryTable) -> str:
    """A hash of a table's names, types and values, however they lie in memory."""
    cells = table_cells(table)
    return digest(cells.names, [_column_digest(column) for column in cells.columns])


def _column_digest(column: Column) -> str:
    held = str(column.type).removeprefix("large_")
    if pa.types.is_timestamp(column.type):
        column = column.cast(pa.int64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        return digest(held, np.array(column.fill_null(0)), np.array(column.is_null()))
    return digest(held, text_of(column).to_pylist(), typed_numbers(column))


def _index_columns(index: "pd.Index[Any]") -> Named:
    """An index that holds a time gives that time and its other named levels. Any other is no column."""
    levels = [index.get_level_values(at) for at in range(index.nlevels)]
    time = next(filter(_is_time, levels), None)
    wanted = [level for level in levels if time is not None and (level is time or level.name is not None)]
    return [("time index" if level.name is None else level.name, pd.Series(level)) for level in wanted]


def _is_time(level: "pd.Index[Any]") -> bool:
    if level.inferred_type == "string" and len(level):
        return bool(level.dropna().str.fullmatch(MOMENT, case=False).all())
    is_named_so = is_named_as_date(str(level.name)) or words(str(level.name)) == ["year"]
    return is_named_so or level.inferred_type in ("datetime64", "datetime", "date", "period")


def _polars_column(series: Any) -> Any:
    if re.search("Object|Int128", str(series.dtype)):  # Arrow has neither type.
        return pd.Series(series.to_list(), dtype=object)
    return pa.table(series.to_frame()).column(0)


def _arrow_columns(table: Any) -> tuple[Named, Named]:
    """The columns, and those of an unnamed index. Only a remark by pandas marks periods and categories."""
    remarks = (table.schema.pandas_metadata or {}).get("columns", [])
    types = {each.get("field_name"): (each.get("pandas_type"), each.get("numpy_type")) for each in remarks}
    given, index = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        pandas_type, dtype = types.get(name, (None, None))
        if str(dtype).startswith("period"):
            ordinals = column.cast(pa.int64()).fill_null(pd.NaT.value).to_numpy()
            column = pd.Series(pd.arrays.PeriodArray(ordinals, dtype))
        elif pandas_type == "categorical" and not isinstance(column.type, pa.ExtensionType):
            column = column.dictionary_encode()
        if name.startswith(UNNAMED_INDEX):
            index += _index_columns(pd.Index(in_pandas(column)).rename(None))
        else:
            given.append((name, column))
    return given, index


def _from_series(values: "pd.Series[Any]") -> Column:
    if values.dtype != object or pd.api.types.infer_dtype(values) == "string":
        try:
            column = pa.table({"values": values}).column(0)
            if not isinstance(getattr(column.type, "value_type", column.type), pa.ExtensionType):
                return _from_arrow(column)
        except (pa.ArrowException, TypeError):
            pass  # A type that Arrow lacks is read value by value.
    column = mixed_column(values.astype(object).where(values.notna(), None).tolist())
    return text_of(column).dictionary_encode() if isinstance(values.dtype, pd.CategoricalDtype) else column


def _from_arrow(column: Column) -> Column:
    """The column in one of the few types that `Cells` holds."""
    held = column.type
    if pa.types.is_dictionary(held):
        whole = column.combine_chunks()
        return text_of(
            _from_arrow(pa.chunked_array([whole.dictionary])).take(whole.indices)
        ).dictionary_encode()
    if pa.types.is_duration(held):
        return pa.chunked_array([column.to_pandas().dt.total_seconds()])
    if pa.types.is_date(held):
        return column.cast(pa.timestamp("us"))
    if pa.types.is_float32(held):
        return column.cast(pa.string()).cast(pa.float64())  # 0.1 stays 0.1, as in a CSV file.
    if pa.types.is_decimal(held):
        return as_mixed(column)
    if re.fullmatch(r"string_view|null|time\d+.*", str(held)):
        return column.cast(pa.string())
    is_held_as_it_is = re.fullmatch(r"u?int\d+|double|bool|(large_)?string|timestamp.*", str(held))
    return column if is_held_as_it_is else mixed_column(column.to_pylist())
