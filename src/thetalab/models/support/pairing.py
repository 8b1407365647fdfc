"""Which models, optimizers, penalties and tasks go together, and what `optimizer=auto` takes."""

from collections.abc import Iterable

from thetalab.base.arrays import Task
from thetalab.base.errors import UserError
from thetalab.models.families import family_names, find_family, resolve_model
from thetalab.models.specs import ModelSpec, OptimizerSpec, PenaltySpec, WithClassWeight, WithLoss
from thetalab.objectives import PENALTIES, find_loss, find_penalty, part_names
from thetalab.optimizers import Optimizer, find_optimizer, optimizer_names


def optimizer_for_settings(model: ModelSpec, optimizer: OptimizerSpec) -> str | None:
    """The optimizer that was named, or that a given setting calls for."""
    paced = find_family(model.name).paced_optimizer
    if optimizer.name != "auto":
        return optimizer.name
    if optimizer.momentum is not None:
        return "sgd"
    if optimizer.batch_size is not None:
        return paced if find_optimizer(paced).stochastic else "sgd"
    return None if optimizer.learning_rate is None else paced


def check_pairing(
    model: ModelSpec,
    optimizer: OptimizerSpec,
    penalty: PenaltySpec,
    task: Task | None = None,
    *,
    sparse: bool = False,
) -> None:
    """Raise, listing what would work, unless these can be fitted. Without a task, any task may do."""
    name = resolve_model(model.name, task) if task else model.name
    family, smooth = find_family(name), penalty.smooth
    if task is not None:
        _check_task(name, model, task)
    if sparse and not family.takes_sparse:
        able = (each for each in map(find_family, family_names()) if each.takes_sparse)
        suited = _choices("model", (each.spec.name for each in able if task in (None, *each.tasks)))
        raise UserError(f"model={name} cannot take sparse features. Use {suited}, or give it dense ones.")
    if family.needs_l2 and (penalty.name != "l2" or penalty.absent):
        raise UserError(
            f"model={name} needs an L2 penalty with λ > 0. Use regularization=l2 with a positive "
            "regularization.strength, or regularization=l2_c."
        )
    loss = model.loss if isinstance(model, WithLoss) else None
    if loss is not None and task not in (None, *find_loss(loss).tasks):
        raise UserError(f"model.loss={loss} does not suit a {task} task. Leave model.loss out.")
    offers = [offer for offer in family.offers if offer != "least_squares" or loss in (None, "squared")]

    def suits(candidate: Optimizer) -> bool:
        return (
            candidate.needs in offers
            and (smooth or candidate.uses_prox)
            and (candidate.takes_sparse or not sparse)
        )

    def suitable() -> str:
        return _choices("optimizer", ["auto", *(o for o in optimizer_names() if suits(find_optimizer(o)))])

    if optimizer.name == "auto":
        for setting in ("learning_rate", "batch_size", "momentum"):
            if getattr(optimizer, setting) is not None and not (smooth and "gradient" in offers):
                raise UserError(
                    f"No optimizer of model={name} with regularization={penalty.name} uses "
                    f"optimizer.{setting}. Leave it out, and use {suitable()}."
                )
    elif (chosen := find_optimizer(optimizer.name)).needs not in offers:
        raise UserError(f"optimizer={optimizer.name} cannot fit model={name}. Use {suitable()}.")
    elif sparse and not chosen.takes_sparse:
        raise UserError(f"optimizer={optimizer.name} cannot take sparse features. Use {suitable()}.")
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
    if task not in find_family(name).tasks:
        suited = _choices("model", (other for other in family_names() if task in find_family(other).tasks))
        raise UserError(f"model={name} cannot fit a {task} task. Use {suited}.")
    if task == "regression" and isinstance(model, WithClassWeight) and model.class_weight is not None:
        raise UserError("A regression task has no classes to weigh. Leave model.class_weight out.")
