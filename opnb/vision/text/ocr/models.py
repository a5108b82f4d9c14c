"""PaddleOCR's PP-OCRv6 models, which come in the rapidocr wheel, run with onnxruntime."""

import functools
import re
import threading
from importlib.metadata import distribution
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from opnb.core.errors import NotInstalled
from opnb.core.frame import Pixels
from opnb.core.loops import THREADS

Model = Literal["det", "rec"]

# The recogniser is exported for lines 48 px high, but reads them at 32 px in under half the time. These
# edits of its protobuf leave the input's height open, and let the last pooling take two rows as well as
# three. The onnx package could make them by name, but takes a second to import.
_ANY_HEIGHT = {
    b"\n\x02\x08\x03\n\x02\x08\x30": b"\n\x02\x08\x03\n\x02\x12\x00",
    b"ceil_mode\x18\x00\xa0\x01\x02*\x18\n\x11count": b"ceil_mode\x18\x01\xa0\x01\x02*\x18\n\x11count",
}
# In ONNX's protobuf: a tensor's type (float), its name, and the length of its data as a varint.
_FLOAT_TENSOR = re.compile(rb"\x10\x01B.[a-z0-9_.]+J([\x80-\xff]*[\x00-\x7f])", re.DOTALL)
_NEGLIGIBLE = 1e-15
_loading = threading.Lock()


def run(model: Model, pixels: Pixels) -> NDArray[np.float32]:
    """The detector's chance of text at each pixel, or the recogniser's of each character at each step."""
    with _loading:
        session = _session(model)
    blue_first = pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C")
    return session.run(None, {"x": blue_first / 127.5 - 1})[0][0]


@functools.cache
def alphabet() -> list[str]:
    """What each of the recogniser's outputs stands for. The first is CTC's blank."""
    with _loading:
        return ["", *_session("rec").get_modelmeta().custom_metadata_map["character"].splitlines(), " "]


@functools.cache
def columns() -> dict[str, int]:
    return {text: column for column, text in enumerate(alphabet())}


@functools.cache
def _session(model: Model) -> Any:
    if not find_spec("onnxruntime"):
        raise NotInstalled(
            "Reading text needs onnxruntime. Run `pip install onnxruntime`, or use an older Python if it has "
            "no wheel for this one. A bitmap font taught with Font.learn needs no OCR."
        )
    import onnxruntime

    file = distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{model}_small.onnx")
    content = Path(str(file)).read_bytes()
    for old, new in _ANY_HEIGHT.items() if model == "rec" else ():
        content = content.replace(old, new)
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = THREADS
    # Idle threads would spin, and take the processor from the program that is being watched.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # Every line has a width of its own, so a plan of memory for each would only pile up.
    options.enable_mem_pattern = False
    # This fusion would keep the recogniser's largest matrix from being packed once, at the start.
    slower = ["MatmulTransposeFusion"]
    content = _without_denormals(content)
    return onnxruntime.InferenceSession(
        content, options, ["CPUExecutionProvider"], disabled_optimizers=slower
    )


def _without_denormals(model: bytes) -> bytes:
    """Training left many weights just above zero, which makes the detector three times slower on Intel.

    onnxruntime's own option for this would change the arithmetic of the caller's thread for good.
    """
    content, at = bytearray(model), 0
    while found := _FLOAT_TENSOR.search(model, at):
        size = sum((byte & 0x7F) << 7 * n for n, byte in enumerate(found[1]))
        weights, at = np.frombuffer(content, "<f4", size // 4, found.end()), found.end() + size
        weights[np.abs(weights) < _NEGLIGIBLE] = 0
    return bytes(content)
