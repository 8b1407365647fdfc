"""Validation rows that repeat training rows."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints
from thetalab.base.wording import number
from thetalab.data.dataset import Dataset
from thetalab.data.identity.copies import repeated_rows
from thetalab.evaluation.options import Metric, merit, metric_label
from thetalab.evaluation.predictions import Scorecard


def repeat_warnings(
    dataset: Dataset, splits: Sequence[tuple[Ints, Ints]], columns: list[str], val: Scorecard, metric: Metric
) -> list[str]:
    """Drawn parts keep copies together. Parts that are given, or cut by time, may not."""
    cells = pd.concat(
        [dataset.frame[columns].reset_index(drop=True), pd.DataFrame(dataset.Y)], axis=1, ignore_index=True
    )
    repeated = np.concatenate([repeated_rows(cells.iloc[seen], cells.iloc[held]) for seen, held in splits])
    found = f"{repeated.sum():,} of the {len(repeated):,} validation rows repeat a training row exactly."
    if repeated.all():
        return [f"{found} The scores say nothing about rows of any other kind."]
    without = val.answers.take(~repeated).score(metric)
    if not merit(metric, without) < min(merit(metric, end) for end in val.interval):
        return []
    return [
        f"{found} Without them, {metric_label(metric)} is {number(without)} "
        f"rather than {number(val.scores[metric])}."
    ]
