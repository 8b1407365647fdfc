"""Telling a numeric column with stray words from a column of categories, some of which look like numbers."""

import numpy as np
import pyarrow as pa

from thetalab.base.arrays import Floats, Mask
from thetalab.data.files.cells import Distinct, matches

_FEW_LEVELS = 12


def is_scale(distinct: Distinct, values: Floats) -> bool:
    """Whether a few whole numbers stand beside words that recur or are open-ended, as U or 3+ do."""
    unread = np.isnan(values)
    if not unread.any() or (~unread).sum() > _FEW_LEVELS or (values[~unread] % 1).any():
        return False
    words, rows = distinct.texts.filter(pa.array(unread)), distinct.counts[unread].sum()
    open_ended = matches(words, r"(?i)\d+ ?(\+|-?(or )?more|plus)|(more|[<>≤≥]=?) ?\d*").all()
    return bool(open_ended or rows >= min(3, distinct.counts.sum() / 2))


def are_strays(distinct: Distinct, values: Floats, unread: Mask) -> bool:
    """Whether the `unread` texts are slips among amounts, and not most of a column of codes."""
    words, numbers = distinct.texts.filter(pa.array(unread)), values[~unread]
    if len(words) <= 2:
        return bool(distinct.counts[unread].sum() <= distinct.counts.sum() / 2 or len(numbers) > _FEW_LEVELS)
    if matches(words, r"([A-Z][A-Z\d/. -]*|[a-z]{1,2})\d\w*|\d+[A-Z]{1,2}").mean() > 0.5:
        return False
    return bool(len(words) < len(numbers) * (1 if (numbers % 1).any() else 0.25))
