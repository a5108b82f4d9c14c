"""Finding blobs of a colour."""

import copy
import math
from collections.abc import Iterator, Sequence
from typing import Any, Literal, Self, TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from PIL import ImageColor

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels, checked_frame, encode_png
from opnb.core.geometry import Box, BoxLike, Point
from opnb.core.match import Match
from opnb.vision.blobs import Mask, click_point
from opnb.vision.finder import Finder, Matches, searched_box

Triple: TypeAlias = tuple[float, float, float]

_SAMPLE_SLACK = 12
_TOPS = {"rgb": (255, 255, 255), "hsv": (360, 1, 1)}
_UNITS = {
    "rgb": "(red, green, blue), each from 0 to 255, or a string like '#ff0000' or 'red'",
    "hsv": "(hue, saturation, value), with hue from 0 to 360 degrees and the others from 0 to 1",
}
# The ends of a range are included, whatever rounding the conversion to HSV adds.
_HSV_ROUNDING = np.array([1e-2, 1e-4, 1e-4])
_MIN_AREA = 4
_DEFAULTS = {"min_area": _MIN_AREA, "max_area": None, "scale": 1, "region": None}
_NEAR_SLACK = 32
_NEAR_MISSES = 3


class Color(Finder):
    """Blobs whose pixels lie between `lo` and `hi`, ends included. The largest comes first.

    Each end is an RGB triple, a "#rrggbb" or a CSS name. With no `hi`, the colour is `lo` exactly. Areas
    count pixels at `scale`, so the same blobs pass on a frame of another scale.

    >>> Color((200, 0, 0), (255, 60, 60), min_area=50).find(frame)
    >>> Color("#efefef").find(frame)
    """

    kind = "color"
    space: Literal["rgb", "hsv"] = "rgb"

    def __init__(
        self,
        lo: Sequence[float] | str,
        hi: Sequence[float] | str | None = None,
        *,
        min_area: float = _MIN_AREA,
        max_area: float | None = None,
        scale: float = 1,
        region: BoxLike | None = None,
    ) -> None:
        self.lo = color_triple("lo", lo, self.space)
        self.hi = self.lo if hi is None else color_triple("hi", hi, self.space)
        ordered = range(1, 3) if self.space == "hsv" else range(3)
        if any(self.lo[channel] > self.hi[channel] for channel in ordered):
            raise BadArgument(
                f"lo {self.lo} is above hi {self.hi}, so no colour lies between them. "
                "Only the hue of Color.hsv can wrap round."
            )
        if self.space == "rgb" and max(self.hi) <= 1 and any(part % 1 for part in (*self.lo, *self.hi)):
            raise BadArgument(f"{self.lo} to {self.hi} runs from 0 to 1. Multiply it by 255.")
        self.min_area = min_area if min_area == 0 else positive("min_area", min_area)
        self.max_area = None if max_area is None else positive("max_area", max_area)
        if max_area is not None and max_area < min_area:
            raise BadArgument(f"max_area ({max_area}) is below min_area ({min_area}). Lower min_area.")
        self.scale = positive("scale", scale)
        self.region = None if region is None else Box.of(region)

    @classmethod
    def hsv(cls, lo: Sequence[float], hi: Sequence[float], **options: Any) -> Self:
        """A range of hue (degrees), saturation and value (0 to 1). Hues from 345 to 15 wrap through red."""
        color = cls.__new__(cls)
        color.space = "hsv"
        cls.__init__(color, lo, hi, **options)
        return color

    @classmethod
    def sample(cls, frame: Frame, box: BoxLike, **options: Any) -> Self:
        """The main colour in the middle of `box`, with its shades. Ground at the box's edges is left out."""
        shades = _main_shades(frame, checked_frame(frame).clip(box))
        options.setdefault("scale", frame.scale)
        hsv = _to_hsv(shades[None])[0]
        if np.ptp(shades, axis=0).max() <= 2 * _SAMPLE_SLACK or not _has_hue(hsv[0]):
            return cls(*_rounded(_range_of(shades, "rgb"), "rgb"), **options)
        # An RGB range round a shaded colour would take in the greys between its ends.
        hsv[:, 0] = hsv[0, 0] + _hue_gap(hsv[:, 0], hsv[0, 0])
        return cls.hsv(*_rounded(_range_of(hsv, "hsv"), "hsv"), **options)

    def mask(self, frame: Frame, region: BoxLike | None = None) -> Mask:
        """Which pixels of the frame, or of `region`, are in the range."""
        return self._within(checked_frame(frame).pixels[frame.clip(region).slices]) > 0

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """A blob's score is its area over that of the largest match."""
        if not (box := searched_box(frame, self.region, region)):
            return Matches()
        blobs = _Blobs(self._within(frame.pixels[box.slices]), box)
        areas = np.where(self._fit(blobs.areas, frame) == 1, blobs.areas, 0)
        return Matches(blobs.best(self.label, areas / areas.max(initial=1)))

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        """Blobs of the wrong size or, where no pixel is in the range, blobs of a nearby colour."""
        if not (box := searched_box(frame, self.region, region)):
            return Matches()
        pixels = frame.pixels[box.slices]
        blobs = _Blobs(self._within(pixels), box)
        if len(blobs.areas):
            least, most = self._area_limits(frame)
            needs = f"at least {least:g}" if most == math.inf else f"{least:g} to {most:g}"
            fit = self._fit(blobs.areas, frame)
            misses = blobs.best(self.label, np.where(fit < 1, fit, 0), _NEAR_MISSES)
            return Matches(
                miss._replace(text=f"covers {blobs.area_at(miss.center)} pixels, and needs {needs}")
                for miss in misses
            )
        blobs = _Blobs(self._within(pixels, _NEAR_SLACK), box)
        return Matches(
            miss._replace(text=f"is RGB {tuple(frame.pixels[miss.center[::-1]].tolist())}, outside the range")
            for miss in blobs.best(self.label, blobs.areas / (2 * blobs.areas.max(initial=1)), _NEAR_MISSES)
        )

    def resized(self, factor: float) -> Self:
        """The same colour, for art drawn `factor` times as large at the same frame scale."""
        resized = copy.copy(self)
        resized.scale = self.scale / positive("factor", factor)
        return resized

    def including(self, frame: Frame, box: BoxLike) -> Self:
        """The range widened to take in the main colour of `box` too."""
        shades = _main_shades(frame, checked_frame(frame).clip(box))
        values = shades if self.space == "rgb" else _to_hsv(shades[None])[0]
        lo, hi = np.array(self.lo, float), np.array(self.hi, float)
        if self.space == "hsv":
            hi[0] += 360 * (lo[0] > hi[0])
            middle = (lo[0] + hi[0]) / 2
            values[:, 0] = middle + _hue_gap(values[:, 0], middle)
        widened = copy.copy(self)
        new_lo, new_hi = _range_of(values, self.space)
        widened.lo, widened.hi = _rounded(
            np.array([np.minimum(lo, new_lo), np.maximum(hi, new_hi)]), self.space
        )
        return widened

    def to_python(self) -> str:
        """The expression that makes this finder."""
        given = "".join(f", {name}={value!r}" for name, value in self._options().items())
        return f"opnb.Color{'.hsv' if self.space == 'hsv' else ''}({self.lo}, {self.hi}{given})"

    def to_data(self) -> dict[str, Any]:
        return {self.space: [self.lo, self.hi], **self._options(), "scale": self.scale}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        options = dict(data)
        rgb, hsv = options.pop("rgb", None), options.pop("hsv", None)
        if bool(rgb) == bool(hsv):
            raise BadArgument("A colour takes one range, under either 'rgb' or 'hsv'.")
        return cls(*rgb, **options) if rgb else cls.hsv(*hsv, **options)

    def summary(self) -> str:
        return f"{self.space.upper()} range"

    def thumbnail(self) -> Pixels:
        """A ramp from one end of the range to the other."""
        lo, hi = np.array(self.lo), np.array(self.hi)
        if self.space == "rgb":
            ramp = np.linspace(lo, hi, 96)[None]
        else:
            hsv = np.linspace(lo, np.add(hi, (360 * (lo[0] > hi[0]), 0, 0)), 96, dtype=np.float32)[None]
            hsv[..., 0] %= 360
            ramp = cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB) * 255
        return np.repeat(ramp.round().astype(np.uint8), 24, axis=0)

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DEFAULTS if getattr(self, name) != _DEFAULTS[name]}

    def _within(self, pixels: Pixels, slack: float = 0) -> Pixels:
        lo, hi = np.array(self.lo, float), np.array(self.hi, float)
        if self.space == "rgb":
            return np.asarray(cv2.inRange(pixels, np.ceil(lo - slack), np.floor(hi + slack)), np.uint8)
        hsv = _to_hsv(pixels)
        widen = _HSV_ROUNDING + slack * np.array([0.4, 1 / 255, 1 / 255])
        lo, hi = lo - widen, hi + widen + (360 * (self.lo[0] > self.hi[0]), 0, 0)
        turns = [
            np.array([turn, 0, 0]) for turn in (-360, 0, 360) if lo[0] + turn < 360 and hi[0] + turn >= 0
        ]
        return np.asarray(np.bitwise_or.reduce([cv2.inRange(hsv, lo + t, hi + t) for t in turns]), np.uint8)

    def _area_limits(self, frame: Frame) -> tuple[float, float]:
        growth = (frame.scale / self.scale) ** 2
        return self.min_area * growth, (self.max_area or math.inf) * growth

    def _fit(self, areas: NDArray[Any], frame: Frame) -> NDArray[Any]:
        """1 for an area within the limits, and less the further it is outside them."""
        allowed = np.clip(areas, *self._area_limits(frame))
        return np.asarray(np.minimum(areas / allowed, allowed / areas))

    def _state(self) -> tuple[object, ...]:
        return self.space, self.lo, self.hi, self.min_area, self.max_area, self.scale, self.region

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Color) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def _repr_png_(self) -> bytes:
        return encode_png(self.thumbnail())

    def __repr__(self) -> str:
        label = f" {self.label!r}" if self.label else ""
        return f"<Color{label} {self.space} {self.lo} to {self.hi}>"


