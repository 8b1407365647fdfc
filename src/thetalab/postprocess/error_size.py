"""How large a regression's error is likely to be on a row, as a few factors that the evidence demands.

The size is exp(intercept + Σ weight × term). A term is a step or a ramp along the prediction or a column,
or a flag for a category or a gap. Terms are added one by one, each only if chance cannot explain it.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.data.columns.values import as_numbers, commonest, is_categorical, positions_among

_MOST_TERMS, _MOST_SOURCES, _MOST_CATEGORIES = 12, 10, 12
_LEAST_ROWS = 15
_STEPS = np.linspace(0, 1, 21)[1:-1]
_RAMPS = [(0.01, 0.99), (0.01, 0.5), (0.5, 0.99), (0.01, 0.25), (0.75, 0.99), (0.9, 0.995)]
# A term is taken if its squared z-score passes this, plus the logarithm of the number of candidates.
_LEAST_EVIDENCE = 4.0
_SCORING_ROUNDS = 6


@stored
class SizeInput(NamedTuple):
    """A column, or with no name the prediction. With a `category`, it is a flag for that."""

    column: str | None
    category: str | None = None

    def values(self, frame: pd.DataFrame, predictions: Floats) -> Floats:
        if self.column is None:
            return predictions
        if self.category is None:
            return as_numbers(frame[self.column])
        return np.asarray(positions_among(frame[self.column], [self.category]) == 0, float)


@stored
class Term(NamedTuple):
    """0 up to `start` and 1 beyond `end`. With neither, it is 1 for a gap."""

    source: SizeInput
    start: float | None = None
    end: float | None = None

    def of(self, values: Floats) -> Floats:
        if self.start is None or self.end is None:
            return np.isnan(values).astype(float)
        if self.start == self.end:
            return (values > self.start).astype(float)
        return np.fmin(np.fmax((values - self.start) / (self.end - self.start), 0), 1)


@stored
@dataclass(frozen=True)
class ErrorSize:
    intercept: float
    terms: list[Term]
    weights: list[float]

    @classmethod
    def fit(cls, sources: dict[SizeInput, Floats], errors: Floats) -> Self:
        """By a gamma regression of the errors' square roots, which a few huge errors cannot sway."""
        roots = np.sqrt(errors + max(errors.mean() / 100, np.finfo(float).tiny ** 0.5))
        candidates = [
            term for source in _promising(sources, roots) for term in _terms(source, sources[source])
        ]
        values = np.array([term.of(sources[term.source]) for term in candidates]).reshape(-1, len(roots))
        chosen, theta = _select_forward(values, roots)
        return cls(2 * theta[0], [candidates[at] for at in chosen], (2 * theta[1:]).tolist())

    @classmethod
    def average(cls, fits: Sequence[Self]) -> Self:
        """Their geometric mean."""
        return cls(
            float(np.mean([fit.intercept for fit in fits])),
            [term for fit in fits for term in fit.terms],
            [weight / len(fits) for fit in fits for weight in fit.weights],
        )

    def sizes(self, values_of: Callable[[SizeInput], Floats], rows: int) -> Floats:
        values = {source: values_of(source) for source in {term.source for term in self.terms}}
        logs = np.full(rows, self.intercept)
        for term, weight in zip(self.terms, self.weights, strict=True):
            logs += weight * term.of(values[term.source])
        return np.asarray(np.exp(logs))


def sources_in(frame: pd.DataFrame) -> list[SizeInput]:
    sources = [SizeInput(None)]
    for name in frame.columns:
        categories = (
            commonest(frame[name], _MOST_CATEGORIES, _LEAST_ROWS) if is_categorical(frame[name]) else [None]
        )
        sources += [SizeInput(name, category) for category in categories]
    return sources


def _promising(sources: dict[SizeInput, Floats], roots: Floats) -> list[SizeInput]:
    """The prediction, and the sources whose fifths differ most in their errors."""
    centred = roots - roots.mean()

    def between_fifths(source: SizeInput) -> float:
        values = sources[source]
        ends = np.sort(values)[len(values) * np.arange(1, 5) // 5]
        fifths = np.searchsorted(ends, values) + np.isnan(values)
        counts = np.bincount(fifths)
        explained = np.bincount(fifths, centred) ** 2 / np.maximum(counts, 1)
        return float(explained.sum() - np.count_nonzero(counts) * centred.var())

    prediction, *columns = sources
    return [prediction, *sorted(columns, key=between_fifths, reverse=True)[:_MOST_SOURCES]]


def _terms(source: SizeInput, values: Floats) -> list[Term]:
    known = np.sort(values[~np.isnan(values)])
    terms = [Term(source)] if _LEAST_ROWS <= len(values) - len(known) <= len(values) - _LEAST_ROWS else []
    if len(known) < 2 * _LEAST_ROWS:
        return terms
    steps = np.unique(known[(_STEPS * len(known)).astype(int)])
    below = np.searchsorted(known, steps, side="right")
    steps = steps[(below >= _LEAST_ROWS) & (below <= len(known) - _LEAST_ROWS)]
    ramps = known[(np.array(_RAMPS) * len(known)).astype(int)].tolist() if len(steps) > 2 else []
    terms += [Term(source, start, end) for start, end in ramps if start < end]
    return terms + [Term(source, step, step) for step in steps.tolist()]


def _select_forward(candidates: Floats, roots: Floats) -> tuple[list[int], Floats]:
    """The rows of `candidates` to keep, and the intercept and their weights."""
    chosen: list[int] = []
    theta, design = np.log([roots.mean()]), np.ones((len(roots), 1))
    # What is left of each candidate once the chosen ones have explained what they can of it.
    left = candidates - candidates.mean(axis=1, keepdims=True)
    while len(left) and len(chosen) < _MOST_TERMS:
        surprises = roots / np.exp(design @ theta) - 1
        lengths = np.einsum("ij,ij->i", left, left)
        evidence = (left @ surprises) ** 2 / np.maximum(lengths, 1) / max(surprises.var(), 1e-12)
        best = int(evidence.argmax())
        if evidence[best] < _LEAST_EVIDENCE + np.log(len(left)):
            break
        chosen.append(best)
        left -= np.outer(left @ left[best] / lengths[best], left[best])
        design, theta = np.column_stack([design, candidates[best]]), np.append(theta, 0)
        inverse = np.linalg.pinv(design)
        for _ in range(_SCORING_ROUNDS):
            theta = theta + inverse @ np.minimum(roots / np.exp(design @ theta) - 1, 5)
    return chosen, theta
