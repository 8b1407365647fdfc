"""Linear, logistic, softmax and Poisson regression. They differ only in the loss, which brings its g.

    hypothesis   hθ(x) = g(θᵀx), where g is nothing, the sigmoid, the softmax or, for counts, eᶻ
    cost         J(θ) = (1/m) Σ loss(hθ(x), y) + the penalty
    gradient     ∂J/∂θⱼ = (1/m) Σ (hθ(x) − y) xⱼ + the penalty's

θ has a column for each output. Its first row is the intercept θ₀, so X needs no column of ones.
Under a monotone constraint, each of that column's weights may take only one sign.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.models.families import CLASSIFYING, EVERY_TASK, Family
from thetalab.models.specs import OptimizerSpec, PenaltySpec, WithClassWeight, WithLoss, WithOptionalIntercept
from thetalab.models.support.evidence import Fit
from thetalab.models.support.model import Model, Output
from thetalab.models.support.request import FitRequest
from thetalab.models.support.separation import note_separation
from thetalab.objectives import (
    Examples,
    Loss,
    Matrix,
    Objective,
    Penalty,
    SignedPenalty,
    ZScoredCoordinates,
    check_gradient,
    find_loss,
    log_counts,
)
from thetalab.optimizers import minimise
from thetalab.resampling import sample

# The hypothesis


@stored
@dataclass(frozen=True)
class LinearModel(Model):
    weights: Floats
    """(n, k)"""
    intercept: Floats
    """(k,)"""
    output: Output

    def scores(self, X: Matrix) -> Floats:
        """θᵀx for each row. `predict` passes it through g."""
        Z: Floats = X @ self.weights + self.intercept
        return Z


# The cost and its gradient. `Objective.evaluate` adds the penalty to both.


class LinearObjective(Objective):
    def __init__(self, examples: Examples, loss: Loss, penalty: Penalty) -> None:
        self.shape = (1 + examples.X.shape[1], examples.Y.shape[1])
        super().__init__(examples, loss, penalty, biases=self.shape[1], size=self.shape[0] * self.shape[1])
        self.coordinates = ZScoredCoordinates(examples, penalty.ridge)

    def scores(self, theta: Floats, X: Matrix) -> Floats:
        Theta = theta.reshape(self.shape)
        Z: Floats = X @ Theta[1:] + Theta[0]
        return Z

    def block_loss(self, theta: Floats, batch: Examples) -> tuple[float, Floats]:
        losses, errors = self.loss.evaluate(self.scores(theta, batch.X), batch.Y)  # errors = hθ(x) − y
        if batch.row_weights is not None:
            losses, errors = batch.row_weights * losses, batch.row_weights * errors
        gradient = np.empty(self.shape)
        gradient[0] = errors.sum(axis=0) if batch.fit_intercept else 0
        gradient[1:] = (errors.T @ batch.X).T
        return float(losses.sum()) / len(batch), gradient.ravel() / len(batch)


# The fit


@dataclass(frozen=True)
class LinearSpec(WithLoss, WithOptionalIntercept):
    name: str = "linear"
    check_gradient: bool = False


@dataclass(frozen=True)
class LogisticSpec(WithClassWeight, LinearSpec):
    name: str = "logistic"


@dataclass(frozen=True)
class OneVsAllSpec(LogisticSpec):
    name: str = "one_vs_all"


@dataclass(frozen=True)
class SoftmaxSpec(LogisticSpec):
    name: str = "softmax"


@dataclass(frozen=True)
class AutoSpec(LogisticSpec):
    name: str = "auto"


def fit_linear(request: FitRequest[LinearSpec], penalties: Sequence[PenaltySpec]) -> Iterator[Fit]:
    if request.monotone is not None and request.task == "multiclass":
        raise UserError("Among several classes there is no one probability for training.monotone to hold.")
    if request.monotone is not None and not request.optimizer.takes_signs:
        request = _with_signed_optimizer(request)
    start = _first_guess(request, penalties[0])
    for penalty in penalties:
        fit, theta = _fit_from(start, request, penalty)
        if penalty.absent and request.task != "regression":
            fit = note_separation(fit, request.examples)
        yield fit
        if request.optimizer.warm_starts and fit.evidence.status == "converged" and not penalty.absent:
            start = theta


def _fit_from(start: Floats, request: FitRequest[LinearSpec], penalty: PenaltySpec) -> tuple[Fit, Floats]:
    spec, settings, path = request.spec, request.settings(), []
    output = Output.for_task(request.task, independent=spec.name == "one_vs_all", loss=spec.loss)
    objective = LinearObjective(request.examples, find_loss(output.loss), _signed(request, penalty.build()))
    figures = {}
    if spec.check_gradient:
        figures["gradient_check_error"] = check_gradient(objective, np.zeros_like(start), spec.seed)

    def watch(iteration: int, theta: Floats) -> None:
        request.on_step(iteration, settings.max_iter)
        if output.loss == "squared" and objective.shape == (2, 1):
            path.append(theta)

    solution = minimise(request.optimizer, objective, _allowed(objective, start), settings, watch)
    theta = _allowed(objective, solution.point)  # Rounding can leave a weight a hair past 0.
    Theta = theta.reshape(objective.shape)
    if not penalty.smooth:
        figures["nonzero_weights"] = int(np.count_nonzero(Theta[1:]))
    evidence = replace(request.evidence([solution], figures), path=np.array(path) if path else None)
    return Fit(LinearModel(Theta[1:], Theta[0], output), evidence), theta


def _signed(request: FitRequest[LinearSpec], penalty: Penalty) -> Penalty:
    if request.monotone is None:
        return penalty
    signs = np.repeat(request.monotone, request.examples.Y.shape[1])
    return SignedPenalty(penalty.ridge, free=penalty, signs=signs)


def _allowed(objective: Objective, theta: Floats) -> Floats:
    if not isinstance(objective.penalty, SignedPenalty):
        return theta
    return np.append(
        theta[: objective.penalised.start], objective.penalty.allowed(theta[objective.penalised])
    )


def _with_signed_optimizer(request: FitRequest[LinearSpec]) -> FitRequest[LinearSpec]:
    """In place of the one that `optimizer=auto` takes for a fit without constraints."""
    examples, named = request.examples, request.optimizer_spec
    if named.name != _fastest_optimizer(request.task, request.spec, examples):
        raise UserError(
            f"optimizer={named.name} cannot honour training.monotone. Use optimizer=auto without a learning "
            "rate, optimizer=newton or optimizer=proximal."
        )
    too_wide = examples.sparse or examples.X.shape[1] > _LARGEST_SIGNED_NEWTON
    return replace(request, optimizer_spec=replace(named, name="proximal" if too_wide else "newton"))


_PILOT_ROWS_PER_FEATURE, _FEWEST_PILOT_ROWS = 100, 2000
# So few iterations also keep the weights small where the sample happens to be separable.
_PILOT = OptimizerSpec("lbfgs", max_iter=8, tol=1e-3)


def _first_guess(request: FitRequest[LinearSpec], penalty: PenaltySpec) -> Floats:
    """Zeros or, on a long table, a rough fit to a sample. That saves half the passes over every row."""
    (m, n), k = request.examples.X.shape, request.examples.Y.shape[1]
    zeros, rows = np.zeros((1 + n) * k), max(_PILOT_ROWS_PER_FEATURE * n, _FEWEST_PILOT_ROWS)
    if request.spec.loss and find_loss(request.spec.loss).log_link and request.examples.fit_intercept:
        return np.concatenate([log_counts(request.examples.target_centre), zeros[k:]])
    if m < 4 * rows or request.task == "regression" or not request.optimizer.warm_starts:
        return zeros
    some = request.examples.take(sample(m, rows, request.spec.seed))
    if ((some.variance > 0) & (some.variance < request.examples.variance / 4)).any():
        return zeros  # It missed some column's far values, on which its weights could be wildly wrong.
    pilot = replace(
        request, examples=some, optimizer_spec=_PILOT, monotone=None, on_step=lambda done, most: None
    )
    return _fit_from(zeros, pilot, penalty if penalty.smooth else PenaltySpec())[1]


# Each of these solvers factorizes a square matrix, at a cost that grows as the cube of its side.
_LARGEST_NORMAL_EQUATION, _LARGEST_NEWTON, _LARGEST_SIGNED_NEWTON = 4000, 300, 1000


def _fastest_optimizer(task: Task, spec: LinearSpec, examples: Examples) -> str:
    (m, n), k = examples.X.shape, examples.Y.shape[1]
    if examples.sparse:
        return "newton_cg"
    if task == "regression" and spec.loss in (None, "squared"):
        return "normal_equation" if min(m, n) <= _LARGEST_NORMAL_EQUATION else "lbfgs"
    return "newton" if (n * k if spec.name == "softmax" else n) <= _LARGEST_NEWTON else "lbfgs"


_family = partial(
    Family,
    fit=fit_linear,
    flexibility=0,
    default_optimizer=_fastest_optimizer,
    offers=("gradient", "hessian"),
    shares_work=True,
    takes_sparse=True,
    takes_monotone=True,
    linear=True,
)
FAMILIES = (
    _family(spec=AutoSpec, tasks=EVERY_TASK, offers=("gradient", "hessian", "least_squares")),
    _family(spec=LinearSpec, tasks=("regression",), offers=("gradient", "hessian", "least_squares")),
    _family(spec=LogisticSpec, tasks=("binary", "multilabel")),
    _family(spec=OneVsAllSpec, tasks=CLASSIFYING),
    _family(spec=SoftmaxSpec, tasks=("binary", "multiclass")),
)
