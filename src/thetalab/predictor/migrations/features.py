"""The preprocessing of formats 1 and 2."""

import numpy as np

from thetalab.base.arrays import State
from thetalab.features.blocks import Encoder
from thetalab.features.calendar import DateEncoder
from thetalab.features.categories import Categories, CategoryEncoder
from thetalab.features.encoding import Encoding
from thetalab.features.expansion import Expansion, Piecewise, Polynomial
from thetalab.features.numbers import NumberEncoder
from thetalab.features.options import Formula
from thetalab.features.outliers import Clipping, Fences
from thetalab.features.preprocessor import Preprocessor
from thetalab.features.scaling import Scaler
from thetalab.features.target_encoding import TargetEncoder
from thetalab.predictor.migrations.columns import column_format


def preprocessor(state: State) -> Preprocessor:
    columns, encoders = (state["columns"], state["encoders"]) if "version" in state else _of_format_1(state)
    return Preprocessor(
        {name: column_format(format) for name, format in state["formats"].items()},
        Encoding(columns, list(map(_encoder, encoders))),
        _expansion(state["expansion"]),
        Scaler(**({"softening": "asinh"} | state["scaler"])),
        state["notes"],
    )


def _encoder(state: State) -> Encoder:
    match state["type"]:
        case "numbers":
            formulas = {
                name: Formula(each["op"], tuple(each["of"]), each["exponent"])
                for name, each in state["formulas"].items()
            }
            learned = (state[key] for key in ("varying", "medians", "flagged"))
            outliers = Fences(state["fences"]) if "fences" in state else Clipping.none(len(state["inputs"]))
            return NumberEncoder(state["inputs"], outliers, formulas, *learned)
        case "date":
            return DateEncoder(state["column"], state["medians"], state["flags_gaps"], Clipping.none(1))
        case "flags":
            categories = Categories(state["column"], state["categories"])
            return CategoryEncoder(
                categories, state["common"], np.array(state["unseen_flags"]), state["sparse"]
            )
        case "effects":
            columns = [Categories(column, names) for column, names in state["categories"].items()]
            return TargetEncoder(columns, state["flag_counts"], state["effects"])
    return _text(state["column"], state["vocabulary"], state["view"])


def _text(column: str, vocabulary: State, view: State | None) -> Encoder:
    from thetalab.features.text.dense_view import DenseView
    from thetalab.features.text.encoder import TextEncoder
    from thetalab.features.text.vocabulary import Terms, Vocabulary, unpacked_terms

    words, pairs, ngrams = (
        Terms(unpacked_terms(vocabulary[key]["names"]), vocabulary[key]["idf"])
        for key in ("words", "pairs", "ngrams")
    )
    unspelled, least_length = unpacked_terms(vocabulary["unspelled"]), vocabulary.get("least_length", 0.0)
    return TextEncoder(
        column,
        Vocabulary(words, pairs, ngrams, unspelled, least_length),
        DenseView(**view, interaction_weights=view["weights"][:, :0]) if view else None,
    )


def _expansion(state: State) -> Expansion:
    if state["type"] == "piecewise":
        return Piecewise([np.array(knots) for knots in state["knots"]], state.get("keep_raw", False))
    return Polynomial(state["inputs"], state["degree"], state["interactions"])


def _of_format_1(state: State) -> tuple[list[str], list[State]]:
    """Its columns, and its encoder for each, as format 2 stores them."""
    encoders: dict[str, State] = dict(state["encoders"])
    storage = {name: format["storage"] for name, format in state["formats"].items()}
    inputs = [name for name in storage if storage[name] == "number"]
    used = {at: encoders[name] for at, name in enumerate([*inputs, *state["formulas"]]) if name in encoders}
    medians = {at: encoder["medians"]["value"] for at, encoder in used.items() if encoder["medians"]}
    numbers = {
        "type": "numbers",
        "inputs": inputs,
        "formulas": state["formulas"],
        "varying": np.array(list(medians), dtype=int),
        "medians": np.array(list(medians.values())),
        "flagged": np.array([at for at, encoder in used.items() if encoder["flags_gaps"]], dtype=int),
    }
    dates = [name for name in encoders if storage.get(name) in ("date", "time")]
    return list(encoders), [
        numbers,
        *(encoders[name] | {"type": "date", "column": name} for name in dates),
        *(
            {"type": "flags", "column": name, "sparse": False, "unseen_flags": each["unknown"]}
            | {"categories": each["common"] + each["rare"], "common": len(each["common"])}
            for name, each in encoders.items()
            if each["type"] == "category"
        ),
    ]
