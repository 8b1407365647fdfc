"""A sheet of a workbook as cells."""

from pathlib import Path

import numpy as np

from thetalab.base.errors import UserError, did_you_mean
from thetalab.base.wording import quoted
from thetalab.data.files.cells import Cells, mixed_column
from thetalab.data.files.limits import require_within_limits
from thetalab.data.names import name_key
from thetalab.data.options import option


def read_workbook(path: Path, wanted: str | None) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        with path.open("rb") as file:
            book = CalamineWorkbook.from_filelike(file)
        if wanted is None:
            names = [
                sheet.name for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
            ]
        elif not (names := [name for name in book.sheet_names if name_key(name) == name_key(wanted)]):
            raise UserError(
                f"{path.name} has no sheet {wanted!r} for {option('sheet')}. "
                + did_you_mean(wanted, book.sheet_names)
            )
        # A cover sheet has a line or two, and is passed over for a sheet that could hold a table.
        sheets = [book.get_sheet_by_name(name, load_merged_cells=True) for name in names]
        sheets = [sheet for sheet in sheets if sheet.height]
        tables = [sheet for sheet in sheets if sheet.height > 1 and sheet.width > 1] or sheets
        if not tables:
            raise UserError(f"{path.name} is empty.")
        if max(tables, key=lambda sheet: sheet.height * sheet.width) is not tables[0]:
            raise UserError(
                f"{path.name} has the sheets {quoted(sheet.name for sheet in tables)}, and the first is "
                f"not the largest. Choose one with {option('sheet')}."
            )
        require_within_limits(path.name, tables[0].height, tables[0].width)
        rows = tables[0].to_python(skip_empty_area=False)
    except CalamineError as error:
        raise UserError(f"{path.name} cannot be read as a workbook ({error}).") from error
    # A cell merged downwards shows its value in every row.
    for (top, left), (bottom, _) in tables[0].merged_cell_ranges or []:
        for row in rows[top + 1 : bottom + 1]:
            row[left : left + 1] = rows[top][left : left + 1]
    columns = [mixed_column([_as_shown(cell) for cell in column]) for column in zip(*rows, strict=True)]
    cells = Cells(path.name, columns, np.arange(1, len(rows) + 1))
    if len(sheets) > 1:
        return cells.noting(f"Read the sheet {tables[0].name!r}. Choose another with {option('sheet')}.")
    return cells


def _as_shown(cell: object) -> object:
    """A workbook holds every number as a float, but shows 3.0 as 3."""
    return int(cell) if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e16 else cell
