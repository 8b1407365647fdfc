"""What a loss provides. Z holds a model's raw scores and Y the targets, both (m, k)."""

from collections.abc import Callable
from dataclasses import dataclass

from thetalab.base.arrays import Floats, Task
from thetalab.base.errors import UserError
from thetalab.objectives.parts import find_part


@dataclass(frozen=True)
class Loss:
    evaluate: Callable[[Floats, Floats], tuple[Floats, Floats]]
    """(Z, Y) → the losses, which add up over rows and columns, and their derivative ∂loss/∂Z."""
    curvature: Callable[[Floats, Floats], Floats]
    """(Z, Y) → ∂²loss/∂Z², entry by entry."""
    predict: Callable[[Floats], Floats]
    """Z → values or probabilities."""
    tasks: tuple[Task, ...]
    couples_outputs: bool = False
    """Whether a row's outputs share one softmax, which adds −pᵢpⱼ off the Hessian's diagonal."""
    log_link: bool = False
    """Whether a score is the log of the prediction, so that no target may be negative."""
    power: float = 0
    """A number's variance is taken to grow as this power of its prediction. At 2, no target may be 0."""

    def mean(self, Z: Floats, Y: Floats, row_weights: "Floats | None" = None) -> tuple[float, Floats]:
        """(1/m) Σ weight · loss, and its derivative with respect to Z."""
        losses, slopes = self.evaluate(Z, Y)
        if row_weights is not None:
            losses, slopes = losses * row_weights, slopes * row_weights
        return float(losses.sum()) / len(Z), slopes / len(Z)


def find_loss(name: str) -> Loss:
    """By its file's name. A power may follow, as in `tweedie:1.3`."""
    name, _, power = name.partition(":")
    file = find_part("loss", "thetalab.objectives.losses", name, "LOSS")
    if power and not hasattr(file, "with_power"):
        raise UserError(f"The {name} loss takes no power. Leave it out, or use model.loss=tweedie.")
    try:
        number = float(power or 0)
    except ValueError:
        raise UserError(f"A loss's power is a number, not {power!r}.") from None
    loss: Loss = file.with_power(number) if power else file.LOSS
    return loss
