"""The encoders of all columns together: their blocks side by side, in the order of the table."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Ints
from thetalab.base.codec import stored
from thetalab.base.memory import require_memory
from thetalab.features.blocks import Block, Encoder, Feature
from thetalab.features.shared_frame import made_once
from thetalab.features.supervision import Supervision, Targets
from thetalab.features.target_encoding import TargetEncoder

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@stored
@dataclass(frozen=True)
class Encoding:
    columns: list[str]
    """The encoded columns in the table's order, and then the engineered ones."""
    encoders: list[Encoder]

    @cached_property
    def quantities(self) -> "Arrangement":
        return Arrangement.of([encoder.quantity_features() for encoder in self.encoders], self.columns)

    @cached_property
    def flags(self) -> "Arrangement":
        return Arrangement.of([encoder.flag_features() for encoder in self.encoders], self.columns)

    @property
    def is_supervised(self) -> bool:
        return any(encoder.SUPERVISED for encoder in self.encoders)

    @property
    def dense_width(self) -> int:
        return len(self.quantities.features) + len(self.flags.features)

    @property
    def sparse_width(self) -> int:
        return sum(encoder.sparse_width for encoder in self.encoders)

    def encode(
        self, frame: pd.DataFrame, supervision: Supervision | None = None
    ) -> tuple[Floats, Floats, list["csr_array"]]:
        """All quantities, all flags, and any sparse blocks. Training rows come with their `supervision`."""
        blocks = [
            each.encode_out_of_fold(frame, supervision)
            if supervision
            else made_once(frame, each, each.encode)
            for each in self.encoders
        ]
        return self.join(blocks, len(frame))

    def join(self, blocks: Sequence[Block], rows: int) -> tuple[Floats, Floats, list["csr_array"]]:
        return (
            self.quantities.join([block.quantities for block in blocks], rows),
            self.flags.join([block.flags for block in blocks], rows),
            [block.sparse for block in blocks if block.sparse is not None],
        )

    def supervision(self, frame: pd.DataFrame, targets: Targets, codes: Sequence[str] = ()) -> Supervision:
        """What the columns that are encoded without the target leave for the others to explain.

        Numbers that may be `codes`, or have effects, are not bent, which would take their effects away.
        """
        others = Encoding(
            self.columns, [each for each in self.encoders if not (each.SUPERVISED or each.GENERATED)]
        )
        quantities, flags, _ = others.encode(frame)
        learned = (each for each in self.encoders if isinstance(each, TargetEncoder))
        straight = {*codes, *(categories.column for each in learned for categories in each.columns)}
        bent = [at for at, each in enumerate(others.quantities.features) if each.columns[0] not in straight]
        return Supervision.of(quantities, flags, quantities[:, bent], targets)

    def require_room(self, rows: int, expanded: int = 0) -> None:
        """For the training matrix, a working copy of it, and the other parts' matrices."""
        width = max(expanded, len(self.quantities.features)) + len(self.flags.features)
        mend = "Lower features.max_categories, or drop columns."
        if expanded > len(self.quantities.features):
            mend = "Lower features.degree or features.knots, or set features.interactions=false."
        require_memory(3 * 8 * rows * width, f"{rows:,} rows of {width:,} features", mend)


@dataclass(frozen=True)
class Arrangement:
    """Features in the order of their columns, and where among them each encoder's belong."""

    features: list[Feature]
    positions: list[Ints]

    @classmethod
    def of(cls, by_encoder: list[list[Feature]], columns: list[str]) -> "Arrangement":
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
