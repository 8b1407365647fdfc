"""What `optimizer=auto` chooses: the fastest that suits the model, the table's size and the settings."""

from thetalab.base.arrays import Task
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec
from thetalab.objectives.penalty import find_penalty

# Each of these solvers factorizes a square matrix, at a cost that grows as the cube of its side.
_LARGEST_NORMAL_EQUATION, _LARGEST_NEWTON, _LARGEST_INTERIOR_POINT = 4000, 300, 600


def optimizer_for_settings(model: ModelSpec, optimizer: OptimizerSpec) -> str | None:
    """The optimizer that was named, or that a given setting calls for."""
    if optimizer.name != "auto":
        return optimizer.name
    if optimizer.momentum is not None:
        return "sgd"
    if optimizer.batch_size is not None:
        return "adam" if model.name == "network" else "sgd"
    if optimizer.learning_rate is not None:
        return "adam" if model.name == "network" else "gradient_descent"
    return None


def optimizer_for_size(task: Task, model: ModelSpec, penalty: PenaltySpec, m: int, n: int, k: int) -> str:
    if not find_penalty(penalty.name).SMOOTH:
        return "proximal"
    match model.name:
        case "network":
            return "adam"
        case "kernel_ridge":
            return "normal_equation"
        case "svm_gaussian":
            return "smo"
        case "svm_linear":
            return "interior_point" if n <= _LARGEST_INTERIOR_POINT else "smo"
        case "linear" if model.loss is None:
            return "normal_equation" if min(m, n) <= _LARGEST_NORMAL_EQUATION else "lbfgs"
    side = n * k if model.name == "softmax" and task == "multiclass" else n
    return "newton" if side <= _LARGEST_NEWTON else "lbfgs"
