"""Scoring a saved model on a table of new rows whose targets are known."""

from pathlib import Path

import numpy as np

from thetalab.base.wording import counted
from thetalab.data.matching import read_labelled
from thetalab.data.options import ReadOptions
from thetalab.evaluation.options import Metric
from thetalab.evaluation.predictions import Predictions, Scorecard
from thetalab.predictor.predictor import Predictor


def score_table(
    predictor: Predictor, path: Path, options: ReadOptions, metric: Metric
) -> tuple[Scorecard, list[str]]:
    """On new labelled rows, with notes on them. The baseline is the best constant for these rows."""
    table, Y = read_labelled(path, predictor.formats, predictor.layout, options, predictor.target)
    notes, rows = [*table.notes, *predictor.notes(table.frame)], np.arange(len(Y))
    if (
        predictor.trained_rows
        and (seen := predictor.trained_rows.among_labelled(table.frame, Y, predictor.target)).any()
    ):
        found = f"The model was trained on {seen.sum():,} of these {counted(len(Y), 'row')}"
        if seen.all():
            notes.append(f"Warning: {found}, so these scores say nothing about new rows.")
        else:
            notes.append(f"{found}. Only the other {len(rows := rows[~seen]):,} are scored.")
    outputs = predictor.outputs(table.frame.iloc[rows])
    answers = Predictions(predictor.target.task, rows, Y[rows], outputs, predictor.decide(outputs))
    return Scorecard.of(answers, metric, answers.Y, answers.cost), notes
