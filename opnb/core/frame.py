"""A lossless picture of a screen."""

import io
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import Image
from PIL.PngImagePlugin import PngInfo

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument, OutOfFrame
from opnb.core.files import PathLike, as_path, write_atomically
from opnb.core.geometry import Box, BoxLike
from opnb.core.images import SCALE_KEY, ImageSource, check_size, on_white, open_image, pixels_of

Pixels: TypeAlias = NDArray[np.uint8]

_MASK_COLOR = (255, 0, 255)


class Frame:
    """RGB pixels that never change, and the `scale` (device scale times zoom) they were drawn at.

    >>> Frame.open("screenshot.png").crop((10, 10, 64, 64))
    """

    __slots__ = ("__weakref__", "_find_secrets", "_pixels", "_scale")

    def __init__(self, image: Image.Image | NDArray[Any], scale: float = 1) -> None:
        self._scale = positive("scale", scale)
        self._pixels = _rgb_copy(image)
        self._pixels.flags.writeable = False
        self._find_secrets: Callable[[Frame], list[Box]] | None = None
        """Set by the surface that it came from."""

    @classmethod
    def adopt(cls, pixels: Pixels, scale: float = 1) -> "Frame":
        """Wrap a contiguous RGB array that nobody else will write to, with no check and no copy."""
        frame = cls.__new__(cls)
        pixels.flags.writeable = False
        frame._pixels, frame._scale, frame._find_secrets = pixels, scale, None
        return frame

    @classmethod
    def open(cls, path: ImageSource, scale: float | None = None) -> "Frame":
        """Read an image file or its bytes. A PNG that opnb saved has its own scale; others have scale 1."""
        pixels, saved = open_image(path)
        return cls(on_white(pixels), saved if scale is None else scale)

    @property
    def pixels(self) -> Pixels:
        """A read-only array of shape `(height, width, 3)`."""
        return self._pixels

    @property
    def scale(self) -> float:
        return self._scale

    @property
    def size(self) -> tuple[int, int]:
        """`(width, height)`."""
        return self._pixels.shape[1], self._pixels.shape[0]

    @property
    def box(self) -> Box:
        return Box(0, 0, *self.size)

    def clip(self, region: BoxLike | None) -> Box:
        """The part of `region` that is in the frame; `None` is the whole frame."""
        if region is None:
            return self.box
        if inside := Box.of(region).clip(self.box):
            return inside
        raise self._outside(region)

    def crop(self, box: BoxLike) -> "Frame":
        """A copy of the pixels in `box`, which must lie wholly in the frame."""
        inside = self.clip(box)
        if inside != Box.of(box):
            raise self._outside(box)
        return self._with_pixels(self._pixels[inside.slices].copy())

    def masked(self) -> "Frame":
        """With the secrets that were typed on its surface painted over. Whatever opnb stores is masked."""
        if not (boxes := self._find_secrets and self._find_secrets(self)):
            return self
        pixels = self._pixels.copy()
        for inside in filter(None, (box.clip(self.box) for box in boxes)):
            pixels[inside.slices] = _MASK_COLOR
        return Frame.adopt(pixels, self._scale)

    def same_pixels(self, other: "Frame") -> bool:
        if other is self:
            return True
        return self.size == other.size and cv2.norm(self._pixels, other._pixels, cv2.NORM_INF) == 0

    def to_pil(self) -> Image.Image:
        return Image.fromarray(self._pixels)

    def to_png(self) -> bytes:
        return encode_png(self._pixels, self._scale)

    def to_jpeg(self, quality: int = 80) -> bytes:
        """A lossy copy to show to a person. Never search one."""
        bgr = cv2.cvtColor(self._pixels, cv2.COLOR_RGB2BGR)
        return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()

    def save(self, path: PathLike) -> Path:
        """Write a lossless PNG of `masked()`, which keeps the scale."""
        if as_path(path).suffix.lower() != ".png":
            raise BadArgument(f"Frames are saved losslessly, as PNG. End {str(path)!r} in '.png'.")
        write_atomically(path, self.masked().to_png())
        return as_path(path)

    def _with_pixels(self, pixels: Pixels) -> "Frame":
        """Another picture of the same surface, which is masked as this one is."""
        frame = Frame.adopt(pixels, self._scale)
        frame._find_secrets = self._find_secrets
        return frame

    def _outside(self, box: BoxLike) -> OutOfFrame:
        width, height = self.size
        return OutOfFrame(
            f"The box {Box.of(box)} does not fit in the {width}x{height} frame. "
            "Boxes are (x, y, w, h) in frame pixels."
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return Frame, (self.masked().pixels, self._scale)

    def _repr_png_(self) -> bytes:
        return self.masked().to_png()

    def __repr__(self) -> str:
        return f"<Frame {self.size[0]}x{self.size[1]} scale={self._scale:g}>"


def checked_frame(frame: Frame) -> Frame:
    if not isinstance(frame, Frame):
        raise BadArgument(
            f"Expected a Frame, not {type(frame).__name__}. "
            "Use screen.frame(), Frame(image) or Frame.open(path)."
        )
    return frame


def checked_array(image: object, maker: str) -> Pixels:
    """An RGB or RGBA array, given to the class called `maker`."""
    if not isinstance(image, np.ndarray):
        raise BadArgument(
            f"A {maker} is made from a PIL image or an RGB array, not {type(image).__name__}. "
            f"To read a file, use {maker}.open(path)."
        )
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] not in (3, 4):
        raise BadArgument(
            f"An RGB(A) array is uint8, of shape (height, width, 3 or 4), not {image.dtype} {image.shape}."
        )
    return image


def encode_png(pixels: Pixels, scale: float = 1) -> bytes:
    """An RGB or RGBA array as a PNG whose scale `open_image` can read back."""
    info = PngInfo()
    info.add_text(SCALE_KEY, repr(float(scale)))
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG", pnginfo=info, compress_level=3)
    return buffer.getvalue()


def _rgb_copy(image: Image.Image | NDArray[Any]) -> Pixels:
    if isinstance(image, Image.Image):
        return on_white(pixels_of(image))
    image = checked_array(image, "Frame")
    check_size(image.shape[1], image.shape[0])
    return np.array(image[..., :3], order="C")
