"""Writes a network as an ONNX model, and opens it in onnxruntime."""

import struct
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import NotInstalled
from opnb.core.loops import THREADS
from opnb.vision.network.protobuf import field

ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_IR_VERSION = 9
# x86 processors without VNNI add two products in 16 bits, which weights of 8 bits could overflow.
_LARGEST_WEIGHT = 63

Operand = str | NDArray[Any]
"""The name of a value in the graph, or a constant."""
Attribute = float | list[int] | memoryview
"""A view is of a whole attribute, as a file has it."""


class Graph:
    """A network whose inputs and outputs are float32. Each input is given with its number of axes."""

    def __init__(self, opset: int = 20, /, **inputs: int) -> None:
        self._opset = opset
        self._fields = [field(11, _float_value(name, rank)) for name, rank in inputs.items()]

    def add(self, operator: str, *operands: Operand, domain: str = "", **attributes: Attribute) -> str:
        """Append a node, and return the name of its output."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"v{len(self._fields)}"
        node = [*(field(1, name) for name in inputs), field(2, output), field(4, operator), field(7, domain)]
        node += [field(5, _attribute(name, value)) for name, value in attributes.items()]
        self._fields.append(field(1, b"".join(node)))
        return output

    def linear(self, source: Operand, weights: NDArray[Any], bias: NDArray[Any]) -> str:
        """`source @ weights.T + bias`, worked out in 8-bit integers."""
        matrix, steps = rounded(weights)
        return self.add("DynamicQuantizeMatMul", source, matrix.T, steps, "", bias, domain="com.microsoft")

    def session(self, *outputs: str, threaded: bool = True, spinning: bool = False) -> Any:
        """With `spinning`, no thread sleeps during a run. Small operations lose much by waking one."""
        if not find_spec("onnxruntime"):
            raise NotInstalled(
                "Reading text and Detector need onnxruntime. Run `pip install onnxruntime`, or use an older "
                "Python if it has no wheel for this one. A bitmap font taught with Font.learn needs neither."
            )
        import onnxruntime

        ends = [field(12, _float_value(name)) for name in outputs]
        graph = b"".join([*self._fields, field(2, "opnb"), *ends])
        opsets = [field(2, self._opset), field(1, "com.microsoft") + field(2, 1)]
        model = b"".join([field(1, _IR_VERSION), *(field(8, each) for each in opsets), field(7, graph)])
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS if threaded else 1
        options.add_session_config_entry("session.intra_op.allow_spinning", str(int(spinning)))
        # Between runs they would take the processor from the program that is being watched.
        options.add_session_config_entry("session.force_spinning_stop", "1")
        # Every input has a size of its own, so a plan of memory for each would only pile up.
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._fields)}"
        shape = b"".join(field(1, side) for side in array.shape)
        header = shape + field(2, ELEMENT_TYPES[array.dtype.name]) + field(8, name)
        self._fields.append(field(5, header + field(9, array.tobytes())))
        return name


def rounded(weights: NDArray[Any]) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Integer weights, and the step of each output."""
    steps = np.abs(weights).reshape(len(weights), -1).max(1) / _LARGEST_WEIGHT + np.float32(1e-7)
    return np.round(weights.T / steps).T.astype(np.int8), steps


def _float_value(name: str, rank: int = 0) -> bytes:
    shape = field(2, field(1, b"") * rank) if rank else b""
    return field(1, name) + field(2, field(1, field(1, ELEMENT_TYPES["float32"]) + shape))


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, memoryview):
        return bytes(value)
    if isinstance(value, list):
        return field(1, name) + b"".join(field(8, item) for item in value) + field(20, 7)
    if isinstance(value, int):
        return field(1, name) + field(3, value) + field(20, 2)
    return field(1, name) + struct.pack("<Bf", 2 << 3 | 5, value) + field(20, 1)
