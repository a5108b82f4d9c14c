"""Reads an ONNX file of one input and one output, and opens it with its large products in 8-bit integers."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from opnb.vision.network.graph import ELEMENT_TYPES, Attribute, Graph, Operand
from opnb.vision.network.protobuf import fields

# A 1x1 convolution with its bias, GELU, and another: most of the arithmetic of a PP-LCNet.
_MIXER = ["Conv", "Add", "Div", "Erf", "Add", "Mul", "Mul", "Conv", "Add"]
_CLASSIFIER = ["MatMul", "Add", "Softmax"]
_FEWEST_CHANNELS = 96
"""With fewer, converting to integers costs more than it saves."""
# Training leaves many weights just above zero, which makes floats three times slower on Intel. onnxruntime's
# own option for this would change the arithmetic of the caller's thread for good.
_NEGLIGIBLE = 1e-15


class Operation(NamedTuple):
    operator: str
    inputs: list[str]
    output: str
    attributes: dict[str, Attribute]


class OnnxFile:
    def __init__(self, path: Path) -> None:
        model = fields(memoryview(path.read_bytes()))
        graph = fields(model[7][0])
        self.metadata = {_text(each[1][0]): _text(each[2][0]) for each in map(fields, model[14])}
        self.weights = {_text(each[8][0]): _array(each) for each in map(fields, graph[5])}
        self.nodes: list[Operation] = []
        self._opset = fields(model[8][0])[2][0]
        self._input = _text(fields(graph[11][0])[1][0])
        same: dict[str, str] = {}
        for node in map(fields, graph[1]):
            operator, output = _text(node[4][0]), _text(node[2][0])
            inputs = [same.get(name, name) for name in map(_text, node[1])]
            if operator == "Identity":
                same[output] = inputs[0]
            else:
                attributes = {_text(fields(each)[1][0]): each for each in node[5]}
                self.nodes.append(Operation(operator, inputs, output, attributes))

    def graph(self, classes: int | None = None) -> tuple[Graph, str]:
        """A graph whose input, `pixels`, has four axes of any size, and the name of its output.

        A classifier chooses among its first `classes` only, which is quicker.
        """
        graph, at, value = Graph(self._opset, pixels=4), 0, ""
        values: dict[str, Operand] = {"": "", self._input: "pixels", **self.weights}
        operators = [node.operator for node in self.nodes]

        def weights(offset: int) -> Any:
            return self.weights[self.nodes[at + offset].inputs[1]].squeeze()

        while at < len(self.nodes):
            node = self.nodes[at]
            operands = [values[name] for name in node.inputs]
            if operators[at : at + len(_MIXER)] == _MIXER and weights(0).shape[1] >= _FEWEST_CHANNELS:
                source = graph.add("Transpose", operands[0], perm=[0, 2, 3, 1])
                value = graph.linear(source, weights(0), weights(1))
                value = graph.add("FastGelu", value, domain="com.microsoft")
                value, at = graph.linear(value, weights(7), weights(8)), at + len(_MIXER)
                # With the residual added here, onnxruntime folds both transposes into its own reordering.
                if operators[at] == "Add" and node.inputs[0] in self.nodes[at].inputs:
                    value, at = graph.add("Add", value, source), at + 1
                value = graph.add("Transpose", value, perm=[0, 3, 1, 2])
            elif operators[at:] == _CLASSIFIER:
                value, at = graph.linear(operands[0], weights(0).T[:classes], weights(1)[:classes]), at + 2
            else:
                value, at = graph.add(node.operator, *operands, domain="", **node.attributes), at + 1
            values[self.nodes[at - 1].output] = value
        return graph, value


def _text(data: memoryview) -> str:
    return str(data, "utf-8")


def _array(tensor: dict[int, list[Any]]) -> Any:
    kind = next(name for name, number in ELEMENT_TYPES.items() if number == tensor[2][0])
    array = np.frombuffer(tensor[9][0] if tensor[9] else b"", kind).reshape(tensor[1])
    return array * (np.abs(array) >= _NEGLIGIBLE)
