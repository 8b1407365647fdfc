"""Trying an export on made-up rows, which hold what training saw, missing values, and what it never saw."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.data.columns.values import as_dates
from thetalab.data.matching import read_like
from thetalab.data.options import ReadOptions
from thetalab.export.results import class_labels
from thetalab.export.translation.inputs import spellings
from thetalab.predictor import Predictor

ROWS = 500

# A cell is missing, new or far out, each about this often.
_ODD = 0.04
_DAYS_TO_2024 = 19_723.0


def trial_rows(predictor: Predictor) -> pd.DataFrame:
    """Numbers as doubles, and all else as text."""
    random, columns = np.random.default_rng(0), {}
    for name, format in predictor.formats.items():
        cells: np.ndarray
        if format.storage == "text":
            usual = random.choice(np.array([*format.spellings, "never seen"], object), ROWS)
            others = random.choice(np.array(list(spellings(predictor, name)), object), ROWS)
            cells = np.where(random.random(ROWS) < 0.2, others, usual)
        else:
            cells = _numbers(predictor, name, random)
        if format.storage in ("date", "time"):
            texts = np.datetime_as_string(as_dates(cells.clip(-100_000, 100_000)), "s")
            cells = np.array([text[11:] if format.storage == "time" else text for text in texts], object)
        columns[name] = pd.Series(cells).mask(random.random(ROWS) < _ODD)
    if exposure := predictor.target.exposure:
        columns[exposure.column] = columns[exposure.column].abs().fillna(1)
    return pd.DataFrame(columns)


def _numbers(predictor: Predictor, name: str, random: np.random.Generator) -> Floats:
    if predictor.profile and (own := predictor.profile.columns.get(name)) and own.range:
        seen = np.array([*own.range, *own.bins, *filter(None, own.reference or ())])
    else:
        is_number = predictor.formats[name].storage == "number"
        seen = (predictor.example_row()[name].item() if is_number else _DAYS_TO_2024) * np.linspace(0.9, 1.1)
    reach = random.choice([0, 0.3, 30], ROWS, p=[1 - 3 * _ODD, 2 * _ODD, _ODD]) * (np.ptp(seen) or 1)
    numbers: Floats = random.choice(seen, ROWS) + reach * random.normal(size=ROWS)
    return numbers


def require_agreement(
    predictor: Predictor, rows: pd.DataFrame, found: pd.DataFrame, tolerance: float
) -> float:
    """The largest difference from `predict`, as a share of a value if that is above 1."""
    target, count = predictor.target, len(predictor.target.columns)
    outputs = predictor.outputs(read_like(rows, predictor.formats, predictor.layout, ReadOptions()).frame)
    theirs = found.iloc[:, -outputs.shape[1] :].to_numpy(float)
    # Small amounts are judged by their own size, or any answer would pass.
    unit = min(1.0, float(np.abs(outputs).max())) or 1.0
    differences = np.abs(theirs - outputs) / np.maximum(np.abs(outputs), unit)
    is_wrong = ~(differences <= tolerance).all(axis=1)
    if labels := class_labels(target):
        # A probability on the threshold may fall to either side.
        ours, own = (_classes(predictor, labels, each) for each in (outputs, theirs))
        given = found.iloc[:, :count].to_numpy(object)
        is_wrong |= ~((given == ours) | (given == own) | (given == own.astype(str))).all(axis=1)
    if is_wrong.any():
        raise UserError(
            f"Nothing was written, because the export disagrees with the model on {is_wrong.sum()} of {ROWS} "
            f"trial rows, by up to {differences.max():.2g}. The first is {rows[is_wrong].iloc[0].to_dict()}."
        )
    return float(differences.max())


def _classes(predictor: Predictor, labels: list[np.ndarray], outputs: Floats) -> np.ndarray:
    decisions = predictor.decide(outputs)
    places = [decisions.argmax(axis=1)] if predictor.target.task == "multiclass" else decisions.T.astype(int)
    return np.column_stack([own.astype(object)[at] for own, at in zip(labels, places, strict=True)])
