"""Fitting linear, logistic, one-vs-all and softmax regression."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.models.evidence import Fit
from thetalab.models.linear import LinearModel
from thetalab.models.outputs import Output
from thetalab.models.specs import OptimizerSpec, PenaltySpec
from thetalab.models.training.job import Job, build_penalty
from thetalab.objectives.gradient_check import check_gradient
from thetalab.objectives.linear import LinearObjective
from thetalab.objectives.loss import find_loss
from thetalab.objectives.penalty import find_penalty
from thetalab.optimizers.loop import minimise

_PILOT_ROWS_PER_FEATURE, _FEWEST_PILOT_ROWS, _LEAST_STRIDE = 100, 2000, 4
# So few iterations also keep the weights small where the sample happens to be separable.
_PILOT = OptimizerSpec("lbfgs", max_iter=8, tol=1e-3)

_SEPARABLE = (
    "The classes are separable, so without a penalty no optimum exists: larger weights always cost less. "
    "Any λ > 0 gives one, such as regularization=l2 with regularization.strength=1."
)


def fit_linear(job: Job, penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    start = _first_guess(job, penalties[0])
    for penalty in penalties:
        fit, theta = _fit_from(start, job, penalty)
        yield fit
        if job.optimizer.warm_starts and fit.evidence.status == "converged":
            start = theta


def _first_guess(job: Job, penalty: PenaltySpec) -> Floats:
    """Zeros or, on a long table, a rough fit to a sample. That saves half the passes over every row."""
    (m, n), k = job.examples.X.shape, job.examples.Y.shape[1]
    zeros, stride = np.zeros((1 + n) * k), m // max(_PILOT_ROWS_PER_FEATURE * n, _FEWEST_PILOT_ROWS)
    if stride < _LEAST_STRIDE or job.task == "regression" or not job.optimizer.warm_starts:
        return zeros
    sample = job.examples.take(np.arange(0, m, stride))
    if ((sample.variance > 0) & (sample.variance < job.examples.variance / 4)).any():
        return zeros  # It missed some column's far values, on which its weights could be wildly wrong.
    pilot = replace(job, examples=sample, optimizer_spec=_PILOT, on_step=lambda done, most: None)
    return _fit_from(zeros, pilot, penalty if find_penalty(penalty.name).SMOOTH else PenaltySpec())[1]


def _fit_from(start: Floats, job: Job, penalty: PenaltySpec) -> tuple[Fit, Floats]:
    output = Output.for_task(job.task, independent=job.model.name == "one_vs_all", loss=job.model.loss)
    objective = LinearObjective(job.examples, find_loss(output.loss), build_penalty(penalty))
    figures = {}
    if job.model.check_gradient:
        figures["gradient_check_error"] = check_gradient(objective, start, job.model.seed)
    settings, path = job.settings(), []

    def watch(iteration: int, theta: Floats) -> None:
        job.on_step(iteration, settings.max_iter)
        if job.task == "regression" and objective.shape == (2, 1):
            path.append(theta)

    solution = minimise(job.optimizer, objective, start, settings, watch)
    Theta = solution.point.reshape(objective.shape)
    model = LinearModel(Theta[1:], Theta[0], output)
    if not find_penalty(penalty.name).SMOOTH:
        figures["nonzero_weights"] = int(np.count_nonzero(model.weights))
    evidence = replace(job.evidence([solution], figures), path=np.array(path) if path else None)
    if penalty.absent and solution.status != "diverged" and _separates(model, job):
        status = "stalled" if solution.status == "converged" else solution.status
        evidence = replace(evidence, status=status, notes=(_SEPARABLE,))
    return Fit(model, evidence), solution.point


def _separates(model: LinearModel, job: Job) -> bool:
    """Whether a plane parts some class from the rest without a mistake."""
    if job.task == "regression":
        return False
    Z, members = model.scores(job.examples.X), job.examples.Y > 0.5
    present = members.any(axis=0) & ~members.all(axis=0)
    if model.output.loss != "softmax":
        return bool((((Z > 0) == members).all(axis=0) & present).any())
    # A class can win all its rows at a finite optimum while others overlap, but not with certainty.
    certain = (np.abs(model.output.predict(Z) - members) < 1e-3).all(axis=0)
    return bool((certain & present).any() or (Z.argmax(axis=1) == members.argmax(axis=1)).all())
