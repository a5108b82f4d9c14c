"""The RGBA arrays that sprites are made of."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels, checked_array
from opnb.core.geometry import Box, Point, PointLike
from opnb.core.images import pixels_of

Floats: TypeAlias = NDArray[Any]
ImageLike: TypeAlias = Frame | Image.Image | NDArray[Any]

MAX_SPRITE_PIXELS = 2048 * 2048
_MOST_PITCH = 16
# Luma and two colour differences, as JPEG splits them: loss is small in the first and large in the others.
_TO_YCC = np.array([[0.299, 0.587, 0.114], [0.5, -0.419, -0.081], [-0.169, -0.331, 0.5]], np.float32)


def to_rgba(image: ImageLike) -> Pixels:
    """A read-only RGBA copy, checked to be usable as a sprite."""
    if isinstance(image, Frame):
        image = image.pixels
    if isinstance(image, Image.Image):
        check_size(*image.size)
        image = pixels_of(image)
    image = checked_array(image, "Sprite")
    check_size(image.shape[1], image.shape[0])
    rgba = np.full((*image.shape[:2], 4), 255, np.uint8)
    rgba[..., : image.shape[2]] = image
    if not rgba[..., 3].any():
        raise BadArgument(
            "The sprite has no visible pixels: its alpha is 0 everywhere. Keep part of the object."
        )
    rgba.flags.writeable = False
    return rgba


def check_size(width: int, height: int) -> None:
    if not 0 < width * height <= MAX_SPRITE_PIXELS:
        raise BadArgument(
            f"A sprite has from 1 to {MAX_SPRITE_PIXELS:,} pixels, and this one is {width}x{height}. "
            "Cut just the part that tells the object apart."
        )


def to_ycc(rgb: Floats) -> Floats:
    return cv2.transform(rgb.astype(np.float32, copy=False), _TO_YCC)


def resample(rgba: Pixels, factor: float) -> Pixels:
    """Resize by area, which keeps pixel art crisp. Transparent pixels do not tint visible ones."""
    if factor == 1:
        return rgba
    weight = rgba[..., 3:].astype(np.float32) + 1e-3
    resized = resize(np.dstack([rgba[..., :3] * weight, weight]), factor)
    resized[..., :3] /= resized[..., 3:]
    return resized.round().clip(0, 255).astype(np.uint8)


def resize(image: Floats, factor: float) -> Floats:
    """By exactly `factor`, so that the far side does not drift when the new size is rounded."""
    height, width = image.shape[:2]
    fx, fy = max(factor, 1 / width), max(factor, 1 / height)
    return cv2.resize(image, None, fx=fx, fy=fy, interpolation=cv2.INTER_AREA)


def art_grid(pixels: Pixels) -> tuple[int, Box]:
    """How many pixels wide each dot of enlarged pixel art is (1 for other art), and the box of whole dots."""
    height, width = pixels.shape[:2]
    columns = np.flatnonzero((pixels[:, 1:] != pixels[:, :-1]).any(axis=(0, 2))) + 1
    rows = np.flatnonzero((pixels[1:] != pixels[:-1]).any(axis=(1, 2))) + 1
    pitch = math.gcd(*np.diff(columns).tolist(), *np.diff(rows).tolist())
    if min(len(columns), len(rows)) < 3 or pitch > _MOST_PITCH:
        return 1, Box(0, 0, width, height)
    x, y = int(columns[0] % pitch), int(rows[0] % pitch)
    return pitch, Box(x, y, (width - x) // pitch * pitch, (height - y) // pitch * pitch)


def spread(image: Floats, known: NDArray[np.bool_]) -> Floats:
    """Give each pixel that is not `known` the colour of the nearest one that is."""
    if known.all():
        return image
    _, nearest = cv2.distanceTransformWithLabels(
        (~known).astype(np.uint8), cv2.DIST_L2, 3, labelType=cv2.DIST_LABEL_PIXEL
    )
    return np.asarray(image[known][np.asarray(nearest, int) - 1])


def stroke(shape: tuple[int, ...], points: Iterable[PointLike], radius: float) -> NDArray[np.bool_]:
    """The pixels less than `radius` from a line through `points`; a radius of 1 is one pixel wide."""
    path = np.array([Point.of(point) for point in points]).reshape(-1, 2).clip(-(2**20), 2**20)
    margin = math.ceil(min(positive("radius", radius), max(shape)))
    paper = np.ones((shape[0] + 2 * margin, shape[1] + 2 * margin), np.uint8)
    if len(path):
        cv2.polylines(paper, [(np.vstack([path[:1], path]) + margin).astype(np.int32)], False, (0,))
    distance = cv2.distanceTransform(paper, cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return distance[margin:-margin, margin:-margin] < radius


def contact_sheet(images: Sequence[Pixels]) -> Pixels:
    """The images side by side over a chequer that shows their masks, enlarged if they are small."""
    height = max(len(image) for image in images)
    row = np.hstack([np.pad(image, ((0, height - len(image)), (0, 2), (0, 0))) for image in images])[:, :-2]
    times = max(1, min(128 // height, 768 // row.shape[1]))
    row = row.repeat(times, axis=0).repeat(times, axis=1)
    chequer = np.where((np.indices(row.shape[:2]) // 8).sum(axis=0) % 2, 205, 240)[..., None]
    opacity = row[..., 3:] / 255
    return np.asarray(row[..., :3] * opacity + chequer * (1 - opacity), np.uint8)
