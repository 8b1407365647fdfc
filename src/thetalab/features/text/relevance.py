"""Whether a text tells of the target, alone or together with another column. Names seldom do."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats
from thetalab.features.supervision import Supervision, mixed
from thetalab.features.text.corpus import corpus_and_rows
from thetalab.features.text.ridge import FOLDS, out_of_fold_scores
from thetalab.features.text.vocabulary import Vocabulary
from thetalab.resampling import sample

_MOST_ROWS = 4_000
_MOST_OUTPUTS = 4
_LEAST_CORRELATION, _LEAST_STANDARD_ERRORS = 0.1, 3


class Relevance(NamedTuple):
    helps: bool
    residuals: Floats
    """What the other columns leave of each output."""
    products: Floats
    """Residuals times other features, where the text predicts them, and so changes a column's effect."""


def relevance(texts: pd.Series, supervision: Supervision, *, stems: bool) -> Relevance:
    """It is judged on rows that it did not learn from. With `stems`, on values that it did not learn from."""
    corpus, rows = corpus_and_rows(texts)
    units = supervision.splitter.units
    inputs = rows, supervision.residuals, supervision.weights, rows[:0] if units is None else units
    return corpus.cached(("relevance", stems), inputs, lambda: _judge(texts, supervision, stems))


def _judge(texts: pd.Series, supervision: Supervision, stems: bool) -> Relevance:
    residuals, splitter = supervision.residuals, supervision.splitter
    # Without the rows of the largest residuals, a rare class might not be in the sample.
    surprising = np.argsort(np.square(residuals).sum(axis=1))[-_MOST_ROWS // 20 :]
    drawn = np.union1d(sample(len(texts), _MOST_ROWS), surprising)
    # Counting the terms of every identifier of a long table would take longer than all the rest.
    some = texts.iloc[drawn]
    corpus, rows = corpus_and_rows(some.cat.remove_unused_categories() if stems else some)
    vocabulary = Vocabulary.fit(corpus, rows, stems=stems)
    X = vocabulary.tf_idf(corpus, rows)
    if not X.nnz or np.array_equal(X.max(axis=0).toarray(), X.min(axis=0).toarray()):
        return Relevance(False, residuals, residuals[:, :0])

    # For the many codes and names of ordinary tables, the trees would take most of the time.
    if residuals.shape[1] <= _MOST_OUTPUTS and not stems:
        residuals = supervision.tree_residuals
    outputs = mixed(residuals / np.where(residuals.any(axis=0), residuals.std(axis=0), 1), _MOST_OUTPUTS)
    # A column may be linear or U-shaped in its effect. Bounded, no few rows decide.
    others = supervision.others[:, : min(supervision.unexpanded, 100)]
    shapes = np.tanh((others - others.mean(axis=0)) / (2 * others.std(axis=0) + 1e-300))
    shapes = np.hstack([shapes, np.abs(shapes) - np.abs(shapes).mean(axis=0)])
    words = csr_array(X[:, np.arange(min(len(vocabulary.words.idf) or X.shape[1], 500))].sign())
    leanings = np.array([_leanings(words, shapes[drawn] * own[:, None]) for own in outputs[drawn].T])
    output, shape = np.unravel_index(np.argsort(-leanings, axis=None)[:2], leanings.shape)
    products = outputs[:, output] * shapes[:, shape]

    splitter, weights = splitter.take(drawn), supervision.weights[drawn]
    if stems and splitter.units is None:
        splitter = replace(splitter, groups=rows)
    targets = np.hstack([outputs, products])[drawn]
    targets -= np.average(targets, axis=0, weights=weights)
    scores = out_of_fold_scores(X, targets, splitter.pieces(FOLDS), weights, sharp=True)[0]
    scores = scores - np.average(scores, axis=0, weights=weights)
    agreement = weights[:, None] * scores * targets
    perfect = np.sqrt((weights @ scores**2) * (weights @ targets**2))
    # Rows of one group agree by the same luck, so they count once in the standard error.
    units = np.arange(len(rows)) if splitter.groups is None else splitter.groups
    standard_error = np.array([np.linalg.norm(np.bincount(units, own)) for own in agreement.T])
    # The products were the best of many, so more is asked of them.
    is_product = np.arange(targets.shape[1]) >= outputs.shape[1]
    bar = np.maximum(_LEAST_CORRELATION * perfect, (_LEAST_STANDARD_ERRORS + is_product) * standard_error)
    passes = agreement.sum(axis=0) > bar
    products = products[:, passes[is_product]]
    return Relevance(bool(passes.any()), residuals, products - products.mean(axis=0))


def _leanings(words: csr_array, values: Floats) -> Floats:
    """For each column of values, how far beyond chance its mean differs in the texts that hold a word."""
    values = (values - values.mean(axis=0)).astype(np.float32)
    t_squared = np.square(words.T @ values) / np.maximum(words.T @ np.square(values), 1e-30)
    return np.asarray(np.maximum(t_squared - 2**2, 0).sum(axis=0))
