"""Texts that spell out the target, such as a comment written once the outcome was known.

Honest text tells its class through many words together. A leak needs only a word or two.
"""

import re

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from thetalab.base.arrays import Floats, Mask
from thetalab.features.text.corpus import corpus_and_rows

_MOST_WORDS = 3
_MOST_MISTAKES = 0.1  # as a share of the class's rows
_FEWEST_ROWS = 10
_MOST_LEVELS = 10
_LEAST_SHARE_QUOTING = 0.5
_NUMBER = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?")


def telling_words(texts: pd.Series, target: Floats, *, classes: bool) -> list[str]:
    """A few words that mark the rows of a class and hardly any others, for at least half of the classes."""
    levels, counts = np.unique(target, return_counts=True)
    if not classes and len(levels) > _MOST_LEVELS:
        return []
    corpus, rows = corpus_and_rows(texts)
    holds = corpus.words.matrix[rows].sign()
    judged = levels[(counts >= _FEWEST_ROWS) & (counts <= len(target) - _FEWEST_ROWS)]
    marks = [found for level in judged if (found := _marks(holds, target == level))]
    if not marks or len(marks) < len(judged) / 2:
        return []
    return [corpus.words.terms[word].as_py() for found in marks for word in found]


def quotes_the_value(texts: pd.Series, target: Floats) -> bool:
    """Whether texts hold their own row's target as a number, far more often than another row's."""
    numbers = [
        np.array([float(number.replace(",", "")) for number in _NUMBER.findall(text)])
        for text in texts.astype(object).fillna("")
    ]

    def share_quoting(values: Floats) -> float:
        pairs = zip(numbers, np.abs(values), strict=True)
        return float(np.mean([(abs(found - value) <= 1e-3 * value).any() for found, value in pairs]))

    return share_quoting(target) - share_quoting(np.roll(target, 1)) >= _LEAST_SHARE_QUOTING


def _marks(holds: csr_array, in_class: Mask) -> list[int]:
    """The few words that mark this class, if any do. Each adds the most of its rows, less other rows."""
    marked, words = np.zeros(len(in_class), dtype=bool), []
    # Nearly every text has some common word, so a large class is measured against the rest.
    allowed = _MOST_MISTAKES * min(in_class.sum(), (~in_class).sum())
    for _ in range(min(_MOST_WORDS, holds.shape[1])):
        words.append(int(np.argmax(holds.T @ np.where(marked, 0, 2.0 * in_class - 1))))
        marked |= holds @ (np.arange(holds.shape[1]) == words[-1]) > 0
        if (marked != in_class).sum() <= allowed:
            return words
    return []
