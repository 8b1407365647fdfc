"""Seeded tables for the solver benchmarks."""

import numpy as np
from scipy.sparse import csr_array


def features(rng, m, n, correlation=0.0):
    """Standardized columns, each correlated with its neighbour."""
    X = rng.standard_normal((n, m))
    for column in range(1, n if correlation else 0):
        X[column] = correlation * X[column - 1] + np.sqrt(1 - correlation**2) * X[column]
    return np.ascontiguousarray((X.T - X.mean(axis=1)) / X.std(axis=1))


def linear_classes(m, n, classes=2, correlation=0.0):
    """Labels drawn from a softmax of linear scores."""
    rng = np.random.default_rng(0)
    X = features(rng, m, n, correlation)
    scores = X @ rng.standard_normal((n, classes))
    return X, (2 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)


def curved_classes(m, n, classes=2):
    """Labels from a random tanh network, with noise."""
    rng = np.random.default_rng(0)
    X = features(rng, m, n)
    scores = np.tanh(2 * X @ rng.standard_normal((n, 16)) / np.sqrt(n)) @ rng.standard_normal((16, classes))
    return X, (scores / scores.std() + 0.2 * rng.standard_normal(scores.shape)).argmax(axis=1)


def regression(m, n):
    rng = np.random.default_rng(0)
    X = features(rng, m, n)
    return X, X @ rng.standard_normal(n) + 3 * rng.standard_normal(m)


def word_classes(m, n, entries, classes=2):
    """Rows of `entries` distinct words with Zipf frequencies, marked 1, and labels from linear scores."""
    rng = np.random.default_rng(0)
    frequencies = 1 / np.arange(1, n + 1)
    drawn = rng.choice(n, (m, 3 * entries), p=frequencies / frequencies.sum()).astype(np.int32)
    words = np.array([list(dict.fromkeys(row))[:entries] for row in drawn.tolist()], np.int32)
    starts = np.arange(0, words.size + 1, entries, dtype=np.int32)
    X = csr_array((np.ones(words.size), np.sort(words).ravel(), starts), shape=(m, n))
    scores = X @ rng.standard_normal((n, classes))
    scores -= scores.mean(axis=0)
    return X, (3 * scores / scores.std() + rng.gumbel(size=scores.shape)).argmax(axis=1)
