"""Fitting any model: the way in for everything above this package."""

from collections.abc import Callable, Sequence
from dataclasses import replace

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

__all__ = ["Evidence", "Fit", "Model", "check_pairing", "fit_path", "shares_work"]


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
    for penalty in penalties:
        check_pairing(model, optimizer, penalty, task, sparse=is_sparse(X))
    model = replace(model, name=resolve_model(model.name, task))
    family, on_step = find_family(model.name), on_step or (lambda done, most: None)
    if monotone is not None and not family.takes_monotone:
        able = (
            each for each in map(find_family, family_names()) if each.takes_monotone and task in each.tasks
        )
        names = ", ".join(each.spec.name for each in able)
        raise UserError(f"model={model.name} cannot honour training.monotone. These can: {names}.")
    X, Y = _checked_arrays(task, X, Y, model)
    splitter = Splitter.of(task, Y) if splitter is None else splitter
    if weights is not None:
        weights = checked_weights(weights, len(Y))
        if not weights.all():
            splitter = splitter.take(np.flatnonzero(weights))
            X, Y, weights = X[weights > 0], Y[weights > 0], weights[weights > 0]
        # Families see weights that average 1. Dividing λ by the same number keeps the optimum.
        mean = float(weights.mean())
        weights = weights / mean
        penalties = [replace(each, strength=each.strength / mean) for each in penalties]
    examples = _examples(task, X, Y, model, weights)

    # Strongest first: its solution is the nearest to zero, and each then starts the next.
    by_optimizer: dict[str, list[int]] = {}
    for index, penalty in sorted(enumerate(penalties), key=lambda each: -each[1].strength_in_force):
        needs_prox = "gradient" in family.offers and not penalty.smooth
        default = "proximal" if needs_prox else family.default_optimizer(task, model, examples)
        by_optimizer.setdefault(optimizer_for_settings(model, optimizer) or default, []).append(index)

    fits: dict[int, Fit] = {}
    for name, indices in by_optimizer.items():
        request = FitRequest(
            task, examples, model, replace(optimizer, name=name), on_step, splitter, sources, monotone
        )
        fits.update(zip(indices, family.fit(request, [penalties[index] for index in indices]), strict=True))
    return [_bounded(fits[index], family, examples, log_target) for index in range(len(penalties))]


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
