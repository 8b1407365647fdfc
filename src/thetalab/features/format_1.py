"""Reading the preprocessing of release 0.1, which had an encoder for each column and no version."""

import numpy as np

from thetalab.base.arrays import State
from thetalab.features.wild_cells import Fences


def upgraded(state: State) -> State:
    """The same preprocessing as format 2 stores it."""
    encoders: dict[str, State] = dict(state["encoders"])
    storage = {name: format["storage"] for name, format in state["formats"].items()}
    inputs = [name for name in storage if storage[name] == "number"]
    dates = [name for name in encoders if storage.get(name) in ("date", "time")]
    return {
        "formats": state["formats"],
        "columns": list(encoders),
        "encoders": [
            _numbers(inputs, state["formulas"], encoders),
            *(encoders[name] | {"type": "date", "column": name} for name in dates),
            *(_flags(name, encoder) for name, encoder in encoders.items() if encoder["type"] == "category"),
        ],
        "expansion": state["expansion"] | {"keep_raw": False},
        "scaler": state["scaler"] | {"softening": "asinh"},
        "notes": state["notes"],
    }


def _numbers(inputs: list[str], formulas: State, encoders: dict[str, State]) -> State:
    used = {at: encoders[name] for at, name in enumerate([*inputs, *formulas]) if name in encoders}
    medians = {at: encoder["medians"]["value"] for at, encoder in used.items() if encoder["medians"]}
    return {
        "type": "numbers",
        "inputs": inputs,
        **Fences.open(len(inputs)).to_state(),
        "formulas": formulas,
        "varying": np.array(list(medians), dtype=int),
        "medians": np.array(list(medians.values())),
        "flagged": np.array([at for at, encoder in used.items() if encoder["flags_gaps"]], dtype=int),
    }


def _flags(column: str, encoder: State) -> State:
    return {
        "type": "flags",
        "column": column,
        "categories": encoder["common"] + encoder["rare"],
        "common": len(encoder["common"]),
        "unseen_flags": encoder["unknown"],
        "sparse": False,
    }
