"""What only a model that people will use is given, since it takes longer than a trial is worth."""

from collections.abc import Callable, Hashable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints
from thetalab.base.threads import threads_for
from thetalab.data.dataset import Dataset
from thetalab.evaluation.predictions import Predictions
from thetalab.explain.coefficients import standard_errors
from thetalab.explain.effects import measure_effects
from thetalab.explain.importance import Unseen, measure_importance
from thetalab.explain.words import pushing_words, text_columns
from thetalab.external.frames import FramePreprocessor
from thetalab.postprocess import PredictionIntervals
from thetalab.predictor import ColumnProfile, Explanation, Predictor, Profile, ProfileKind
from thetalab.resampling import TEST, TRAIN, VAL
from thetalab.training.result import Result

Once = Callable[[Hashable, Callable[[], ColumnProfile]], ColumnProfile]


def finish_trial(predictor: Predictor, result: Result, dataset: Dataset) -> Predictor:
    """`finish` for a trial's own model, on the rows that it was validated on."""
    return finish(predictor, dataset, _unseen_rows(predictor, result, dataset), result.val.predictions)


def _unseen_rows(predictor: Predictor, result: Result, dataset: Dataset) -> Unseen:
    folds = result.config.get("evaluation.folds")
    if predictor.members[0].fold is None:
        return [(predictor, dataset.rows(VAL) if folds else result.val.predictions.rows)]
    cuts = dataset.folds(folds, result.config.get("split.seed", 0))
    return [(predictor.of_fold(fold), held) for fold, (_, held) in enumerate(cuts)]


def finish(predictor: Predictor, dataset: Dataset, unseen: Unseen, predictions: Predictions) -> Predictor:
    """With its explanation, its ranges and a profile of its out-of-fold `predictions`."""
    if predictor.explanation:
        return predictor
    # Only a trial comes with a profile. The other models were refitted on all rows.
    rows = dataset.rows(TRAIN) if predictor.profile else dataset.rows(TRAIN, VAL, TEST)
    with threads_for(predictions.Y), np.errstate(over="ignore", invalid="ignore"):
        profile = predictor.profile or profile_of(predictor, dataset, rows)
        profile = _with_predictions(profile, dataset, predictions)
        if dataset.weights is not None:
            plain = replace(dataset, weights=None)
            unweighted = _with_predictions(profile_of(predictor, plain, rows), plain, predictions)
            profile = replace(profile, unweighted=unweighted)
        intervals = None
        if dataset.target.task == "regression":
            intervals = PredictionIntervals.fit(
                dataset, predictor.columns, predictions, rows, predictor.outputs
            )
        explanation = _explanation(predictor, dataset, unseen, rows)
        return replace(predictor, profile=profile, intervals=intervals, explanation=explanation)


def profile_of(
    predictor: Predictor, dataset: Dataset, rows: Ints, once: Once = lambda key, compute: compute()
) -> Profile:
    """Of the rows that it learned from. `once` lets trials on the same rows share their columns' profiles."""
    texts, Y, weights = _texts(predictor), dataset.Y[rows], dataset.weights_of(rows)
    units = dataset.splitter.take(rows).units

    def of_column(name: str) -> ColumnProfile:
        storage = dataset.formats[name].storage
        kind: ProfileKind = "category" if storage == "text" and name not in texts else storage
        if kind == "number" and name == dataset.layout.time:
            kind = "counter"
        return ColumnProfile.of(dataset.frame[name].iloc[rows], kind, Y, units, weights)

    columns = {
        name: once(("profile", len(rows), name, name in texts), partial(of_column, name))
        for name in predictor.columns
    }
    variances = np.average(np.square(Y - np.average(Y, 0, weights)), 0, weights)
    return Profile(columns, np.sqrt(variances).tolist())


def _texts(predictor: Predictor) -> list[str]:
    """The columns that some member reads as free text."""
    raw = (
        each.preprocessor for each in predictor.members if isinstance(each.preprocessor, FramePreprocessor)
    )
    return [*text_columns(predictor), *(name for each in raw for name in each.texts)]


def _with_predictions(profile: Profile, dataset: Dataset, predictions: Predictions) -> Profile:
    units, weights = dataset.splitter.take(predictions.rows).units, dataset.weights_of(predictions.rows)
    of = partial(ColumnProfile.of, Y=predictions.Y, units=units, weights=weights)
    times = {
        name: of(dataset.frame[name].iloc[predictions.rows], each.kind).reference or []
        for name, each in profile.columns.items()
        if each.kind in ("date", "counter")
    }
    outputs = [of(pd.Series(each), "number", Y=None) for each in predictions.outputs.T]
    outcomes = Profile.outcomes_of(replace(predictions, weights=weights))
    return replace(profile, predictions=outputs, prediction_times=times, outcomes=outcomes)


def _explanation(predictor: Predictor, dataset: Dataset, unseen: Unseen, trained_on: Ints) -> Explanation:
    importance, rows = measure_importance(predictor.per_exposure.columns, dataset, unseen)
    errors, texts = standard_errors(predictor, dataset, trained_on), _texts(predictor)
    found = Explanation(predictor.cost_metric, rows, importance, [], [], errors)
    leading = [each for each in found.ranked if each.matters and each.column not in texts]
    telling = [each.column for each in importance if each.matters and each.column in text_columns(predictor)]
    words = [own for column in telling for own in pushing_words(predictor, column)]
    return replace(found, effects=measure_effects(predictor, dataset, leading), words=words)
