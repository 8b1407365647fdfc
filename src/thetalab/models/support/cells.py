"""Cutting a cloud of points into cells, so that a kernel model can learn from many rows, a cell at a time."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored

# Each half of a cut learns from this share of the points, so that those near the cut keep their neighbours.
_SHARE = 0.57


@stored
@dataclass(frozen=True)
class Cells:
    """A binary tree of cuts, in which cut i is followed by cuts 2i + 1 and 2i + 2."""

    directions: Floats
    thresholds: Floats
    ends: Ints
    """Where each cell's points end, once they are listed cell after cell."""

    @classmethod
    def of(cls, points: Floats, most: int) -> tuple[Self, list[Ints]]:
        """Halve the points across their longest direction until few enough. Also each cell's rising rows."""
        depth = max(0, math.ceil(math.log(most / len(points), _SHARE)))
        members: list[Ints] = [np.arange(len(points))]
        directions, thresholds = [], []
        for at in range((1 << depth) - 1):
            own = points[members[at]] - points[members[at]].mean(axis=0)
            directions.append(np.linalg.eigh(own.T @ own).eigenvectors[:, -1].astype(np.float64))
            along = points[members[at]] @ directions[-1]
            order, count = np.argsort(along, kind="stable"), math.ceil(_SHARE * len(along))
            # Off the median itself, which is a training point that rounding could send either way.
            thresholds.append(np.median(along) + 1e-4 * along.std())
            members += [np.sort(members[at][half]) for half in (order[:count], order[-count:])]
        cells = members[len(directions) :]
        ends = np.cumsum([len(each) for each in cells])
        return cls(np.array(directions).reshape(-1, points.shape[1]), np.array(thresholds), ends), cells

    def home(self, points: Floats) -> Ints:
        """Each point's cell."""
        place, beyond = np.zeros(len(points), np.intp), points @ self.directions.T > self.thresholds
        for _ in range(len(self.thresholds).bit_length()):
            place = 2 * place + 1 + beyond[np.arange(len(points)), place]
        return place - len(self.thresholds)
