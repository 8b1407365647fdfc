"""What only a model that people will use is given, since it takes longer than a trial is worth."""

from collections.abc import Sequence

from thetalab.base.arrays import Ints
from thetalab.data.dataset import Dataset
from thetalab.data.splits.parts import VAL
from thetalab.evaluation.answers import Answers
from thetalab.predictor.predictor import Predictor
from thetalab.trial.result import Result

Unseen = Sequence[tuple[Predictor, Ints]]
"""Predictors, each with rows that it did not learn from. Together they stand for one model."""


def unseen_rows(predictor: Predictor, result: Result, dataset: Dataset) -> Unseen:
    folds = result.config.get("evaluation.folds")
    if predictor.members[0].fold is None:
        return [(predictor, dataset.rows(VAL) if folds else result.val.answers.rows)]
    cuts = dataset.folds(folds, result.config.get("split.seed", 0))
    return [(predictor.of_fold(fold), held) for fold, (_, held) in enumerate(cuts)]


def finish(predictor: Predictor, dataset: Dataset, unseen: Unseen, answers: Answers) -> Predictor:
    """`answers` are the model's own, out of fold."""
    return predictor
