"""ONNX files as opnb reads and rewrites them, against onnxruntime's own reading of the same files."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
import onnxruntime
import pytest
from hypothesis import given
from hypothesis import strategies as st

from opnb.vision.network.onnx_file import OnnxFile
from opnb.vision.network.protobuf import field, fields
from tests.support.lettering import Canvas

VALUES = st.integers(0, 2**64 - 1) | st.binary(max_size=300)


@given(st.dictionaries(st.integers(1, 5000), st.lists(VALUES, min_size=1, max_size=3), max_size=5))
def test_fields_read_back_as_they_were_written(message):
    written = b"".join(field(number, value) for number, values in message.items() for value in values)
    assert fields(memoryview(written)) == message


def both_outputs(model, height, classes=None):
    path = Path(distribution("rapidocr").locate_file(f"rapidocr/models/PP-OCRv6_{model}_small.onnx"))
    canvas = Canvas((320, height))
    canvas.smooth("Copper ore: 1,204", size=28)
    pixels = canvas.frame().pixels.transpose(2, 0, 1)[None].astype(np.float32) / 127.5 - 1
    graph, output = OnnxFile(path).graph(classes)
    stock = onnxruntime.InferenceSession(path)
    return (
        graph.session(output).run(None, {"pixels": pixels})[0][0],
        stock.run(None, {stock.get_inputs()[0].name: pixels})[0][0],
    )


def test_the_detector_sees_the_same_line_in_integers():
    ours, stock = (chances > 0.5 for chances in both_outputs("det", 64))
    assert (ours & stock).sum() > 0.9 * (ours | stock).sum()


@pytest.mark.parametrize("classes", [None, 95])
def test_the_recogniser_reads_the_same_characters_in_integers(classes):
    def characters(chances):
        best = chances[:, :95].argmax(axis=1)
        return [each for each in best[np.diff(best, prepend=0) != 0].tolist() if each]

    ours, stock = both_outputs("rec", 48, classes)
    assert ours.shape[1] == (classes or stock.shape[1])
    assert characters(ours) == characters(stock)
    assert len(characters(ours)) == len("Copperore:1,204")
