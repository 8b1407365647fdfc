"""Columns computed from other columns."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.data.names import find_name
from thetalab.features.options import Formula


def resolve_formulas(formulas: dict[str, Formula], frame: pd.DataFrame) -> dict[str, Formula]:
    """Spell each formula's inputs as the table does. A formula may use the ones before it."""
    numeric = [name for name, dtype in frame.dtypes.items() if dtype.kind == "f"]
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


def engineer(numbers: Floats, names: list[str], formulas: dict[str, Formula]) -> Floats:
    """The named columns, then one for each formula. An undefined value, such as log 0, is missing."""
    if not formulas:
        return numbers
    columns = dict(zip(names, numbers.T, strict=True))
    for name, formula in formulas.items():
        with np.errstate(all="ignore"):
            values = _compute(formula, [columns[column] for column in formula.of])
        columns[name] = np.where(np.isfinite(values), values, np.nan)
    return np.array(list(columns.values())).T


def source_columns(names: Iterable[str], formulas: dict[str, Formula]) -> tuple[str, ...]:
    """The table's own columns behind these, of which some may be engineered."""
    sources = (source_columns(formulas[name].of, formulas) if name in formulas else [name] for name in names)
    return tuple(dict.fromkeys(chain.from_iterable(sources)))


def undefined_notes(engineered: Floats, names: list[str], formulas: dict[str, Formula]) -> list[str]:
    """A sentence for each formula that has no value in rows where its inputs have one."""
    columns = dict(zip([*names, *formulas], engineered.T, strict=True))
    notes = []
    for name, formula in formulas.items():
        has_inputs = ~np.isnan([columns[column] for column in formula.of]).any(axis=0)
        if count := (np.isnan(columns[name]) & has_inputs).sum():
            notes.append(
                f"The engineered column {name!r} is undefined in {count} training rows, and so missing."
            )
    return notes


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
