"""Least squares in one step: the solution of (XᵀX + λI) W = XᵀY, with X and Y centred.

Forming XᵀX is fast, but squares the condition number. Where that would cost too many digits, the same
solution comes from an orthogonal factorization of X. Nothing is ever inverted.
"""

from collections.abc import Iterator
from itertools import repeat

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.base.memory import require_memory
from thetalab.objectives import Examples, KernelLeastSquares, Objective
from thetalab.optimizers.curvature import exceeds
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

# Rounding is 1e-16 of each column's sum of squares, so eigenvalues above this share keep 9 digits.
_SAFE_SHARE = 1e-7
# Below this share, a small weight beside large ones can lose several more, and is worth refining.
_REFINED_SHARE = 1e-5


def _solve_tall(examples: Examples, ridge: float) -> Iterate[Floats]:
    m, n = examples.X.shape
    gram, cross, target_squares = examples.products
    squares = np.abs(gram.diagonal() + m * examples.centre**2) + ridge
    system = gram + ridge * np.eye(n)
    well_conditioned = exceeds(system, _REFINED_SHARE * squares)
    if well_conditioned or exceeds(system, _SAFE_SHARE * squares):
        W = np.linalg.solve(system, cross)
        if not well_conditioned:
            W -= np.linalg.solve(system, _exact_slopes(examples, W, ridge))
        twice_total = max(target_squares - float(np.vdot(W, cross)), 0)
    else:
        # The penalty is n more rows, √λ · I, with targets of 0.
        rows = np.vstack([examples.triangle, np.sqrt(ridge) * np.eye(n, examples.triangle.shape[1])])
        norms = np.sqrt(np.where(squares > 0, squares, 1))
        W = _least_norm(rows[:, :n] / norms, rows[:, n:], ridge=0, noise=1e-14) / norms[:, None]
        twice_total = float(np.sum((rows[:, :n] @ W - rows[:, n:]) ** 2))
    return _linear_step(examples, W, twice_total, system @ W - cross, squares)


def _exact_slopes(examples: Examples, W: Floats, ridge: float) -> Floats:
    """m∇J from the rows themselves, which still hold the digits that XᵀX lost."""
    errors = examples.X @ W - (examples.Y - examples.target_centre) - examples.centre @ W
    errors *= len(examples) * examples.shares[:, None]
    slopes: Floats = examples.X.T @ errors - np.outer(examples.centre, errors.sum(axis=0))
    return slopes + ridge * W


def _solve_wide(examples: Examples, ridge: float) -> Iterate[Floats]:
    """With more features than rows, W = Xᵀ(XXᵀ + λI)⁻¹Y is the smaller system."""
    X, Y = examples.weigh(examples.X - examples.centre), examples.weigh(examples.Y - examples.target_centre)
    system = X @ X.T + ridge * np.eye(len(X))
    if exceeds(system, _SAFE_SHARE * system.diagonal()):
        W = X.T @ np.linalg.solve(system, Y)
    else:
        W = _least_norm(X, Y, ridge, noise=1e-14 * float(np.linalg.norm(examples.X)))
    errors = X @ W - Y
    twice_total = float(np.vdot(errors, errors) + ridge * np.vdot(W, W))
    squares = np.einsum("ij,ij->j", examples.X, examples.X) + ridge
    return _linear_step(examples, W, twice_total, X.T @ errors + ridge * W, squares)


def _least_norm(X: Floats, Y: Floats, ridge: float, noise: float) -> Floats:
    """Ridge by the singular value decomposition. Directions no larger than `noise` get no weight."""
    U, singular, Vt = np.linalg.svd(X, full_matrices=False)
    gains = np.divide(singular, singular**2 + ridge, out=np.zeros_like(singular), where=singular > noise)
    W: Floats = Vt.T @ (gains[:, None] * (U.T @ Y))
    return W


def _linear_step(
    examples: Examples, W: Floats, twice_total: float, slopes: Floats, squares: Floats
) -> Iterate[Floats]:
    """`twice_total` is 2mJ, `slopes` m∇J, and `squares` each feature's Σ x² + λ."""
    m = len(examples)
    theta = np.vstack([examples.target_centre - examples.centre @ W, W]).ravel()
    standard = slopes / np.sqrt(m * np.where(squares > 0, squares, 1))[:, None]
    distance = float(np.abs(standard).max(initial=0)) / examples.target_scale
    return Iterate(theta, twice_total / (2 * m), distance, settled=True)


def _solve_kernel(objective: KernelLeastSquares) -> Iterate[Floats]:
    """(K + λ / repeats) A = Y − b, where the unpenalised b makes each column of A sum to 0."""
    from scipy.linalg import cho_factor, cho_solve

    examples, K, ridge = objective.examples, objective.kernel_matrix, objective.ridge
    system, Y = K.copy(), examples.Y - examples.target_centre
    repeats = len(Y) * examples.shares[:, None]
    np.fill_diagonal(system, K.diagonal() + ridge / repeats[:, 0])
    try:
        # The transpose is the same matrix, in the memory order that LAPACK can overwrite.
        factor = cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    except np.linalg.LinAlgError:
        raise UserError(
            f"With λ = {ridge:g} the kernel matrix is singular. Raise regularization.strength."
        ) from None
    solved = cho_solve(factor, np.column_stack([np.ones(len(Y)), Y]), check_finite=False)
    for_ones, for_targets = solved[:, :1], solved[:, 1:]
    offset = examples.fit_intercept * for_targets.sum(axis=0) / for_ones.sum()
    A = for_targets - for_ones * offset
    fitted = K @ A
    errors = fitted + offset - Y
    cost = float(np.vdot(errors, repeats * errors) + ridge * np.vdot(A, fitted)) / (2 * len(Y))
    distance = float(np.abs(repeats * errors + ridge * A).max()) / examples.target_scale
    return Iterate(np.vstack([examples.target_centre + offset, A]).ravel(), cost, distance, settled=True)


def steps(
    objective: Objective | KernelLeastSquares, start: Floats, settings: Settings
) -> Iterator[Iterate[Floats]]:
    examples = objective.examples
    m, n = examples.X.shape
    cost_at_zero = float(np.vdot(examples.Y, examples.shares[:, None] * examples.Y)) / 2
    yield Iterate(np.zeros_like(start), cost_at_zero, distance=np.inf)
    if isinstance(objective, KernelLeastSquares):
        yield from repeat(_solve_kernel(objective))
    else:
        require_memory(40 * n * min(m, n), f"The normal equation for {n:,} features", "Use optimizer=lbfgs.")
        yield from repeat((_solve_tall if m > n else _solve_wide)(examples, objective.penalty.ridge))


OPTIMIZER = Optimizer(steps, "least_squares", Settings(max_iter=1), reads=(), warm_starts=True)
