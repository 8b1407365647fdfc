"""The train step: fit a config's model, and have it answer the rows that were held out from it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.codec import stored
from thetalab.base.threads import threads_for
from thetalab.config.schema import Config
from thetalab.data.dataset import Dataset
from thetalab.evaluation.metrics import task_cost
from thetalab.features.matrices import Part
from thetalab.features.preprocessor import Preprocessor
from thetalab.models.families import resolve_model
from thetalab.models.fitting import Evidence, fit_path
from thetalab.postprocess.target_scales import LogScale, RankScale, TargetScale
from thetalab.predictor.member import Member
from thetalab.resampling.splitter import Splitter
from thetalab.training.workbench import Workbench

OnStep = Callable[[int, int], None]

# The training score of a model that is slow to answer comes from a sample of this many rows.
_SCORED_ROWS, _SCORED_ROWS_OF_A_FOLD = 20_000, 2000
_SEEDS_APART = 1000
_ONE_IN = 8


@stored
class Outputs(NamedTuple):
    """What members answer on some rows, before any calibration, and their mean loss there."""

    rows: Ints
    values: Floats
    cost: float


@stored
@dataclass(frozen=True)
class Training:
    members: tuple[Member, ...]
    """The one model, or with bagging that of each fold."""
    evidence: Evidence
    held_out: Outputs
    seen: Outputs
    """On rows that were learned from."""
    train_rows: int
    seconds: float | None = None
    shared: bool = False
    """Fitted along a path of λ, so equal to a fit of its own only within the optimizer's tolerance."""


def train(configs: Sequence[Config], bench: Workbench, on_step: OnStep | None = None) -> list[Training]:
    """Train one config, or several that differ only in λ and can share work."""
    first, task = configs[0], bench.dataset.target.task
    first.check(task)
    cuts = bench.cuts(first)
    bagged = is_bagged(first)
    fits: list[list[tuple[Member, Evidence]]] = []
    held_out: list[list[Outputs]] = []
    seconds: list[float] = []
    # Without bagging, cross-validation only judges, and the model is one more fit to the training part.
    for at, cut in enumerate([*cuts, bench.holdout] if first.evaluation.folds and not bagged else cuts):
        fold = bench.fold(first, cut)
        start = perf_counter()
        fits.append(
            fit_members(
                configs, bench.dataset, fold.preprocessor, fold.train, on_step, at if bagged else None
            )
        )
        seconds.append(perf_counter() - start)
        if at < len(cuts):
            held_out.append([answer(member, task, fold.val) for member, _ in fits[-1]])

    kept = slice(None) if bagged else slice(-1, None)
    seen = rows_to_score(first, task, fold.train)
    return [
        Training(
            members=tuple(member for member, _ in own[kept]),
            evidence=next((each for _, each in own if each.status == "diverged"), own[-1][1]),
            held_out=pooled(outputs),
            seen=answer(own[-1][0], task, seen),
            train_rows=len(fold.train.rows),
            seconds=sum(seconds[kept]) / len(configs),
            shared=len(configs) > 1,
        )
        for own, outputs in zip(zip(*fits, strict=True), zip(*held_out, strict=True), strict=True)
    ]


def is_bagged(config: Config) -> bool:
    return config.training.bagging and config.evaluation.folds > 0


def fit_members(
    configs: Sequence[Config],
    dataset: Dataset,
    preprocessor: Preprocessor,
    part: Part,
    on_step: OnStep | None = None,
    fold: int | None = None,
) -> list[tuple[Member, Evidence]]:
    """A member for each config. Those of a `fold` get seeds of their own, so that their errors differ."""
    first, task = configs[0], dataset.target.task
    spec = replace(first.model, seed=first.model.seed + _SEEDS_APART * (fold or 0))
    scale, learned, matched = _target_scale(first, task, part)
    task, Y = ("regression", scale.forward(learned.Y)) if scale else (task, learned.Y)
    penalties = [config.regularization for config in configs]
    members = []
    with threads_for(part.X):
        for fit in fit_path(
            task,
            learned.X,
            Y,
            spec,
            first.optimizer,
            penalties,
            weights=learned.weights,
            splitter=dataset.splitter.take(learned.rows),
            sources=None if preprocessor.is_sparse else [each.columns for each in preprocessor.features],
            on_step=on_step,
        ):
            own_scale = scale and scale.matched_to(matched.Y, fit.model.predict(matched.X))
            member = Member(resolve_model(spec.name, task), preprocessor, fit.model, own_scale, fold=fold)
            members.append((member, fit.evidence))
    return members


def _target_scale(config: Config, task: Task, part: Part) -> tuple[TargetScale | None, Part, Part]:
    """The scale to learn the target on, the rows to learn from, and the rows that find the way back."""
    if config.training.log_target:
        return LogScale.fit(part.Y), part, _sample(part, _SCORED_ROWS_OF_A_FOLD)
    if not config.training.ordinal:
        return None, part, part
    if config.family(task).linear or len(part.rows) < 2 * _ONE_IN:
        return RankScale.fit(part.Y), part, part
    # On its own training rows a flexible model would seem far surer than it is.
    rest, aside = Splitter.of(task, part.Y).holdout(1 / _ONE_IN, config.model.seed)
    return RankScale.fit(part.Y), part.take(rest), part.take(aside)


def answer(member: Member, task: Task, part: Part) -> Outputs:
    # A fit that diverged is answered too, and its overflow is reported by its status.
    with threads_for(part.X), np.errstate(all="ignore"):
        Z = member.model.scores(part.X)
        values = member.in_target_units(member.model.outputs(Z))
        own_loss = member.target_scale is None and part.weights is None
        cost = member.model.cost(Z, part.Y) if own_loss else task_cost(task, part.Y, values, part.weights)
    return Outputs(part.rows, values, cost)


def pooled(folds: Sequence[Outputs]) -> Outputs:
    rows = np.concatenate([fold.rows for fold in folds])
    cost = sum(fold.cost * len(fold.rows) for fold in folds) / len(rows)
    return Outputs(rows, np.vstack([fold.values for fold in folds]), cost)


def rows_to_score(config: Config, task: Task, part: Part) -> Part:
    # The models that `fit` may blend are calibrated, and all must be scored on the same rows.
    if is_bagged(config) or config.evaluation.calibrate:
        return _sample(part, _SCORED_ROWS_OF_A_FOLD)
    return part if config.family(task).linear else _sample(part, _SCORED_ROWS)


def _sample(part: Part, most: int) -> Part:
    if len(part.rows) <= most:
        return part
    return part.take(np.sort(np.random.default_rng(0).choice(len(part.rows), most, replace=False)))
