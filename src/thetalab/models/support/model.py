"""What every fitted model can do: give raw scores Z, and turn them into outputs and a cost."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored
from thetalab.objectives import Matrix, find_loss, softmax


@stored
@dataclass(frozen=True)
class Output:
    """How a model's scores are read."""

    loss: str
    one_vs_all: bool = False
    """The classes exclude each other but have a sigmoid each, so their probabilities are normalized."""
    balance: tuple[float, ...] = ()
    """A factor on each predicted number, which makes the training rows' predictions add up to their total."""

    @classmethod
    def for_task(cls, task: Task, *, independent: bool = False, loss: str | None = None) -> "Output":
        usual = {"regression": "squared", "multiclass": "logistic" if independent else "softmax"}
        loss = loss or usual.get(task, "logistic")
        return cls(loss, one_vs_all=task == "multiclass" and not find_loss(loss).couples_outputs)


class Model(ABC):
    output: Output

    @abstractmethod
    def scores(self, X: Matrix) -> Floats:
        """Z, with a row per example and a column per output. This is where a prediction's time goes."""

    def outputs(self, Z: Floats) -> Floats:
        """Values or probabilities. A multiclass model's rows sum to 1."""
        if self.output.one_vs_all:
            return softmax(-np.logaddexp(0, -Z))  # h / Σ h, by way of log h, as every h may underflow.
        outputs = find_loss(self.output.loss).predict(Z)
        return outputs * np.array(self.output.balance) if self.output.balance else outputs

    def cost(self, Z: Floats, Y: Floats) -> float:
        """The model's own mean loss, with no weights and no penalty."""
        return find_loss(self.output.loss).mean(Z, Y)[0]

    def predict(self, X: Matrix) -> Floats:
        return self.outputs(self.scores(X))
