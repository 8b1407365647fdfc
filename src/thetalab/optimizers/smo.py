"""Sequential minimal optimization of an SVM's dual, a working set at a time.

The dual's slope along βᵢ is the residual rᵢ = yᵢ − (Kβ)ᵢ. Since Σ β stays 0, a move raises one β and
lowers another, and it gains whenever the first has the larger residual. At the optimum no such pair is
left, and the residual at which the two groups meet is the intercept.

An iteration picks the few hundred rows that break that condition most, moves pairs among them, and
then updates every row's score at once. So the whole kernel matrix is never needed.
"""

from collections.abc import Iterator

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.objectives import HingeObjective, Machine
from thetalab.optimizers.optimizer import Iterate, Optimizer, Settings

_WORKING_SET = 512
# Solving a working set exactly is wasted while the rows outside it are still wrong.
_INNER_REDUCTION, _MOVES_PER_ROW = 0.1, 4
# With this many rows between their bounds, the dual is nearly one large linear system. Working sets twice
# as large, and moves that overshoot (successive over-relaxation), then take fewer passes over it.
_MANY_FREE, _OVERSHOOT = 4000, 1.3
_SMALLEST_VIOLATION = 1e-9


def _inverse_distances(K: Floats) -> Floats:
    """1 / ‖xᵢ − xⱼ‖ in the kernel's feature space, finite even for twins."""
    squares = K.diagonal() + (1e-6 * K.diagonal().mean() + 1e-30)
    matrix = -2 * K
    matrix += squares
    matrix += squares[:, None]
    np.sqrt(np.abs(matrix, out=matrix), out=matrix)
    np.divide(1, matrix, out=matrix)
    return matrix


def _move_pairs(K: Floats, residuals: Floats, beta: Floats, lower: Floats, upper: Floats) -> Floats:
    """The working set's new β. This is the hot loop, so it works in place and on Python floats."""
    # A pair's move is (rᵢ − rⱼ) / ‖xᵢ − xⱼ‖², and gains the square of (rᵢ − rⱼ) / ‖xᵢ − xⱼ‖.
    nearness = _inverse_distances(K)
    # Adding these hides the rows that have no room to rise, or to fall.
    cannot_rise = np.where(beta < upper, 0, -np.inf).astype(K.dtype)
    cannot_fall = np.where(beta > lower, 0, np.inf).astype(K.dtype)
    r, scratch = residuals.astype(K.dtype), np.empty(len(K), K.dtype)
    enough = _INNER_REDUCTION * float((r + cannot_rise).max() - (r + cannot_fall).min())
    values, least, most = beta.tolist(), lower.tolist(), upper.tolist()

    for move in range(_MOVES_PER_ROW * max(len(K), _WORKING_SET)):
        i = np.add(r, cannot_rise, scratch).argmax()
        highest = scratch.item(i)
        np.add(r, cannot_fall, scratch)
        if move % 8 == 0 and highest - scratch.item(scratch.argmin()) <= enough:
            break
        np.subtract(highest, scratch, scratch)
        j = np.multiply(scratch, nearness[i], scratch).argmax()
        if scratch.item(j) <= 0:
            break
        headroom, legroom = most[i] - values[i], values[j] - least[j]
        size = min(scratch.item(j) * nearness.item(i, j), headroom, legroom)
        values[i] = most[i] if size == headroom else values[i] + size
        values[j] = least[j] if size == legroom else values[j] - size
        cannot_rise[i], cannot_fall[i] = -np.inf if size == headroom else 0, 0
        cannot_rise[j], cannot_fall[j] = 0, np.inf if size == legroom else 0
        np.subtract(K[j], K[i], scratch)
        r += np.multiply(scratch, size, scratch)
    return np.array(values)


def _overshoot(
    K: Floats, residuals: Floats, beta: Floats, solved: Floats, lower: Floats, upper: Floats
) -> Floats:
    """A point beyond `solved`, within the bounds and with the same Σ β, if it keeps half of the gain."""
    beyond = (beta + _OVERSHOOT * (solved - beta)).clip(lower, upper)
    excess = float((beyond - solved).sum())
    room = np.where(solved != beta, np.minimum(beyond - lower, upper - beyond), 0)
    if room.sum() <= abs(excess):
        return solved
    beyond -= excess * room / room.sum()
    far, near = (move @ (residuals - K @ move.astype(K.dtype) / 2) for move in (beyond - beta, solved - beta))
    return beyond if far > near / 2 else solved


def _largest(values: Floats, count: int) -> Ints:
    rows = np.flatnonzero(values > -np.inf)
    return rows if len(rows) <= count else rows[np.argpartition(values[rows], -count)[-count:]]


def steps(objective: HingeObjective, start: Machine, settings: Settings) -> Iterator[Iterate[Machine]]:
    (lower, upper), beta, scores = objective.bounds, start.beta, start.scores
    kept: Ints = np.empty(0, int)
    while True:
        residuals = objective.signs - scores
        rising = np.where(beta < upper, residuals, -np.inf)
        falling = np.where(beta > lower, residuals, np.inf)
        free = (beta > lower) & (beta < upper)
        highest, lowest = rising.max(), falling.min()
        machine = Machine(
            beta, scores, float(residuals[free].mean() if free.any() else (highest + lowest) / 2)
        )
        norm = float(beta @ scores)
        cost, gap = objective.cost_and_gap(machine, norm, norm)
        yield Iterate(machine, cost, gap, gap <= settings.tol or highest - lowest < _SMALLEST_VIOLATION)

        crowded = np.count_nonzero(free) > _MANY_FREE
        size = _WORKING_SET * (2 if crowded else 1)
        # Free rows from the last set stay, or successive sets would undo each other's work.
        kept = kept[free[kept]][: size // 2]
        rising[kept], falling[kept] = -np.inf, np.inf
        each = (size - len(kept)) // 2
        fresh = np.union1d(_largest(rising, each), _largest(-falling, each))
        rows = np.concatenate([fresh, kept]) if len(beta) > size else np.flatnonzero(lower < upper)

        centred = residuals[rows] - machine.intercept  # Small numbers keep their digits in float32.
        K, limits = objective.kernel.block(rows), (lower[rows], upper[rows])
        solved = _move_pairs(K, centred, beta[rows], *limits)
        if crowded:
            solved = _overshoot(K, centred, beta[rows], solved, *limits)
        change = solved - beta[rows]
        kept = rows[change != 0]
        scores = scores + objective.kernel.combine(kept, change[change != 0])
        beta = beta.copy()
        beta[rows] = solved


OPTIMIZER = Optimizer(
    steps, "hinge", Settings(max_iter=1000, tol=1e-4), near_enough=1e-3, warm_starts=True, takes_sparse=True
)
