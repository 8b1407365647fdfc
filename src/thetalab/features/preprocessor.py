"""From a table's columns to a model's matrix: encode, expand, then scale once.

The matrix holds the expanded quantities, then the flags, then any sparse features.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Literal, Self, cast

import numpy as np
import pandas as pd

from thetalab.base.arrays import Floats, Task
from thetalab.base.codec import stored, stored_in
from thetalab.base.errors import UserError
from thetalab.data.columns.formats import ColumnFormat
from thetalab.features.blocks import Feature
from thetalab.features.encoding import Encoding
from thetalab.features.expansion import Expansion, fit_expansion
from thetalab.features.formulas import source_columns
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import FeatureOptions, Formula, ScalingOptions
from thetalab.features.outliers import without_typos
from thetalab.features.plain_encoding import PlainEncoding
from thetalab.features.scaling import Scaler
from thetalab.features.shared_frame import SharedFrame, first_equal, made_once
from thetalab.features.supervision import Supervision, Targets
from thetalab.resampling import Splitter

if TYPE_CHECKING:
    from scipy.sparse import csr_array

    from thetalab.features.text.encoder import TextEncoder

stored_in("thetalab.features.text.encoder", "TextEncoder")

Order = Literal["C", "F"]

_EXAMPLES = {"number": 1.0, "date": "2024-01-31", "time": "12:00:00", "text": "example"}
# Rows are expanded and scaled a few at a time, so that they stay in the processor's cache.
_CELLS_AT_ONCE = 100_000


@stored
@dataclass(frozen=True, eq=False)
class Preprocessor:
    formats: dict[str, ColumnFormat]
    """The table's columns that are needed, and how they were spelled."""
    encoding: Encoding
    expansion: Expansion
    scaler: Scaler
    notes: list[str]
    typo_columns: list[str] = field(default_factory=list)
    """Those in which a lone outlier is kept from deciding what is learned, or which model is chosen."""

    @classmethod
    def fit(
        cls,
        frame: pd.DataFrame,
        formats: dict[str, ColumnFormat],
        features: FeatureOptions,
        scaling: ScalingOptions,
        *,
        task: Task,
        Y: Floats,
        splitter: Splitter | None = None,
        weights: Floats | None = None,
        sparse: bool = False,
        other_columns: Sequence[str] = (),
    ) -> Self:
        """Learn from these training rows. `sparse` says whether the model can take a sparse matrix.

        `other_columns` are those of the table that are no features, which `features.drop` may name too.
        """
        plain = PlainEncoding.fit(
            frame, formats, features, task, Targets(Y, splitter, weights), sparse, other_columns
        )
        return cls.of(plain, features, scaling)[0]

    @classmethod
    def of(
        cls, plain: PlainEncoding, features: FeatureOptions, scaling: ScalingOptions
    ) -> tuple[Self, Callable[[], Floats | csr_array]]:
        """The function gives the training rows' matrix, as `transform_training` would."""
        frame, formats, kinds = plain.choice.frame, plain.choice.formats, plain.kinds
        encoding, blocks = plain.extended(features)
        encoded = encoding.join(blocks, len(frame))
        del blocks  # On a long table they are as large as the matrix.
        quantities, flags, _ = encoded
        expansion = fit_expansion(quantities, features)
        encoding.require_room(len(frame), expansion.width)
        with np.errstate(all="ignore"):
            scaler = Scaler.fit(
                _expanded(expansion, quantities, flags, None, "F"), scaling, expansion.unbounded
            )
        _require_finite(scaler.centre + scaler.spread)
        needed = set(source_columns(encoding.columns, _formulas(encoding)))
        # The spellings of a text column are whole texts, which the model file must not give away.
        used = {
            name: format.without_texts() if kinds.get(name) in ("text", "identifier") else format
            for name, format in formats.items()
            if name in needed
        }
        fitted = cls(used, encoding, expansion, scaler, plain.notes, plain.typo_columns)
        return fitted, partial(fitted._matrix, *encoded)

    def transform(self, frame: pd.DataFrame, supervision: Supervision | None = None) -> Floats | csr_array:
        """The matrix of new rows. That of a shared frame is read-only, since other members may get it too."""
        if isinstance(frame, SharedFrame) and not supervision:
            return made_once(frame, self, self._shared_matrix)
        return self._matrix(*self.encoding.encode(frame, supervision))

    def _shared_matrix(self, frame: pd.DataFrame) -> Floats | csr_array:
        X = self._matrix(*self.encoding.encode(frame), order="F")  # Predictions go a column at a time.
        if isinstance(X, np.ndarray):
            X.flags.writeable = False
        return X

    def reusing(self, seen: list[object]) -> Self:
        """The same, made of any equal encoders or preprocessor in `seen`, to which the rest are added."""
        encoding = replace(
            self.encoding, encoders=[first_equal(each, seen) for each in self.encoding.encoders]
        )
        return first_equal(replace(self, encoding=first_equal(encoding, seen)), seen)

    def _matrix(
        self, quantities: Floats, flags: Floats, sparse_blocks: list[csr_array], order: Order = "C"
    ) -> Floats | csr_array:
        dense = _expanded(self.expansion, quantities, flags, self.scaler, order)
        if not self.is_sparse:
            return dense
        from scipy import sparse

        return sparse.csr_array(sparse.hstack([sparse.csr_array(dense), *sparse_blocks], format="csr"))

    def transform_training(
        self, frame: pd.DataFrame, Y: Floats, splitter: Splitter | None = None, weights: Floats | None = None
    ) -> Floats | csr_array:
        """The matrix of the very rows that were fitted, in which no feature knows its own row's target."""
        frame = without_typos(frame, self.typo_columns, Y)[0]
        if not self.encoding.is_supervised:
            return self.transform(frame)
        return self.transform(frame, self.encoding.supervision(frame, Targets(Y, splitter, weights)))

    @property
    def width(self) -> int:
        return len(self.scaler.centre) + self.encoding.sparse_width

    @property
    def quantity_count(self) -> int:
        """How many features there are for an expansion to work on."""
        return len(self.encoding.quantities.features)

    @property
    def is_sparse(self) -> bool:
        return self.encoding.sparse_width > 0

    @property
    def text_encoders(self) -> list[TextEncoder]:
        """One for each column that is used as free text."""
        return [cast("TextEncoder", each) for each in self.encoding.encoders if hasattr(each, "vocabulary")]

    @cached_property
    def features(self) -> list[Feature]:
        """The name and the source columns of each column of the matrix."""
        encoding, formulas = self.encoding, _formulas(self.encoding)
        dense = [*self.expansion.features(encoding.quantities.features), *encoding.flags.features]
        traced = [
            Feature(each.name, source_columns(each.columns, formulas))
            if formulas.keys() & each.columns
            else each
            for each in dense
        ]
        return traced + [feature for encoder in encoding.encoders for feature in encoder.sparse_features()]

    @property
    def centre(self) -> Floats:
        """Each column of the matrix is (feature − centre) / spread, which the scaler may then soften."""
        return np.pad(self.scaler.centre, (0, self.encoding.sparse_width))

    @property
    def spread(self) -> Floats:
        return np.pad(self.scaler.spread, (0, self.encoding.sparse_width), constant_values=1)

    def example_row(self) -> pd.DataFrame:
        """A made-up raw row, of medians and commonest categories."""
        typical: dict[str, object] = {}
        for encoder in self.encoding.encoders:
            typical = encoder.typical_values() | typical
        row = {name: typical.get(name, _EXAMPLES[format.storage]) for name, format in self.formats.items()}
        return pd.DataFrame([row])


def _formulas(encoding: Encoding) -> dict[str, Formula]:
    return next((encoder.formulas for encoder in encoding.encoders if isinstance(encoder, NumberEncoder)), {})


@np.errstate(all="ignore")
def _expanded(
    expansion: Expansion, quantities: Floats, flags: Floats, scaler: Scaler | None, order: Order
) -> Floats:
    """The dense features."""
    rows, width = len(quantities), expansion.width + flags.shape[1]
    X = np.empty((rows, width), order=order)
    # In a matrix that is laid out by column, NumPy is slow on short runs of rows.
    step = max(4000 if order == "F" else 1000, _CELLS_AT_ONCE // max(width, 1))
    for start in range(0, rows, step):
        some = slice(start, start + step)
        expansion.write(quantities[some], X[some, : expansion.width])
        X[some, expansion.width :] = flags[some]
        if scaler:
            scaler.apply(X[some])
            _require_finite(X[some])
    return X


def _require_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise UserError(
            "Some features are too large to compute with. Lower features.degree, or change units."
        )
