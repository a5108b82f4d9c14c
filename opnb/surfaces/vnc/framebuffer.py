"""The copy of the server's screen, and the lossless encodings that update it."""

import zlib

import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.core.images import MAX_PIXELS
from opnb.surfaces.bgrx import to_rgb
from opnb.surfaces.vnc.stream import MalformedMessage, ServerStream, inflate

RAW, COPY_RECT, ZLIB, TIGHT = 0, 1, 6, 7

_FILL = 8
_HAS_FILTER = 4
_NO_FILTER, _PALETTE, _GRADIENT = range(3)
_SMALLEST_COMPRESSED = 12


class Framebuffer:
    """The server must send 32-bit pixels, as blue, green, red and a spare byte."""

    def __init__(self, stream: ServerStream, size: tuple[int, int]) -> None:
        self._stream = stream
        self._zlib = zlib.decompressobj()
        self._tight = [zlib.decompressobj() for _ in range(4)]
        self.resize(*size)

    def resize(self, width: int, height: int) -> None:
        if not 0 < width * height <= MAX_PIXELS:
            raise MalformedMessage(f"a {width}x{height} screen, where the limit is {MAX_PIXELS:,} pixels")
        self.size = width, height
        self.pixels: Pixels = np.zeros((height, width, 3), np.uint8)
        self.painted: Pixels | None = np.zeros((height, width), np.uint8)
        """Which pixels have come since the resize. Its reader sets it to None once enough have."""

    def paint(self, box: Box, encoding: int) -> bool:
        """Read one rectangle. Returns whether it changed any pixel."""
        target = self._part(box)
        pixels = self._decode(box.w, box.h, encoding)
        if self.painted is not None:
            self.painted[box.slices] = 1
        if np.array_equal(target, pixels):
            return False
        target[:] = pixels
        return True

    def _part(self, box: Box) -> Pixels:
        width, height = self.size
        if box.x + box.w > width or box.y + box.h > height:
            raise MalformedMessage(
                f"the rectangle {tuple(box)}, which is outside its {width}x{height} screen"
            )
        return self.pixels[box.slices]

    def _decode(self, width: int, height: int, encoding: int) -> Pixels:
        stream, count = self._stream, width * height * 4
        if encoding == TIGHT:
            return self._read_tight(width, height)
        if encoding == COPY_RECT:
            x, y = stream.unpack("HH")
            return self._part(Box(x, y, width, height))
        if encoding == RAW:
            data = _array(stream.read(count))
        elif encoding == ZLIB:
            data = self._read_compressed(self._zlib, stream.unpack("I")[0], count)
        else:
            raise MalformedMessage(f"pixels in encoding {encoding}, which was not asked for")
        bgrx = data.reshape(height, width, 4)
        return to_rgb(bgrx) if count else bgrx[..., :3]

    def _read_tight(self, width: int, height: int) -> Pixels:
        stream, shape = self._stream, (height, width, 3)
        (control,) = stream.read(1)
        for index in range(4):
            if control >> index & 1:
                self._tight[index] = zlib.decompressobj()
        method = control >> 4
        if method == _FILL:
            # NumPy copies whole rows far quicker than single pixels.
            return np.broadcast_to(_array(stream.read(3) * width).reshape(width, 3), shape)
        if method > _FILL:
            raise MalformedMessage("a JPEG or other picture, where lossless pixels were asked for")
        kind = stream.read(1)[0] if method & _HAS_FILTER else _NO_FILTER
        if kind in (_NO_FILTER, _GRADIENT):
            pixels = self._read_filtered(method, width * height * 3).reshape(shape)
            return _undo_gradient(pixels) if kind == _GRADIENT else pixels
        if kind != _PALETTE:
            raise MalformedMessage(f"pixels with the unknown filter {kind}")
        palette = _array(stream.read((stream.read(1)[0] + 1) * 3)).reshape(-1, 3)
        row = (width + 7) // 8 if len(palette) == 2 else width
        indexes = self._read_filtered(method, row * height).reshape(height, row)
        if len(palette) == 2:
            indexes = np.unpackbits(indexes, axis=1, count=width)
        if indexes.max(initial=0) >= len(palette):
            raise MalformedMessage("a colour that is not in its palette")
        return palette.take(indexes, axis=0)

    def _read_filtered(self, method: int, count: int) -> Pixels:
        if count < _SMALLEST_COMPRESSED:
            return _array(self._stream.read(count))
        length = 0
        for shift in (0, 7, 14):
            (byte,) = self._stream.read(1)
            length |= (byte if shift == 14 else byte & 0x7F) << shift
            if byte < 0x80:
                break
        return self._read_compressed(self._tight[method & 3], length, count)

    def _read_compressed(self, inflater: object, length: int, count: int) -> Pixels:
        data = inflate(inflater, self._stream.sized(length, 2 * count + 1024, "a rectangle"), count)
        if len(data) != count:
            raise MalformedMessage("compressed pixels that do not fit their rectangle")
        return _array(data)


def _array(data: bytes | bytearray) -> Pixels:
    return np.frombuffer(data, np.uint8)


def _undo_gradient(differences: Pixels) -> Pixels:
    """Each pixel depends on those above and left of it, so one diagonal at a time can be done."""
    height, width, _ = differences.shape
    padded = np.zeros((height + 1, width + 1, 3), np.int16)
    for diagonal in range(height + width - 1):
        y = np.arange(max(0, diagonal - width + 1), min(height, diagonal + 1))
        x = diagonal - y
        predicted = (padded[y, x + 1] + padded[y + 1, x] - padded[y, x]).clip(0, 255)
        padded[y + 1, x + 1] = (predicted + differences[y, x]) & 255
    return padded[1:, 1:].astype(np.uint8)
