"""Finding the few columns, if there are any, of which a target is a linear formula."""

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.diagnostics.quick_model import z_scored

# The share of the target's variance left over: room for values that were rounded when written.
_EXACT = 1e-7
_MOST_TERMS, _SHORTLIST, _MOST_COLUMNS = 5, 15, 300
# Any target is a formula of as many columns as it has rows.
_SPARE_ROWS = 10


def exact_formula(X: Floats, y: Floats) -> list[int]:
    """The columns in the formula, none of which could be left out; empty if there is no short one."""
    columns = _searchable_columns(X)
    complete = np.isfinite(X[:, columns]).all(axis=1)
    if len(columns) == 0 or np.ptp(y[complete]) == 0:
        return []
    Z, z = z_scored(X[np.ix_(complete, columns)]), z_scored(y[complete])

    def weights(terms: Ints) -> Floats:
        return np.linalg.lstsq(Z[:, terms], z)[0]

    def is_exact(terms: Ints) -> bool:
        return bool(np.square(z - Z[:, terms] @ weights(terms)).mean() < _EXACT)

    # One fit on all columns finds terms that mean nothing apart, such as an end less a start.
    terms = np.argsort(-np.abs(z @ Z))[:_MOST_COLUMNS]
    terms = terms[np.argsort(np.abs(weights(terms)))[-_SHORTLIST:]]
    if not is_exact(terms):
        return []
    for term in terms.copy():
        if is_exact(terms[terms != term]):
            terms = terms[terms != term]
    return sorted(columns[terms].tolist()) if len(terms) <= _MOST_TERMS else []


def _searchable_columns(X: Floats) -> Ints:
    """As many columns as leave enough complete rows, those with the fewest missing values first."""
    missing = ~np.isfinite(X)
    order = np.argsort(missing.sum(axis=0), kind="stable")
    complete_rows = (~np.logical_or.accumulate(missing[:, order], axis=1)).sum(axis=0)
    terms = np.minimum(np.arange(1, X.shape[1] + 1), _MOST_COLUMNS)
    searchable: Ints = order[complete_rows >= terms + _SPARE_ROWS]
    return searchable
