"""The learning curve: the same model, trained on more and more of the training rows."""

from collections.abc import Sequence

import numpy as np

from thetalab.arrays import Floats, Ints, Task
from thetalab.config.schema import Config
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.diagnosis import LearningCurve
from thetalab.evaluation.metrics import score
from thetalab.evaluation.thresholds import cross_fitted_decisions, tune
from thetalab.experiment.matrices import Part
from thetalab.experiment.prepared import Prepared
from thetalab.experiment.result import Curves, metric_of
from thetalab.experiment.steps import OnStep, fit_configs
from thetalab.models.base import Model

_FEWEST_ROWS = 3


def learning_curves(
    configs: Sequence[Config], prepared: Prepared, models: Sequence[Model], on_step: OnStep | None = None
) -> list[Curves | None]:
    """Each size is half the next, so all the smaller fits together cost about as much as the full one."""
    if not (count := configs[0].evaluation.curve_points):
        return [None] * len(configs)
    task, train = prepared.matrices.task, prepared.matrices.train
    order = _mixed_order(task, train.Y, configs[0].split.seed)
    halves = [len(order) >> halvings for halvings in range(min(count, 64) - 1, 0, -1)]
    points: list[list[list[float]]] = [[] for _ in configs]
    for size in (size for size in halves if size >= _FEWEST_ROWS):
        first = order[:size]
        subset = Part(train.rows[first], train.X[first], train.Y[first])
        fits = fit_configs(configs, task, subset.X, subset.Y, on_step)
        for config, fit, found in zip(configs, fits, points, strict=True):
            if fit.evidence.status != "diverged":
                found.append(_point(config, prepared, fit.model, subset))
    for config, model, found in zip(configs, models, points, strict=True):
        found.append(_point(config, prepared, model, train))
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


def _point(config: Config, prepared: Prepared, model: Model, train: Part) -> list[float]:
    """Scored as the run itself is, so that the last point is the run's own."""
    task, val, rule = prepared.matrices.task, prepared.matrices.val, config.evaluation
    seen, unseen = model.predict(train.X), model.predict(val.X)
    decisions = cross_fitted_decisions(task, val.Y, unseen, rule, groups=prepared.groups_of(val.rows))
    metric = metric_of(config, task)
    scores = [
        score(metric, task, train.Y, seen, decide(task, seen, tune(task, val.Y, unseen, rule))),
        score(metric, task, val.Y, unseen, decisions),
    ]
    return [len(train.Y), model.cost(train.X, train.Y), model.cost(val.X, val.Y), *scores]


def _curves(columns: Floats) -> Curves:
    sizes = columns[0].astype(int)
    return Curves(cost=LearningCurve(sizes, *columns[1:3]), score=LearningCurve(sizes, *columns[3:]))
