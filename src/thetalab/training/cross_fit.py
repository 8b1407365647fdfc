"""Cross-fitting: a config's model is fitted to each fold's rows, and predicts those held out."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from time import perf_counter
from typing import Any, NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.codec import stored
from thetalab.base.threads import threads_for, threads_from_blas
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.data.target import Target
from thetalab.evaluation.predictions import task_cost
from thetalab.external.fitting import fit_estimator
from thetalab.external.inspection import stored_unfitted
from thetalab.features.matrices import Fold, Part
from thetalab.features.monotone import column_signs, constrained
from thetalab.models import (
    Evidence,
    Fit,
    FoldRows,
    family_of,
    fit_folds,
    fit_path,
    resolve_model,
)
from thetalab.postprocess import LogScale, RankScale, TargetScale
from thetalab.predictor import Member
from thetalab.resampling import Split, sample
from thetalab.training.schemes import Scheme
from thetalab.training.totals import balanced, fitting_weights
from thetalab.training.workbench import Workbench

OnStep = Callable[[int, int], None]

# A longer fold has rows to spare for stopping, and is better off with a core and its memory to itself.
_MOST_ROWS_TOGETHER = 100_000


@stored
class RawOutputs(NamedTuple):
    """What models give on some rows before any postprocessing, and their mean loss there."""

    rows: Ints
    values: Floats
    cost: float
    """NaN where the target is learned on another scale, whose way back is not yet known."""

    @classmethod
    def of(cls, member: Member, task: Task, part: Part) -> "RawOutputs":
        if not len(part.rows):
            return cls(part.rows, part.Y, np.nan)
        # A fit that diverged predicts too, and its overflow is reported by its status.
        with threads_for(part.X), np.errstate(all="ignore"):
            Z = member.model.scores(part.X)
            values = np.asarray(member.model.outputs(Z), np.float64)
            if member.target_scale:
                return cls(part.rows, member.target_scale.uncorrected(values), np.nan)
            unweighted = part.weights is None
            cost = (
                member.model.cost(Z, part.Y) if unweighted else task_cost(task, part.Y, values, part.weights)
            )
        return cls(part.rows, values, cost)

    @classmethod
    def pooled(cls, folds: Sequence["RawOutputs"]) -> "RawOutputs":
        rows = np.concatenate([fold.rows for fold in folds])
        cost = sum(fold.cost * len(fold.rows) for fold in folds) / len(rows)
        return cls(rows, np.vstack([fold.values for fold in folds]), cost)


@stored
@dataclass(frozen=True)
class CrossFit:
    """A config's models, and what they predict for rows that they did not learn from."""

    members: tuple[Member, ...]
    """The one model, or with bagging that of each fold."""
    evidence: Evidence
    held_out: RawOutputs
    seen: RawOutputs
    """On rows that the last model learned from."""
    train_rows: int
    seconds: float | None = None
    shared: bool = False
    """Fitted along a path of λ, so equal to a fit of its own only within the optimizer's tolerance."""
    fold_members: tuple[Member, ...] = ()
    """The models that predicted the held-out rows."""

    @classmethod
    def of_one(cls, config: Config, task: Task, member: Member, evidence: Evidence, fold: Fold) -> Self:
        """Of a model that was fitted to this fold."""
        seen = RawOutputs.of(member, task, _rows_to_score(config, task, fold.train))
        return cls((member,), evidence, RawOutputs.of(member, task, fold.val), seen, len(fold.train.rows))


@dataclass(frozen=True)
class FoldJob:
    """Fits of configs that differ only in λ, to one fold or to all together. It can go to another process."""

    path: int
    configs: Sequence[Config]
    splits: dict[int, Split]
    averaged: bool
    """Whether the folds' models are averaged. Each then has its own seed, so that their errors differ."""
    on_step: OnStep | None

    def __call__(self, bench: Workbench) -> "FoldFits":
        first, task = self.configs[0], bench.dataset.target.task
        if self.on_step:
            self.on_step(0, 1)
        folds = [bench.fold(first, split) for split in self.splits.values()]
        if first.is_estimator:  # This imports its libraries, whose seconds are no part of a fit's time.
            stored_unfitted(first.model.name, first.estimator)
        scales, start = [_target_scale(first, fold.train) for fold in folds], perf_counter()
        learned: Task = "regression" if scales[0] else task
        rows = [
            replace(_fold_rows(first, bench.dataset, fold, scale), seed_offset=1000 * number * self.averaged)
            for number, fold, scale in zip(self.splits, folds, scales, strict=True)
        ]
        with threads_for(rows[0].X) if len(rows) == 1 else nullcontext():
            fits = self._fit(learned, bench.dataset.target, rows)
        seconds = (perf_counter() - start) / len(folds) / len(self.configs)
        name, done = resolve_model(first.model.name, learned), {}
        for number, fold, scale, own in zip(self.splits, folds, scales, fits, strict=True):
            member = partial(Member, name, fold.preprocessor, fold=number if self.averaged else None)
            models = ((balanced(fit.model, first, bench.dataset, fold.train), fit.evidence) for fit in own)
            alone = (
                CrossFit.of_one(first, task, member(model, scale), found, fold) for model, found in models
            )
            shared = len(own) > 1 and len(folds) == 1
            done[self.path, number] = [replace(each, seconds=seconds, shared=shared) for each in alone]
        return done

    def _fit(self, task: Task, target: Target, folds: Sequence[FoldRows]) -> list[Sequence[Fit]]:
        """For each fold, the fit of each config."""
        first, penalties = self.configs[0], [config.regularization for config in self.configs]
        model = first.model_for(target)
        common: dict[str, Any] = {"log_target": first.training.log_target, "on_step": self.on_step}
        if len(folds) > 1:
            with threads_from_blas() as threads:
                by_penalty = [
                    fit_folds(task, folds, model, first.optimizer, each, threads=threads, **common)
                    for each in penalties
                ]
            return list(zip(*by_penalty, strict=True))
        (rows,) = folds
        model = replace(model, seed=model.seed + rows.seed_offset)
        if first.is_estimator:
            labels = [] if task == "regression" else [each.values for each in target.given_as]
            return [[fit_estimator(first.estimator, model, task, rows, labels)]]
        common |= {key: getattr(rows, key) for key in ("weights", "splitter", "sources", "monotone")}
        return [fit_path(task, rows.X, rows.Y, model, first.optimizer, penalties, **common)]


