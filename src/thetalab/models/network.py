"""A feed-forward network, or the average of several."""

from dataclasses import dataclass

import numpy as np

from thetalab.base.arrays import Floats, State
from thetalab.models.outputs import Output
from thetalab.objectives.examples import row_blocks
from thetalab.objectives.network import ACTIVATIONS, Layer, forward


@dataclass(frozen=True)
class NetworkModel:
    members: list[list[Layer]]
    """Each network's layers. Their scores are averaged, ahead of the sigmoid or softmax."""
    activation: str
    output: Output

    def scores(self, X: Floats) -> Floats:
        widths = [len(layer.bias) for layer in self.members[0]]
        Z = np.zeros((len(X), widths[-1]))
        for rows in row_blocks(len(X), max(widths), 2**18):
            block = np.asarray(X[rows], np.float64)
            for layers in self.members:
                Z[rows] += forward(layers, ACTIVATIONS[self.activation], block)[-1]
        return Z / len(self.members)

    def predict(self, X: Floats) -> Floats:
        return self.output.predict(self.scores(X))

    def cost(self, X: Floats, Y: Floats) -> float:
        return self.output.cost(self.scores(X), Y)

    def to_state(self) -> State:
        members = [[layer._asdict() for layer in layers] for layers in self.members]
        return {
            "family": "network",
            "members": members,
            "activation": self.activation,
        } | self.output.to_state()

    @classmethod
    def from_state(cls, state: State) -> "NetworkModel":
        members = [[Layer(**layer) for layer in layers] for layers in state["members"]]
        return cls(members, state["activation"], Output.from_state(state))
