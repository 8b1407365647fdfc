"""Fitting any model: the way in for everything above this package."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError
from thetalab.models.evidence import Fit
from thetalab.models.pairing import MODELS, check_pairing, resolve_model
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec
from thetalab.models.training.choice import optimizer_for_settings, optimizer_for_size
from thetalab.models.training.class_weights import row_weights
from thetalab.models.training.job import Job
from thetalab.models.training.kernel_ridge import fit_kernel_ridge
from thetalab.models.training.linear import fit_linear
from thetalab.models.training.network import fit_network
from thetalab.models.training.svm import fit_svm
from thetalab.objectives.examples import Examples
from thetalab.optimizers.optimizer import find_optimizer

_TRAINERS = {"linear": fit_linear, "network": fit_network, "svm": fit_svm, "kernel_ridge": fit_kernel_ridge}


def fit(
    task: Task,
    X: Floats,
    Y: Floats,
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalty: PenaltySpec,
    *,
    on_step: Callable[[int, int], None] | None = None,
) -> Fit:
    """Fit to X (m, n) and Y (m, k). Divergence is a status in the evidence, not an error.

    `on_step(done, most)` is called at each iteration. Most fits end well before `most`.
    """
    return fit_path(task, X, Y, model, optimizer, [penalty], on_step=on_step)[0]


def fit_path(
    task: Task,
    X: Floats,
    Y: Floats,
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalties: Sequence[PenaltySpec],
    *,
    on_step: Callable[[int, int], None] | None = None,
) -> list[Fit]:
    """A fit for each penalty, in the order given, sharing what work they can."""
    for penalty in penalties:
        check_pairing(model, optimizer, penalty, task)
    model = replace(model, name=resolve_model(model.name, task))
    examples = _examples(task, np.asarray(X), np.asarray(Y, np.float64), model)
    shape = (*examples.X.shape, examples.Y.shape[1])

    # Strongest first: its solution is the nearest to zero, and each then starts the next.
    by_optimizer: dict[str, list[int]] = {}
    for index, penalty in sorted(enumerate(penalties), key=lambda each: (each[1].absent, -each[1].strength)):
        name = optimizer_for_settings(model, optimizer) or optimizer_for_size(task, model, penalty, *shape)
        by_optimizer.setdefault(name, []).append(index)

    fits: dict[int, Fit] = {}
    for name, indices in by_optimizer.items():
        job = Job(task, examples, model, replace(optimizer, name=name), on_step or (lambda done, most: None))
        trained = _TRAINERS[MODELS[model.name].family](job, [penalties[index] for index in indices])
        fits.update(zip(indices, trained, strict=True))
    return [fits[index] for index in range(len(penalties))]


def shares_work(model: ModelSpec, optimizer: OptimizerSpec) -> bool:
    """Whether `fit_path` is quicker than separate fits."""
    if model.name in ("network", "svm_linear"):
        return False
    name = optimizer_for_settings(model, optimizer)
    return name is None or find_optimizer(name).warm_starts


def _examples(task: Task, X: Floats, Y: Floats, model: ModelSpec) -> Examples:
    if X.ndim != 2 or Y.ndim != 2 or len(X) != len(Y) or Y.size == 0:
        raise UserError(
            f"X must be (m, n) and Y (m, k), with m and k at least 1; not {X.shape} and {Y.shape}."
        )
    if task != "regression" and not ((Y == 0) | (Y == 1)).all():
        raise UserError(f"The targets of a {task} task must be 0 or 1.")
    if not (model.name == "network" and X.dtype == np.float32):  # A network mostly trains in float32.
        X = X.astype(np.float64, copy=False)
    fit_intercept = model.fit_intercept or model.name == "network"
    examples = Examples(X, Y, row_weights(task, Y, model.class_weight), fit_intercept)
    with np.errstate(over="ignore", invalid="ignore"):
        # One bad value spoils its column's mean, which most fits need anyway.
        for name, summary in (("features", examples.mean**2), ("targets", np.vdot(Y, Y))):
            if not np.isfinite(summary).all():
                raise UserError(
                    f"The {name} hold NaN, infinity or values too large to square. Impute or scale."
                )
    return examples
