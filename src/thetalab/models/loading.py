"""Rebuilding a model from its state. This and predicting need NumPy alone."""

from collections.abc import Callable

from thetalab.base.arrays import State
from thetalab.base.errors import UserError
from thetalab.models.base import Model
from thetalab.models.kernel import KernelModel
from thetalab.models.linear import LinearModel
from thetalab.models.network import NetworkModel
from thetalab.models.svm import SupportVectorModel

_FAMILIES: dict[str, Callable[[State], Model]] = {
    "linear": LinearModel.from_state,
    "network": NetworkModel.from_state,
    "kernel": KernelModel.from_state,
    "svm": SupportVectorModel.from_state,
}


def model_from_state(state: State) -> Model:
    family = state.get("family")
    if family not in _FAMILIES:
        raise UserError(f"This thetalab knows no model family {family!r}. A newer one may have saved it.")
    return _FAMILIES[family](state)
