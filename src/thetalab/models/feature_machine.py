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

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.models.families import EVERY_TASK, Family, Remedy
from thetalab.models.specs import ModelSpec, PenaltySpec
from thetalab.models.support.calibration import Calibrator, calibrate, doubted
from thetalab.models.support.evidence import Evidence, Fit
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.values import require_positive, require_share, require_whole
from thetalab.objectives.examples import Examples, row_blocks
from thetalab.objectives.loss import find_loss

# Added to each squared distance. It rounds off the kernel's peak, where float32 would give noise.
_ROUNDING = 1e-5
_FIRST_RIDGE, _RIDGE_STEP = 0.03, 6
_HOLDOUT, _MOST_HELD, _MOST_GRADIENTS = 0.2, 1500, 6
# On few rows, the calibration takes the estimates at their word.
_PULL = 0.05

# The hypothesis


def _as_rows(points: Floats) -> Floats:
    squares = np.square(points).sum(axis=1, keepdims=True)
    return np.concatenate([-2 * points, squares + _ROUNDING, np.ones_like(squares)], axis=1)


def _as_columns(points: Floats) -> Floats:
    """Such that `_as_rows(U) @ _as_columns(V)` holds every squared distance, from one matrix product."""
    squares = np.square(points).sum(axis=1, keepdims=True)
    return np.concatenate([points, np.ones_like(squares), squares], axis=1).T


def distances(points: Floats, columns: Floats) -> Floats:
    squares = _as_rows(points) @ columns
    np.sqrt(np.abs(squares, out=squares), out=squares)
    return squares


def laplace_kernel(points: Floats, columns: Floats) -> Floats:
    K = np.empty((len(points), columns.shape[1]), points.dtype)
    for rows in row_blocks(*K.shape, 2**19):
        D = distances(points[rows], columns)
        np.exp(np.negative(D, out=D), out=K[rows])
    return K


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

    @cached_property
    def _columns(self) -> Floats:
        return _as_columns(self.landmarks.astype(np.float64))

    def scores(self, X: Floats) -> Floats:
        Z = np.empty((len(X), len(self.intercept)))
        for rows in row_blocks(len(X), len(self.landmarks), 2**18):
            K = laplace_kernel((X[rows] - self.centre) @ self.transform, self._columns)
            Z[rows] = K @ self.coefficients * self.factor + self.intercept
        return Z if self.calibrator is None else self.calibrator.scores(*calibration_terms(Z))


# The cost and its gradient


def solve(K: Floats, examples: Examples, ridge: float, held_out: int = 0) -> tuple[Floats, Floats]:
    """The coefficients, and the estimates of the last `held_out` rows from the other rows alone.

    With K + ridge · I = L Lᵀ, those estimates are a block of L times L⁻¹ y, so they cost next to nothing.
    """
    from scipy.linalg import LinAlgError, cholesky, solve_triangular

    system, repeats = K.copy(), 1 if examples.repeats is None else np.maximum(examples.repeats, 1e-12)
    np.fill_diagonal(system, math.exp(-(_ROUNDING**0.5)) + ridge / repeats)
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
    pulls /= np.maximum(D, _ROUNDING**0.5, out=D)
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
    rounds: int = 4
    """How often the distance is learned anew. The round that does best on held-out rows is kept."""
    max_rows: int = 4000
    """The most rows that the model is made of. A longer table is sampled."""
    max_rows_per_round: int = 1500
    directions: int = 64
    """The most directions in which distance is measured."""
    diagonal: float = 0.9
    """How far the mean of ∇h ∇hᵀ is drawn to its diagonal, which weighs columns and does not mix them."""
    width: float = 3.0
    """The kernel's width, in typical distances between two rows."""

    def __post_init__(self) -> None:
        super().__post_init__()
        require_whole("model.rounds", self.rounds, least=0)
        for key in ("max_rows", "max_rows_per_round", "directions"):
            require_whole(f"model.{key}", getattr(self, key))
        require_share("model.diagonal", self.diagonal)
        require_positive("model.width", self.width)


