"""A few numbers that sum up each text's TF-IDF, for the models that cannot take a sparse matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.text.ridge import out_of_fold_scores
from thetalab.resampling import sample

_MOST_OUTPUTS_SCORED_TWICE = 5
_TOPICS = 8
_TOPIC_TERMS = 2_000
_MOST_ROWS_FOR_TOPICS = 10_000
_POWER_STEPS = 3


@stored
@dataclass(frozen=True, eq=False)
class DenseView:
    """Scores, which predict the outputs, and topics, the directions in which the common terms vary most."""

    weights: Floats
    """A row per term. Half precision is enough for a score, and halves the model file."""
    topic_terms: Ints
    topics: Floats
    interaction_weights: Floats
    """Like `weights`, for scores that predict how the text changes another column's effect."""

    @classmethod
    def fit(
        cls, X: csr_array, residuals: Floats, products: Floats, folds: Ints, row_weights: Floats
    ) -> tuple[Self, Floats]:
        """The view, and the training rows in it, with scores that are out of fold."""
        targets = [(residuals, False)] * (residuals.shape[1] <= _MOST_OUTPUTS_SCORED_TWICE)
        targets.append((np.hstack([residuals, products]), True))
        fits = [out_of_fold_scores(X, Y, folds, row_weights, sharp=sharp) for Y, sharp in targets]
        scores, weights = (np.hstack(parts) for parts in zip(*fits, strict=True))
        weights, of_products = np.hsplit(weights.astype(np.float16), [weights.shape[1] - products.shape[1]])
        terms = np.sort(np.argsort(-X.sum(axis=0), kind="stable")[:_TOPIC_TERMS])
        common = csr_array(X[:, terms])
        topics = _leading_directions(common[sample(X.shape[0], _MOST_ROWS_FOR_TOPICS)])
        return cls(weights, terms, topics, of_products), np.hstack([scores, common @ topics])

    def apply(self, X: csr_array) -> Floats:
        weights = np.hstack([self.weights, self.interaction_weights], dtype=np.float32)
        return np.hstack([X @ weights, X[:, self.topic_terms] @ self.topics])

    def labels(self) -> list[str]:
        parts = {"score": self.weights, "interaction score": self.interaction_weights, "topic": self.topics}
        return [f"{kind} {number + 1}" for kind, part in parts.items() for number in range(part.shape[1])]


def _leading_directions(X: csr_array) -> Floats:
    """Nearly the first right singular vectors, by subspace iteration from a fixed start."""
    basis = np.random.default_rng(0).standard_normal((X.shape[1], 2 * _TOPICS), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(X.T @ (X @ basis)).Q
    _, sizes, rotation = np.linalg.svd(X @ basis, full_matrices=False)
    # Scaling would blow up a direction that holds only rounding error.
    rank = int((sizes > 1e-3 * sizes.max(initial=0)).sum())
    return np.asarray(basis @ rotation[: min(rank, _TOPICS)].T)
