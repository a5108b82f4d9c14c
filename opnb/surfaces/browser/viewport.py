"""How frame pixels relate to the page's CSS pixels and to the pixels of Chromium's window."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.geometry import Point

MAX_SIDE = 8192

# Enough to outweigh 32-bit rounding, and less than Blink's layout unit of 1/64 pixel.
_NUDGE = 1 / 256


@dataclass(frozen=True)
class Viewport:
    size: tuple[int, int]
    scale: float
    zoom: float = 1

    def __post_init__(self) -> None:
        for name, value, low, high in (("scale", self.scale, 0.5, 4), ("zoom", self.zoom, 0.25, 5)):
            if not isinstance(value, Real) or not low <= float(value) <= high:
                raise BadArgument(f"{name} must be a number from {low} to {high}, not {value!r}.")
            object.__setattr__(self, name, positive(name, value))
        try:
            size = Point.of(self.size)
        except BadArgument:
            raise BadArgument(f"size is two numbers, (width, height), not {self.size!r}.") from None
        object.__setattr__(self, "size", tuple(size))
        if min(self.size) < 16 or max(self.frame_size) > MAX_SIDE:
            raise BadArgument(
                f"size {size} at scale {self.scale:g} is out of range. "
                f"Each side must be at least 16, and at most {MAX_SIDE} once multiplied by the scale."
            )

    @property
    def frame_size(self) -> tuple[int, int]:
        return round(self.size[0] * self.scale), round(self.size[1] * self.scale)

    @property
    def ratio(self) -> float:
        """Frame pixels to a CSS pixel: the page's `devicePixelRatio`."""
        return self.scale * self.zoom

    @property
    def css_size(self) -> tuple[int, int]:
        """Rounded up, so that the page covers the frame; captures cut off what is over."""
        width, height = (math.ceil(round(side / self.zoom, 6)) for side in self.size)
        return width, height

    def emulation(self, screen_scale: float) -> dict[str, Any]:
        """The `Emulation.setDeviceMetricsOverride` that draws one frame pixel on each pixel of the window.

        A screenshot at any other `scale` would resize the page and back, under the feed and the pointer.
        """
        width, height = self.css_size
        return {
            "width": width,
            "height": height,
            "screenWidth": width,
            "screenHeight": height,
            "deviceScaleFactor": self.ratio,
            "scale": self.ratio / screen_scale,
            "mobile": False,
            "dontSetVisibleSize": True,
        }

    def view_size(self, screen_scale: float) -> dict[str, int]:
        """The page's size in the window's device-independent pixels."""
        width, height = (math.floor(side * self.ratio / screen_scale + 1e-6) for side in self.css_size)
        return {"width": width, "height": height}

    def position(self, point: Point, screen_scale: float) -> tuple[float, float]:
        """Where a frame pixel is, in the window's device-independent pixels.

        Blink hit-tests a square, one layout pixel wide, that starts at the position. From anywhere but the
        corner of a layout pixel, that square would reach into the next element.
        """
        layout_pixel = self.ratio / screen_scale
        # Away from zero, as Chromium truncates the negative positions that a locked pointer reaches.
        x, y = (
            (math.floor((along + 0.5) / layout_pixel) + math.copysign(_NUDGE, along)) * layout_pixel
            for along in point
        )
        return x / screen_scale, y / screen_scale
