"""All numeric columns, and those engineered from them, as one block."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.features.blocks import Block, Encoder, Feature, missing_flag
from thetalab.features.formulas import engineer, undefined_notes
from thetalab.features.options import Formula
from thetalab.features.outliers import Clipping, Fences, FitClipping
from thetalab.features.shared_frame import SharedFrame, read_once


@stored
@dataclass(frozen=True)
class NumberEncoder(Encoder):
    """Outliers are clipped, formulas are worked out, and a missing value becomes the median and a flag."""

    inputs: list[str]
    outliers: Clipping | Fences
    formulas: dict[str, Formula]
    varying: Ints
    """The positions, among the inputs and then the formulas, of those that become quantities."""
    medians: Floats
    flagged: Ints
    """The positions of those that had missing values in training."""

    @classmethod
    def fit(
        cls, frame: pd.DataFrame, columns: list[str], formulas: dict[str, Formula], clip: FitClipping
    ) -> tuple[Self, list[str]]:
        """The encoder of `columns` and `formulas`, and notes on outliers and undefined values."""
        used = {*columns, *formulas}
        needed = used.union(*(formula.of for formula in formulas.values()))
        inputs = [name for name in frame.columns if name in needed]
        written = numbers_in(frame, inputs)
        clipping = clip(written)
        numbers = engineer(clipping.apply(written)[0], inputs, formulas)

        medians, flagged = {}, []
        for position, name in enumerate([*inputs, *formulas]):
            present = numbers[:, position][~np.isnan(numbers[:, position])]
            if name in used and len(present) and present.min() < present.max():
                medians[position] = np.median(present, overwrite_input=True)
            if name in used and len(present) < len(numbers):
                flagged.append(position)
        varying, filled = np.array(list(medians), dtype=int), np.array(list(medians.values()))
        encoder = cls(inputs, clipping, formulas, varying, filled, np.array(flagged, dtype=int))
        return encoder, [*clipping.notes(frame, inputs), *undefined_notes(numbers, inputs, formulas)]

    @cached_property
    def names(self) -> list[str]:
        return [*self.inputs, *self.formulas]

    def encode(self, frame: pd.DataFrame) -> Block:
        clipped, flags = self.outliers.apply(numbers_in(frame, self.inputs))
        numbers = engineer(clipped, self.inputs, self.formulas)
        flags = np.hstack([np.isnan(numbers[:, self.flagged]), flags])
        quantities = numbers if len(self.varying) == numbers.shape[1] else numbers[:, self.varying]
        missing = np.isnan(quantities)
        return Block(np.where(missing, self.medians, quantities) if missing.any() else quantities, flags)

    def quantity_features(self) -> list[Feature]:
        return [Feature(self.names[at], (self.names[at],), 1) for at in self.varying]

    def flag_features(self) -> list[Feature]:
        return [missing_flag(self.names[at]) for at in self.flagged] + self.outliers.features(self.names)

    def typical_values(self) -> dict[str, object]:
        return {self.names[at]: float(median) for at, median in zip(self.varying, self.medians, strict=True)}


def numbers_in(frame: pd.DataFrame, columns: list[str]) -> Floats:
    """These columns as a matrix, which may be the frame's own memory."""
    # Taking columns out of pandas is slow, so those that came with others are not taken again.
    known: dict[str, Floats] = read_once(frame, numbers_in, dict)

    def read() -> Floats:
        if columns and all(name in known for name in columns):
            return np.array([known[name] for name in columns]).T
        numbers = _matrix(frame, columns)
        if isinstance(frame, SharedFrame):
            known.update(zip(columns, numbers.T, strict=True))
        return numbers

    return read_once(frame, tuple(columns), read)


def _matrix(frame: pd.DataFrame, columns: list[str]) -> Floats:
    if len(columns) == 1:
        return frame[columns[0]].to_numpy(dtype=float)[:, None]
    # For a single row, selecting by label would take longer than all the rest.
    names = frame.columns.to_numpy().tolist()
    if names != columns:
        positions = {name: position for position, name in enumerate(names)}
        frame = frame.take([positions[name] for name in columns], axis=1)
    return frame.to_numpy(dtype=float)
