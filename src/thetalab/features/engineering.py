"""Columns computed from other columns."""

from dataclasses import replace

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.data.names import find_name
from thetalab.features.options import Formula


def resolve_formulas(formulas: dict[str, Formula], frame: pd.DataFrame) -> dict[str, Formula]:
    """Spell each formula's inputs as the table does. A formula may use the ones before it."""
    numeric = [name for name in frame.columns if frame[name].dtype.kind == "f"]
    resolved: dict[str, Formula] = {}
    for name, formula in formulas.items():
        setting = f"features.engineered.{name}"
        if name in frame.columns:
            raise UserError(f"{setting} has the name of a column of the table. Give it another.")
        inputs = tuple(find_name(column, [*frame.columns, *resolved], setting) for column in formula.of)
        if others := [column for column in inputs if column not in {*numeric, *resolved}]:
            raise UserError(f"{setting} needs numeric columns, and {others[0]!r} is not one.")
        resolved[name] = replace(formula, of=inputs)
    return resolved


def engineer(frame: pd.DataFrame, formulas: dict[str, Formula]) -> pd.DataFrame:
    """Add the columns. Where one is undefined, as log 0 and x/0 are, it has a gap."""
    frame = frame.copy(deep=False)
    for name, formula in formulas.items():
        with np.errstate(all="ignore"):
            values = _compute(formula, [frame[column].to_numpy() for column in formula.of])
        frame[name] = np.where(np.isfinite(values), values, np.nan)
    return frame


def _compute(formula: Formula, inputs: list[Floats]) -> Floats:
    match formula.op:
        case "product":
            return np.asarray(np.prod(inputs, axis=0))
        case "ratio":
            return inputs[0] / inputs[1]
        case "power":
            return np.power(inputs[0], formula.exponent or 0.0)
        case "sqrt":
            return np.sqrt(inputs[0])
        case "log":
            return np.log(inputs[0])
