"""Scoring a finished predictor on rows that it did not learn from."""

from pathlib import Path

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.errors import UserError
from thetalab.base.wording import counted
from thetalab.data.dataset import Dataset
from thetalab.data.matching import read_labelled
from thetalab.data.options import ReadOptions
from thetalab.data.splits.parts import TEST, TRAIN
from thetalab.evaluation.answers import Answers, Scorecard
from thetalab.evaluation.options import Metric
from thetalab.predictor.predictor import Predictor


def answer_rows(predictor: Predictor, dataset: Dataset, rows: Ints) -> Answers:
    outputs = predictor.outputs(dataset.frame.iloc[rows])
    truth = dataset.target.task, rows, dataset.Y[rows]
    return Answers(
        *truth, outputs, predictor.decide(outputs), dataset.groups_of(rows), dataset.weights_of(rows)
    )


def score_test_rows(predictor: Predictor, dataset: Dataset, metric: Metric) -> Scorecard:
    """Callers record each use, since every one spends some of these rows' worth."""
    answers = answer_rows(predictor, dataset, dataset.rows(TEST))
    return Scorecard.of(answers, metric, dataset.Y[dataset.rows(TRAIN)], answers.cost)


def require_test_rows(dataset: Dataset) -> None:
    if not len(dataset.rows(TEST)):
        raise UserError("This split has no test rows to score. Set split.test above 0, or give some.")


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
    answers = Answers(predictor.target.task, rows, Y[rows], outputs, predictor.decide(outputs))
    return Scorecard.of(answers, metric, answers.Y, answers.cost), notes
