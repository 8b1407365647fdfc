"""Carrying a rare label's threshold from the fold models, which it was tuned on, over to the final model.

Few positives leave each fold's model with a tail of its own, and their average with yet another. The same
probability can then flag no row, or many times too many. The share of rows to flag does carry over.
"""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.data.dataset import Dataset
from thetalab.evaluation.predictions import Predictions, task_cost
from thetalab.predictor import Predictor
from thetalab.resampling import sample

_RARE = 0.03
_FLAGGED_ROWS_NEEDED, _MOST_ROWS = 50, 30_000
# A model with less than this share of its held-out cost on its own rows predicts those unlike new ones.
_MEMORISED = 0.75


def carried_over(predictor: Predictor, out_of_fold: Predictions, dataset: Dataset) -> Floats | None:
    """The predictor's thresholds, each of a rare label moved to flag the share that it did out of fold."""
    if out_of_fold.task not in ("binary", "multilabel"):
        return predictor.thresholds
    assert predictor.thresholds is not None
    shares = predictor.decide(out_of_fold.outputs).mean(axis=0)
    rare = np.flatnonzero((shares > 0) & (out_of_fold.Y.mean(axis=0) < _RARE))
    if not len(rare):
        return predictor.thresholds
    count = int(min(_MOST_ROWS, _FLAGGED_ROWS_NEEDED / min(shares[rare].min(), out_of_fold.Y.mean())))
    held = out_of_fold.take(sample(len(out_of_fold.rows), count))
    own = predictor.outputs(dataset.frame.iloc[held.rows])
    thresholds = predictor.thresholds.copy()
    for label in rare:
        costs = [task_cost("binary", held.Y[:, [label]], each[:, [label]]) for each in (own, held.outputs)]
        if costs[0] >= _MEMORISED * costs[1]:
            thresholds[label] = np.quantile(own[:, label], 1 - shares[label])
    return thresholds
