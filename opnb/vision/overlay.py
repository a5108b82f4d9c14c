"""Drawings over a frame, for people and models to read. Each gives a new frame."""

import colorsys
import functools
import math
import zlib
from collections.abc import Iterable, Mapping

from PIL import Image, ImageDraw, ImageFont

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, checked_frame
from opnb.core.geometry import Box, BoxLike
from opnb.core.images import MAX_PIXELS
from opnb.core.match import Match

_BLACK, _WHITE, _MISS = (0, 0, 0), (255, 255, 255), (190, 190, 190)
_ZOOMED_SIDE = 768
_LEAST_GRID_STEP = 10


def label_color(label: str) -> tuple[int, int, int]:
    """A bright colour that a label keeps in every picture and process."""
    # Greens are left out, since so many games have grass.
    hue = (160 + zlib.crc32(label.encode()) % 270) % 360 / 360
    red, green, blue = (round(255 * part) for part in colorsys.hsv_to_rgb(hue, 0.6, 1))
    return red, green, blue


def draw_matches(
    frame: Frame,
    matches: Iterable[Match],
    misses: Iterable[Match] = (),
    regions: Mapping[str, BoxLike] | None = None,
) -> Frame:
    """Box and name each match and mark its click point. Near misses are grey; regions have a thin line."""
    canvas = _Canvas(frame)
    tags = []
    for name, region in (regions or {}).items():
        canvas.outline(Box.of(region), label_color(name), thin=True)
        tags.append((Box.of(region), name, label_color(name)))
    for miss in misses:
        canvas.outline(miss.box, _MISS, thin=True)
        tags.append((miss.box, f"not {miss.label or 'a match'} {miss.score:.2f}", _MISS))
    for match in matches:
        if match.text is not None and match.label in (regions or {}):
            # Tags and dots would hide the words, and their area has a tag already.
            canvas.outline(match.box, label_color(match.label), thin=True)
            continue
        canvas.outline(match.box, label_color(match.label))
        canvas.dot(*match.center, label_color(match.label))
        caption = f"{match.label} {match.score:.2f}".strip()
        # Among small neighbours, long tags would hide the very things that they name.
        if match.label and canvas.text_width(caption) > match.box.w:
            caption = match.label
        tags.append((match.box, caption, label_color(match.label)))
    for box, caption, color in tags:
        canvas.tag(box.x, box.y - canvas.line if box.y >= canvas.line else box.bottom, caption, color)
    return canvas.frame()


def draw_grid(frame: Frame, step: int = 100) -> Frame:
    """Rule a line every `step` pixels, numbered along the top and left edges."""
    step = round(positive("step", step))
    if step < _LEAST_GRID_STEP:
        raise BadArgument(f"step must be at least {_LEAST_GRID_STEP} pixels. For finer detail, use zoom().")
    canvas = _Canvas(frame)
    canvas.rule(frame.box, step, 1)
    return canvas.frame()


def zoom(frame: Frame, box: BoxLike, factor: int | None = None, *, grid: bool = False) -> Frame:
    """Enlarge `box` a whole number of times without smoothing; by default, to about 768 pixels.

    With `grid`, lines give the coordinates of the original frame.
    """
    inside = checked_frame(frame).clip(box)
    side = max(inside.w, inside.h)
    times = max(1, _ZOOMED_SIDE // side) if factor is None else positive("factor", factor)
    if not isinstance(times, int) or inside.area * times**2 > MAX_PIXELS:
        raise BadArgument(
            f"factor must be a whole number that gives at most {MAX_PIXELS:,} pixels, not {factor}."
        )
    pixels = frame.masked().pixels[inside.slices].repeat(times, axis=0).repeat(times, axis=1)
    zoomed = Frame.adopt(pixels, frame.scale * times)
    if not grid:
        return zoomed
    canvas = _Canvas(zoomed)
    canvas.rule(inside, next(step for step in (1, 2, 5, 10, 20, 50, 100) if step * times >= 80), times)
    return canvas.frame()


@functools.cache
def _font(size: int) -> ImageFont.FreeTypeFont | ImageFont.ImageFont:
    return ImageFont.load_default(size)


class _Canvas:
    """A copy of a frame to draw on, with strokes that stay legible when a large frame is shown shrunk."""

    def __init__(self, frame: Frame) -> None:
        self._image: Image.Image = checked_frame(frame).masked().to_pil()
        self._scale = frame.scale
        self._draw = ImageDraw.Draw(self._image, "RGBA")
        self._stroke = max(1, round(max(frame.size) / 1280))
        self._font = _font(12 * self._stroke)
        self.line = 15 * self._stroke

    def text_width(self, text: str) -> int:
        return math.ceil(self._font.getlength(text)) + 4 * self._stroke

    def outline(self, box: Box, color: tuple[int, int, int], *, thin: bool = False) -> None:
        width = self._stroke * (1 if thin else 2)
        for ink, extent in ((_BLACK, width + 1), (color, width)):
            edge = box.pad(extent)
            self._draw.rectangle((edge.x, edge.y, edge.right - 1, edge.bottom - 1), outline=ink, width=extent)

    def dot(self, x: int, y: int, color: tuple[int, int, int]) -> None:
        self._draw.circle((x, y), 3 * self._stroke, fill=color, outline=_BLACK)

    def tag(self, x: int, y: int, text: str, color: tuple[int, int, int]) -> None:
        text = " ".join(text[:80].split())
        width = self.text_width(text)
        x = max(0, min(x, self._image.width - width))
        y = max(0, min(y, self._image.height - self.line))
        self._draw.rectangle((x, y, x + width - 1, y + self.line - 1), fill=color)
        self._draw.text((x + 2 * self._stroke, y), text, fill=_BLACK, font=self._font)

    def rule(self, shown: Box, step: int, times: int) -> None:
        """Rule a picture of the box `shown`, enlarged `times` times. Numbers thin out to fit."""
        width, height = self._image.size
        xs = range((shown.x // step + 1) * step, shown.right, step)
        ys = range((shown.y // step + 1) * step, shown.bottom, step)
        for ink, nudge in (((*_BLACK, 110), self._stroke), ((*_WHITE, 170), 0)):
            for x in xs:
                at = (x - shown.x) * times + nudge
                self._draw.line((at, 0, at, height), fill=ink, width=self._stroke)
            for y in ys:
                at = (y - shown.y) * times + nudge
                self._draw.line((0, at, width, at), fill=ink, width=self._stroke)
        every = math.ceil(self.text_width(f"{max(shown.right, shown.bottom)} ") / (step * times))
        for x in xs[every - 1 :: every]:
            self.tag((x - shown.x) * times, 0, str(x), _WHITE)
        for y in ys[every - 1 :: every]:
            self.tag(0, (y - shown.y) * times, str(y), _WHITE)

    def frame(self) -> Frame:
        return Frame(self._image, self._scale)
