"""Feed-forward networks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from thetalab.base.arrays import Task
from thetalab.estimators.base import Classifier, ClassWeight, Descending, Regressor
from thetalab.models.specs import ActivationName, OutputName


@dataclass(repr=False, eq=False, kw_only=True)
class _Network(Descending):
    hidden: int | Sequence[int] = (64,)
    activation: ActivationName = "relu"
    early_stopping: bool = False
    patience: int = 10
    average: int = 1

    def _model_name(self, task: Task) -> str:
        return "network"

    def _model_settings(self) -> dict[str, Any]:
        return super()._model_settings() | {"hidden": tuple(np.atleast_1d(self.hidden).tolist())}


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetworkRegressor(Regressor, _Network):
    """A network with linear outputs. `hidden` lists the layers' sizes, and `max_iter` counts epochs."""

    scale_target: bool = False


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetworkClassifier(Classifier, _Network):
    """A network for two classes, many, or several labels. `max_iter` counts epochs.

    The course's own form is `activation="sigmoid", output="independent"`.
    """

    output: OutputName = "softmax"
    class_weight: ClassWeight = None
