"""Fitting Gaussian kernel ridge regression."""

from collections.abc import Iterator, Sequence

import numpy as np

from thetalab.base.memory import require_memory
from thetalab.models.evidence import Fit
from thetalab.models.kernel import KernelModel
from thetalab.models.specs import PenaltySpec
from thetalab.models.training.job import Job
from thetalab.models.training.kernel_width import kernel_width
from thetalab.objectives.kernel_ridge import KernelRidgeObjective
from thetalab.objectives.kernels import gaussian_kernel
from thetalab.optimizers.loop import minimise


def fit_kernel_ridge(job: Job, penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    m, k = job.examples.Y.shape
    require_memory(
        2 * 8 * m * m,  # The matrix and its factor.
        f"Kernel ridge on {m:,} rows",
        "Use model=network, or model=linear with features=piecewise.",
    )
    sigma, landmarks = kernel_width(job), job.examples.X.copy()
    K = gaussian_kernel(landmarks, landmarks, sigma)
    np.fill_diagonal(K, 1)
    for penalty in penalties:
        objective = KernelRidgeObjective(job.examples, K, penalty.strength)
        solution = minimise(job.optimizer, objective, np.zeros((1 + m) * k), job.settings())
        job.on_step(1, 1)
        Theta = solution.point.reshape(1 + m, k)
        yield Fit(
            KernelModel(landmarks, Theta[1:], Theta[0], sigma), job.evidence([solution], {"sigma": sigma})
        )
