"""Tables whose columns have types of their own: pandas, Polars, Arrow and Parquet."""

import re
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import pyarrow as pa

from thetalab.data.files.cells import Cells, Column, as_mixed, mixed_column, text_of
from thetalab.data.files.limits import require_within_limits
from thetalab.data.names import tidy

MemoryTable: TypeAlias = Any  # a pandas or Polars data frame, or an Arrow table


def table_cells(table: MemoryTable, source: str = "the data frame") -> Cells:
    """The columns of a table in memory. A pandas index is no column."""
    require_within_limits(source, *table.shape)
    if isinstance(table, pd.DataFrame):
        names, columns = table.columns, [_from_series(values) for _, values in table.items()]
    else:
        arrow = pa.table(table)
        names, columns = arrow.column_names, list(map(_from_arrow, arrow.columns))
    tidied = [tidy(str(name)) for name in names]
    return Cells(source, columns, np.arange(1, len(table) + 1), tidied, from_file=False)


def read_parquet(path: Path) -> Cells:
    import pyarrow.parquet

    with path.open("rb") as file:
        parquet = pyarrow.parquet.ParquetFile(file)
        require_within_limits(path.name, parquet.metadata.num_rows, parquet.metadata.num_columns)
        table = parquet.read()
    # Parquet keeps a Categorical of numbers as plain numbers, with a remark from pandas.
    remarks = (table.schema.pandas_metadata or {}).get("columns", [])
    categorical = {remark.get("field_name") for remark in remarks if remark["pandas_type"] == "categorical"}
    names, columns = [], []
    for name, column in zip(table.column_names, table.columns, strict=True):
        if not name.startswith("__index_level_"):
            names.append(tidy(name))
            columns.append(_from_arrow(column.dictionary_encode() if name in categorical else column))
    return Cells(path.name, columns, np.arange(1, len(table) + 1), names)


def _from_series(values: "pd.Series[Any]") -> Column:
    if values.dtype != object or pd.api.types.infer_dtype(values) == "string":
        try:
            column = pa.table({"values": values}).column(0)
            if not isinstance(getattr(column.type, "value_type", column.type), pa.ExtensionType):
                return _from_arrow(column)
        except (pa.ArrowException, TypeError):
            pass  # A type that Arrow lacks is read value by value.
    column = mixed_column([None if gap else value for value, gap in zip(values, values.isna(), strict=True)])
    return _categories(column) if isinstance(values.dtype, pd.CategoricalDtype) else column


def _from_arrow(column: Column) -> Column:
    """The column in one of the few types that `Cells` holds."""
    held = column.type
    if pa.types.is_dictionary(held):
        whole = column.combine_chunks()
        return _categories(_from_arrow(pa.chunked_array([whole.dictionary])).take(whole.indices))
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


def _categories(column: Column) -> Column:
    return text_of(column).dictionary_encode()
