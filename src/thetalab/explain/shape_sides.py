"""An additive model's axes as people read them: stretches in the table's units, and categories by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.data.columns.values import as_dates, date_text
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.numbers import NumberEncoder
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.target_encoding import TargetEncoder
from thetalab.models.additive.axes import Axis
from thetalab.objectives import row_blocks

MISSING, OTHER = "(missing)", "(any other)"
_MOST_NAMED = 4

Kind = Literal["number", "date", "category", "feature"]


@dataclass(frozen=True)
class Side:
    """The levels along one side of a table. The last is for a missing value."""

    name: str
    """The column, or a feature that is made from it, such as a date's weekday."""
    columns: tuple[str, ...]
    kind: Kind
    labels: list[str]
    edges: list[float] = field(default_factory=list)
    """Level i holds the values above edge i − 1, up to and with edge i. A date is in days since 1970."""
    categories: list[list[str]] = field(default_factory=list)
    """Those of each level. The level after these is for any other."""


class Sides:
    """Reads the axes of one model. Each side comes with every level's entry on its axes."""

    def __init__(self, preprocessor: Preprocessor, axes: Sequence[Axis]) -> None:
        self._preprocessor, self._axes, self._features = preprocessor, axes, preprocessor.features
        by_feature = _categories_by_feature(preprocessor)
        self.categories = [by_feature.get(self._features[axis.feature].name) for axis in axes]
        """For each axis, the categories that it tells apart, unless it is a number's."""
        self._edges = _edges(preprocessor, axes)
        self._probed = _probed_entries(preprocessor, axes, self.categories)

    def side(self, axes: Sequence[int], groups: Ints | None = None) -> tuple[Side, Ints]:
        """Of a number's axis, or of all a category's. The entries, or their groups, are (axes, levels)."""
        first = axes[0]
        groups = np.arange(max(self._axes[at].size for at in axes)) if groups is None else groups
        if categories := self.categories[first]:
            return _of_categories(categories, groups[np.array([self._probed[at] for at in axes])])
        axis, missing = self._axes[first], int(self._probed[first][-1])
        feature, kind = self._features[axis.feature], self._kind(axis)
        cuts = np.flatnonzero(np.diff(groups[: axis.stretches]))
        flags = [at for at in range(axis.stretches, axis.size) if at != missing]
        labels = _stretch_labels(kind, self._edges[first], cuts, self._preprocessor.spread[axis.feature])
        labels += [self._features[axis.flags[at - axis.stretches]].name for at in flags]
        name = feature.name if kind == "feature" else feature.columns[0]
        side = Side(name, feature.columns, kind, [*labels, MISSING], self._edges[first][cuts].tolist())
        return side, groups[[[0, *(cuts + 1), *flags, missing]]]

    def _kind(self, axis: Axis) -> Kind:
        feature = self._features[axis.feature]
        column = feature.columns[0]
        return (
            "number" if feature.name == column else "date" if feature.name == f"{column}: date" else "feature"
        )


def _categories_by_feature(preprocessor: Preprocessor) -> dict[str, Categories]:
    found: dict[str, Categories] = {}
    for encoder in preprocessor.encoding.encoders:
        if isinstance(encoder, CategoryEncoder | TargetEncoder):
            own = encoder.columns if isinstance(encoder, TargetEncoder) else [encoder.categories]
            by_column = {each.column: each for each in own}
            features = encoder.quantity_features() + encoder.flag_features()
            found |= {feature.name: by_column[feature.columns[0]] for feature in features}
    return found


def _of_categories(categories: Categories, entries: Ints) -> tuple[Side, Ints]:
    """Those that the model cannot tell apart share a level. The commonest come first."""
    names = [name for name in categories.names if name]
    levels: dict[tuple[int, ...], list[str]] = {}
    for name, own in zip(names, entries.T.tolist(), strict=False):
        levels.setdefault(tuple(own), []).append(name)
    labels = [
        ", ".join(own[:_MOST_NAMED]) + f" and {len(own) - _MOST_NAMED:,} more" * (len(own) > _MOST_NAMED)
        for own in levels.values()
    ]
    column, members = categories.column, list(levels.values())
    side = Side(column, (column,), "category", [*labels, OTHER, MISSING], categories=members)
    return side, np.array([*levels, *entries.T[-2:]]).T


