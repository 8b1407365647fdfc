"""One column as numbers without gaps.

An encoder gives quantities, which may be expanded and scaled, and 0/1 flags, which stay as they are.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats
from thetalab.base.wording import counted
from thetalab.features.calendar import calendar_parts, learnable_parts
from thetalab.features.options import FeatureOptions

_UNSEEN_LISTED = 5
_GAP = ""  # No category is spelled so: a blank cell is a gap.


def _parts(values: pd.Series) -> dict[str, Floats]:
    return calendar_parts(values) if values.dtype.kind == "M" else {"value": values.to_numpy()}


@dataclass(frozen=True)
class QuantityEncoder:
    """A number, or the calendar parts of a date. A gap becomes the training median, and is flagged."""

    medians: dict[str, float]
    flags_gaps: bool

    @classmethod
    def fit(cls, values: pd.Series) -> Self:
        present = values.dropna()
        split_up = learnable_parts if values.dtype.kind == "M" else _parts
        parts = split_up(present).items() if len(present) else ()
        medians = {name: float(np.median(part)) for name, part in parts if np.ptp(part) > 0}
        return cls(medians, flags_gaps=len(present) < len(values))

    @property
    def widths(self) -> tuple[int, int]:
        return len(self.medians), int(self.flags_gaps)

    def write(self, values: pd.Series, quantities: Floats, flags: Floats) -> None:
        gaps = values.isna().to_numpy()
        parts = _parts(values)
        for position, (name, median) in enumerate(self.medians.items()):
            quantities[:, position] = np.where(gaps, median, parts[name])
        flags[:] = gaps[:, None]

    def unseen_note(self, values: pd.Series) -> str | None:
        if self.flags_gaps or not (gaps := int(values.isna().sum())):
            return None
        return (
            f"Column {values.name!r} has {counted(gaps, 'gap')}, and training had none. The median stands in."
        )


@dataclass(frozen=True)
class CategoryEncoder:
    """A flag per common category, and one for all the rare ones. A gap counts as a category."""

    common: list[str]
    rare: list[str]
    unknown: list[float]
    """The flags of a category that training never saw: rare if any were, otherwise the average row's."""

    @classmethod
    def fit(cls, values: pd.Series, options: FeatureOptions) -> Self:
        counts = _category_counts(values)
        # In a small table even the main categories have few rows.
        least = min(options.min_count, max(2, len(values) // 20))
        ranked = sorted(counts, key=lambda category: (-counts[category], category))
        common = [category for category in ranked if counts[category] >= least][: options.max_categories]
        rare = ranked[len(common) :]
        average = [counts[category] / len(values) for category in common]
        return cls(common, rare, unknown=[0.0] * len(common) + [1.0] if rare else average)

    @property
    def widths(self) -> tuple[int, int]:
        return 0, len(self.unknown)

    def write(self, values: pd.Series, quantities: Floats, flags: Floats) -> None:
        patterns = np.vstack([np.eye(len(self.common), len(self.unknown)), self.unknown])
        # Both lookups give -1, the last row, for what they do not find.
        positions = pd.Index(self.common, dtype=object).get_indexer(pd.Index([*values.cat.categories, _GAP]))
        flags[:] = patterns[positions[values.cat.codes.to_numpy()]]

    def unseen_note(self, values: pd.Series) -> str | None:
        known = {*self.common, *self.rare}
        found = [
            f"{repr(value) if value else 'a gap'} in {counted(count, 'row')}"
            for value, count in sorted(_category_counts(values).items(), key=lambda item: -item[1])
            if value not in known
        ]
        if not found:
            return None
        more = [f"{len(found) - _UNSEEN_LISTED} more"] if len(found) > _UNSEEN_LISTED else []
        listed = ", ".join(found[:_UNSEEN_LISTED] + more)
        treatment = "rare categories" if self.rare else "an average row"
        return f"Column {values.name!r} has values not seen in training, read as {treatment}: {listed}."


Encoder = QuantityEncoder | CategoryEncoder


def fit_encoder(values: pd.Series, options: FeatureOptions) -> Encoder:
    if isinstance(values.dtype, pd.CategoricalDtype):
        return CategoryEncoder.fit(values, options)
    return QuantityEncoder.fit(values)


def _category_counts(values: pd.Series) -> dict[str, int]:
    names = [_GAP, *values.cat.categories]
    counts = np.bincount(values.cat.codes.to_numpy(dtype=int) + 1, minlength=len(names))
    return {name: int(count) for name, count in zip(names, counts, strict=True) if count}
