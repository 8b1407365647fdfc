"""The learning curve: the same model, trained on more and more of the training rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from thetalab.config.schema import Config
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.evaluation.decisions import decide
from thetalab.evaluation.metrics import score
from thetalab.evaluation.options import Metric, cost_metric
from thetalab.features.matrices import Fold, Part
from thetalab.postprocess.thresholds import cross_fitted_decisions, tune
from thetalab.predictor.member import Member
from thetalab.training.cross_fit import OnStep, answer, fit_members, is_bagged, pooled, rows_to_score
from thetalab.training.result import Result, Trial
from thetalab.training.workbench import Workbench

CurvePoint = tuple[int, dict[str, tuple[float, float]]]
"""A number of training rows, and by each score's name its value on those rows and on the held-out ones."""

_FEWEST_ROWS = 3
# Fits to a handful of rows are no quicker than the others, and each fold would repeat them.
_FEWEST_ROWS_IN_FOLDS = 60


def with_curves(
    configs: Sequence[Config], trials: Sequence[Trial], bench: Workbench, on_step: OnStep | None = None
) -> list[Trial]:
    """For one trial, or several that differ only in λ. Those that failed stay as they are."""
    finished = {at: trial for at, trial in enumerate(trials) if isinstance(trial.outcome, Result)}
    if not finished or not configs[0].evaluation.curve_points:
        return list(trials)
    points = _points([configs[at] for at in finished], list(finished.values()), bench, on_step)
    for (at, trial), found in zip(finished.items(), points, strict=True):
        sizes = np.array([size for size, _ in found])
        curves = {
            name: LearningCurve(sizes, *np.array([values[name] for _, values in found]).T)
            for name in found[0][1]
        }
        finished[at] = replace(trial, outcome=replace(trial.outcome, curves=curves))  # type: ignore[arg-type]
    return [finished.get(at, trial) for at, trial in enumerate(trials)]


def _points(
    configs: Sequence[Config], trials: Sequence[Trial], bench: Workbench, on_step: OnStep | None
) -> list[list[CurvePoint]]:
    """Each size is half the next, so all the smaller fits together cost about as much as the full one."""
    results = [trial.outcome for trial in trials if isinstance(trial.outcome, Result)]
    first, task = configs[0], bench.dataset.target.task
    metrics = list(dict.fromkeys([results[0].metric, cost_metric(task)]))
    if first.members or is_bagged(first):
        # These are dear to train, so one fold of the heaviest member stands for the whole.
        configs = [_heaviest(config, result) for config, result in zip(configs, results, strict=True)]
        folds = [bench.fold(configs[0], bench.cuts(first)[-1] if is_bagged(first) else bench.holdout)]
        last = [
            _point(configs[0], bench, metrics, [_last_member(each)], folds, [folds[0].train])
            for each in trials
        ]
    else:
        folds = [bench.fold(first, cut) for cut in bench.cuts(first)]
        last = [_own_point(result, metrics) for result in results]

    rows = last[0][0]
    fewest = max(_FEWEST_ROWS, min(_FEWEST_ROWS_IN_FOLDS, rows // 2) if first.evaluation.folds else 0)
    sizes = [rows >> count for count in range(min(first.evaluation.curve_points, 64) - 1, 0, -1)]
    orders = [bench.dataset.splitter.take(fold.train.rows).order(first.split.seed) for fold in folds]
    points: list[list[CurvePoint]] = [[] for _ in configs]
    for size in (size for size in sizes if size >= fewest):
        subsets = [fold.train.take(order[:size]) for fold, order in zip(folds, orders, strict=True)]
        by_fold = [
            fit_members(configs, bench.dataset, fold.preprocessor, subset, on_step)
            for fold, subset in zip(folds, subsets, strict=True)
        ]
        for found, *fits in zip(points, *by_fold, strict=True):
            if all(evidence.status != "diverged" for _, evidence in fits):
                found.append(
                    _point(configs[0], bench, metrics, [member for member, _ in fits], folds, subsets)
                )
    return [[*found, own] for found, own in zip(points, last, strict=True)]


def _heaviest(config: Config, result: Result) -> Config:
    return (
        config.members[int(np.argmax([each.weight for each in result.members]))] if config.members else config
    )


def _last_member(trial: Trial) -> Member:
    assert trial.predictor
    members = trial.predictor.members
    return max((each for each in members if each.fold == members[-1].fold), key=lambda each: each.weight)


def _own_point(result: Result, metrics: Sequence[Metric]) -> CurvePoint:
    parts = result.train, result.val.scores
    return result.train_rows, {
        name: (parts[0].get(name, np.nan), parts[1][name]) for name in ("cost", *metrics)
    }


def _point(
    config: Config,
    bench: Workbench,
    metrics: Sequence[Metric],
    members: Sequence[Member],
    folds: Sequence[Fold],
    subsets: Sequence[Part],
) -> CurvePoint:
    """The scores of each fold's member, found as the run's own were."""
    dataset, task, rule = bench.dataset, bench.dataset.target.task, config.evaluation
    seen, held = (
        pooled([answer(member, task, part) for member, part in zip(members, parts, strict=True)])
        for parts in ([rows_to_score(config, task, each) for each in subsets], [fold.val for fold in folds])
    )
    Y, groups, weights = dataset.Y[held.rows], dataset.groups_of(held.rows), dataset.weights_of(held.rows)
    decided = (
        (seen, decide(task, seen.values, tune(task, Y, held.values, rule, weights))),
        (held, cross_fitted_decisions(task, Y, held.values, rule, groups=groups, weights=weights)),
    )
    values = {"cost": (seen.cost, held.cost)}
    for metric in metrics:
        train, val = (
            score(metric, task, dataset.Y[each.rows], each.values, decisions, dataset.weights_of(each.rows))
            for each, decisions in decided
        )
        values[metric] = train, val
    return len(subsets[0].rows), values
