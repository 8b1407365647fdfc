"""Fitting an SVM for each output (one class against the rest), and calibrating them."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.memory import require_memory
from thetalab.models.evidence import Fit
from thetalab.models.kernel import KernelModel
from thetalab.models.linear import LinearModel
from thetalab.models.outputs import Output
from thetalab.models.specs import PenaltySpec
from thetalab.models.svm import SupportVectorModel
from thetalab.models.training.calibration import calibrate, calibration_folds
from thetalab.models.training.job import Job
from thetalab.models.training.kernel_width import kernel_width
from thetalab.objectives.hinge import HingeObjective, Machine
from thetalab.objectives.kernels import GaussianKernel, Kernel, LinearKernel
from thetalab.objectives.loss import find_loss
from thetalab.optimizers.loop import Solution, Watch, minimise
from thetalab.optimizers.optimizer import Settings

# Calibration needs only rough margins: a duality gap of this share will do. But with a rare class they
# all lie near −1, and an offset fitted to rough ones would not suit the final machine.
_ROUGH_GAP, _FINE_GAP, _RARE = 0.3, 0.001, 0.3


def fit_svm(job: Job, penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    X, Y = job.examples.X, job.examples.Y
    require_memory(3 * X.nbytes, f"An SVM on {len(X):,} rows", "Use model=logistic or model=softmax.")
    sigma = kernel_width(job) if job.model.name == "svm_gaussian" else None
    # The intercept absorbs the centring, and the solvers get a better conditioned problem.
    kernel: Kernel = LinearKernel(X - job.examples.mean) if sigma is None else GaussianKernel(X, sigma)
    weights = np.broadcast_to(1.0 if job.examples.row_weights is None else job.examples.row_weights, Y.shape)
    folds = calibration_folds(job.task, Y, job.model.seed)
    held_out, output = np.concatenate(folds), Output.for_task(job.task, independent=False)

    for penalty in penalties:
        solutions, margins = [], []
        for column in range(Y.shape[1]):
            objective = HingeObjective(kernel, 2 * Y[:, column] - 1, weights[:, column], penalty.strength)
            solution, held_out_margins = _fit_output(job, objective, folds, column)
            solutions.append(solution)
            margins.append(held_out_margins)
        slopes, offsets = calibrate(
            find_loss(output.loss), np.column_stack(margins), Y[held_out], weights[held_out]
        )
        machines = [solution.point for solution in solutions]
        scorer, figures = _linear(job, machines) if sigma is None else _gaussian(job, machines, sigma)
        evidence = job.evidence(solutions, figures, measure="duality_gap")
        yield Fit(SupportVectorModel(scorer, slopes, offsets, output), evidence)


def _fit_output(
    job: Job, objective: HingeObjective, folds: list[Ints], column: int
) -> tuple[Solution[Machine], Floats]:
    """The machine for all rows, and each fold's margins under a machine that never saw that fold."""
    settings, margins = job.settings(), []
    start = empty = Machine(np.zeros(len(objective.signs)), np.zeros(len(objective.signs)))
    share = np.mean(objective.signs > 0)
    huddled = job.task != "multiclass" and min(share, 1 - share) < _RARE
    rough = replace(settings, tol=_FINE_GAP if huddled else _ROUGH_GAP)
    for fold in folds:
        weights = objective.row_weights.copy()
        weights[fold] = 0
        start = _solve(job, replace(objective, row_weights=weights), empty, rough).point
        margins.append(start.scores[fold] + start.intercept)

    def watch(iteration: int, machine: Machine) -> None:
        job.on_step(column * settings.max_iter + iteration, job.examples.Y.shape[1] * settings.max_iter)

    # The last fold's machine is most of the way to the final one, so little of its work is lost.
    return _solve(job, objective, start, settings, watch), np.concatenate(margins)


def _solve(
    job: Job,
    objective: HingeObjective,
    start: Machine,
    settings: Settings,
    watch: Watch[Machine] | None = None,
) -> Solution[Machine]:
    signs = objective.signs[objective.row_weights > 0]
    if len(signs) == 0 or (signs == signs[0]).all():  # With one class, the intercept alone has no loss.
        nothing = np.zeros_like(start.beta)
        return Solution(Machine(nothing, nothing, float(signs[:1].sum())), "converged", [0.0], distance=0.0)
    return minimise(job.optimizer, objective, start, settings, watch)


def _linear(job: Job, machines: list[Machine]) -> tuple[LinearModel, dict[str, float]]:
    X, centre = job.examples.X, job.examples.mean
    W = np.column_stack(
        [
            each.beta @ X - each.beta.sum() * centre if each.weights is None else each.weights
            for each in machines
        ]
    )
    intercept = np.array([machine.intercept for machine in machines]) - centre @ W
    margins = (2 * job.examples.Y - 1) * (X @ W + intercept)
    on_or_inside_margin = int((margins < 1.001).any(axis=1).sum())
    return LinearModel(W, intercept, Output("squared")), {"support_vectors": on_or_inside_margin}


def _gaussian(job: Job, machines: list[Machine], sigma: float) -> tuple[KernelModel, dict[str, float]]:
    beta = np.column_stack([machine.beta for machine in machines])
    support = np.flatnonzero(beta.any(axis=1))
    intercept = np.array([machine.intercept for machine in machines])
    model = KernelModel(job.examples.X[support], beta[support], intercept, sigma, support)
    return model, {"sigma": sigma, "support_vectors": len(support)}
