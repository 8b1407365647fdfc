"""Linear, logistic, one-vs-all and softmax regression: scores b + XW."""

from dataclasses import dataclass

from thetalab.base.arrays import Floats, State
from thetalab.models.outputs import Output


@dataclass(frozen=True)
class LinearModel:
    weights: Floats
    """(n, k)"""
    intercept: Floats
    """(k,)"""
    output: Output

    def scores(self, X: Floats) -> Floats:
        return X @ self.weights + self.intercept

    def predict(self, X: Floats) -> Floats:
        return self.output.predict(self.scores(X))

    def cost(self, X: Floats, Y: Floats) -> float:
        return self.output.cost(self.scores(X), Y)

    def to_state(self) -> State:
        return {
            "family": "linear",
            "weights": self.weights,
            "intercept": self.intercept,
        } | self.output.to_state()

    @classmethod
    def from_state(cls, state: State) -> "LinearModel":
        return cls(state["weights"], state["intercept"], Output.from_state(state))
