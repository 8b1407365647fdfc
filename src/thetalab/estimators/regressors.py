"""The estimators that predict numbers."""

from dataclasses import KW_ONLY, dataclass

from thetalab.base.arrays import Floats, Task
from thetalab.estimators.base import Descending, Layered, Regressor


@dataclass(repr=False, eq=False)
class LinearRegression(Regressor, Descending):
    """Least squares, with one target or several. `strength` is λ, and scikit-learn's Ridge `alpha`.

    With `loss="poisson"` it predicts counts, and the coefficients act on their logarithm.
    """

    _: KW_ONLY
    fit_intercept: bool = True
    loss: str | None = None

    def _model_name(self, task: Task) -> str:
        return "linear"

    def _takes_sparse(self) -> bool:
        return True

    @property
    def coef_(self) -> Floats:
        weights: Floats = self.model_.weights
        return weights[:, 0] if self._one_target else weights.T

    @property
    def intercept_(self) -> "float | Floats":
        intercept: Floats = self.model_.intercept
        return float(intercept[0]) if self._one_target else intercept


@dataclass(repr=False, eq=False, kw_only=True)
class NeuralNetworkRegressor(Regressor, Layered):
    """A network with linear outputs. `hidden` lists the layers' sizes, and `max_iter` counts epochs."""

    scale_target: bool = False
    loss: str | None = None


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
