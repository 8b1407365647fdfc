"""A linear model's plain coefficients, and how far chance could have moved them."""

import numpy as np

from thetalab.base.arrays import Floats
from thetalab.base.errors import UserError
from thetalab.models.linear import LinearModel
from thetalab.models.support.bounded import unbounded
from thetalab.models.support.model import Model
from thetalab.models.svm import SupportVectorModel
from thetalab.objectives.loss import find_loss

# A direction in which the z-scored features vary by less than this share is one of collinearity.
_FLAT = 1e-7


def as_linear(model: Model) -> LinearModel | None:
    """The `weights` and `intercept` that give the same predictions, or None if the model is not linear.

    An SVM's calibration is folded in, so its scores become log-odds like those of logistic regression.
    A `BoundedModel` agrees with them within its bounds.
    """
    model = unbounded(model)
    if isinstance(model, SupportVectorModel) and isinstance(model.margins, LinearModel):
        margins, calibrator = model.margins, model.calibrator
        return LinearModel(
            margins.weights * calibrator.slopes, calibrator.scores(margins.intercept), model.output
        )
    return model if isinstance(model, LinearModel) else None


def coefficient_covariance(
    model: LinearModel, X: Floats, Y: Floats, weights: "Floats | None" = None, *, fit_intercept: bool = True
) -> Floats:
    """(k, 1 + n, 1 + n): for each output, the covariance of its intercept and weights.

    It holds for a fit to these rows with no penalty, and a row's weight counts as that many rows. The
    standard errors are the roots of the diagonal. They are NaN for what the rows cannot determine, such
    as the weights of collinear features.
    """
    if model.output.loss not in ("squared", "logistic", "poisson"):
        raise UserError("Standard errors are given for linear, logistic and Poisson regression only.")
    repeats, Z = np.ones(len(Y)) if weights is None else weights, model.scores(X)
    information = repeats[:, None] * find_loss(model.output.loss).curvature(Z, Y)
    covariances = []
    for column in range(Y.shape[1]):
        covariance, rank = _inverse_information(X, information[:, column], fit_intercept)
        if model.output.loss == "squared":  # Here the noise has a variance of its own to estimate.
            freedom = repeats.sum() - rank
            covariance *= repeats @ (Z - Y)[:, column] ** 2 / freedom if freedom > 0 else np.nan
        covariances.append(covariance)
    return np.array(covariances)


def _inverse_information(X: Floats, information: Floats, fit_intercept: bool) -> tuple[Floats, int]:
    """(Aᵀ diag(information) A)⁻¹ for A = [1 X], and its rank. It is found on z-scored features."""
    centre = fit_intercept * (X[0] + np.average(X - X[0], axis=0, weights=information))
    A = np.sqrt(information)[:, None] * np.column_stack([np.full(len(X), fit_intercept), X - centre])
    norms = np.linalg.norm(A, axis=0)
    norms[norms == 0] = 1
    _, singular, Vt = np.linalg.svd(np.linalg.qr(A / norms, mode="r"))
    rank = int((singular > _FLAT * singular[0]).sum())
    to_raw = np.diag(1 / norms)
    to_raw[0, 1:] = -centre / norms[1:]
    root = to_raw @ Vt[:rank].T / singular[:rank]
    unknown = np.linalg.norm(to_raw @ Vt[rank:].T, axis=1) > _FLAT**0.5 * np.linalg.norm(to_raw, axis=1)
    return np.where(unknown | unknown[:, None], np.nan, root @ root.T), rank
