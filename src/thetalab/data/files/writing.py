"""Predictions as CSV that is safe to open in a spreadsheet."""

import csv
import re
from types import SimpleNamespace

import pandas as pd

_FORMULA_START = re.compile(r"[\t\r]|\s*[=+\-@]")
_HARMLESS = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?%?|[-+]+")


def csv_text(frame: pd.DataFrame) -> str:
    """The frame without its index. Text that would run as a formula gets a leading apostrophe."""
    lines: list[str] = []
    # The writer quotes a cell with a carriage return only while its own lines end in one.
    writer = csv.writer(SimpleNamespace(write=lines.append))
    writer.writerow(_as_text(str(name)) for name in frame.columns)
    columns = (values.astype(object).where(values.notna(), "").tolist() for _, values in frame.items())
    guarded = ([_as_text(cell) if isinstance(cell, str) else cell for cell in cells] for cells in columns)
    writer.writerows(zip(*guarded, strict=True))
    return "".join(line.removesuffix("\r\n") + "\n" for line in lines)


def _as_text(cell: str) -> str:
    return f"'{cell}" if _FORMULA_START.match(cell) and not _HARMLESS.fullmatch(cell) else cell
