"""Support vector machines: one for each output, with its margins calibrated into probabilities.

    hypothesis   1 where f(x) ≥ 0; f is θᵀx, or a weighted sum of Gaussian similarities to landmarks
    cost         C Σ max(0, 1 − y f(x)) + ½‖θ‖², with y = ±1 and C = 1/λ

The hinge has no gradient at its corner, so the optimizers work on the dual, in `objectives.hinge`.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.base.memory import require_memory
from thetalab.models.families import CLASSIFYING, Family
from thetalab.models.linear import LinearModel
from thetalab.models.specs import ModelSpec, PenaltySpec, WithClassWeight
from thetalab.models.support.calibration import Calibrator, calibrate_by_label, doubted
from thetalab.models.support.evidence import Fit
from thetalab.models.support.kernel_model import KernelModel, WithKernelWidth
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.objectives import (
    Examples,
    GaussianKernel,
    HingeObjective,
    Kernel,
    LinearKernel,
    Loss,
    Machine,
    Matrix,
    find_loss,
    hinge_losses,
)
from thetalab.optimizers import Settings, Solution, Watch, minimise
from thetalab.resampling import Split

# Calibration needs only rough margins: a duality gap of this share will do. But with a rare class they
# all lie near −1, and an offset fitted to rough ones would not suit the final machine.
_ROUGH_GAP, _FINE_GAP, _RARE = 0.3, 0.001, 0.3
_ENOUGH_ROWS, _ENOUGH_RARE, _MOST_HELD_OUT = 300, 60, 2000
# The interior-point method's cost grows as the cube of the number of features.
_LARGEST_INTERIOR_POINT = 600

# The hypothesis and the cost


@stored
@dataclass(frozen=True)
class SupportVectorModel(Model):
    margins: LinearModel | KernelModel
    calibrator: Calibrator
    output: Output

    def scores(self, X: Matrix) -> Floats:
        return self.margins.scores(X)

    def outputs(self, Z: Floats) -> Floats:
        return super().outputs(self.calibrator.scores(Z))

    def cost(self, Z: Floats, Y: Floats) -> float:
        return float(hinge_losses(Z, 2 * Y - 1).sum()) / len(Z)


# The fit


@dataclass(frozen=True)
class LinearSvmSpec(WithClassWeight):
    name: str = "svm_linear"


@dataclass(frozen=True)
class GaussianSvmSpec(WithKernelWidth, WithClassWeight):
    name: str = "svm_gaussian"


def fit_svm(request: FitRequest[ModelSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    Y = request.examples.Y
    sigma = request.spec.width_for(request.examples) if isinstance(request.spec, GaussianSvmSpec) else None
    kernel = _kernel(request.examples, sigma)
    weights = np.ones_like(Y) * (1 if request.examples.row_weights is None else request.examples.row_weights)
    folds = _calibration_folds(request)
    held_out, output = np.concatenate([fold.held_out for fold in folds]), Output.for_task(request.task)

    for penalty in penalties:
        solutions, margins = [], []
        for column in range(Y.shape[1]):
            objective = HingeObjective(kernel, 2 * Y[:, column] - 1, weights[:, column], penalty.strength)
            solution, held_out_margins = _fit_output(request, objective, folds, column)
            solutions.append(solution)
            margins.append(held_out_margins)
        calibrator = _platt_scaling(
            find_loss(output.loss), np.column_stack(margins), Y[held_out], weights[held_out]
        )
        machines = [solution.point for solution in solutions]
        scorer, figures = _linear(request, machines) if sigma is None else _gaussian(request, machines, sigma)
        evidence = request.evidence(solutions, figures, measure="duality_gap")
        yield Fit(SupportVectorModel(scorer, calibrator, output), evidence)


def _calibration_folds(request: FitRequest[ModelSpec]) -> list[Split]:
    """As many of five folds as hold enough rows to calibrate on. A large table needs a single holdout."""
    m, splitter, seed = len(request.examples), request.splitter, request.spec.seed
    shares = request.examples.Y.mean(axis=0)
    rarest = 1 if request.task == "multiclass" else max(np.minimum(shares, 1 - shares).min(), 1 / m)
    needed = max(_ENOUGH_ROWS, _ENOUGH_RARE / rarest)
    if needed > m / 5:
        with suppress(UserError):  # There may be too few groups or moments for five folds.
            return splitter.folds(5, seed)[-math.ceil(5 * needed / m) :]
    return [splitter.holdout(min(max(needed, _MOST_HELD_OUT) / m, 1 / 5), seed)]


def _platt_scaling(loss: Loss, margins: Floats, Y: Floats, weights: Floats) -> Calibrator:
    """Without an offset the likeliest class is the SVM's own choice, so one is kept only if needed."""
    Y = doubted(loss, Y)
    plain = calibrate_by_label(loss, margins, Y, weights, 0, offsets=False)
    if loss.couples_outputs:
        return plain
    shifted = calibrate_by_label(loss, margins, Y, weights, 0)
    without, with_offsets = (weights * loss.evaluate(each.scores(margins), Y)[0] for each in (plain, shifted))
    needed = (without - with_offsets).sum(axis=0) > 1  # What AIC charges for a parameter.
    return Calibrator(np.where(needed, shifted.slopes, plain.slopes), needed * shifted.offsets)


