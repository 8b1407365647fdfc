"""How far chance could have moved the coefficients of an unpenalised fit of a generalized linear model.

With H the Hessian of the summed loss and gᵢ row i's gradient, that row moves θ by about uᵢ = H⁻¹gᵢ. For
independent rows of equal weight the covariance is the inverse of the expected H, times Pearson's estimate of
the dispersion, which counts and classes do without.
Otherwise it is the sandwich estimate: the variance of Σ uᵢ, with the rows of a group added up first.
"""

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.models.linear import LinearModel
from thetalab.objectives import find_loss

# A direction in which the z-scored features vary by less than this share is one of collinearity.
_FLAT = 1e-7


def coefficient_errors(
    model: LinearModel,
    X: Floats,
    Y: Floats,
    weights: "Floats | None" = None,
    groups: "Ints | None" = None,
    times: "Floats | None" = None,
    offset: "Floats | float" = 0,
) -> Floats:
    """Shaped like θ, with the intercepts first. They are NaN where the rows cannot tell, as if collinear."""
    loss, Z, rows = find_loss(model.output.loss), model.scores(X) + offset, len(Y)
    counts = np.ones(rows) if weights is None else weights
    is_plain = weights is None and groups is None and times is None
    has_dispersion = "regression" in loss.tasks and loss.power != 1
    curvatures, errors = loss.curvature(Z, loss.predict(Z) if is_plain else Y), []
    for slopes, curvature in zip(loss.evaluate(Z, Y)[1].T, curvatures.T, strict=True):
        whitened, root = _inverse_hessian(X, counts * curvature, bool(model.intercept.any()))
        freedom = rows - root.shape[1] or np.nan
        if is_plain:
            dispersion = slopes @ (slopes / curvature) / freedom if has_dispersion else 1
            variances = dispersion * np.square(root).sum(axis=1)
        else:
            moves = (counts * slopes)[:, None] * whitened @ root.T
            variances = _variance_of_sum(moves, groups, times) * (rows - 1) / freedom
        errors.append(np.sqrt(variances))
    return np.column_stack(errors)


def _inverse_hessian(X: Floats, curvature: Floats, has_intercept: bool) -> tuple[Floats, Floats]:
    """A R and R, where A = [1 X] and R Rᵀ = (Aᵀ diag(curvature) A)⁻¹. It works on z-scored features."""
    centre = has_intercept * (X[0] + np.average(X - X[0], axis=0, weights=curvature))
    A = np.column_stack([np.full(len(X), has_intercept), X - centre])
    norms = np.sqrt(curvature @ A**2)
    norms[norms == 0] = 1
    _, singular, Vt = np.linalg.svd(np.linalg.qr(np.sqrt(curvature)[:, None] * A / norms, mode="r"))
    rank = int((singular > _FLAT * singular[0]).sum())
    to_raw, root = np.diag(1 / norms), Vt[:rank].T / singular[:rank]
    to_raw[0, 1:] = -centre / norms[1:]
    unknown = np.linalg.norm(to_raw @ Vt[rank:].T, axis=1) > _FLAT**0.5 * np.linalg.norm(to_raw, axis=1)
    return A / norms @ root, np.where(unknown[:, None], np.nan, to_raw @ root)


def _variance_of_sum(moves: Floats, groups: "Ints | None", times: "Floats | None") -> Floats:
    by_row = _clustered(moves)
    by_group = by_row if groups is None else _clustered(_summed(moves, groups))
    if times is None:
        return by_group
    in_time = _long_run(_summed(moves, times))
    # Each of the two counts a row's own variance, so it is taken off once (Thompson, 2011).
    return in_time + np.fmax(by_group - by_row, 0)


def _clustered(sums: Floats) -> Floats:
    return np.asarray(np.square(sums).sum(axis=0) * len(sums) / (len(sums) - 1 or np.nan))


def _long_run(sums: Floats) -> Floats:
    """Newey and West's estimate, once each step's dependence on the one before is taken out and put back."""
    steps, squares = len(sums), np.square(sums).sum(axis=0)
    lagged = (sums[1:] * sums[:-1]).sum(axis=0) / np.where(squares > 0, squares, 1)
    carried = lagged.clip(0, 0.97)
    news, lags = sums - carried * np.pad(sums[:-1], ((1, 0), (0, 0))), int(steps**0.4)
    pairs = ((1 - lag / lags) * (news[lag:] * news[:-lag]).sum(axis=0) for lag in range(1, lags))
    variances = (np.square(news).sum(axis=0) + 2 * sum(pairs)) / (1 - carried) ** 2
    return np.asarray(variances * steps / (steps - lags or np.nan))


def _summed(moves: Floats, keys: "Ints | Floats") -> Floats:
    """A row for each different key, in rising order."""
    places = np.unique(keys, return_inverse=True)[1]
    return np.column_stack([np.bincount(places, column) for column in moves.T]).astype(float)
