"""From a table's columns to a model's matrix: engineer, encode, expand, then scale once."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd

from thetalab.base.archive import load_archive, save_archive
from thetalab.base.arrays import Floats, State
from thetalab.base.errors import UserError
from thetalab.base.memory import require_memory
from thetalab.data.columns.formats import ColumnFormat
from thetalab.features.encoding import CategoryEncoder, Encoder, QuantityEncoder, fit_encoder
from thetalab.features.engineering import engineer, resolve_formulas
from thetalab.features.expansion import Expansion, Piecewise, Polynomial, fit_expansion
from thetalab.features.options import FeatureOptions, Formula, ScalingOptions
from thetalab.features.scaling import Scaler
from thetalab.features.selecting import select_columns

_STORED_AS = {
    "quantity": QuantityEncoder,
    "category": CategoryEncoder,
    "polynomial": Polynomial,
    "piecewise": Piecewise,
}
_NAME_OF = {kind: name for name, kind in _STORED_AS.items()}
_EXAMPLES = {"number": 1.0, "date": "2024-01-31", "time": "12:00:00", "text": "example"}


@dataclass(frozen=True)
class Preprocessor:
    formats: dict[str, ColumnFormat]
    """The table's columns that are needed, and how they were spelled."""
    formulas: dict[str, Formula]
    encoders: dict[str, Encoder]
    expansion: Expansion
    scaler: Scaler
    notes: list[str]

    @classmethod
    def fit(
        cls,
        train: pd.DataFrame,
        formats: dict[str, ColumnFormat],
        features: FeatureOptions,
        scaling: ScalingOptions,
    ) -> Self:
        usable, notes = select_columns(train, formats, features)
        formulas = resolve_formulas(features.engineered, train)
        train = engineer(train, formulas)
        notes += _undefined_notes(train, formulas)
        encoders = {name: fit_encoder(train[name], features) for name in [*usable, *formulas]}
        quantities, flags = _encode(train, encoders)
        expansion = fit_expansion(quantities, features)
        unbounded = expansion.width if isinstance(expansion, Polynomial) else 0
        with np.errstate(all="ignore"):
            scaler = Scaler.fit(_expand(expansion, quantities, flags), scaling, unbounded)
        _require_finite(scaler.centre + scaler.spread)
        needed = {*usable, *(column for formula in formulas.values() for column in formula.of)}
        used = {name: format for name, format in formats.items() if name in needed}
        return cls(used, formulas, encoders, expansion, scaler, notes)

    @property
    def width(self) -> int:
        return len(self.scaler.centre)

    def transform(self, frame: pd.DataFrame) -> Floats:
        return self.assemble(*self.encode(frame))

    def encode(self, frame: pd.DataFrame) -> tuple[Floats, Floats]:
        """The quantities and the flags; `spans` says which column gave which."""
        return _encode(engineer(frame, self.formulas), self.encoders)

    def assemble(self, quantities: Floats, flags: Floats) -> Floats:
        with np.errstate(all="ignore"):
            X = _expand(self.expansion, quantities, flags)
            self.scaler.apply(X)
        _require_finite(X)
        return X

    def spans(self) -> Iterator[tuple[str, slice, slice]]:
        return _spans(self.encoders)

    def unseen_notes(self, frame: pd.DataFrame) -> list[str]:
        """A sentence for each column that holds categories or gaps which training never saw."""
        notes = (encoder.unseen_note(frame[name]) for name, encoder in self.encoders.items() if name in frame)
        return [note for note in notes if note]

    def example_row(self) -> pd.DataFrame:
        """A made-up raw row, of medians and commonest categories."""
        row: dict[str, object] = {name: _EXAMPLES[format.storage] for name, format in self.formats.items()}
        for name in row:
            match self.encoders.get(name):
                case CategoryEncoder(common=[commonest, *_]):
                    row[name] = commonest
                case QuantityEncoder(medians={"value": median}):
                    row[name] = median
        return pd.DataFrame([row])

    def to_state(self) -> State:
        return asdict(self) | {
            "encoders": [[name, _tagged(encoder)] for name, encoder in self.encoders.items()],
            "expansion": _tagged(self.expansion),
        }

    @classmethod
    def from_state(cls, state: State) -> Self:
        def untagged(part: State) -> object:
            return _STORED_AS[part["type"]](**{key: part[key] for key in part.keys() - {"type"}})

        restored: State = {
            "formats": {name: ColumnFormat(**format) for name, format in state["formats"].items()},
            "formulas": {name: Formula(**formula) for name, formula in state["formulas"].items()},
            "encoders": {name: untagged(encoder) for name, encoder in state["encoders"]},
            "expansion": untagged(state["expansion"]),
            "scaler": Scaler(**state["scaler"]),
        }
        return cls(**state | restored)

    def save(self, path: Path) -> None:
        save_archive(path, self.to_state())

    @classmethod
    def load(cls, path: Path) -> Self:
        return cls.from_state(load_archive(path))


def _tagged(part: Encoder | Expansion) -> State:
    return {"type": _NAME_OF[type(part)], **asdict(part)}


def _spans(encoders: dict[str, Encoder]) -> Iterator[tuple[str, slice, slice]]:
    quantity = flag = 0
    for name, encoder in encoders.items():
        quantities, flags = encoder.widths
        yield name, slice(quantity, quantity + quantities), slice(flag, flag + flags)
        quantity, flag = quantity + quantities, flag + flags


def _encode(frame: pd.DataFrame, encoders: dict[str, Encoder]) -> tuple[Floats, Floats]:
    widths = np.sum([encoder.widths for encoder in encoders.values()], axis=0).tolist()
    _require_room(len(frame), sum(widths), "Lower features.max_categories, or drop columns.")
    # Column-major, since they are filled a column at a time.
    quantities, flags = (np.empty((len(frame), width), order="F") for width in widths)
    for name, quantity_span, flag_span in _spans(encoders):
        encoders[name].write(frame[name], quantities[:, quantity_span], flags[:, flag_span])
    return quantities, flags


def _expand(expansion: Expansion, quantities: Floats, flags: Floats) -> Floats:
    width = expansion.width + flags.shape[1]
    alternative = (
        "Lower features.degree or features.knots, set features.interactions=false, "
        "or let model=network find the interactions."
    )
    _require_room(len(quantities), width, alternative)
    X = np.empty((len(quantities), width))
    expansion.write(quantities, X[:, : expansion.width])
    X[:, expansion.width :] = flags
    return X


def _require_room(rows: int, width: int, alternative: str) -> None:
    # The matrix, a working copy of it, and the other parts' matrices.
    require_memory(3 * 8 * rows * width, f"{rows:,} rows of {width:,} features", alternative)


def _require_finite(values: Floats) -> None:
    if not np.isfinite(values).all():
        raise UserError(
            "Some features are too large to compute with. Lower features.degree, or change units."
        )


def _undefined_notes(train: pd.DataFrame, formulas: dict[str, Formula]) -> list[str]:
    undefined = {
        name: int((train[name].isna() & train[list(formula.of)].notna().all(axis=1)).sum())
        for name, formula in formulas.items()
    }
    return [
        f"The engineered column {name!r} is undefined in {count} training rows, which count as gaps."
        for name, count in undefined.items()
        if count
    ]