class _Blobs:
    """The connected parts of a mask that was taken from `box` of a frame."""

    def __init__(self, mask: Pixels, box: Box) -> None:
        _, self._numbers, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
        self._boxes, self.areas = stats[1:, :4], stats[1:, 4]
        self._origin = box

    def best(self, label: str, scores: NDArray[Any], limit: int | None = None) -> Iterator[Match]:
        """The blobs that score above 0, best first, and in reading order among equals."""
        order = np.lexsort((self._boxes[:, 0], self._boxes[:, 1], -scores))
        for index in order[: np.count_nonzero(scores)][:limit]:
            box = Box(*self._boxes[index].tolist())
            x, y = click_point(self._numbers[box.slices] == index + 1)
            box = box.shift(self._origin.x, self._origin.y)
            yield Match(label, box, Point(box.x + x, box.y + y), float(scores[index]))

    def area_at(self, point: Point) -> int:
        return int(self.areas[self._numbers[point.y - self._origin.y, point.x - self._origin.x] - 1])


def color_triple(name: str, value: Sequence[float] | str, space: str) -> Triple:
    try:
        numbers = list(map(float, ImageColor.getrgb(value) if isinstance(value, str) else value))
        valid = (space == "rgb" or not isinstance(value, str)) and all(
            0 <= number <= top for number, top in zip(numbers, _TOPS[space], strict=True)
        )
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise BadArgument(f"{name} must be {_UNITS[space]}, not {value!r}.")
    first, second, third = (int(number) if number.is_integer() else number for number in numbers)
    return first, second, third


