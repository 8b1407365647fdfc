"""Validation rows that repeat training rows."""

from collections.abc import Sequence

import numpy as np

from thetalab.base.arrays import Ints
from thetalab.base.wording import number
from thetalab.data.dataset import Dataset
from thetalab.data.identity.row_hashes import row_hashes
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.scorecard import Scorecard


def repeat_warnings(
    dataset: Dataset, splits: Sequence[tuple[Ints, Ints]], columns: list[str], val: Scorecard, metric: Metric
) -> list[str]:
    """Drawn parts keep copies together. Parts that are given, or cut by time, may not."""
    hashes = row_hashes(dataset.frame[columns], dataset.Y, dataset.target)
    repeated = np.concatenate([np.isin(hashes[held], hashes[seen]) for seen, held in splits])
    found = f"{repeated.sum():,} of the {len(repeated):,} validation rows repeat a training row exactly."
    if repeated.all():
        return [f"{found} The scores say nothing about rows of any other kind."]
    without = val.predictions.take(~repeated).score(metric)
    if not merit(metric, without) < min(merit(metric, end) for end in val.interval):
        return []
    return [
        f"{found} Without them, {metric_label(metric)} is {number(without)} "
        f"rather than {number(val.scores[metric])}."
    ]
