"""Kernel ridge regression: least squares on Gaussian similarities to every training row.

hypothesis   h(x) = b + Σ aᵢ K(xᵢ, x), which `KernelModel` computes
cost         J = (1/2m) (Σ (h(x) − y)² + λ aᵀKa)
gradient     0 where (K + λI) a = y − b, which the normal equation solves
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from thetalab.base.memory import require_memory
from thetalab.models.families import Family
from thetalab.models.specs import PenaltySpec, WithOptionalIntercept
from thetalab.models.support.evidence import Fit
from thetalab.models.support.kernel_model import KernelModel, WithKernelWidth
from thetalab.models.support.request import FitRequest
from thetalab.objectives import KernelLeastSquares, gaussian_kernel
from thetalab.optimizers import minimise


@dataclass(frozen=True)
class KernelRidgeSpec(WithKernelWidth, WithOptionalIntercept):
    name: str = "kernel_ridge"


def fit_kernel_ridge(request: FitRequest[KernelRidgeSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    m, k = request.examples.Y.shape
    require_memory(
        2 * 8 * m * m,  # The matrix and its factor.
        f"Kernel ridge on {m:,} rows",
        "Use model=network, or model=linear with features=piecewise.",
    )
    sigma, landmarks = request.spec.width_for(request.examples), request.examples.X.copy()
    K = gaussian_kernel(landmarks, landmarks, sigma)
    np.fill_diagonal(K, 1)
    for penalty in penalties:
        objective = KernelLeastSquares(request.examples, K, penalty.strength)
        solution = minimise(request.optimizer, objective, np.zeros((1 + m) * k), request.settings())
        request.on_step(1, 1)
        Theta = solution.point.reshape(1 + m, k)
        model = KernelModel(landmarks, Theta[1:], Theta[0], sigma)
        yield Fit(model, request.evidence([solution], {"sigma": sigma}))


FAMILIES = (
    Family(
        spec=KernelRidgeSpec,
        tasks=("regression",),
        fit=fit_kernel_ridge,
        flexibility=2,
        default_optimizer=lambda task, spec, examples: "normal_equation",
        offers=("least_squares",),
        needs_l2=True,
        shares_work=True,
        remedies=WithKernelWidth.remedies,
    ),
)
