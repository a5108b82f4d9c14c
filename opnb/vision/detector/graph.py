"""Writes a network as an ONNX model, and opens it in onnxruntime.

The onnx package would do the writing, but is large and takes a second to import. The field numbers here are
those of its onnx.proto.
"""

import struct
from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import NotInstalled
from opnb.core.loops import THREADS

_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_IR_VERSION, _OPSET = 9, 20

Operand = str | NDArray[Any]
"""The name of a value in the graph, or a constant."""


class Graph:
    """A network whose inputs and outputs are float32. Each input is given with its number of axes."""

    def __init__(self, **inputs: int) -> None:
        self._fields = [_field(11, _float_value(name, rank)) for name, rank in inputs.items()]

    def add(
        self, operator: str, *operands: Operand, domain: str = "", **attributes: float | list[int]
    ) -> str:
        """Append a node, and return the name of its output."""
        inputs = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"v{len(self._fields)}"
        node = [
            *(_field(1, name) for name in inputs),
            _field(2, output),
            _field(4, operator),
            _field(7, domain),
        ]
        node += [_field(5, _attribute(name, value)) for name, value in attributes.items()]
        self._fields.append(_field(1, b"".join(node)))
        return output

    def session(self, *outputs: str, threaded: bool = True) -> Any:
        """Small operations gain little from threads, and on a busy machine lose much by waiting for them."""
        if not find_spec("onnxruntime"):
            raise NotInstalled(
                "A Detector needs onnxruntime. Run `pip install onnxruntime`, or use an older Python if it "
                "has no wheel for this one."
            )
        import onnxruntime

        ends = [_field(12, _float_value(name)) for name in outputs]
        graph = b"".join([*self._fields, _field(2, "opnb"), *ends])
        opsets = [_field(2, _OPSET), _field(1, "com.microsoft") + _field(2, 1)]
        model = b"".join([_field(1, _IR_VERSION), *(_field(8, each) for each in opsets), _field(7, graph)])
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = THREADS if threaded else 1
        # Idle threads would spin, and take the processor from the program that is being watched.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.enable_mem_pattern = False
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])

    def _constant(self, array: NDArray[Any]) -> str:
        name = f"c{len(self._fields)}"
        shape = b"".join(_field(1, side) for side in array.shape)
        header = shape + _field(2, _ELEMENT_TYPES[array.dtype.name]) + _field(8, name)
        self._fields.append(_field(5, header + _field(9, np.ascontiguousarray(array).tobytes())))
        return name


def _float_value(name: str, rank: int = 0) -> bytes:
    shape = _field(2, _field(1, b"") * rank) if rank else b""
    return _field(1, name) + _field(2, _field(1, _field(1, _ELEMENT_TYPES["float32"]) + shape))


def _attribute(name: str, value: float | list[int]) -> bytes:
    if isinstance(value, list):
        return _field(1, name) + b"".join(_field(8, item) for item in value) + _field(20, 7)
    if isinstance(value, int):
        return _field(1, name) + _field(3, value) + _field(20, 2)
    return _field(1, name) + _varint(2 << 3 | 5) + struct.pack("<f", value) + _field(20, 1)


def _field(number: int, value: int | str | bytes) -> bytes:
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(value: int) -> bytes:
    value %= 1 << 64
    groups = [value >> shift & 0x7F for shift in range(0, max(1, value.bit_length()), 7)]
    return bytes([*(group | 0x80 for group in groups[:-1]), groups[-1]])
