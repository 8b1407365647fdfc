"""From a model's raw scores to what it predicts."""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, State, Task
from thetalab.objectives.loss import find_loss
from thetalab.objectives.losses.softmax import softmax


@dataclass(frozen=True)
class Output:
    loss: str
    one_vs_all: bool = False
    """The classes exclude each other but have a sigmoid each, so their probabilities are normalized."""

    @classmethod
    def for_task(cls, task: Task, *, independent: bool, loss: str | None = None) -> "Output":
        usual = {"regression": "squared", "multiclass": "logistic" if independent else "softmax"}
        loss = loss or usual.get(task, "logistic")
        return cls(loss, one_vs_all=task == "multiclass" and not find_loss(loss).couples_outputs)

    def predict(self, Z: Floats) -> Floats:
        if self.one_vs_all:
            return softmax(-np.logaddexp(0, -Z))  # h / Σ h, by way of log h, as every h may underflow.
        return find_loss(self.loss).predict(Z)

    def cost(self, Z: Floats, Y: Floats) -> float:
        return find_loss(self.loss).mean(Z, Y)[0]

    def to_state(self) -> State:
        return {"loss": self.loss, "one_vs_all": self.one_vs_all}

    @classmethod
    def from_state(cls, state: State) -> "Output":
        return cls(state["loss"], state["one_vs_all"])
