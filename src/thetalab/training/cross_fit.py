"""Cross-fitting: a config's model is fitted to each fold's rows, and predicts those held out."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from time import perf_counter
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.codec import stored
from thetalab.base.threads import threads_for
from thetalab.config.schema import Config
from thetalab.evaluation.predictions import task_cost
from thetalab.features.matrices import Fold, Part
from thetalab.features.monotone import column_signs, constrained
from thetalab.models import Evidence, fit_path, resolve_model
from thetalab.postprocess import LogScale, RankScale, TargetScale
from thetalab.predictor import Member
from thetalab.resampling import Split, sample
from thetalab.training.schemes import Scheme
from thetalab.training.workbench import Workbench

OnStep = Callable[[int, int], None]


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
    """One fit of configs that differ only in λ. It can be sent to another process."""

    place: int
    configs: Sequence[Config]
    split: Split
    fold: int | None
    """Its number in an average of fold models, which get seeds of their own so that their errors differ."""
    on_step: OnStep | None

    def __call__(self, bench: Workbench) -> tuple[int, list[CrossFit]]:
        first, dataset, task = self.configs[0], bench.dataset, bench.dataset.target.task
        if self.on_step:
            self.on_step(0, 1)
        fold, start = bench.fold(first, self.split), perf_counter()
        part, preprocessor, scale = fold.train, fold.preprocessor, _target_scale(first, fold.train)
        learned: Task = "regression" if scale else task
        X, monotone = part.X, None
        if first.training.monotone:
            X, monotone = constrained(X, preprocessor, column_signs(first.training.monotone, dataset))
        with threads_for(X):
            fits = fit_path(
                learned,
                X,
                scale.forward(part.Y) if scale else part.Y,
                replace(first.model, seed=first.model.seed + 1000 * (self.fold or 0)),
                first.optimizer,
                [config.regularization for config in self.configs],
                weights=part.weights,
                splitter=dataset.splitter.take(part.rows),
                sources=None if preprocessor.is_sparse else [each.columns for each in preprocessor.features],
                monotone=monotone,
                log_target=first.training.log_target,
                on_step=self.on_step,
            )
        seconds, name = (perf_counter() - start) / len(fits), resolve_model(first.model.name, learned)
        done = []
        for fit in fits:
            member = Member(name, preprocessor, fit.model, scale, fold=self.fold)
            own = CrossFit.of_one(first, task, member, fit.evidence, fold)
            done.append(replace(own, seconds=seconds, shared=len(fits) > 1))
        return self.place, done


RunJobs = Callable[[Sequence[FoldJob]], Iterable[tuple[int, list[CrossFit]]]]
"""Gives each job's result, in any order."""


def cross_fit(
    paths: Sequence[Sequence[Config]], scheme: Scheme, run: RunJobs, on_step: OnStep | None = None
) -> list[CrossFit]:
    """One for each config, in order. The configs of a path differ only in λ, and share what work they can."""
    whole = [] if scheme.whole is None else [Split(scheme.whole, np.arange(0))]
    averaged = not whole and len(scheme.folds) > 1
    jobs = [
        FoldJob(fold * len(paths) + at, path, split, fold if averaged else None, on_step)
        for fold, split in enumerate([*scheme.folds, *whole])
        for at, path in enumerate(paths)
    ]
    done = [[*fits] for _, fits in sorted(run(jobs), key=itemgetter(0))]
    by_split = [
        [fit for fits in done[at : at + len(paths)] for fit in fits] for at in range(0, len(done), len(paths))
    ]
    return [_joined(own, len(scheme.folds)) for own in zip(*by_split, strict=True)]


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
