"""PaddleOCR's PP-OCRv6 models, which come in the rapidocr wheel."""

import functools
import threading
from importlib.metadata import distribution
from pathlib import Path
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.loops import is_worker
from opnb.vision.network.onnx_file import OnnxFile

Model = Literal["det", "rec", "ascii"]
"""The detector, the recogniser, and the recogniser with only the start of its alphabet."""

_loading = threading.Lock()


def run(model: Model, pixels: Pixels) -> NDArray[np.float32]:
    """The detector's chance of text at each pixel, or the recogniser's of each character at each step."""
    with _loading:
        threaded, plain, _ = _load(model)
    blue_first = pixels.transpose(2, 0, 1)[None, ::-1].astype(np.float32, order="C")
    return (plain if is_worker() else threaded).run(None, {"pixels": blue_first / 127.5 - 1})[0][0]


@functools.cache
def alphabet() -> list[str]:
    """What each of the recogniser's outputs stands for. The first is CTC's blank."""
    return ["", *_load("rec")[2]["character"].splitlines(), " "]


@functools.cache
def columns() -> dict[str, int]:
    return {text: column for column, text in enumerate(alphabet())}


@functools.cache
def _load(model: Model) -> tuple[Any, Any, dict[str, str]]:
    name = f"rapidocr/models/PP-OCRv6_{'det' if model == 'det' else 'rec'}_small.onnx"
    file = OnnxFile(Path(str(distribution("rapidocr").locate_file(name))))
    # The recogniser is made for lines 48 px high. With this, it reads them at 32 px in half the time.
    for node in file.nodes:
        if node.operator == "AveragePool":
            node.attributes["ceil_mode"] = 1
    graph, output = file.graph(95 if model == "ascii" else None)
    plain = graph.session(output, threaded=False)
    return plain if model == "ascii" else graph.session(output, spinning=True), plain, file.metadata
