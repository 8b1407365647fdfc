"""Choosing and fitting an encoder for each column, by its kind and its values."""

from dataclasses import dataclass

import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.base.wording import counted
from thetalab.data.options import Kind
from thetalab.features.blocks import Encoder
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.crossfitting import Supervision
from thetalab.features.encoding import Encoding
from thetalab.features.engineering import resolve_formulas
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import FeatureOptions
from thetalab.features.target_encoding import TargetEncoder

_MOST_DENSE_FLAGS = 100
# Pooling may lose this many categories, or this share of the rows, before effects are learned instead.
_MOST_POOLED, _MOST_POOLED_SHARE = 10, 0.05
_FEWEST_ROWS_BESIDE_EFFECTS = 20


@dataclass(frozen=True)
class FittedEncoding:
    encoding: Encoding
    supervision: Supervision | None
    notes: list[str]


def fit_encoding(
    frame: pd.DataFrame,
    kinds: dict[str, Kind],
    options: FeatureOptions,
    *,
    task: Task | None,
    Y: Floats | None,
    groups: Ints | None,
    sparse: bool,
) -> FittedEncoding:
    """First the encoders that need no target. The others then learn what those leave unexplained."""
    dtypes = frame.dtypes.to_dict()
    formulas = resolve_formulas(options.engineered, frame)
    numeric = [name for name in kinds if dtypes[name].kind == "f"]
    encoders: list[Encoder] = []
    notes: list[str] = []
    if numeric or formulas:
        amounts = Y if task == "regression" else None
        keep_wild = options.wild_cells == "keep"
        numbers, notes = NumberEncoder.fit(frame, numeric, formulas, keep_wild=keep_wild, amounts=amounts)
        encoders.append(numbers)
    encoders += [DateEncoder.fit(name, frame[name]) for name in kinds if dtypes[name].kind == "M"]

    many_valued: list[tuple[Categories, Ints]] = []
    for name in kinds:
        if isinstance(dtypes[name], pd.CategoricalDtype):
            categories, counts = Categories.count(name, frame[name])
            common = _count_common(counts, options)
            if options.max_categories is None and Y is not None and _pooling_loses_much(counts, common):
                many_valued.append((categories, counts))
            else:
                is_sparse = sparse and common > _MOST_DENSE_FLAGS
                encoders.append(CategoryEncoder.fit(categories, counts, common, sparse=is_sparse))
                notes += _pooling_notes(name, counts[common:])

    columns, supervision = [*kinds, *formulas], None
    if many_valued and Y is not None:
        supervision = Encoding(columns, encoders).supervision(frame, Y, groups)
        for categories, counts in many_valued:
            least = max(_FEWEST_ROWS_BESIDE_EFFECTS, options.min_count, len(frame) / _MOST_DENSE_FLAGS)
            encoders.append(TargetEncoder.fit(categories, int((counts >= least).sum()), frame, supervision))
            notes.append(
                f"Column {categories.column!r} has {len(counts):,} categories. Each counts by its effect "
                "on the target, and the fewer its rows, the less."
            )
    return FittedEncoding(Encoding(columns, encoders), supervision, notes)


def _count_common(counts: Ints, options: FeatureOptions) -> int:
    """How many categories, commonest first, get a flag of their own."""
    least = min(options.min_count, max(2, counts.sum() // 20))  # In a small table all have few rows.
    return min(int((counts >= least).sum()), options.max_categories or _MOST_DENSE_FLAGS)


def _pooling_loses_much(counts: Ints, common: int) -> bool:
    pooled = counts[common:]
    is_much = len(pooled) > _MOST_POOLED and pooled.sum() > _MOST_POOLED_SHARE * counts.sum()
    return bool(is_much or (common == _MOST_DENSE_FLAGS and len(pooled)))


def _pooling_notes(column: str, pooled: Ints) -> list[str]:
    if len(pooled) < 2:
        return []
    return [
        f"Column {column!r}: its {len(pooled):,} rarest categories, in {counted(pooled.sum(), 'row')}, count "
        "as one. See features.min_count and features.max_categories."
    ]
