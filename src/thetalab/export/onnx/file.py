"""The ONNX file of a predictor, and what onnxruntime makes of it."""

import json

import numpy as np
import onnxruntime
import pandas as pd

from thetalab.base.errors import UserError
from thetalab.export.onnx.builder import DOUBLE, INT, STRING, Builder, model_of
from thetalab.export.onnx.program import OnnxProgram
from thetalab.export.results import class_labels, result_names
from thetalab.export.translation.outputs import translate
from thetalab.predictor import Predictor

TOLERANCE = 1e-4

_OUTPUTS = ("prediction", "probabilities")
_ERRORS_ONLY = 3


def onnx_file(predictor: Predictor) -> bytes:
    if taken := [name for name in _OUTPUTS if name in predictor.formats]:
        raise UserError(f"The column {taken[0]!r} has the name of an output. Rename it, and fit again.")
    prefix = "~"
    while any(name.startswith(prefix) for name in predictor.columns):
        prefix += "~"
    builder, texts = Builder(prefix), [n for n, each in predictor.formats.items() if each.storage != "number"]
    for name in predictor.columns:
        builder.input(name, STRING if name in texts else DOUBLE, ["rows", 1])
    program = OnnxProgram(builder, texts)
    decisions, probabilities = translate(predictor, program)
    checked = program.floats(decisions)
    for sentence, wrong in program.faults.items():
        # ONNX cannot raise an error. But an index out of range does, and the error gives the node's name.
        zero = builder.node("Gather", [0.0], builder.cast(wrong.handle, INT), label=sentence)
        checked = builder.node("Add", checked, zero)
    if labels := class_labels(predictor.target):
        is_mixed = len({own.dtype.kind for own in labels}) > 1
        starts = np.cumsum([0, *map(len, labels[:-1])])
        places = builder.node("Add", builder.cast(checked, INT), starts)
        checked = builder.node(
            "Gather", np.concatenate([own.astype(str) if is_mixed else own for own in labels]), places
        )
    outputs = {"prediction": (checked, ("rows", decisions.width))}
    if probabilities.width:
        outputs["probabilities"] = (program.floats(probabilities), ("rows", probabilities.width))
    model = model_of(builder.graph(dict(outputs)))
    for key, names in zip(_OUTPUTS, result_names(predictor), strict=True):
        model.metadata_props.add(key=key, value=json.dumps(names, ensure_ascii=False))
    return bytes(model.SerializeToString())


def run_onnx(file: bytes, rows: pd.DataFrame) -> pd.DataFrame:
    """The columns of `predict`, for rows of numbers and texts."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level = _ERRORS_ONLY
    session = onnxruntime.InferenceSession(file, options, providers=["CPUExecutionProvider"])
    feed = {
        name: (own if own.dtype.kind == "f" else own.fillna("").astype(object)).to_numpy()[:, None]
        for name, own in rows.items()
    }
    return pd.concat(map(pd.DataFrame, session.run(None, feed)), axis=1, ignore_index=True)
