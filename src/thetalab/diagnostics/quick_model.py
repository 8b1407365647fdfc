"""The quick model behind the verdicts, the split checks and the size of a prediction's error.

It is a linear model of the columns, piecewise-linear encodings and products that the rows call for. In each
round, the terms that go with the residuals beyond chance are added, and the model is fitted again.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.codec import stored
from thetalab.models import Model, OptimizerSpec, PenaltySpec, fit_path, model_spec

_MOST_COLUMNS, _PIECES, _ROUNDS = 80, 8, 8


@stored
class Piece(NamedTuple):
    """A line along a column, from 0 at `start` to 1 at `end`, less `centre`. It is level beyond both."""

    column: int
    start: float
    end: float
    centre: float = 0.0

    def of(self, values: Floats) -> Floats:
        """A missing value counts as a low one."""
        return np.interp(np.fmax(values, self.start), [self.start, self.end], [0, 1]) - self.centre


@stored
@dataclass(frozen=True)
class QuickModel:
    terms: list[list[Piece]]
    """Each is the product of its pieces."""
    spreads: Floats
    linear: Model
    """Of the terms, divided by their spreads."""
    polynomial: bool = True
    """Whether squares and products explained more than piecewise-linear encodings did."""
    is_sure: bool = False
    """Whether some term explained far more than chance could."""

    @classmethod
    def fit(cls, task: Task, X: Floats, Y: Floats, weights: Floats | None, loss: str | None = None) -> Self:
        weights = np.ones(len(Y)) if weights is None else weights / weights.mean()
        residuals = Y - np.average(Y, axis=0, weights=weights)
        candidates = _Candidates(X, residuals)
        terms: list[list[Piece]] = []
        for _ in range(_ROUNDS):
            if not (more := candidates.take_best(residuals * weights[:, None])):
                break
            terms += more
            features, _ = _scaled(_features(terms, X.T, len(X)))
            residuals = Y - _fit_linear("regression", features, Y, weights, loss).predict(features)
        features, spreads = _scaled(_features(terms, X.T, len(X)))
        linear = _fit_linear(task, features, Y, weights, loss)
        return cls(terms, spreads, linear, candidates.vote >= 0, candidates.evidence > 1.5)

    def scores(self, columns: Floats | Mapping[int, Floats], rows: int) -> Floats:
        """Before the link. `columns` holds at least those that the terms read, by their positions."""
        return self.linear.scores(_features(self.terms, columns, rows) / self.spreads)

    def predict(self, X: Floats) -> Floats:
        return self.linear.outputs(self.scores(X.T, len(X)))


def main_directions(residuals: Floats) -> Floats:
    """(k, m): the few uncorrelated mixtures of the outputs in which most is left to explain."""
    sizes, directions = np.linalg.eigh(residuals.T @ residuals)
    return np.asarray((residuals @ directions[:, sizes > 1e-9 * sizes[-1]][:, -3:]).T)


def standard_errors(chi_square: Floats, degrees: Floats | Ints) -> Floats:
    """The normal deviate that is as rare as this χ², by Wilson and Hilferty's cube root."""
    variance = 2 / (9 * degrees)
    return np.asarray((np.cbrt(chi_square / degrees) - 1 + variance) / np.sqrt(variance))


