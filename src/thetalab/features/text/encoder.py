"""A column of text as TF-IDF, or for a model that needs a dense matrix, as a summary of that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Feature
from thetalab.features.supervision import SupervisedEncoder, Supervision
from thetalab.features.text.corpus import Corpus, corpus_and_rows
from thetalab.features.text.dense_view import DenseView
from thetalab.features.text.vocabulary import Vocabulary


@stored
@dataclass(frozen=True, eq=False)
class TextEncoder(SupervisedEncoder):
    """The text's length, and then either a sparse feature for each term, or the dense view of those."""

    column: str
    vocabulary: Vocabulary
    view: DenseView | None

    @classmethod
    def fit(cls, column: str, frame: pd.DataFrame, supervision: Supervision, *, sparse: bool) -> Self:
        corpus, rows = corpus_and_rows(frame[column])
        return cls(column, _vocabulary(corpus, rows), None if sparse else _view(corpus, rows, supervision)[0])

    def encode(self, frame: pd.DataFrame) -> Block:
        corpus, rows = corpus_and_rows(frame[self.column])
        terms = self.vocabulary.tf_idf(corpus, rows)
        if not self.view:
            return Block(_log_lengths(corpus, rows), sparse=terms)
        return Block(np.hstack([_log_lengths(corpus, rows), self.view.apply(terms)]))

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        if not self.view:
            return self.encode(frame)
        corpus, rows = corpus_and_rows(frame[self.column])
        return Block(np.hstack([_log_lengths(corpus, rows), _view(corpus, rows, supervision)[1]]))

    def quantity_features(self) -> list[Feature]:
        return self._features(["log of length", *(self.view.labels() if self.view else [])])

    def sparse_features(self) -> list[Feature]:
        return [] if self.view else self._features(self.vocabulary.labels())

    def _features(self, labels: list[str]) -> list[Feature]:
        return [Feature(f"{self.column}: {label}", (self.column,)) for label in labels]

    @property
    def sparse_width(self) -> int:
        return 0 if self.view else self.vocabulary.width


def _vocabulary(corpus: Corpus, rows: Ints) -> Vocabulary:
    return corpus.cached("vocabulary", [rows], lambda: Vocabulary.fit(corpus, rows))


def _view(corpus: Corpus, rows: Ints, supervision: Supervision) -> tuple[DenseView, Floats]:
    return corpus.cached(
        "view",
        [rows, supervision.residuals, supervision.places],
        lambda: DenseView.fit(_vocabulary(corpus, rows).tf_idf(corpus, rows), supervision),
    )


def _log_lengths(corpus: Corpus, rows: Ints) -> Floats:
    return np.asarray(np.log1p(corpus.words.matrix[rows].sum(axis=1), dtype=float)[:, None])
