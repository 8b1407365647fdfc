"""A few numbers that sum up each text's TF-IDF, for the models that cannot take a sparse matrix."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.supervision import Supervision
from thetalab.features.text.ridge import out_of_fold_scores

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

    @classmethod
    def fit(cls, X: csr_array, supervision: Supervision) -> tuple[Self, Floats]:
        """The view, and the training rows in it, with scores that are out of fold."""
        residuals, places = supervision.residuals, supervision.places
        sharpness = [False, True] if residuals.shape[1] <= _MOST_OUTPUTS_SCORED_TWICE else [True]
        fits = [out_of_fold_scores(X, residuals, places, sharp=sharp) for sharp in sharpness]
        scores, weights = (np.hstack(parts) for parts in zip(*fits, strict=True))
        terms = np.sort(np.argsort(-X.sum(axis=0), kind="stable")[:_TOPIC_TERMS])
        common = csr_array(X[:, terms])
        topics = _leading_directions(common[:: X.shape[0] // _MOST_ROWS_FOR_TOPICS + 1])
        return cls(weights.astype(np.float16), terms, topics), np.hstack([scores, common @ topics])

    def apply(self, X: csr_array) -> Floats:
        return np.hstack([X @ self.weights.astype(np.float32), X[:, self.topic_terms] @ self.topics])

    def labels(self) -> list[str]:
        counts = {"score": self.weights.shape[1], "topic": self.topics.shape[1]}
        return [f"{kind} {number + 1}" for kind, count in counts.items() for number in range(count)]


def _leading_directions(X: csr_array) -> Floats:
    """Nearly the first right singular vectors, by subspace iteration from a fixed start."""
    basis = np.random.default_rng(0).standard_normal((X.shape[1], 2 * _TOPICS), dtype=np.float32)
    for _ in range(_POWER_STEPS):
        basis = np.linalg.qr(X.T @ (X @ basis)).Q
    _, sizes, rotation = np.linalg.svd(X @ basis, full_matrices=False)
    # Scaling would blow up a direction that holds only rounding error.
    rank = int((sizes > 1e-3 * sizes.max(initial=0)).sum())
    return np.asarray(basis @ rotation[: min(rank, _TOPICS)].T)
