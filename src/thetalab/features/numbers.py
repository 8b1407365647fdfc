"""All numeric columns, and those engineered from them, as one block."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Mask
from thetalab.base.codec import stored
from thetalab.base.wording import counted
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.engineering import engineer, undefined_notes
from thetalab.features.gaps import gap_flag, unseen_gaps_note
from thetalab.features.options import Formula
from thetalab.features.shared_frame import read_once
from thetalab.features.wild_cells import Fences

_VALUES_LISTED = 3


@stored
@dataclass(frozen=True)
class NumberEncoder(Encoder):
    """Wild cells become gaps, the formulas are worked out, and each gap becomes the median and a flag."""

    inputs: list[str]
    fences: Fences
    formulas: dict[str, Formula]
    varying: Ints
    """The positions, among the inputs and then the formulas, of those that become quantities."""
    medians: Floats
    flagged: Ints
    """The positions of those that had gaps in training."""

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        columns: list[str],
        formulas: dict[str, Formula],
        *,
        keep_wild: bool,
        amounts: Floats | None,
    ) -> tuple[Self, list[str]]:
        """The encoder of `columns` and `formulas`, and notes on the cells that count as gaps."""
        used = {*columns, *formulas}
        needed = used.union(*(formula.of for formula in formulas.values()))
        inputs = [name for name in frame.columns if name in needed]
        written = numbers_in(frame, inputs)
        fences = Fences.open(len(inputs)) if keep_wild else Fences.fit(written, amounts)
        wild = fences.find(written)
        numbers = engineer(_blanked(written, wild), inputs, formulas)

        medians, flagged = {}, []
        for position, name in enumerate([*inputs, *formulas]):
            present = numbers[:, position][~np.isnan(numbers[:, position])]
            if name in used and len(present) and present.min() < present.max():
                medians[position] = np.median(present, overwrite_input=True)
            if name in used and len(present) < len(numbers):
                flagged.append(position)
        encoder = cls(
            inputs,
            fences,
            formulas,
            np.array(list(medians), dtype=int),
            np.array(list(medians.values())),
            np.array(flagged, dtype=int),
        )
        return encoder, _wild_notes(inputs, written, wild) + undefined_notes(numbers, inputs, formulas)

    @property
    def names(self) -> list[str]:
        return [*self.inputs, *self.formulas]

    def encode(self, frame: pd.DataFrame) -> Block:
        return read_once(frame, self._contents, lambda: self._encode(frame))

    @cached_property
    def _contents(self) -> bytes:
        """Equal for the encoders of a blend's members that learned from the same rows."""
        arrays = (*vars(self.fences).values(), self.varying, self.medians, self.flagged)
        return repr((self.inputs, self.formulas, [array.tobytes() for array in arrays])).encode()

    def _encode(self, frame: pd.DataFrame) -> Block:
        written = numbers_in(frame, self.inputs)
        numbers = engineer(_blanked(written, self.fences.find(written)), self.inputs, self.formulas)
        flags = np.isnan(numbers[:, self.flagged]).astype(float)
        quantities = numbers if len(self.varying) == numbers.shape[1] else numbers[:, self.varying]
        gaps = np.isnan(quantities)
        return Block(np.where(gaps, self.medians, quantities) if gaps.any() else quantities, flags)

    def quantity_features(self) -> list[Feature]:
        names = self.names
        return [Feature(names[position], (names[position],)) for position in self.varying]

    def flag_features(self) -> list[Feature]:
        names = self.names
        return [gap_flag(names[position]) for position in self.flagged]

    def unseen_notes(self, frame: pd.DataFrame) -> list[str]:
        written = numbers_in(frame, self.inputs)
        gaps = np.isnan(written).sum(axis=0)
        notes = [
            unseen_gaps_note(self.inputs[position], gaps[position])
            for position in np.flatnonzero(gaps)
            if position in self.varying and position not in self.flagged
        ]
        return notes + _wild_notes(self.inputs, written, self.fences.find(written))

    def typical_values(self) -> dict[str, object]:
        names = [feature.name for feature in self.quantity_features()]
        return dict(zip(names, self.medians.tolist(), strict=True))


def numbers_in(frame: pd.DataFrame, columns: list[str]) -> Floats:
    """These columns as a matrix, which may be the frame's own memory."""
    return read_once(frame, tuple(columns), lambda: _matrix(frame, columns))


def _matrix(frame: pd.DataFrame, columns: list[str]) -> Floats:
    # For a single row, selecting by label would take longer than all the rest.
    names = frame.columns.to_numpy().tolist()
    if names != columns:
        positions = {name: position for position, name in enumerate(names)}
        frame = frame.take([positions[name] for name in columns], axis=1)
    return frame.to_numpy(dtype=float)


def _blanked(numbers: Floats, wild: Mask) -> Floats:
    return np.where(wild, np.nan, numbers) if wild.any() else numbers


def _wild_notes(columns: list[str], numbers: Floats, wild: Mask) -> list[str]:
    notes = []
    for position in np.flatnonzero(wild.any(axis=0)):
        values, counts = np.unique(numbers[wild[:, position], position], return_counts=True)
        commonest = np.argsort(-counts, kind="stable")[:_VALUES_LISTED]
        found = [f"{values[at]:.15g} in {counted(counts[at], 'row')}" for at in commonest]
        if more := counts.sum() - counts[commonest].sum():
            found.append(f"others in {counted(more, 'row')}")
        notes.append(
            f"Column {columns[position]!r} has values far from all its ordinary ones, read as gaps: "
            f"{', '.join(found)}. If they are real, train with features.wild_cells=keep."
        )
    return notes
