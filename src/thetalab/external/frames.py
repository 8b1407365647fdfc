"""The raw frame, for an estimator that does its own preprocessing."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Ints
from thetalab.base.codec import stored
from thetalab.base.errors import UserError
from thetalab.data.columns.kinds import kind_of
from thetalab.data.dataset import Dataset
from thetalab.data.names import find_name
from thetalab.features.blocks import Feature
from thetalab.features.encoding import Encoding
from thetalab.features.expansion import Polynomial
from thetalab.features.matrices import Fold, Part
from thetalab.features.options import FeatureOptions
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.scaling import Scaler
from thetalab.resampling import Split


@stored
@dataclass(frozen=True, eq=False, kw_only=True)
class FramePreprocessor(Preprocessor):
    """It encodes nothing, and gives a frame of floats, datetimes, categories and strings."""

    categories: dict[str, list[str]]
    """For each column of categories, those of the training rows."""

    @classmethod
    def of_rows(cls, dataset: Dataset, rows: Ints, features: FeatureOptions) -> Self:
        frame, known = dataset.frame.iloc[rows], dataset.formats
        droppable = dict.fromkeys([*known, *dataset.layout.columns])
        kept = {find_name(name, known, "features.keep") for name in features.keep} or set(known)
        kept -= {find_name(name, droppable, "--drop (features.drop)") for name in features.drop}
        kinds = {name: kind_of(name, frame[name], known[name]) for name in known if name in kept}
        identifiers = [name for name in kinds if kinds[name] == "identifier"]
        notes = [f"Left out as identifiers: {', '.join(identifiers)}."] if identifiers else []
        # The spellings of a text column are whole texts, which the model file must not give away.
        formats = {
            name: replace(known[name], spellings=()) if kind == "text" else known[name]
            for name, kind in kinds.items()
            if name not in identifiers
        }
        if not formats:
            raise UserError(" ".join(["No column is left to learn from.", *notes]))
        notes += ["An estimator that takes the raw frame gets no engineered columns."] * bool(
            features.engineered
        )
        categories = {
            name: sorted(frame[name].dropna().unique())
            for name in formats
            if formats[name].storage == "text" and kinds[name] != "text"
        }
        unscaled = Scaler(np.zeros(0), np.ones(0), 0, "soften")
        return cls(formats, Encoding([], []), Polynomial(0, 1, False), unscaled, notes, categories=categories)

    @property
    def texts(self) -> list[str]:
        """The columns of free text."""
        return [
            name
            for name, own in self.formats.items()
            if own.storage == "text" and name not in self.categories
        ]

    def transform(self, frame: pd.DataFrame, supervision: object = None) -> Any:
        columns: dict[str, Any] = {name: frame[name].array for name in self.formats}
        for name, known in self.categories.items():
            values = pd.Categorical(columns[name]).remove_unused_categories()
            # New categories come last, so that a known one has the code that it had in training.
            new = values.categories.difference(pd.Index(known, dtype=str)).tolist()
            columns[name] = values.set_categories(pd.Index([*known, *new], dtype=str))
        return pd.DataFrame(columns | {name: np.asarray(columns[name], object) for name in self.texts})

    @property
    def width(self) -> int:
        return len(self.formats)

    @cached_property
    def features(self) -> list[Feature]:
        """One that joins columns, even where there is a single one, so that explanations mix rows' cells."""
        return [Feature("the whole row", (*self.formats, *self.formats))]

    def example_row(self) -> pd.DataFrame:
        return super().example_row().assign(**{name: own[:1] for name, own in self.categories.items() if own})


class _FramePart(Part):
    def take(self, positions: Ints | slice) -> Self:
        weights = None if self.weights is None else self.weights[positions]
        frame: Any = self.X
        return type(self)(self.rows[positions], frame.iloc[positions], self.Y[positions], weights)


def frame_fold(dataset: Dataset, split: Split, features: FeatureOptions) -> Fold:
    """With a frame in place of each matrix."""
    dataset = dataset.per_exposure
    preprocessor = FramePreprocessor.of_rows(dataset, split.train, features)
    parts = (
        _FramePart(
            rows, preprocessor.transform(dataset.frame.iloc[rows]), dataset.Y[rows], dataset.weights_of(rows)
        )
        for rows in split
    )
    return Fold(preprocessor, *parts)
