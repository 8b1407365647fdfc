"""A sample in which a row's weight counts as that many rows."""

import numpy as np

from thetalab.base.arrays import Floats, Ints


def draw(rows: Ints, most: int, weights: "Floats | None" = None, seed: int = 0) -> Ints:
    """At most `most` of `rows`, in a random order. `weights` has one for each, and heavy rows may repeat."""
    random = np.random.default_rng(seed)
    order = random.permutation(len(rows))
    if weights is None:
        return rows[order[:most]]
    # Even steps along the shuffled rows' total weight give each row its due, to within one draw.
    totals, count = weights[order].cumsum(), min(most, len(rows))
    places: Ints = np.searchsorted(totals, (random.permutation(count) + 0.5) / count * totals[-1])
    return rows[order[places]]
