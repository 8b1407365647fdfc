"""The first step of preprocessing, which configs that differ only in later steps can share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints, Task
from thetalab.data.columns.formats import ColumnFormat
from thetalab.data.columns.kinds import kind_of
from thetalab.data.names import find_name
from thetalab.data.options import Kind
from thetalab.features.blocks import Block, Encoder
from thetalab.features.encoder_choice import EncoderChoice
from thetalab.features.encoding import Encoding
from thetalab.features.generated.missing_ends import MissingEnds
from thetalab.features.generated.search import FeatureSearch
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import FeatureOptions
from thetalab.features.outliers import without_typos
from thetalab.features.supervision import Targets

_LATER_KEYS = ("name", "degree", "interactions", "knots", "keep_raw", "generated", "missing_ends", "sparse")


def plain_options(features: FeatureOptions) -> FeatureOptions:
    """With the keys of the later steps at their defaults."""
    return replace(features, **{key: getattr(FeatureOptions, key) for key in _LATER_KEYS})


@dataclass(frozen=True, eq=False)
class PlainEncoding:
    """An encoder for each column of some training rows, and what those give for the same rows."""

    choice: EncoderChoice
    kinds: dict[str, Kind]
    encoding: Encoding
    typo_columns: list[str]
    notes: list[str]

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        formats: dict[str, ColumnFormat],
        features: FeatureOptions,
        task: Task,
        targets: Targets,
        sparse: bool,
        other_columns: Sequence[str],
    ) -> Self:
        kept = {find_name(name, formats, "features.keep") for name in features.keep} or set(formats)
        droppable = dict.fromkeys([*formats, *other_columns])
        kept -= {find_name(name, droppable, "--drop (features.drop)") for name in features.drop}
        kinds = {name: kind_of(name, frame[name], formats[name]) for name in formats if name in kept}
        inputs = {*kinds, *(name for formula in features.engineered.values() for name in formula.of)}
        typo_columns = [name for name in formats if name in inputs and formats[name].storage != "text"]
        typo_columns *= features.wild_cells != "keep"
        frame, typo_notes = without_typos(frame, typo_columns, targets.Y)
        choice = EncoderChoice(frame, formats, features, task, targets, sparse and features.sparse)
        encoding = choice.fit(kinds)
        return cls(choice, kinds, encoding, typo_columns, choice.notes + typo_notes)

    def extended(self, features: FeatureOptions) -> tuple[Encoding, list[Block]]:
        """With the generated features that are asked for, and the blocks of the training rows."""
        added: list[Encoder] = [
            *(self._missing_ends() if features.missing_ends else []),
            *(self._search.best(features.generated) if features.generated else []),
        ]
        encoding = Encoding(self.encoding.columns, [*self.encoding.encoders, *added])
        return encoding, [*self._blocks, *map(self._encode, added)]

    def _encode(self, encoder: Encoder) -> Block:
        frame = self.choice.frame
        return (
            encoder.encode_out_of_fold(frame, self.choice.supervision)
            if encoder.SUPERVISED
            else encoder.encode(frame)
        )

    @cached_property
    def _blocks(self) -> list[Block]:
        return list(map(self._encode, self.encoding.encoders))

    def _of_kind(self, kind: Kind) -> list[str]:
        return [name for name, own in self.kinds.items() if own == kind]

    def _missing_ends(self) -> list[MissingEnds]:
        names = [
            each.names[at]
            for each in self.encoding.encoders
            if isinstance(each, NumberEncoder)
            for at in np.intersect1d(each.flagged, each.varying)
            if each.names[at] not in each.formulas
        ]
        return [MissingEnds.fit(self.choice.frame, names)] if names else []

    @cached_property
    def _search(self) -> FeatureSearch:
        def plain(rows: Ints) -> Floats:
            return np.hstack(self.encoding.join([block.take(rows) for block in self._blocks], len(rows))[:2])

        features = [*self.encoding.quantities.features, *self.encoding.flags.features]
        sources = [feature.columns[0] for feature in features]
        columns = self._of_kind("numeric"), self._of_kind("categorical")
        return FeatureSearch(self.choice.frame, self.choice.supervision, *columns, plain, sources)