def _probed_entries(
    preprocessor: Preprocessor, axes: Sequence[Axis], categories: Sequence[Categories | None]
) -> list[Ints]:
    """On each axis, the entries of its categories, of an unseen one and of a missing value, in that order."""
    names = {each.column: [name for name in each.names if name] for each in categories if each}
    rows = 2 + max(map(len, names.values()), default=0)
    columns: dict[str, Any] = {}
    for column, format in preprocessor.formats.items():
        own = names.get(column, [])
        rest = rows - len(own) - 1
        if format.storage == "text":
            unseen = max(own, key=len, default="") + "?"
            columns[column] = pd.Categorical(pd.array([*own, *[unseen] * rest, None], "str"))
        else:  # Numbers that act as codes are whole, so no code has a half.
            values = np.array([*map(float, own), *[0.5 if own else np.nan] * rest, np.nan])
            columns[column] = values if format.storage == "number" else as_dates(values)
    frame, blocks = pd.DataFrame(columns), []
    for some in row_blocks(rows, preprocessor.width):
        X = np.asarray(preprocessor.transform(frame.iloc[some]))
        blocks.append([axis.entries(X) for axis in axes])
    return list(np.hstack(blocks))


def _edges(preprocessor: Preprocessor, axes: Sequence[Axis]) -> list[Floats]:
    """Each axis's thresholds, taken back through the scaling and the clipping of outliers."""
    scaled = np.zeros((max((axis.stretches for axis in axes), default=0), preprocessor.width))
    for axis in axes:
        scaled[: len(axis.thresholds), axis.feature] = axis.thresholds

    def scale(X: Floats) -> Floats:
        preprocessor.scaler.apply(X)
        return X

    edges = _inverse(scale, scaled)
    places = {feature.name: at for at, feature in reversed(list(enumerate(preprocessor.features)))}
    for encoder in preprocessor.encoding.encoders:
        if isinstance(encoder, NumberEncoder | DateEncoder):
            names = encoder.inputs if isinstance(encoder, NumberEncoder) else [f"{encoder.column}: date"]
            own = np.array([places.get(name, -1) for name in names], int)
            unclipped = _inverse(lambda X, clip=encoder.outliers.apply: clip(X)[0], edges[:, own])  # type: ignore[misc]
            edges[:, own[own >= 0]] = unclipped[:, own >= 0]
    return [edges[: len(axis.thresholds), axis.feature] for axis in axes]


@np.errstate(all="ignore")
def _inverse(rising: Callable[[Floats], Floats], targets: Floats) -> Floats:
    """The largest numbers at which a function is still within its targets, found a binary digit at a time."""
    signs = np.where(rising(np.zeros_like(targets)) <= targets, 1.0, -1.0)
    # A larger size has a larger pattern of bits. Below 0, the search is for the last number past its target.
    sizes, largest = np.zeros(targets.shape, np.int64), np.float64(1e300).view(np.int64)
    for digit in range(62, -1, -1):
        tried = np.minimum(sizes | (1 << digit), largest)
        sizes = np.where((rising(signs * tried.view(float)) <= targets) == (signs > 0), tried, sizes)
    return np.asarray(signs * (sizes + (signs < 0)).view(float))


def _stretch_labels(kind: Kind, edges: Floats, cuts: Ints, spread: float) -> list[str]:
    spacings = np.diff(edges, prepend=-np.inf, append=np.inf)
    slack = 1e-6 * np.minimum(np.minimum(spacings[:-1], spacings[1:]), 200 * spread)
    texts = [_edge_text(kind, edges[at], slack[at]) for at in cuts]
    if not texts:
        return ["any value"]
    return [f"up to {texts[0]}", *(f"{low} to {high}" for low, high in pairwise(texts)), f"over {texts[-1]}"]


def _edge_text(kind: Kind, edge: float, slack: float) -> str:
    """The shortest spelling of a number that is within `slack` of the edge."""
    if kind == "date":
        return date_text(np.floor(edge))
    rounded = (float(f"{edge:.{digits}g}") if digits else 0.0 for digits in range(18))
    return f"{next(each for each in rounded if abs(each - edge) <= slack):.15g}".replace("-", "−")