def fit_feature_machine(
    request: FitRequest[FeatureMachineSpec], penalties: Sequence[PenaltySpec]
) -> Iterator[Fit]:
    spec, output = request.spec, Output.for_task(request.task)
    train, held_out = request.holdout(_HOLDOUT)

    def some(rows: Ints, most: int) -> Ints:
        return rows[request.splitter.take(rows).sample(most, spec.seed)]

    held_out = some(
        held_out, min(_MOST_HELD, math.ceil(spec.max_rows * len(held_out) / len(request.examples)))
    )
    train = some(train, max(spec.max_rows - len(held_out), 1))
    sample = request.examples.take(np.concatenate([train, held_out]))
    (m, n), held = sample.X.shape, slice(len(train), None)
    require_memory(
        4 * 4 * m * m + 4 * 8 * n * n,
        f"A feature machine on {m:,} rows of {n:,} features",
        "Lower model.max_rows, or use model=boosted_trees.",
    )
    scaled, x_unit, y_unit = _standardized(request.task, sample)
    learning = scaled.take(request.splitter.take(train).sample(spec.max_rows_per_round, spec.seed))

    for penalty in penalties:
        transform, ridge, costs = _learn_distance(request, learning, scaled.take(held), penalty.strength)
        landmarks = scaled.X @ transform
        K = laplace_kernel(landmarks, _as_columns(landmarks))
        coefficients, estimates = solve(K, scaled, ridge, len(held_out))
        calibrator = None
        if request.task != "regression":
            loss, terms = (
                find_loss(output.loss),
                np.array(calibration_terms(estimates + sample.target_centre)),
            )
            calibrator = calibrate(
                loss, terms, doubted(loss, sample.Y[held]), m * sample.shares[held, None], _PULL
            )
        model = FeatureMachineModel(
            centre=sample.mean,
            transform=transform.astype(np.float64) / x_unit,
            landmarks=landmarks,
            coefficients=coefficients,
            factor=y_unit,
            intercept=sample.target_centre,
            calibrator=calibrator,
            output=output,
        )
        figures = {"ridge": ridge, "landmarks": float(m)}
        yield Fit(
            model, Evidence("completed", "agop", len(costs) - 1, np.array(costs), figures, stochastic=True)
        )


def _standardized(task: Task, examples: Examples) -> tuple[Examples, float, Floats]:
    """The examples centred, in float32 and in units that suit it; and those units of X and of Y."""
    X, Y = examples.X - examples.mean, examples.Y - examples.target_centre
    x_unit, y_unit = float(np.abs(X).max(initial=0)) or 1.0, np.ones(Y.shape[1])
    if task == "regression":
        y_unit = np.where(Y.any(axis=0), np.sqrt(examples.shares @ Y**2), 1)
    return replace(examples, X=X / x_unit, Y=Y / y_unit).astype(np.float32), x_unit, y_unit


def _learn_distance(
    request: FitRequest[FeatureMachineSpec], kept: Examples, held: Examples, strength: float
) -> tuple[Floats, float, list[float]]:
    """The T and the ridge of the best round, and each round's cost on the held-out rows."""
    spec, rng = request.spec, np.random.default_rng(request.spec.seed)
    transform = _transform(np.eye(kept.X.shape[1], dtype=np.float32), kept.X, spec)
    ridge = strength * _FIRST_RIDGE
    if not len(held):
        return transform, ridge, [float(np.square(kept.Y).sum()) / (2 * len(kept))]

    rounds = []
    for number in range(spec.rounds + 1):
        points = kept.X @ transform
        columns = _as_columns(points)
        K, K_held = laplace_kernel(points, columns), laplace_kernel(held.X @ transform, columns)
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
            coefficients = tried[ridge]
            if (k := coefficients.shape[1]) > _MOST_GRADIENTS:  # Random mixtures have the same mean product.
                coefficients = coefficients @ rng.standard_normal((k, _MOST_GRADIENTS), np.float32)
            transform = _transform(gradient_outer_product(kept.X, transform, coefficients), kept.X, spec)
    _, ridge, transform = min(rounds, key=lambda each: each[0])
    return transform, ridge, [cost for cost, _, _ in rounds]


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
