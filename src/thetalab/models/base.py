"""What every fitted model can do."""

from typing import Protocol

from thetalab.base.arrays import Floats, State


class Model(Protocol):
    def predict(self, X: Floats) -> Floats:
        """(m, k) values or probabilities. A multiclass model's rows sum to 1."""

    def cost(self, X: Floats, Y: Floats) -> float:
        """The model's own mean loss, with no class weights and no penalty."""

    def to_state(self) -> State:
        """Plain values and arrays, from which `loading.model_from_state` rebuilds the model."""
