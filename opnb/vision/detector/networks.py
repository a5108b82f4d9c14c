"""The two frozen networks: ResNet-18 over a whole frame, and DINOv2 over the crop of one candidate.

Both run in 8-bit integers, which is two to three times faster than floats.
"""

import functools
import threading
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.detector.weights import DINO, RESNET, Floats
from opnb.vision.network.graph import Graph, rounded

STRIDE = 8
"""Cell (row, column) of the features is centred on pixel (STRIDE * column, STRIDE * row)."""
FINE, COARSE = 64 + 128 + 3, 256
"""How many features there are at that stride, and at twice that stride."""
_PATCH, _PATCHES, _WIDTH, _BLOCKS = 14, 6, 384, 9
CROP = _PATCH * _PATCHES
EMBEDDING = _WIDTH
_MEAN, _DEVIATION = np.array([123.7, 116.3, 103.5], np.float32), np.array([58.4, 57.1, 57.4], np.float32)
_loading = threading.Lock()


class FeatureMaps(NamedTuple):
    fine: Floats
    coarse: Floats


def feature_maps(pixels: Pixels) -> FeatureMaps:
    first, second, third = _run(_resnet, pixels=_normalised(pixels[None]))
    colors = cv2.blur(pixels, (STRIDE - 1, STRIDE - 1))[::STRIDE, ::STRIDE] / np.float32(255)
    return FeatureMaps(np.dstack([first[0], second[0], colors]), third[0])