class _Candidates:
    """In this order: a line for each of n columns, an encoding for each, and a product for each pair."""

    def __init__(self, X: Floats, residuals: Floats) -> None:
        X = np.where(np.isnan(X), np.nan_to_num(np.fmin.reduce(X)), X)
        Z = z_scored(X)
        self.columns = np.flatnonzero(np.ptp(X, axis=0))
        if len(self.columns) > _MOST_COLUMNS:
            fits = sum(np.square(residuals.T @ each).sum(axis=0) for each in (Z, z_scored(Z**2)))
            self.columns = np.argsort(-fits)[:_MOST_COLUMNS]
        X, self.Z, n = X[:, self.columns], Z[:, self.columns], len(self.columns)
        self.means = X.mean(axis=0)
        self.knots = np.sort(X, axis=0)[np.linspace(0, len(X) - 1, _PIECES + 1).astype(int)]
        self.bins = ((self.knots[1:-1, None] < X).sum(axis=0) + _PIECES * np.arange(n)).ravel()
        self.rows = np.bincount(self.bins, minlength=n * _PIECES).reshape(n, _PIECES)
        bends = np.count_nonzero(self.rows, axis=1) - 1
        self.pairs = first, second = np.triu_indices(n)
        squares = np.square(self.Z)
        self.spreads = np.maximum(squares.T @ squares - np.square(self.Z.T @ self.Z) / len(X), 1)[self.pairs]
        self.degrees = np.concatenate([np.ones(n), np.maximum(bends, 1), np.ones(len(first))])
        # A term must beat the best of as many useless ones as there are of its kind, so a product needs most.
        counts = np.repeat([n + 3, n + 3, 4 * len(first) + 12], [n, n, len(first)])
        self.bars = np.sqrt(2 * np.log(counts))
        self.bars[n:][np.concatenate([bends < 2, (first == second) & (bends[first] < 2)])] = np.inf
        self.vote = self.evidence = 0.0

    def take_best(self, residuals: Floats) -> list[list[Piece]]:
        """The terms of a few candidates that share no column. They are not offered again."""
        directions, n, (first, second) = main_directions(residuals), len(self.columns), self.pairs
        if not len(directions):
            return []
        found = standard_errors(
            np.sum([*map(self._chi_square, directions)], 0), len(directions) * self.degrees
        )
        excess = found - self.bars
        # An encoding waits for its column's line and square, which may explain as much with less.
        excess[n : 2 * n][np.maximum(excess[:n], excess[2 * n :][first == second]) > 0] = 0
        terms: list[list[Piece]] = []
        used: set[int] = set()
        for at in np.argsort(-excess)[: min(np.count_nonzero(excess > 0), _ROUNDS)]:
            own = [at % n] if at < 2 * n else [first[at - 2 * n], second[at - 2 * n]]
            if used.isdisjoint(own):
                used.update(own)
                is_encoding = n <= at < 2 * n
                terms += self._encoding(*own) if is_encoding else [[*map(self._line, own)]]
                self.vote += float(found[at] ** 2 * (-1 if is_encoding else at >= n))
                self.bars[at], self.evidence = np.inf, max(self.evidence, float(excess[at]))
        return terms

    def _chi_square(self, residuals: Floats) -> Floats:
        """The fall in squared error that each candidate would bring alone, over the residuals' variance."""
        n = len(self.columns)
        lines = (residuals @ self.Z) ** 2 / len(residuals)
        sums = np.bincount(self.bins, residuals.repeat(n), n * _PIECES).reshape(n, _PIECES)
        encodings = (sums**2 / np.maximum(self.rows, 1)).sum(axis=1)
        products = ((self.Z.T * residuals) @ self.Z)[self.pairs] ** 2 / self.spreads
        return np.asarray(np.concatenate([lines, encodings, products]) / np.square(residuals).mean())

    def _line(self, at: int) -> Piece:
        start, end = self.knots[[0, -1], at].tolist()
        return Piece(int(self.columns[at]), start, end, float(self.means[at] - start) / (end - start))

    def _encoding(self, at: int) -> list[list[Piece]]:
        return [
            [Piece(int(self.columns[at]), *ends)] for ends in pairwise(np.unique(self.knots[:, at]).tolist())
        ]


def _features(terms: list[list[Piece]], columns: Floats | Mapping[int, Floats], rows: int) -> Floats:
    features = np.ones((max(len(terms), 1), rows))
    for feature, term in zip(features, terms, strict=False):
        for piece in term:
            feature *= piece.of(columns[piece.column])
    return features.T


def _fit_linear(task: Task, X: Floats, Y: Floats, weights: Floats, loss: str | None) -> Model:
    # The fit need not be exact, and few iterations bound its time with many classes.
    optimizer = OptimizerSpec() if task == "regression" else OptimizerSpec("lbfgs", max_iter=40)
    return fit_path(task, X, Y, model_spec(loss=loss), optimizer, [PenaltySpec()], weights=weights)[0].model


def _scaled(X: Floats) -> tuple[Floats, Floats]:
    spreads = np.where(np.ptp(X, axis=0), X.std(axis=0), 1)
    return X / spreads, spreads


def z_scored(X: Floats) -> Floats:
    return _scaled(X - X.mean(axis=0))[0]
