"""Fitting any model: the way in for everything above this package."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.errors import UserError
from thetalab.models.families import Family, family_names, find_family, resolve_model
from thetalab.models.specs import (
    ModelSpec,
    OptimizerSpec,
    PenaltySpec,
    WithClassWeight,
    WithLoss,
    WithOptionalIntercept,
)
from thetalab.models.support.bounded import BoundedModel
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.model import Model
from thetalab.models.support.pairing import check_pairing, optimizer_for_settings
from thetalab.models.support.request import FitRequest
from thetalab.models.support.weights import checked_weights, loss_weights
from thetalab.objectives import Examples, Matrix, as_csr, find_loss, is_sparse, log_counts
from thetalab.optimizers import find_optimizer
from thetalab.resampling import Splitter

__all__ = ["Evidence", "Fit", "FoldRows", "Model", "check_pairing", "fit_folds", "fit_path", "shares_work"]


@dataclass(frozen=True)
class FoldRows:
    """What one fold learns from, as `fit_path` takes it, and the rows that it holds out."""

    X: Matrix
    Y: Floats
    weights: "Floats | None" = None
    splitter: Splitter | None = None
    sources: Sequence[tuple[str, ...]] | None = None
    monotone: "Ints | None" = None
    held_out: "FoldRows | None" = None
    seed_offset: int = 0


def fit_path(
    task: Task,
    X: Matrix,
    Y: Floats,
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalties: Sequence[PenaltySpec],
    *,
    weights: "Floats | None" = None,
    splitter: Splitter | None = None,
    sources: Sequence[tuple[str, ...]] | None = None,
    monotone: "Ints | None" = None,
    log_target: bool = False,
    on_step: Callable[[int, int], None] | None = None,
) -> list[Fit]:
    """Fit to X (m, n), which may be sparse, and Y (m, k), for each penalty, sharing what work it can.

    A row's weight counts as that many copies of the row, so weights that average 1 leave λ its meaning.
    The `splitter` draws any rows that a fit holds out, and `sources` names each feature's own columns.
    With `log_target`, Y holds logarithms, so the features are bounded as they are for counts.
    Divergence is a status in the evidence, not an error. `on_step(done, most)` is called at each
    iteration, and most fits end well before `most`.
    """
    rows = FoldRows(X, Y, weights, splitter, sources, monotone)
    request, penalties = _request(task, rows, model, optimizer, penalties, on_step)
    family, examples = find_family(request.spec.name), request.examples
    # Strongest first: its solution is the nearest to zero, and each then starts the next.
    by_optimizer: dict[OptimizerSpec, list[int]] = {}
    for index, penalty in sorted(enumerate(penalties), key=lambda each: -each[1].strength_in_force):
        by_optimizer.setdefault(_optimizer(request, penalty), []).append(index)

    fits: dict[int, Fit] = {}
    for chosen, indices in by_optimizer.items():
        own = family.fit(replace(request, optimizer_spec=chosen), [penalties[index] for index in indices])
        fits.update(zip(indices, own, strict=True))
    return [_bounded(fits[index], family, examples, log_target) for index in range(len(penalties))]


def fit_folds(
    task: Task,
    folds: Sequence[FoldRows],
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalty: PenaltySpec,
    *,
    log_target: bool = False,
    threads: int = 1,
    on_step: Callable[[int, int], None] | None = None,
) -> list[Fit]:
    """A model for each fold, of a family that has `fit_folds`. No fit depends on the number of `threads`."""
    requests = []
    for fold in folds:
        seeded = replace(model, seed=model.seed + fold.seed_offset)
        request, (own,) = _request(task, fold, seeded, optimizer, [penalty], on_step)
        requests.append(replace(request, optimizer_spec=_optimizer(request, own), threads=threads))
    family = find_family(requests[0].spec.name)
    assert family.fit_folds
    fits = zip(family.fit_folds(requests, own), requests, strict=True)
    return [_bounded(fit, family, request.examples, log_target) for fit, request in fits]


def _request(
    task: Task,
    rows: FoldRows,
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalties: Sequence[PenaltySpec],
    on_step: Callable[[int, int], None] | None,
) -> tuple[FitRequest[ModelSpec], Sequence[PenaltySpec]]:
    """The checked request, and the penalties that go with its weights."""
    for penalty in penalties:
        check_pairing(model, optimizer, penalty, task, sparse=is_sparse(rows.X))
    model = replace(model, name=resolve_model(model.name, task))
    if rows.monotone is not None and not find_family(model.name).takes_monotone:
        able = (each for each in map(find_family, family_names()) if each.takes_monotone)
        names = ", ".join(each.spec.name for each in able if task in each.tasks)
        raise UserError(f"model={model.name} cannot honour training.monotone. These can: {names}.")
    X, Y = _checked_arrays(task, rows.X, rows.Y, model)
    splitter, weights = Splitter.of(task, Y) if rows.splitter is None else rows.splitter, rows.weights
    if weights is not None:
        weights = checked_weights(weights, len(Y))
        if not weights.all():
            splitter = splitter.take(np.flatnonzero(weights))
            X, Y, weights = X[weights > 0], Y[weights > 0], weights[weights > 0]
        # Families see weights that average 1. Dividing λ by the same number keeps the optimum.
        mean = float(weights.mean())
        weights = weights / mean
        penalties = [replace(each, strength=each.strength / mean) for each in penalties]
    request = FitRequest(
        task,
        _examples(task, X, Y, model, weights),
        model,
        optimizer,
        on_step or (lambda done, most: None),
        splitter,
        rows.sources,
        rows.monotone,
    )
    if held := rows.held_out:
        shares = None if held.weights is None else held.weights / (held.weights.mean() or 1)
        request = replace(request, held_out=_examples(task, held.X, held.Y, model, shares))
    return request, penalties


def _optimizer(request: FitRequest[ModelSpec], penalty: PenaltySpec) -> OptimizerSpec:
    """With `auto` resolved."""
    model, family = request.spec, find_family(request.spec.name)
    needs_prox = "gradient" in family.offers and not penalty.smooth
    default = "proximal" if needs_prox else family.default_optimizer(request.task, model, request.examples)
    return replace(
        request.optimizer_spec, name=optimizer_for_settings(model, request.optimizer_spec) or default
    )


def _bounded(fit: Fit, family: Family, examples: Examples, log_target: bool) -> Fit:
    counts = find_loss(fit.model.output.loss).log_link
    if not (counts or log_target or family.turns_back):
        return fit
    # A count may reach e times the largest one. The log target's way back has the same ceiling.
    ceiling = log_counts(examples.Y.max(axis=0)) + (1 if counts else np.inf)
    return replace(fit, model=BoundedModel.of(fit.model, examples, ceiling, goes_on=not family.turns_back))


def shares_work(model: ModelSpec, optimizer: OptimizerSpec) -> bool:
    """Whether `fit_path` is quicker than separate fits."""
    name = optimizer_for_settings(model, optimizer)
    return find_family(model.name).shares_work and (name is None or find_optimizer(name).warm_starts)


def _checked_arrays(task: Task, X: Matrix, Y: Floats, model: ModelSpec) -> tuple[Matrix, Floats]:
    X, Y = as_csr(X) if is_sparse(X) else np.asarray(X), np.asarray(Y, np.float64)
    if X.ndim != 2 or Y.ndim != 2 or X.shape[0] != len(Y) or Y.size == 0:
        raise UserError(
            f"X must be (m, n) and Y (m, k), with m and k at least 1; not {X.shape} and {Y.shape}."
        )
    if task != "regression" and not ((Y == 0) | (Y == 1)).all():
        raise UserError(f"The targets of a {task} task must be 0 or 1.")
    if isinstance(model, WithLoss) and model.loss and find_loss(model.loss).log_link and Y.min() < 0:
        raise UserError(
            f"model.loss={model.loss} is for counts and other targets that are never negative, but one "
            f"target is {Y.min():g}. Leave model.loss out."
        )
    if isinstance(model, WithLoss) and model.loss and find_loss(model.loss).power == 2 and not Y.all():
        raise UserError(
            f"model.loss={model.loss} is for targets above 0, but some are 0. Use model.loss=tweedie."
        )
    # A family that learns from mini-batches works in float32, so it is spared a copy.
    if X.dtype != np.float32 or not find_optimizer(find_family(model.name).paced_optimizer).stochastic:
        X = X.astype(np.float64, copy=False)
    return X, Y


def _examples(task: Task, X: Matrix, Y: Floats, model: ModelSpec, repeats: "Floats | None") -> Examples:
    fit_intercept = model.fit_intercept if isinstance(model, WithOptionalIntercept) else True
    class_weight = model.class_weight if isinstance(model, WithClassWeight) else None
    examples = Examples(X, Y, loss_weights(task, Y, class_weight, repeats), fit_intercept, repeats)
    with np.errstate(over="ignore", invalid="ignore"):
        # One bad value spoils its column's mean, which most fits need anyway.
        for name, summary in (("features", examples.mean**2), ("targets", np.vdot(Y, Y))):
            if not np.isfinite(summary).all():
                raise UserError(
                    f"The {name} hold NaN, infinity or values too large to square. Impute or scale."
                )
    return examples
