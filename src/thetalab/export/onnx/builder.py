"""The nodes and constants of an ONNX graph. What is asked for twice is made once, so members share work."""

import hashlib
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

DOUBLE, FLOAT, INT = onnx.TensorProto.DOUBLE, onnx.TensorProto.FLOAT, onnx.TensorProto.INT64
BOOL, STRING = onnx.TensorProto.BOOL, onnx.TensorProto.STRING

_ML_OPERATORS = {"LabelEncoder", "TreeEnsemble"}
_OPSETS = {"": 21, "ai.onnx.ml": 5}
_IR_VERSION = 10
_FEWEST_WORTH_HALVING = 1000


class Builder:
    def __init__(self, prefix: str) -> None:
        """Its own names begin with `prefix`, as no column's name may."""
        self.prefix = prefix
        self.types: dict[str, int] = {}
        self._inputs: list[onnx.ValueInfoProto] = []
        self._nodes: dict[str, onnx.NodeProto] = {}
        self._constants: dict[str, onnx.TensorProto] = {}
        self._names: dict[Hashable, str] = {}

    def input(self, name: str, type: int, shape: Sequence[int | str]) -> str:
        self._inputs.append(helper.make_tensor_value_info(name, type, shape))
        self.types[name] = type
        return name

    def constant(self, values: Any) -> str:
        values = np.asarray(values)
        if values.dtype == np.float64 and values.size > _FEWEST_WORTH_HALVING:
            with np.errstate(over="ignore"):
                narrow = values.astype(np.float32)
            if np.array_equal(narrow, values):  # The runtime widens it once, as it loads the file.
                return self.cast(self.constant(narrow), DOUBLE)
        tensor = _tensor(values)
        name = tensor.name = self._name(_digest(tensor))
        self._constants[name], self.types[name] = tensor, tensor.data_type
        return name

    def node(self, operator: str, *inputs: Any, type: int = 0, label: str = "", **attributes: Any) -> str:
        """Inputs are names, or arrays of constants. The output's `type` is by default the first input's."""
        names = [each if isinstance(each, str) else self.constant(each) for each in inputs]
        node = helper.make_node(operator, names, [], label, domain="ai.onnx.ml" * (operator in _ML_OPERATORS))
        node.attribute.extend(_attribute(key, value) for key, value in attributes.items())
        name = self._name(_digest(node))
        node.output.extend([name, f"{name} counts"] if operator == "StringSplit" else [name])
        self._nodes.setdefault(name, node)
        self.types[name] = type or self.types[names[0]]
        return name

    def cast(self, name: str, type: int) -> str:
        return name if self.types[name] == type else self.node("Cast", name, type=type, to=type)

    def graph(self, outputs: dict[str, tuple[str, Sequence[int | str]]]) -> onnx.GraphProto:
        """Of what these outputs need. Each has its public name, and then its name here and its shape."""
        ends = [helper.make_node("Identity", [own], [name]) for name, (own, _) in outputs.items()]
        needed, nodes = {own for own, _ in outputs.values()}, []
        for name, node in reversed(self._nodes.items()):
            if name in needed:
                needed.update(node.input)
                nodes.append(node)
        typed = [
            helper.make_tensor_value_info(n, self.types[own], shape) for n, (own, shape) in outputs.items()
        ]
        constants = [tensor for name, tensor in self._constants.items() if name in needed]
        return helper.make_graph([*reversed(nodes), *ends], "thetalab", self._inputs, typed, constants)

    def _name(self, key: Hashable) -> str:
        return self._names.setdefault(key, f"{self.prefix}{len(self._names)}")


def model_of(graph: onnx.GraphProto) -> onnx.ModelProto:
    opsets = [helper.make_opsetid(domain, version) for domain, version in _OPSETS.items()]
    return helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION, producer_name="thetalab")


def _tensor(values: np.ndarray) -> onnx.TensorProto:
    return numpy_helper.from_array(values.astype(object) if values.dtype.kind == "U" else values)


def _attribute(key: str, value: Any) -> onnx.AttributeProto:
    """An array is a tensor, and a list holds whole numbers."""
    if isinstance(value, list):  # The library would look at the type of each of millions.
        return onnx.AttributeProto(name=key, type=onnx.AttributeProto.INTS, ints=value)
    return helper.make_attribute(key, _tensor(value) if isinstance(value, np.ndarray) else value)


def _digest(message: onnx.TensorProto | onnx.NodeProto) -> tuple[str, bytes]:
    return type(message).__name__, hashlib.sha256(message.SerializeToString()).digest()
