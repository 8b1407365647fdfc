"""The encoders of all columns together: their blocks side by side, in the order of the table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.supervision import SupervisedEncoder, Supervision
from thetalab.features.target_encoding import TargetEncoder
from thetalab.resampling.splitter import Splitter


@stored
@dataclass(frozen=True)
class Encoding:
    columns: list[str]
    """The encoded columns in the table's order, and then the engineered ones."""
    encoders: list[Encoder]

    @cached_property
    def _quantities(self) -> "_Arrangement":
        return _Arrangement.of([encoder.quantity_features() for encoder in self.encoders], self.columns)

    @cached_property
    def _flags(self) -> "_Arrangement":
        return _Arrangement.of([encoder.flag_features() for encoder in self.encoders], self.columns)

    @property
    def quantity_features(self) -> list[Feature]:
        return self._quantities.features

    @property
    def flag_features(self) -> list[Feature]:
        return self._flags.features

    @property
    def sparse_features(self) -> list[Feature]:
        return [feature for encoder in self.encoders for feature in encoder.sparse_features()]

    @property
    def sparse_width(self) -> int:
        return sum(encoder.sparse_width for encoder in self.encoders)

    def encode(self, frame: pd.DataFrame) -> list[Block]:
        return [encoder.encode(frame) for encoder in self.encoders]

    def encode_training(self, frame: pd.DataFrame, supervision: Callable[[], Supervision]) -> list[Block]:
        """The blocks of the rows that the encoders learned from, with no row's own target in them."""
        self._require_room(len(frame))
        return [
            encoder.encode_out_of_fold(frame, supervision())
            if isinstance(encoder, SupervisedEncoder)
            else encoder.encode(frame)
            for encoder in self.encoders
        ]

    def supervision(
        self,
        frame: pd.DataFrame,
        Y: Floats,
        splitter: Splitter | None,
        weights: Floats | None,
        codes: Sequence[str] = (),
    ) -> Supervision:
        """What the columns that are encoded without the target leave for the others to explain.

        Numbers that may be `codes`, or have effects, are not bent, which would take their effects away.
        """
        others = Encoding(
            self.columns, [each for each in self.encoders if not isinstance(each, SupervisedEncoder)]
        )
        others._require_room(len(frame))
        quantities, flags = others.join(others.encode(frame), len(frame))
        learned = [each for each in self.encoders if isinstance(each, TargetEncoder)]
        straight = {*codes, *(categories.column for each in learned for categories in each.columns)}
        bent = [at for at, each in enumerate(others.quantity_features) if each.columns[0] not in straight]
        return Supervision.of(quantities, flags, quantities[:, bent], Y, splitter, weights)

    def join(self, blocks: list[Block], rows: int) -> tuple[Floats, Floats]:
        """All quantities, and all flags."""
        return (
            self._quantities.join([block.quantities for block in blocks], rows),
            self._flags.join([block.flags for block in blocks], rows),
        )

    def _require_room(self, rows: int) -> None:
        width = len(self.quantity_features) + len(self.flag_features)
        require_room(rows, width, "Lower features.max_categories, or drop columns.")


@dataclass(frozen=True)
class _Arrangement:
    """Features in the order of their columns, and where among them each encoder's belong."""

    features: list[Feature]
    positions: list[Ints]

    @classmethod
    def of(cls, by_encoder: list[list[Feature]], columns: list[str]) -> "_Arrangement":
        features = [feature for own in by_encoder for feature in own]
        ranks = {column: rank for rank, column in enumerate(columns)}
        order = np.argsort([ranks.get(feature.columns[0], len(ranks)) for feature in features], kind="stable")
        ends = np.cumsum([len(own) for own in by_encoder], dtype=int)
        return cls([features[at] for at in order], [*np.split(np.argsort(order), ends)[:-1]])

    def join(self, parts: list[Floats | None], rows: int) -> Floats:
        for part in parts:
            if part is not None and part.shape[1] == len(self.features):
                return part  # One encoder has them all, which spares a copy.
        joined = np.empty((rows, len(self.features)), order="F")
        for part, positions in zip(parts, self.positions, strict=True):
            if part is not None:
                joined[:, positions] = part
        return joined


def require_room(rows: int, width: int, alternative: str) -> None:
    # The matrix, a working copy of it, and the other parts' matrices.
    require_memory(3 * 8 * rows * width, f"{rows:,} rows of {width:,} features", alternative)
