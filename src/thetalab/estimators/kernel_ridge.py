"""Gaussian kernel ridge regression."""

from dataclasses import KW_ONLY, dataclass

from thetalab.base.arrays import Task
from thetalab.estimators.base import Regressor


@dataclass(repr=False, eq=False)
class KernelRidge(Regressor):
    """Ridge regression on Gaussian similarities to the training rows. A `sigma` of None is taken from X.

    Unlike scikit-learn's it has an intercept, unless `fit_intercept` is False.
    """

    strength: float = 1.0
    _: KW_ONLY
    sigma: float | None = None
    fit_intercept: bool = True

    def _model_name(self, task: Task) -> str:
        return "kernel_ridge"
