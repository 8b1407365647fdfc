"""A recursive feature machine (Radhakrishnan et al., 2024): kernel ridge that learns its own distance.

    hypothesis   h(x) = b + Σ aᵢ K(xᵢ, x), with the Laplace kernel K(u, v) = exp(−‖(u − v) T‖)
    cost         J = (1/2m) (Σ (h(x) − y)² + ridge · aᵀKa), which is least where (K + ridge · I) a = y − b
    gradient     ∇h(x) with respect to x. Each round sets T Tᵀ to the mean of ∇h ∇hᵀ over the rows, which
                 stretches the directions in which h changes and shrinks the idle ones

Classes are fitted as 0/1 targets, and the estimates are then calibrated.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import ModelSpec, PenaltySpec
from thetalab.models.support.calibration import Calibrator, calibrate, doubted
from thetalab.models.support.cells import Cells
from thetalab.models.support.evidence import Fit
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.values import not_negative, positive, whole
from thetalab.objectives import Examples, find_loss, row_blocks

# Added to each squared distance. It rounds off the kernel's peak, where float32 would give noise.
ROUNDING = 1e-5
_FIRST_RIDGE, _RIDGE_STEP = 0.03, 6
_HOLDOUT, _MOST_HELD, _MOST_GRADIENTS = 0.2, 1500, 6
# On few rows, the calibration takes the estimates at their word.
_PULL = 0.05

# The hypothesis


def _as_columns(points: Floats) -> Floats:
    """[v, 1, ‖v‖²] for each point v, so that one matrix product gives every squared distance."""
    squares = np.square(points).sum(axis=1, keepdims=True)
    return np.concatenate([points, np.ones_like(squares), squares], axis=1).T


def distances(points: Floats, columns: Floats) -> Floats:
    norms = np.square(points).sum(axis=1, keepdims=True)
    squares: Floats = np.concatenate([-2 * points, norms + ROUNDING, np.ones_like(norms)], axis=1) @ columns
    np.sqrt(np.abs(squares, out=squares), out=squares)
    return squares


def laplace_kernel(points: Floats, columns: Floats) -> Floats:
    K = np.empty((len(points), columns.shape[1]), points.dtype)
    for rows in row_blocks(*K.shape, 2**19):
        D = distances(points[rows], columns)
        np.exp(np.negative(D, out=D), out=K[rows])
    return K


def _kernel(points: Floats) -> Floats:
    return laplace_kernel(points, _as_columns(points))


def calibration_terms(P: Floats) -> tuple[Floats, Floats]:
    """Estimates of 0/1 targets may lie outside [0, 1], so their logit is rounded off to take any value."""
    return np.arcsinh(10 * P) - np.arcsinh(10 * (1 - P)), P


@stored
@dataclass(frozen=True)
class FeatureMachineModel(Model):
    centre: Floats
    transform: Floats
    """T, (n, directions)."""
    landmarks: Floats
    """The training rows, centred and transformed."""
    coefficients: Floats
    """In units of `factor`."""
    factor: Floats
    intercept: Floats
    calibrator: Calibrator | None
    output: Output
    cells: Cells | None = None
    """With these, a row is predicted from the landmarks of its own cell alone."""

    @cached_property
    def _columns(self) -> Floats:
        return np.ascontiguousarray(_as_columns(self.landmarks.astype(np.float64)))

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.intercept)))
        points, cells = (X - self.centre) @ self.transform, self.cells
        homes = cells.home(points) if cells else np.zeros(len(X), int)
        ends = [0, *(cells.ends if cells else [len(self.landmarks)])]
        for cell in np.flatnonzero(np.bincount(homes)):
            own, at_home = slice(ends[cell], ends[cell + 1]), np.flatnonzero(homes == cell)
            coefficients = self.coefficients[own].astype(np.float64)
            for rows in row_blocks(len(at_home), own.stop - own.start, 2**17):
                K = distances(points[at_home[rows]], self._columns[:, own])
                Z[at_home[rows]] = np.exp(np.negative(K, out=K), out=K) @ coefficients
        Z = Z * self.factor + self.intercept
        return Z if self.calibrator is None else self.calibrator.scores(*calibration_terms(Z))


# The cost and its gradient


def solve(K: Floats, examples: Examples, ridge: float, held_out: int = 0) -> tuple[Floats, Floats]:
    """The coefficients, and the estimates of the last `held_out` rows from the other rows alone.

    With K + ridge · I = L Lᵀ, those estimates are a block of L times L⁻¹ y, so they cost next to nothing.
    """
    from scipy.linalg import LinAlgError, cholesky, solve_triangular

    system, repeats = K.copy(), 1 if examples.repeats is None else np.maximum(examples.repeats, 1e-12)
    np.fill_diagonal(system, math.exp(-(ROUNDING**0.5)) + ridge / repeats)
    try:
        L = cholesky(system.T, lower=True, overwrite_a=True, check_finite=False)
    except LinAlgError:  # Among rows that are nearly the same, rounding can outweigh a small ridge.
        return solve(K, examples, 10 * ridge, held_out)
    whitened = solve_triangular(L, examples.Y, lower=True, check_finite=False)
    coefficients = solve_triangular(L, whitened, lower=True, trans="T", check_finite=False)
    others = len(K) - held_out
    return coefficients, L[others:, :others] @ whitened[:others]


def gradient_outer_product(X: Floats, transform: Floats, coefficients: Floats) -> Floats:
    """Σ ∇h ∇hᵀ over the rows and the outputs, where ∇h(x) = Σ aᵢ K(xᵢ, x) (xᵢ − x) T Tᵀ / distance."""
    points = X @ transform
    D = distances(points, _as_columns(points))
    pulls = np.exp(-D)
    pulls /= np.maximum(D, ROUNDING**0.5, out=D)
    np.fill_diagonal(pulls, 0)
    total = np.zeros((transform.shape[1],) * 2, X.dtype)
    for a in coefficients.T[:, :, None]:
        gradients = pulls @ (a * points) - (pulls @ a) * points
        total += gradients.T @ gradients
    return transform @ total @ transform.T


# The fit


@dataclass(frozen=True)
class FeatureMachineSpec(ModelSpec):
    name: str = "feature_machine"
    rounds: int = whole(4, least=0)
    """How often the distance is learned anew. The round that does best on held-out rows is kept."""
    max_rows: int = whole(25_000)
    """The most rows that the model is made of. A longer table is sampled."""
    cell_rows: int = whole(2500, least=10)
    """The most rows of one kernel. More are cut into overlapping cells, each with its own."""
    max_rows_per_round: int = whole(1500)
    directions: int = whole(64)
    """The most directions in which distance is measured."""
    diagonal: float = not_negative(0.9, most=1)
    """How far the mean of ∇h ∇hᵀ is drawn to its diagonal, which weighs columns and does not mix them."""
    width: float = positive(3.0)
    """The kernel's width, in typical distances between two rows."""


