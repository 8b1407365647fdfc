"""A column of text as TF-IDF, or for a model that needs a dense matrix, as what ridge makes of that."""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, State
from thetalab.base.wording import counted
from thetalab.features.blocks import Block, Feature
from thetalab.features.crossfitting import SupervisedEncoder, Supervision, output_features
from thetalab.features.text.corpus import Corpus, corpus_and_rows
from thetalab.features.text.ridge import out_of_fold_scores
from thetalab.features.text.vocabulary import Vocabulary

_MOST_ROWS_TESTED = 5_000
_LEAST_CORRELATION = 0.1
_LEAST_STANDARD_ERRORS = 3


@dataclass(frozen=True, eq=False)
class TextEncoder(SupervisedEncoder):
    """The text's length, and then either a sparse feature for each term or a score for each output."""

    column: str
    vocabulary: Vocabulary
    weights: Floats | None
    """Each term's part in each score, or None where the terms themselves are the features."""

    STORED_AS = "text"

    @classmethod
    def fit(cls, column: str, frame: pd.DataFrame, supervision: Supervision, *, sparse: bool) -> Self:
        corpus, rows = corpus_and_rows(frame[column])
        weights = None if sparse else _ridge(corpus, rows, supervision)[1]
        return cls(column, _vocabulary(corpus, rows), weights)

    def encode(self, frame: pd.DataFrame) -> Block:
        corpus, rows = corpus_and_rows(frame[self.column])
        terms = self.vocabulary.tf_idf(corpus, rows)
        if self.weights is None:
            return Block(_log_lengths(corpus, rows), sparse=terms)
        return Block(np.hstack([_log_lengths(corpus, rows), terms @ self.weights]))

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        if self.weights is None:
            return self.encode(frame)
        corpus, rows = corpus_and_rows(frame[self.column])
        return Block(np.hstack([_log_lengths(corpus, rows), _ridge(corpus, rows, supervision)[0]]))

    def quantity_features(self) -> list[Feature]:
        scores = 0 if self.weights is None else self.weights.shape[1]
        length = Feature(f"{self.column}: log of length", (self.column,))
        return [length, *output_features(self.column, "score", scores)]

    def sparse_features(self) -> list[Feature]:
        labels = self.vocabulary.labels() if self.weights is None else []
        return [Feature(f"{self.column}: {label}", (self.column,)) for label in labels]

    @property
    def sparse_width(self) -> int:
        return self.vocabulary.width if self.weights is None else 0

    def unseen_notes(self, frame: pd.DataFrame) -> list[str]:
        words, known = self.vocabulary.count_words(*corpus_and_rows(frame[self.column]))
        if not (strange := int(((words > 0) & (known == 0)).sum())):
            return []
        return [f"Column {self.column!r} has {counted(strange, 'text')} with no word known from training."]

    def to_state(self) -> State:
        return {"column": self.column, "vocabulary": self.vocabulary.to_state(), "weights": self.weights}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["column"], Vocabulary.from_state(state["vocabulary"]), state["weights"])


def helps(texts: pd.Series, supervision: Supervision) -> bool:
    """Whether the text predicts, for rows that it did not learn from, what the other columns leave."""
    corpus, rows = corpus_and_rows(texts)
    sample = supervision.sample(_MOST_ROWS_TESTED, among=rows < corpus.empty_row)
    tested = Supervision(supervision.residuals[sample], supervision.places[sample])
    if len(sample) < _LEAST_STANDARD_ERRORS**2:
        return False
    scores = _ridge(corpus, rows[sample], tested)[0]
    scores, residuals = scores - scores.mean(axis=0), tested.residuals - tested.residuals.mean(axis=0)
    agreement = scores * residuals
    scale = np.sqrt(np.square(scores).sum(axis=0) * np.square(residuals).sum(axis=0))
    # Rows of one group agree by the same luck, so they count once in the standard error.
    units = np.unique(tested.places, return_inverse=True)[1]
    noise = np.array([np.linalg.norm(np.bincount(units, output)) for output in agreement.T])
    bar = np.maximum(_LEAST_CORRELATION * scale, _LEAST_STANDARD_ERRORS * noise)
    return bool((agreement.sum(axis=0) > bar).any())


def _vocabulary(corpus: Corpus, rows: Ints) -> Vocabulary:
    return corpus.cached(("vocabulary", _digest(rows)), lambda: Vocabulary.fit(corpus, rows))


def _ridge(corpus: Corpus, rows: Ints, supervision: Supervision) -> tuple[Floats, Floats]:
    residuals, places = supervision.residuals, supervision.places
    return corpus.cached(
        ("ridge", _digest(rows, residuals, places)),
        lambda: out_of_fold_scores(_vocabulary(corpus, rows).tf_idf(corpus, rows), residuals, places),
    )


def _log_lengths(corpus: Corpus, rows: Ints) -> Floats:
    return np.asarray(np.log1p(corpus.words.matrix[rows].sum(axis=1), dtype=float)[:, None])


def _digest(*arrays: Floats | Ints) -> bytes:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).digest()
