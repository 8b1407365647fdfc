"""Telling a numeric column with stray words from a column of codes, some of which look like numbers."""

import numpy as np
import pyarrow as pa

from thetalab.base.arrays import Floats, Mask
from thetalab.data.files.cells import Distinct, matches

_FEW_LEVELS = 12
_OPEN_ENDED = r"(?i)\d+ ?(\+|-?(or )?more|plus)|(more|[<>≤≥]=?) ?\d*"
_CODE = r"[A-Za-z][\w/. -]*\d\w*|\d+[A-Z]{1,2}"


def are_strays(distinct: Distinct, values: Floats, unread: Mask) -> bool:
    """Whether the `unread` texts are slips among numbers, and not categories in their own right."""
    if unread.all():
        return False
    counts = distinct.counts
    words, numbers = distinct.texts.filter(pa.array(unread)), values[~unread]
    share = counts[unread].sum() / counts.sum()
    whole = bool(np.all(numbers == np.round(numbers)))
    if len(numbers) <= _FEW_LEVELS and whole:
        # 1, 2, 3+ is a scale of categories, and so is one of which several words are a fair part.
        in_earnest = len(words) > 1 and counts[unread].sum() >= 3 and share >= 0.02
        return not (in_earnest or share >= 0.5 or matches(words, _OPEN_ENDED).all())
    if len(words) <= 2:
        return bool(share <= 0.5 or len(numbers) > _FEW_LEVELS)
    if whole and matches(words, _CODE).mean() > 0.5:
        return False
    return bool(len(words) < len(numbers) * (0.25 if whole else 1))