def _to_hsv(pixels: Pixels) -> NDArray[np.float32]:
    # 8-bit HSV would round hue to two degrees.
    scaled = np.multiply(pixels, np.float32(1 / 255), dtype=np.float32)
    return np.asarray(cv2.cvtColor(scaled, cv2.COLOR_RGB2HSV, dst=scaled), np.float32)


def _has_hue(hsv: NDArray[Any]) -> Any:
    return (hsv[..., 1] > 0.25) & (hsv[..., 2] > 0.15)


def _hue_gap(hues: NDArray[Any], hue: float) -> NDArray[Any]:
    return np.asarray((hues - hue + 180) % 360 - 180)


def _main_shades(frame: Frame, box: Box) -> Pixels:
    """The pixels of `box` that are shades of the colour it was drawn round, that colour first."""
    step = max(1, round(math.sqrt(box.area) / 128))
    pixels = frame.pixels[box.slices][::step, ::step]
    ys, xs = (np.abs(np.linspace(-1, 1, side + 2)[1:-1]) for side in pixels.shape[:2])
    outward = np.maximum.outer(ys, xs).ravel()
    colors = pixels.reshape(-1, 3)
    hsv = _to_hsv(pixels).reshape(-1, 3)
    family = np.where(_has_hue(hsv), (hsv[:, 0] + 15) % 360 // 30, 12 + colors.max(axis=1) // 52).astype(int)
    # A colour that lines the box's edges is the ground, unless it is all there is.
    edge = outward >= min(ys.max(), xs.max())
    at_edge = np.bincount(family[edge], minlength=17) / edge.sum()
    votes = np.bincount(family, 1.05 - outward, minlength=17) * (1.05 - at_edge) ** 2
    members = np.flatnonzero(family == votes.argmax())
    main = members[np.abs(colors[members] - np.median(colors[members], axis=0)).sum(axis=1).argmin()]
    if _has_hue(hsv[main]):
        alike = _has_hue(hsv) & (np.abs(_hue_gap(hsv[:, 0], hsv[main, 0])) <= 18)
        alike &= (np.abs(hsv[:, 1:] - hsv[main, 1:]) <= (0.3, 0.45)).all(axis=1)
    else:
        alike = np.abs(colors.astype(int) - colors[main]).max(axis=1) <= 2 * _SAMPLE_SLACK
    return np.concatenate([colors[main][None], colors[alike]])


def _range_of(values: NDArray[Any], space: str) -> NDArray[Any]:
    """The low and the high end of some colours, with room for a little noise."""
    slack = [_SAMPLE_SLACK] * 3 if space == "rgb" else [6, 0.08, 0.08]
    return np.asarray(np.percentile(values, [0.5, 99.5], axis=0) + np.outer([-1, 1], slack))


def _rounded(ends: NDArray[Any], space: str) -> tuple[Triple, Triple]:
    """The ends as short, valid numbers. Hues may come in unwrapped."""
    lo, hi = ends

    def end(color: NDArray[Any], whole_turn: int) -> Triple:
        if space == "rgb":
            red, green, blue = color.clip(0, 255).round().astype(int).tolist()
            return red, green, blue
        saturation, value = color[1:].clip(0, 1).round(2).tolist()
        return whole_turn if hi[0] - lo[0] >= 359 else round(color[0]) % 360, saturation, value

    return end(lo, 0), end(hi, 360)
