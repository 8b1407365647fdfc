"""Where a model goes most wrong, in the user's own columns."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from thetalab.data.dataset import Dataset
from thetalab.data.identity.row_hashes import telling_columns
from thetalab.evaluation.predictions import Predictions
from thetalab.evaluation.tallies import probability_of_truth
from thetalab.predictor import Predictor
from thetalab.report.content.parts import TextTable

_MISTAKES = 10
_SHOWN_COLUMNS, _LONGEST_CELL = 5, 120
_HOW_TO_READ = (
    "“Row” is the row's number as a spreadsheet shows it, where a header is row 1. In a Parquet file or a "
    "DataFrame, the first row of data is 1. A sure mistake may be a wrong entry in the table."
)


def worst_mistakes(predictor: Predictor, dataset: Dataset, predictions: Predictions) -> TextTable | None:
    """The rows that were missed by most, with their values in the columns that matter most."""
    target, decisions = predictor.target, predictions.decisions
    misses = np.abs(predictions.Y - predictions.outputs)
    if target.task == "regression":  # Several targets have units of their own.
        misses = misses / np.maximum(misses.mean(axis=0), np.finfo(float).tiny)
    wrong = np.flatnonzero((decisions != predictions.Y).any(axis=1))
    worst = wrong[np.argsort(-misses[wrong].sum(axis=1), kind="stable")][:_MISTAKES]
    if not len(worst):
        return None
    frame = dataset.frame.iloc[predictions.rows[worst]]
    shown: list[tuple[str, Iterable[object]]] = [("row", frame.index)]
    # Only a column that the model leaves out can name the rows.
    unused = dataset.frame.drop(columns=[*predictor.columns, *target.columns], errors="ignore")
    identifiers = unused.columns.drop(telling_columns(unused, dataset.formats))
    shown += [(name, frame[name]) for name in identifiers[:1]]
    if target.task == "multilabel":
        for title, flags in (("actual", predictions.Y), ("predicted", decisions)):
            shown.append((title, [", ".join(np.array(target.labels)[row == 1]) for row in flags[worst]]))
    else:
        actual, predicted = (target.decode(values[worst]) for values in (predictions.Y, decisions))
        for name in actual:
            shown += [(name, actual[name]), ("predicted", predicted[name])]
    if target.task in ("binary", "multiclass"):
        truth = probability_of_truth(target.task, predictions.Y[worst], predictions.outputs[worst])
        shown.append(("probability of the truth", truth[:, 0]))
    if exposure := target.exposure:
        shown.append((exposure.column, frame[exposure.column]))
    explanation = predictor.explanation
    columns = (
        [each.column for each in explanation.importance] if explanation else predictor.per_exposure.columns
    )
    shown += [(name, map(_cut, frame[name])) for name in columns[:_SHOWN_COLUMNS]]
    cells = [[_cell(value) for value in values] for _, values in shown]
    return TextTable(
        [title for title, _ in shown], list(zip(*cells, strict=True)), _HOW_TO_READ, _MISTAKES // 2
    )


def _cell(value: object) -> str:
    if value is pd.NaT or value != value:
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:z.4g}"
    return str(value).removesuffix(" 00:00:00")


def _cut(value: object) -> object:
    """Free text is cut short. A class is not, since two may differ only at their ends."""
    return f"{value[:_LONGEST_CELL]}…" if isinstance(value, str) and len(value) > _LONGEST_CELL else value