def upsampled(coarse: Floats, like: Floats) -> Floats:
    """Values at twice the stride, interpolated for each cell of `like`."""
    for axis in 0, 1:
        at = np.arange(like.shape[axis])
        coarse = coarse.take(at // 2, axis) + coarse.take((at + 1) // 2, axis, mode="clip")
    return coarse / np.float32(4)


def embedding(crop: Pixels, weights: Floats) -> Floats:
    """A mean of the crop's patches, by the `weights` of its pixels and favouring the middle.

    Crops are not batched: values are rounded by the range of their batch, and a score must not depend on it.
    """
    tokens = _run(_dino, pixels=_normalised(crop[None]))[0][0, 1:]
    along = np.exp(-1.5 * np.linspace(-1, 1, _PATCHES, dtype=np.float32) ** 2)
    shares = np.outer(along, along) * cv2.resize(weights, (_PATCHES, _PATCHES), interpolation=cv2.INTER_AREA)
    return np.einsum("p,pc->c", shares.ravel(), tokens)


def product(left: Floats, right: Floats) -> Floats:
    """`left @ right`. NumPy's threads spin as they wait, which on a busy machine is many times slower."""
    return _run(_product, left=left, right=right)[0]


def load() -> None:
    """Fetch the weights now, so that a failure comes before any work."""
    with _loading:
        _resnet(), _dino()


def _run(session: Callable[[], Any], **inputs: Floats) -> Sequence[Floats]:
    with _loading:
        opened = session()
    return opened.run(None, inputs)


def _normalised(images: Pixels) -> Floats:
    planes = images.transpose(0, 3, 1, 2).astype(np.float32, order="C")
    planes -= _MEAN[:, None, None]
    planes /= _DEVIATION[:, None, None]
    return planes


@functools.cache
def _product() -> Any:
    graph = Graph(left=2, right=2)
    return graph.session(graph.add("MatMul", "left", "right"), threaded=False)


class _Quantized(NamedTuple):
    """A value in the graph that is `step * (byte - zero)`."""

    name: str
    step: Any
    zero: Any


def _levels(low: float, high: float) -> tuple[Any, Any]:
    step = (high - low) / 255
    return np.array(step, np.float32), np.array(round(-low / step), np.uint8)


@functools.cache
def _resnet() -> Any:
    """The first three of its four stages. A range that starts at 0 does the work of a ReLU."""
    weights, graph = RESNET.load(), Graph(pixels=4)

    def convolved(source: _Quantized, layer: str, norm: str, stride: int, relu: bool) -> _Quantized:
        scale, shift = weights[f"{norm}.weight"], weights[f"{norm}.bias"]
        gain = scale / np.sqrt(weights[f"{norm}.running_var"] + 1e-5)
        kernel, steps = rounded(weights[f"{layer}.weight"] * gain[:, None, None, None])
        bias = np.round((shift - gain * weights[f"{norm}.running_mean"]) / (steps * source.step))
        # Batch normalisation says how its output is spread, so no sample pictures are needed.
        spread = 6 * np.abs(scale)
        levels = _levels(0 if relu else (shift - spread).min(), (shift + spread).max())
        operands = *source, kernel, steps, np.zeros_like(steps, np.int8), *levels, bias.astype(np.int32)
        pads = [kernel.shape[2] // 2] * 4
        return _Quantized(graph.add("QLinearConv", *operands, strides=[stride] * 2, pads=pads), *levels)

    window: dict[str, Any] = {"kernel_shape": [3, 3], "strides": [2, 2], "pads": [1] * 4}
    levels = _levels(-2.2, 2.7)
    value = _Quantized(graph.add("QuantizeLinear", "pixels", *levels), *levels)
    value = convolved(value, "conv1", "bn1", 2, relu=True)
    value = value._replace(name=graph.add("MaxPool", value.name, **window))
    outputs = []
    for stage in 1, 2, 3:
        for block in 0, 1:
            at, stride = f"layer{stage}.{block}.", 2 if stage > 1 and block == 0 else 1
            change = convolved(value, at + "conv1", at + "bn1", stride, relu=True)
            change = convolved(change, at + "conv2", at + "bn2", 1, relu=False)
            if stride == 2:
                value = convolved(value, at + "downsample.0", at + "downsample.1", 2, relu=False)
            levels = _levels(0, max(float(each.step) * (255 - int(each.zero)) for each in (value, change)))
            added = graph.add("QLinearAdd", *value, *change, *levels, domain="com.microsoft")
            value = _Quantized(added, *levels)
        output = value
        if stage == 1:
            pooled = graph.add("QLinearAveragePool", *value, *levels, domain="com.microsoft", **window)
            output = value._replace(name=pooled)
        channels_last = graph.add("Transpose", output.name, perm=[0, 2, 3, 1])
        outputs.append(graph.add("DequantizeLinear", channels_last, *levels))
    return graph.session(*outputs)


@functools.cache
def _dino() -> Any:
    """The first nine of its twelve blocks, which tell objects apart as well as all of them do."""
    weights, graph = DINO.load(), Graph(pixels=4)

    def linear(source: str, layer: str, gain: Any = 1) -> str:
        matrix = (weights[f"{layer}.weight"].T * gain).T
        return graph.linear(source, matrix, weights[f"{layer}.bias"] * gain)

    def normed(source: str, layer: str) -> str:
        gain, bias = weights[f"{layer}.weight"], weights[f"{layer}.bias"]
        return graph.add("LayerNormalization", source, gain, bias, epsilon=1e-6)

    first, trained = np.split(weights["embeddings.position_embeddings"][0], [1])
    grids = np.ascontiguousarray(trained.T).reshape(_WIDTH, 37, 37)
    places = [cv2.resize(grid, (_PATCHES, _PATCHES), interpolation=cv2.INTER_CUBIC).ravel() for grid in grids]
    at = "embeddings.patch_embeddings.projection."
    value = graph.add("Conv", "pixels", weights[at + "weight"], weights[at + "bias"], strides=[_PATCH] * 2)
    value = graph.add(
        "Transpose", graph.add("Reshape", value, np.array([0, _WIDTH, -1], np.int64)), perm=[0, 2, 1]
    )
    value = graph.add("Pad", value, np.array([0, 1, 0, 0, 0, 0], np.int64))
    value = graph.add(
        "Add", value, np.vstack([first + weights["embeddings.cls_token"][0], np.transpose(places)])
    )
    for block in range(_BLOCKS):
        at = f"encoder.layer.{block}."
        change = normed(value, at + "norm1")
        parts = [linear(change, f"{at}attention.attention.{part}") for part in ("query", "key", "value")]
        change = graph.add("MultiHeadAttention", *parts, domain="com.microsoft", num_heads=6)
        change = linear(change, at + "attention.output.dense", weights[at + "layer_scale1.lambda1"])
        value = graph.add("Add", value, change)
        change = graph.add("Gelu", linear(normed(value, at + "norm2"), at + "mlp.fc1"))
        value = graph.add("Add", value, linear(change, at + "mlp.fc2", weights[at + "layer_scale2.lambda1"]))
    return graph.session(normed(value, "layernorm"), threaded=False)
