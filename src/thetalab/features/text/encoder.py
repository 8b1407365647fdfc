"""A column of text as TF-IDF, or for a model that needs a dense matrix, as a summary of that."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.supervision import Supervision
from thetalab.features.text.corpus import corpus_and_rows
from thetalab.features.text.dense_view import DenseView
from thetalab.features.text.relevance import relevance
from thetalab.features.text.ridge import FOLDS
from thetalab.features.text.vocabulary import Vocabulary


@stored
@dataclass(frozen=True, eq=False)
class TextEncoder(Encoder):
    """The text's length, and then either a sparse feature for each term, or the dense view of those."""

    column: str
    vocabulary: Vocabulary
    view: DenseView | None
    stems: bool = False
    """Whether the values are no prose but names of things, such as URLs, of which shared parts are read."""

    SUPERVISED = True

    @classmethod
    def fit(cls, texts: pd.Series, supervision: Supervision, *, sparse: bool, stems: bool) -> Self:
        view = None if sparse else _view(texts, supervision, stems)[0]
        return cls(str(texts.name), _vocabulary(texts, stems), view, stems)

    def encode(self, frame: pd.DataFrame) -> Block:
        lengths = _log_lengths(frame[self.column])
        terms = self.vocabulary.tf_idf(*corpus_and_rows(frame[self.column]))
        return (
            Block(np.hstack([lengths, self.view.apply(terms)])) if self.view else Block(lengths, sparse=terms)
        )

    def encode_out_of_fold(self, frame: pd.DataFrame, supervision: Supervision) -> Block:
        if not self.view:
            return self.encode(frame)
        texts = frame[self.column]
        return Block(np.hstack([_log_lengths(texts), _view(texts, supervision, self.stems)[1]]))

    def quantity_features(self) -> list[Feature]:
        return self._features(["log of length", *(self.view.labels() if self.view else [])])

    def sparse_features(self) -> list[Feature]:
        return [] if self.view else self._features(self.vocabulary.labels())

    def _features(self, labels: list[str]) -> list[Feature]:
        return [Feature(f"{self.column}: {label}", (self.column,)) for label in labels]

    @property
    def sparse_width(self) -> int:
        return 0 if self.view else self.vocabulary.width


def _vocabulary(texts: pd.Series, stems: bool) -> Vocabulary:
    corpus, rows = corpus_and_rows(texts)
    return corpus.cached(("vocabulary", stems), [rows], lambda: Vocabulary.fit(corpus, rows, stems=stems))


def _view(texts: pd.Series, supervision: Supervision, stems: bool) -> tuple[DenseView, Floats]:
    corpus, rows = corpus_and_rows(texts)
    _, residuals, products = relevance(texts, supervision, stems=stems)
    inputs = residuals, products, supervision.splitter.pieces(FOLDS), supervision.weights
    return corpus.cached(
        ("view", stems),
        [rows, *inputs],
        lambda: DenseView.fit(_vocabulary(texts, stems).tf_idf(corpus, rows), *inputs),
    )


def _log_lengths(texts: pd.Series) -> Floats:
    corpus, rows = corpus_and_rows(texts)
    return np.asarray(np.log1p(corpus.words.matrix[rows].sum(axis=1), dtype=float)[:, None])
