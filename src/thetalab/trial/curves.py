"""The learning curve: the same model, trained on more and more of the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.diagnosis import LearningCurve
from thetalab.evaluation.metrics import score
from thetalab.evaluation.thresholds import tune
from thetalab.models.fitting import Model
from thetalab.trial.matrices import Part
from thetalab.trial.prepared import Prepared
from thetalab.trial.result import Curves, Result, Trial
from thetalab.trial.steps import OnStep, fit_configs
from thetalab.trial.threads import threads_for
from thetalab.trial.validating import validate

_FEWEST_ROWS = 3
# Fits to a handful of rows are no quicker than the others, and each fold would repeat them.
_FEWEST_ROWS_IN_FOLDS = 60


def with_curves(trials: Sequence[Trial], prepared: Prepared, on_step: OnStep | None = None) -> list[Trial]:
    """For trials that differ only in λ. Those that failed stay as they are."""
    results = [trial.outcome for trial in trials if isinstance(trial.outcome, Result)]
    if not results or not results[0].config.evaluation.curve_points:
        return list(trials)
    with threads_for(prepared.matrices.train.X):
        curves = iter(_learning_curves(results, prepared, on_step))
    return [
        replace(trial, outcome=replace(trial.outcome, curves=next(curves)))
        if isinstance(trial.outcome, Result)
        else trial
        for trial in trials
    ]


def _learning_curves(results: Sequence[Result], prepared: Prepared, on_step: OnStep | None) -> list[Curves]:
    """Each size is half the next, so all the smaller fits together cost about as much as the full one."""
    configs, task = [result.config for result in results], prepared.matrices.task
    orders = [_mixed_order(task, fold.train.Y, configs[0].split.seed) for fold in prepared.folds]
    halvings = range(min(configs[0].evaluation.curve_points, 64) - 1, 0, -1)
    points: list[list[list[float]]] = [[] for _ in results]
    rows = results[0].train_rows
    fewest = max(_FEWEST_ROWS, min(_FEWEST_ROWS_IN_FOLDS, rows // 2) if configs[0].evaluation.folds else 0)
    for size in (rows >> count for count in halvings if rows >> count >= fewest):
        subsets = [fold.train.take(order[:size]) for fold, order in zip(prepared.folds, orders, strict=True)]
        by_fold = [fit_configs(configs, task, subset.X, subset.Y, on_step) for subset in subsets]
        for result, found, *fits in zip(results, points, *by_fold, strict=True):
            if all(fit.evidence.status != "diverged" for fit in fits):
                found.append([size, *_point(result, prepared, [fit.model for fit in fits], subsets)])
    for result, found in zip(results, points, strict=True):
        own = (
            part.get(name, np.nan)
            for name in ("cost", result.metric)
            for part in (result.train, result.val.scores)
        )
        found.append([result.train_rows, *own])
    return [_curves(np.array(found).T) for found in points]


def _mixed_order(task: Task, Y: Floats, seed: int) -> Ints:
    """A random order, every start of which holds the classes in about their true shares."""
    shuffled = np.random.default_rng(seed).permutation(len(Y))
    if task == "regression":
        return shuffled
    classes = (Y.argmax(axis=1) if task == "multiclass" else Y[:, 0].astype(int))[shuffled]
    counts = np.bincount(classes)
    rank_in_class = np.argsort(np.argsort(classes, kind="stable")) - (counts.cumsum() - counts)[classes]
    return shuffled[np.argsort(rank_in_class / counts[classes], kind="stable")]


def _point(result: Result, prepared: Prepared, models: Sequence[Model], seen: Sequence[Part]) -> list[float]:
    """Train and validation cost, then train and validation score, found as the run's own were."""
    task, rule = result.target.task, result.config.evaluation
    answers, val_cost = validate(models, prepared, rule)
    pairs = list(zip(models, seen, strict=True))
    Y, outputs = (
        np.vstack([part.Y for part in seen]),
        np.vstack([model.predict(part.X) for model, part in pairs]),
    )
    decisions = decide(task, outputs, tune(task, answers.Y, answers.outputs, rule))
    return [
        float(np.mean([model.cost(model.scores(part.X), part.Y) for model, part in pairs])),
        val_cost,
        score(result.metric, task, Y, outputs, decisions),
        score(result.metric, task, answers.Y, answers.outputs, answers.decisions),
    ]


def _curves(columns: Floats) -> Curves:
    sizes = columns[0].astype(int)
    return Curves(cost=LearningCurve(sizes, *columns[1:3]), score=LearningCurve(sizes, *columns[3:]))
