"""Forward selection of the few columns, bends and products that explain a target, by least squares."""

import math
from typing import NamedTuple

import numpy as np

from thetalab.base.arrays import Floats

_MOST_COLUMNS = 80
_MOST_TERMS = 30
_KNOTS = (0.1, 0.3, 0.5, 0.7, 0.9)
_BUMP_WIDTH = 0.6
# Products are screened roughly, and this many of the best are then weighed exactly.
_SHORTLIST = 6
_SURE_WORTH = 3
_TINY = 1e-9


class ChosenTerms(NamedTuple):
    values: Floats
    """Z-scored, with a column for each term."""
    polynomial: bool
    """Whether squares and products explained more than hinges and bumps did."""
    beyond_chance: bool
    """Whether some term explained far more than chance could."""


def select_terms(X: Floats, Y: Floats, weights: Floats | None = None) -> ChosenTerms:
    """The terms for every row of X. They are chosen on its first rows, which Y is for."""
    rows = len(Y)
    X = _z_scored(_likeliest_columns(X, Y), rows)
    root = np.sqrt(np.ones(rows) if weights is None else weights / weights.mean())[:, None]
    squares, bends = _squares_and_bends(X, rows)
    curves = np.hstack([X, squares, bends])
    # What the chosen terms leave unexplained of the target and of each curve. The intercept comes first.
    basis = root / math.sqrt(rows)
    residuals, spare = (_without(basis, root * each) for each in (_z_scored(Y, rows), curves[:rows]))
    # A term must gain more than the best of this many useless ones would, so a plain column needs least.
    plain_price, price = (
        2 * math.log(count + 2) for count in (X.shape[1], curves.shape[1] + X.shape[1] ** 2)
    )
    prices = np.where(np.arange(curves.shape[1] + _SHORTLIST) < X.shape[1], plain_price, price + 2)

    # A square or a product votes for a polynomial, and a bend against.
    votes = np.repeat([0, 1, -1, 1], [X.shape[1], squares.shape[1], bends.shape[1], _SHORTLIST])

    terms, vote, most_worth = np.empty((len(X), 0)), 0.0, 0.0
    while terms.shape[1] < min(_MOST_TERMS, rows // 4) and np.square(residuals).mean() > _TINY:
        products = _likeliest_products(X, terms, root * residuals)
        candidates = np.hstack([spare, _without(basis, root * products[:rows])])
        worth = _gains(candidates, residuals) / prices[: candidates.shape[1]]
        best = int(worth.argmax())
        if worth[best] < 1:
            break
        term = curves[:, best] if best < curves.shape[1] else products[:, best - curves.shape[1]]
        terms = np.column_stack([terms, _z_scored(term, rows)])
        vote, most_worth = vote + votes[best] * worth[best], max(most_worth, worth[best])
        direction = candidates[:, [best]] / np.linalg.norm(candidates[:, best])
        basis = np.hstack([basis, direction])
        residuals, spare = _without(direction, residuals), _without(direction, spare)
    return ChosenTerms(
        terms if terms.size else np.zeros((len(X), 1)), bool(vote >= 0), bool(most_worth > _SURE_WORTH)
    )


def _likeliest_columns(X: Floats, Y: Floats) -> Floats:
    """Of a wide table, those that go most with the target, in a line or in a parabola."""
    if X.shape[1] <= _MOST_COLUMNS:
        return X
    seen, target = _z_scored(X[: len(Y)], len(Y)), _z_scored(Y, len(Y))
    gains = _gains(seen, target) + _gains(_z_scored(seen**2, len(Y)), target)
    return X[:, np.argsort(-gains)[:_MOST_COLUMNS]]


def _squares_and_bends(X: Floats, rows: int) -> tuple[Floats, Floats]:
    """Of the columns with more than two values. The bends are a hinge and a bump at each knot."""
    seen = X[:rows]
    graded = X[:, ((seen > seen.min(axis=0)) & (seen < seen.max(axis=0))).any(axis=0)]
    offsets = np.hstack([graded - knot for knot in np.quantile(graded[:rows], _KNOTS, axis=0)])
    return graded**2, np.hstack([np.maximum(offsets, 0), np.exp(-np.square(offsets / _BUMP_WIDTH))])


def _likeliest_products(X: Floats, terms: Floats, residuals: Floats) -> Floats:
    """Of a column with another column or with a chosen term, those that go most with the residuals."""
    rows, factors = len(residuals), np.hstack([X, terms])
    left, right = X[:rows], factors[:rows]
    # With several outputs, the screen follows the two directions in which most is left to explain.
    main = residuals @ np.linalg.eigh(residuals.T @ residuals)[1][:, -2:]
    fits = sum(np.square((left * each[:, None]).T @ right) for each in main.T)
    screened = np.triu(fits / (np.square(left).T @ np.square(right) + _TINY), 1)
    first, second = np.unravel_index(np.argsort(-screened, axis=None)[:_SHORTLIST], screened.shape)
    return np.asarray(X[:, first] * factors[:, second])


def _gains(candidates: Floats, residuals: Floats) -> Floats:
    """The fall in squared error that each would bring, over the error's variance: about 1 by chance."""
    sizes = np.einsum("ij,ij->j", candidates, candidates) + _TINY * len(candidates)
    falls = np.square(candidates.T @ residuals) / sizes[:, None]
    spread = np.square(residuals).mean(axis=0) + _TINY
    return np.asarray((falls / spread).max(axis=1))


def _without(basis: Floats, columns: Floats) -> Floats:
    return columns - basis @ (basis.T @ columns)


def _z_scored(X: Floats, rows: int) -> Floats:
    spread = X[:rows].std(axis=0)
    return np.asarray((X - X[:rows].mean(axis=0)) / np.where(spread > 0, spread, 1))
