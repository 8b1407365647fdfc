"""A support vector machine per output, with its margins calibrated into probabilities."""

from dataclasses import dataclass

from thetalab.base.arrays import Floats, State
from thetalab.models.kernel import KernelModel
from thetalab.models.linear import LinearModel
from thetalab.models.outputs import Output
from thetalab.objectives.hinge import hinge_losses


@dataclass(frozen=True)
class SupportVectorModel:
    margins: LinearModel | KernelModel
    slopes: Floats
    offsets: Floats
    """Each (k,): a margin times its positive slope, plus its offset, is a logit."""
    output: Output

    def scores(self, X: Floats) -> Floats:
        return self.margins.scores(X)

    def predict(self, X: Floats) -> Floats:
        return self.output.predict(self.scores(X) * self.slopes + self.offsets)

    def cost(self, X: Floats, Y: Floats) -> float:
        return float(hinge_losses(self.scores(X), 2 * Y - 1).sum()) / len(X)

    def to_state(self) -> State:
        return {
            "family": "svm",
            "margins": self.margins.to_state(),
            "slopes": self.slopes,
            "offsets": self.offsets,
        } | self.output.to_state()

    @classmethod
    def from_state(cls, state: State) -> "SupportVectorModel":
        margins = KernelModel if state["margins"]["family"] == "kernel" else LinearModel
        scorer = margins.from_state(state["margins"])
        return cls(scorer, state["slopes"], state["offsets"], Output.from_state(state))