def _kernel(examples: Examples, sigma: float | None) -> Kernel:
    X = examples.X
    if examples.sparse:
        return LinearKernel(X)
    require_memory(3 * X.nbytes, f"An SVM on {len(X):,} rows", "Use model=logistic or model=softmax.")
    # The intercept absorbs the centring, and the solvers get a better conditioned problem.
    return LinearKernel(X - examples.mean) if sigma is None else GaussianKernel(X, sigma)


def _fit_output(
    request: FitRequest[ModelSpec], objective: HingeObjective, folds: list[Split], column: int
) -> tuple[Solution[Machine], Floats]:
    """The machine for all rows, and each fold's margins under a machine that never saw that fold."""
    settings, margins, outputs = request.settings(), [], request.examples.Y.shape[1]
    start = empty = Machine(np.zeros(len(objective.signs)), np.zeros(len(objective.signs)))
    share = np.mean(objective.signs > 0)
    huddled = request.task != "multiclass" and min(share, 1 - share) < _RARE
    rough = replace(settings, tol=_FINE_GAP if huddled else _ROUGH_GAP)
    for train, held_out in folds:
        weights = np.zeros(len(objective.signs))
        weights[train] = objective.row_weights[train]
        start = _solve(request, replace(objective, row_weights=weights), empty, rough).point
        margins.append(start.scores[held_out] + start.intercept)

    def watch(iteration: int, machine: Machine) -> None:
        request.on_step(column * settings.max_iter + iteration, outputs * settings.max_iter)

    # The last fold's machine is most of the way to the final one, so little of its work is lost.
    return _solve(request, objective, start, settings, watch), np.concatenate(margins)


def _solve(
    request: FitRequest[ModelSpec],
    objective: HingeObjective,
    start: Machine,
    settings: Settings,
    watch: Watch[Machine] | None = None,
) -> Solution[Machine]:
    signs = objective.signs[objective.row_weights > 0]
    if len(signs) == 0 or (signs == signs[0]).all():  # With one class, the intercept alone has no loss.
        nothing = np.zeros_like(start.beta)
        return Solution(Machine(nothing, nothing, float(signs[:1].sum())), "converged", [0.0], distance=0.0)
    return minimise(request.optimizer, objective, start, settings, watch)


def _linear(request: FitRequest[ModelSpec], machines: list[Machine]) -> tuple[LinearModel, dict[str, float]]:
    X, centre = request.examples.X, request.examples.mean * (not request.examples.sparse)
    W = np.column_stack([beta @ X - beta.sum() * centre if w is None else w for beta, _, _, w in machines])
    intercept = np.array([machine.intercept for machine in machines]) - centre @ W
    margins = (2 * request.examples.Y - 1) * (X @ W + intercept)
    on_or_inside_margin = int((margins < 1.001).any(axis=1).sum())
    return LinearModel(W, intercept, Output("squared")), {"support_vectors": on_or_inside_margin}


def _gaussian(
    request: FitRequest[ModelSpec], machines: list[Machine], sigma: float
) -> tuple[KernelModel, dict[str, float]]:
    beta = np.column_stack([machine.beta for machine in machines])
    support = np.flatnonzero(beta.any(axis=1))
    intercept = np.array([machine.intercept for machine in machines])
    model = KernelModel(request.examples.X[support], beta[support], intercept, sigma, support)
    return model, {"sigma": sigma, "support_vectors": len(support)}


def _fastest_linear_optimizer(task: Task, spec: ModelSpec, examples: Examples) -> str:
    if examples.sparse:
        return "augmented_lagrangian"
    return "interior_point" if examples.X.shape[1] <= _LARGEST_INTERIOR_POINT else "smo"


_family = partial(Family, tasks=CLASSIFYING, fit=fit_svm, needs_l2=True)
FAMILIES = (
    _family(
        spec=LinearSvmSpec,
        flexibility=1,
        default_optimizer=_fastest_linear_optimizer,
        offers=("hinge", "linear_hinge"),
        takes_sparse=True,
        linear=True,
    ),
    _family(
        spec=GaussianSvmSpec,
        flexibility=2,
        default_optimizer=lambda task, spec, examples: "smo",
        offers=("hinge",),
        shares_work=True,
        remedies=WithKernelWidth.remedies,
    ),
)