FoldFits = dict[tuple[int, int], list[CrossFit]]
"""By the path's number and the fold's, the fit of each of the path's configs."""
RunJobs = Callable[[Sequence[FoldJob]], Iterable[FoldFits]]
"""Gives each job's result, in any order."""


def cross_fit(
    paths: Sequence[Sequence[Config]], scheme: Scheme, run: RunJobs, on_step: OnStep | None = None
) -> list[CrossFit]:
    """One for each config, in order. The configs of a path differ only in λ, and share what work they can."""
    whole = [] if scheme.whole is None else [Split(scheme.whole, np.arange(0))]
    splits, averaged = dict(enumerate([*scheme.folds, *whole])), not whole and len(scheme.folds) > 1
    is_short = len(scheme.folds[0].train) < _MOST_ROWS_TOGETHER
    together = [at for at, path in enumerate(paths) if averaged and is_short and _fits_together(path[0])]
    # The long jobs come first, so that the short ones fill the cores at the end.
    jobs = [FoldJob(at, paths[at], splits, averaged, on_step) for at in together] + [
        FoldJob(at, path, {number: split}, averaged, on_step)
        for number, split in splits.items()
        for at, path in enumerate(paths)
        if at not in together
    ]
    done = {key: fits for found in run(jobs) for key, fits in found.items()}
    return [
        _joined(own, len(scheme.folds))
        for at in range(len(paths))
        for own in zip(*(done[at, number] for number in splits), strict=True)
    ]


def _fits_together(config: Config) -> bool:
    """In time, another fold's held-out rows may lie in this one's future."""
    return bool(family_of(config.model).fit_folds) and config.split.name != "time"


def _fold_rows(config: Config, dataset: Dataset, fold: Fold, scale: TargetScale | None) -> FoldRows:
    targets = [fold.train.Y, fold.val.Y]
    if isinstance(scale, LogScale):  # A table's only zero has no logarithm in the fold that holds it out.
        targets[1] = np.where(fold.val.Y + scale.shift > 0, fold.val.Y, fold.train.Y.min(axis=0))
    train, held_out = (
        FoldRows(part.X, scale.forward(Y) if scale else Y, fitting_weights(config, dataset, part))
        for part, Y in zip((fold.train, fold.val), targets, strict=True)
    )
    if config.training.monotone:
        X, signs = constrained(
            train.X, fold.preprocessor, column_signs(config.training.monotone, dataset.per_exposure)
        )
        train = replace(train, X=X, monotone=signs)
    sources = None if fold.preprocessor.is_sparse else [each.columns for each in fold.preprocessor.features]
    return replace(train, splitter=dataset.splitter.take(fold.train.rows), sources=sources, held_out=held_out)


def _joined(fits: Sequence[CrossFit], folds: int) -> CrossFit:
    """From a fit to each fold, after which may come that to the whole."""
    kept = fits[folds:] or fits
    return replace(
        fits[-1],
        members=tuple(fit.members[0] for fit in kept),
        evidence=next((fit for fit in fits if fit.evidence.status == "diverged"), fits[-1]).evidence,
        held_out=RawOutputs.pooled([fit.held_out for fit in fits[:folds]]),
        seconds=sum(fit.seconds or 0 for fit in kept),
        fold_members=tuple(fit.members[0] for fit in fits[:folds]),
    )


def _target_scale(config: Config, part: Part) -> TargetScale | None:
    if config.training.log_target:
        return LogScale.fit(part.Y, part.weights)
    return RankScale.fit(part.Y) if config.training.ordinal else None


def _rows_to_score(config: Config, task: Task, part: Part) -> Part:
    """The training score of a model that is slow to predict comes from a sample."""
    # The models that a search may blend are calibrated, and all must be scored on the same rows.
    if config.is_bagged or config.evaluation.calibrate:
        most = 2000
    else:
        most = len(part.rows) if config.family(task).linear else 20_000
    return part if len(part.rows) <= most else part.take(sample(len(part.rows), most))