def fit_feature_machine(
    request: FitRequest[FeatureMachineSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    spec, splitter, output = request.spec, request.splitter, Output.for_task(request.task)
    train, held_out = request.holdout(_HOLDOUT)
    # A long table is sampled, and both sides keep their shares.
    most_held = min(_MOST_HELD, math.ceil(spec.max_rows * len(held_out) / len(request.examples)))
    held_out = held_out[splitter.take(held_out).sample(most_held, spec.seed)]
    train = train[splitter.take(train).sample(max(spec.max_rows - len(held_out), 1), spec.seed)]
    sample = request.examples.take(chosen := np.concatenate([train, held_out]))
    (m, n), held = sample.X.shape, slice(len(train), None)
    require_memory(
        4 * 4 * min(m, spec.cell_rows) ** 2 + 4 * 8 * n * n,
        f"A feature machine on {m:,} rows of {n:,} features",
        "Lower model.cell_rows, or use model=boosted_trees.",
    )
    # Centred, and in units that suit float32.
    X, mean = sample.X - sample.mean, sample.target_centre
    x_unit, y_unit = float(np.abs(X).max(initial=0)) or 1.0, np.ones_like(mean)
    if request.task == "regression":
        y_unit = np.sqrt(sample.shares @ (sample.Y - mean) ** 2)
    Y = (sample.Y - mean) / np.where(y_unit > 0, y_unit, 1)
    scaled = replace(sample, X=X / x_unit, Y=Y).astype(np.float32)
    learning = scaled.take(splitter.take(train).sample(spec.max_rows_per_round, spec.seed))

    for penalty in penalties:
        transform, ridge, costs = _learn_distance(request, learning, scaled.take(held), penalty.strength)
        solved = _solve_in_cells(scaled, transform, ridge, len(held_out), spec.cell_rows)
        estimates = solved.estimates
        if len(held_out) and request.in_time:
            # The held-out rows are the latest, and may show that a column matters which never did before.
            rows = scaled.take(splitter.take(chosen).sample(spec.max_rows_per_round, spec.seed))
            transform = _transform(np.eye(n, dtype=np.float32), rows.X, spec)
            for number in range(np.argmin(costs)):
                coefficients, _ = solve(_kernel(rows.X @ transform), rows, ridge)
                transform = _next_transform(spec, rows, transform, coefficients, number)
            solved = _solve_in_cells(scaled, transform, ridge, 0, spec.cell_rows)
        calibrator = None
        if request.task != "regression":
            loss, weights = find_loss(output.loss), m * sample.shares[held, None]
            terms = np.array(calibration_terms(estimates + mean))
            calibrator = calibrate(loss, terms, doubted(loss, sample.Y[held]), weights, _PULL)
        T, (landmarks, coefficients, cells, _) = transform.astype(np.float64) / x_unit, solved
        model = FeatureMachineModel(
            sample.mean, T, landmarks, coefficients, y_unit, mean, calibrator, output, cells
        )
        yield Fit(model, request.own_evidence("completed", costs, ridge=ridge, landmarks=m))


class _Solved(NamedTuple):
    landmarks: Floats
    coefficients: Floats
    cells: Cells | None
    estimates: Floats
    """Of the held-out rows, which come last, from the other rows alone."""


def _solve_in_cells(rows: Examples, transform: Floats, ridge: float, held_out: int, most: int) -> _Solved:
    points, first_held = rows.X @ transform, len(rows) - held_out
    cells, members = Cells.of(points, most)
    homes, coefficients, estimates = cells.home(points), [], np.zeros_like(rows.Y)
    for cell, own in enumerate(members):
        held = own[own >= first_held]
        found, own_estimates = solve(_kernel(points[own]), rows.take(own), ridge, len(held))
        coefficients.append(found)
        estimates[held[homes[held] == cell]] = own_estimates[homes[held] == cell]
    landmarks = points[np.concatenate(members)]
    return _Solved(
        landmarks, np.vstack(coefficients), cells if len(members) > 1 else None, estimates[first_held:]
    )


def _learn_distance(
    request: FitRequest[FeatureMachineSpec], kept: Examples, held: Examples, strength: float
) -> tuple[Floats, float, list[float]]:
    """The T and the ridge of the best round, and each round's cost on the held-out rows."""
    spec = request.spec
    transform = _transform(np.eye(kept.X.shape[1], dtype=np.float32), kept.X, spec)
    ridge = strength * _FIRST_RIDGE
    if not len(held):
        return transform, ridge, [float(np.square(kept.Y).sum()) / (2 * len(kept))]

    rounds = []
    for number in range(spec.rounds + 1):
        points = kept.X @ transform
        K, K_held = _kernel(points), laplace_kernel(held.X @ transform, _as_columns(points))
        # Each ridge takes a factorization, so its neighbours are tried in every other round only.
        ridges = [ridge] if number % 2 else [ridge, ridge * _RIDGE_STEP, ridge / _RIDGE_STEP]
        tried = {each: solve(K, kept, each)[0] for each in ridges}
        costs = {
            each: find_loss("squared").mean(K_held @ coefficients, held.Y, held.row_weights)[0]
            for each, coefficients in tried.items()
        }
        ridge = min(costs, key=costs.__getitem__)
        rounds.append((costs[ridge], ridge, transform))
        request.on_step(number, spec.rounds + 1)
        if number < spec.rounds:
            transform = _next_transform(spec, kept, transform, tried[ridge], number)
    _, ridge, transform = min(rounds, key=lambda each: each[0])
    return transform, ridge, [cost for cost, _, _ in rounds]


def _next_transform(spec: FeatureMachineSpec, rows: Examples, T: Floats, a: Floats, number: int) -> Floats:
    if (k := a.shape[1]) > _MOST_GRADIENTS:  # Random mixtures of the outputs have the same mean product.
        a = a @ np.random.default_rng([spec.seed, number]).standard_normal((k, _MOST_GRADIENTS), np.float32)
    return _transform(gradient_outer_product(rows.X, T, a), rows.X, spec)


def _transform(outer_product: Floats, X: Floats, spec: FeatureMachineSpec) -> Floats:
    """T, in the directions along which the rows then vary most, and scaled to the kernel's width."""
    M = outer_product.astype(np.float64) / (outer_product.max(initial=0) or 1)
    # The small term keeps M positive definite in spite of float32's rounding.
    M = (1 - spec.diagonal) * M + np.diag(spec.diagonal * M.diagonal() + 1e-6 * max(M.trace(), 1))
    root = np.linalg.cholesky(M).astype(np.float32)
    if len(root) > spec.directions:
        points = X @ root
        root = root @ np.linalg.eigh(points.T @ points).eigenvectors[:, -spec.directions :]
    typical_distance = math.sqrt(2 * (X @ root).var(axis=0).sum())
    return root / (spec.width * typical_distance or 1)


def _remedies(spec: FeatureMachineSpec, features: int, z_scored: bool) -> Iterator[Remedy]:
    yield Remedy("high_bias", "Learn the distance for longer.", {"model.rounds": spec.rounds + 2})
    if spec.diagonal < 1:
        yield Remedy("high_variance", "Weigh the columns without mixing them.", {"model.diagonal": 1.0})


FAMILIES = (
    Family(
        spec=FeatureMachineSpec,
        tasks=EVERY_TASK,
        fit=fit_feature_machine,
        flexibility=2.2,
        default_optimizer=lambda task, spec, examples: "agop",
        needs_l2=True,
        turns_back=True,
        size=lambda spec: spec.max_rows,
        remedies=_remedies,
    ),
)
