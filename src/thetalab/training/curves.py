"""The learning curve: the same config, preprocessing and all, trained on more and more of the rows."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy as np

from thetalab.base.errors import UserError
from thetalab.config.schema import Config
from thetalab.diagnostics.diagnosis import LearningCurve
from thetalab.resampling import TRAIN, VAL, Split
from thetalab.training.cross_fit import CrossFit, OnStep, cross_fit
from thetalab.training.postprocess import postprocess
from thetalab.training.result import Result, Trial
from thetalab.training.schemes import Scheme
from thetalab.training.validation import held_out_cost, train_scores
from thetalab.training.workbench import Workbench

CurvePoint = tuple[int, dict[str, float], dict[str, float]]
"""A number of training rows, the scores on those rows, and the scores on the held-out ones."""

# Every point is scored on the same rows, so this many show the curve's slope. Predicting more takes long.
_MOST_HELD_OUT = 50_000


def with_curves(
    configs: Sequence[Config], trials: Sequence[Trial], bench: Workbench, on_step: OnStep | None = None
) -> list[Trial]:
    """For one trial, or several that differ only in λ. Those that failed stay as they are."""
    results = {at: trial.outcome for at, trial in enumerate(trials) if isinstance(trial.outcome, Result)}
    if not results or not configs[0].evaluation.curve_points:
        return list(trials)
    dataset, first, done = bench.dataset, configs[0], list(trials)
    any_result = next(iter(results.values()))
    names = list(dict.fromkeys(["cost", any_result.metric, any_result.cost_metric]))
    folds, drawn = bench.scheme(first).folds, [configs[at] for at in results]
    if first.members or first.is_bagged or sum(len(fold.held_out) for fold in folds) > _MOST_HELD_OUT:
        # These are dear to train, so one fold of the heaviest member stands for the whole.
        drawn = [_heaviest(configs[at], result) for at, result in results.items()]
        train, held_out = folds[-1] if first.is_bagged else (dataset.rows(TRAIN), dataset.rows(VAL))
        folds = [Split(train, held_out[dataset.splitter.take(held_out).sample(_MOST_HELD_OUT)])]
        last = [
            _point(config, bench, _last_fit(config, trials[at], bench, folds[0]), Scheme(folds), names)
            for config, at in zip(drawn, results, strict=True)
        ]
    else:
        last = [(result.train_rows, result.train, result.val.scores) for result in results.values()]
    smaller = _smaller_points(drawn, bench, folds, last[0][0], names, on_step)
    for (at, result), points, own in zip(results.items(), smaller, last, strict=True):
        sizes, *parts = zip(*points, own, strict=True)
        curves = {
            name: LearningCurve(
                np.array(sizes), *np.array([[each.get(name, np.nan) for each in part] for part in parts])
            )
            for name in names
        }
        done[at] = replace(trials[at], outcome=replace(result, curves=curves))
    return done


def _smaller_points(
    configs: Sequence[Config],
    bench: Workbench,
    folds: Sequence[Split],
    rows: int,
    names: Sequence[str],
    on_step: OnStep | None,
) -> list[list[CurvePoint]]:
    """Each size is half the next, so all the smaller fits together cost about as much as the full one."""
    rule, splitter = configs[0].evaluation, bench.dataset.splitter
    # Fits to a handful of rows are no quicker than the others, and each fold would repeat them.
    fewest = max(3, min(60, rows // 2) if rule.folds else 0)
    sizes = [rows >> count for count in range(min(rule.curve_points, 64) - 1, 0, -1)]
    orders = [train[splitter.take(train).order(configs[0].split.seed)] for train, _ in folds]
    points: list[list[CurvePoint]] = [[] for _ in configs]
    for size in (size for size in sizes if size >= fewest):
        scheme = Scheme(
            [Split(np.sort(order[:size]), fold.held_out) for order, fold in zip(orders, folds, strict=True)]
        )
        with suppress(UserError):  # So few rows may have no usable column.
            fits = cross_fit([configs], scheme, bench.run, on_step)
            for found, config, fit in zip(points, configs, fits, strict=True):
                if fit.evidence.status != "diverged":
                    found.append(_point(config, bench, fit, scheme, names))
    return points


def _heaviest(config: Config, result: Result) -> Config:
    if not config.members:
        return config
    return config.members[result.members.index(result.leader)]


def _last_fit(config: Config, trial: Trial, bench: Workbench, split: Split) -> CrossFit:
    """The heaviest member's fit to this split, which the trial has made already."""
    assert trial.predictor
    assert trial.outcome.evidence
    members = trial.predictor.members
    member = max((each for each in members if each.fold == members[-1].fold), key=lambda each: each.weight)
    return CrossFit.of_one(
        config, bench.dataset.target.task, member, trial.outcome.evidence, bench.fold(config, split)
    )


def _point(
    config: Config, bench: Workbench, fit: CrossFit, scheme: Scheme, names: Sequence[str]
) -> CurvePoint:
    done = postprocess(config, bench.dataset, [fit], scheme)
    val = {name: done.out_of_fold.score(name) for name in names[1:]}  # type: ignore[arg-type]
    train = train_scores([fit], done, bench.dataset, names[1:])  # type: ignore[arg-type]
    return fit.train_rows, train, val | {"cost": held_out_cost([fit], done)}
