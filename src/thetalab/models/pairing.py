"""Which models, optimizers, penalties and tasks go together.

Every `dvc repro` calls this, so with `optimizer=auto` it does not even import NumPy.
"""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError, did_you_mean
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec
from thetalab.objectives.loss import find_loss
from thetalab.objectives.parts import part_names
from thetalab.objectives.penalty import PENALTIES, find_penalty
from thetalab.optimizers.optimizer import Optimizer, Structure, find_optimizer, optimizer_names


class Kind(NamedTuple):
    family: Literal["linear", "network", "svm", "kernel_ridge"]
    tasks: tuple[Task, ...]
    offers: tuple[Structure, ...]


_CLASSIFYING: tuple[Task, ...] = ("binary", "multiclass", "multilabel")
MODELS = {
    "linear": Kind("linear", ("regression",), ("gradient", "hessian", "least_squares")),
    "logistic": Kind("linear", ("binary", "multilabel"), ("gradient", "hessian")),
    "one_vs_all": Kind("linear", _CLASSIFYING, ("gradient", "hessian")),
    "softmax": Kind("linear", ("binary", "multiclass"), ("gradient", "hessian")),
    "network": Kind("network", ("regression", *_CLASSIFYING), ("gradient",)),
    "svm_linear": Kind("svm", _CLASSIFYING, ("hinge", "linear_hinge")),
    "svm_gaussian": Kind("svm", _CLASSIFYING, ("hinge",)),
    "kernel_ridge": Kind("kernel_ridge", ("regression",), ("least_squares",)),
}


def resolve_model(name: str, task: Task) -> str:
    """`auto` is the linear model that suits the task."""
    if name != "auto":
        return name
    return {"regression": "linear", "multiclass": "softmax"}.get(task, "logistic")


def check_pairing(
    model: ModelSpec, optimizer: OptimizerSpec, penalty: PenaltySpec, task: Task | None = None
) -> None:
    """Raise, listing what would work, unless these can be fitted. Without a task, any task may do."""
    # `linear` offers all that any of auto's choices does.
    name = resolve_model(model.name, task or "regression")
    if name not in MODELS:
        raise UserError(f"There is no model {name!r}. {did_you_mean(name, ['auto', *MODELS])}")
    if task is not None:
        _check_task(name, model, task)
    smooth = find_penalty(penalty.name).SMOOTH
    if "gradient" not in MODELS[name].offers:
        _check_kernel_machine(name, model, penalty)
    if model.loss is not None and task not in (None, *find_loss(model.loss).tasks):
        raise UserError(f"model.loss={model.loss} does not suit a {task} task. Leave model.loss out.")
    offers = [offer for offer in MODELS[name].offers if offer != "least_squares" or model.loss is None]

    def suits(candidate: Optimizer) -> bool:
        return candidate.needs in offers and (smooth or candidate.shrinks)

    def suitable() -> str:
        return _choices("optimizer", ["auto", *(o for o in optimizer_names() if suits(find_optimizer(o)))])

    subject = f"model={name if task else model.name}"
    if optimizer.name == "auto":
        for setting in ("learning_rate", "batch_size", "momentum"):
            if getattr(optimizer, setting) is not None and not (smooth and "gradient" in offers):
                raise UserError(
                    f"No optimizer of {subject} with regularization={penalty.name} uses "
                    f"optimizer.{setting}. Leave it out, and use {suitable()}."
                )
    elif (chosen := find_optimizer(optimizer.name)).needs not in offers:
        raise UserError(f"optimizer={optimizer.name} cannot fit {subject}. Use {suitable()}.")
    elif not suits(chosen):
        smooth_ones = (other for other in part_names(PENALTIES, "build") if find_penalty(other).SMOOTH)
        raise UserError(
            f"optimizer={optimizer.name} cannot fit regularization={penalty.name}, which has no gradient "
            f"at 0. Use {suitable()}; or keep the optimizer, with {_choices('regularization', smooth_ones)}."
        )


def _choices(group: str, names: Iterable[str]) -> str:
    *others, last = (f"{group}={name}" for name in names)
    return f"{', '.join(others)} or {last}" if others else last


def _check_task(name: str, model: ModelSpec, task: Task) -> None:
    if task not in MODELS[name].tasks:
        suited = _choices("model", (other for other, kind in MODELS.items() if task in kind.tasks))
        raise UserError(f"model={name} cannot fit a {task} task. Use {suited}.")
    if task == "regression" and model.class_weight is not None:
        raise UserError("A regression task has no classes to weigh. Leave model.class_weight out.")


def _check_kernel_machine(name: str, model: ModelSpec, penalty: PenaltySpec) -> None:
    if penalty.name != "l2" or penalty.strength == 0:
        raise UserError(
            f"model={name} needs an L2 penalty with λ > 0. Use regularization=l2 with a positive "
            "regularization.strength, or regularization=l2_c."
        )
    if model.check_gradient or model.loss is not None:
        raise UserError(f"model={name} has its own loss and no gradient: drop check_gradient and loss.")
    if MODELS[name].family == "svm" and not model.fit_intercept:
        raise UserError(f"model={name} always has an intercept. Leave model.fit_intercept out.")
