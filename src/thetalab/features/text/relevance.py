"""A quick test of whether a text column is worth using. Names, addresses and references seldom are."""

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.features.supervision import Supervision
from thetalab.features.text.corpus import Corpus, corpus_and_rows
from thetalab.features.text.ridge import out_of_fold_scores
from thetalab.features.text.vocabulary import Vocabulary

_MOST_ROWS, _MOST_SURPRISING_ROWS = 4_000, 200
_MOST_OUTPUTS = 4
_LEAST_CORRELATION = 0.1
_LEAST_STANDARD_ERRORS = 3


def helps(texts: pd.Series, supervision: Supervision) -> bool:
    """Whether the text predicts, for rows that it did not learn from, what the other columns leave."""
    corpus, rows = corpus_and_rows(texts)
    residuals = supervision.residuals
    if residuals.shape[1] > _MOST_OUTPUTS:
        mixing = np.random.default_rng(0).normal(size=(residuals.shape[1], _MOST_OUTPUTS))
        residuals = residuals / np.where(residuals.any(axis=0), residuals.std(axis=0), 1) @ mixing
    sample = _sample(residuals)
    inputs = rows[sample], residuals[sample] - residuals[sample].mean(axis=0), supervision.places[sample]
    return corpus.cached("helps", inputs, lambda: _predicts(corpus, *inputs))


def _sample(residuals: Floats) -> Ints:
    """Rows at random, and those with the largest residuals, or a rare class might not be among them."""
    drawn = np.random.default_rng(0).permutation(len(residuals))[:_MOST_ROWS]
    return np.union1d(drawn, np.argsort(np.square(residuals).sum(axis=1))[-_MOST_SURPRISING_ROWS:])


def _predicts(corpus: Corpus, rows: Ints, residuals: Floats, places: Ints) -> bool:
    X = Vocabulary.fit(corpus, rows).tf_idf(corpus, rows)
    scores = out_of_fold_scores(X, residuals, places, sharp=True)[0]
    scores = scores - scores.mean(axis=0)
    agreement = scores * residuals
    perfect = np.linalg.norm(scores, axis=0) * np.linalg.norm(residuals, axis=0)
    # Rows of one group agree by the same luck, so they count once in the standard error.
    standard_error = np.array([np.linalg.norm(np.bincount(places, output)) for output in agreement.T])
    bar = np.maximum(_LEAST_CORRELATION * perfect, _LEAST_STANDARD_ERRORS * standard_error)
    return bool((agreement.sum(axis=0) > bar).any())
