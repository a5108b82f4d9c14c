"""The Sprite finder."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple
from numbers import Real
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from PIL import Image

from opnb.core.arguments import positive
from opnb.core.errors import BadArgument, BadFile
from opnb.core.files import PathLike, as_path, write_atomically
from opnb.core.frame import Frame, Pixels, checked_frame, encode_png
from opnb.core.geometry import Box, BoxLike, PointLike
from opnb.core.images import open_image
from opnb.vision.blobs import Mask
from opnb.vision.finder import Finder, Matches, searched_box
from opnb.vision.sprite.allowance_advice import advised
from opnb.vision.sprite.allowances import AS_BEFORE, Allowances
from opnb.vision.sprite.clip import looks_in
from opnb.vision.sprite.comparison import DEFAULT_THRESHOLD
from opnb.vision.sprite.copies import copies_of
from opnb.vision.sprite.cut import cut_image
from opnb.vision.sprite.images import ImageLike, contact_sheet, resample, stroke, to_rgba
from opnb.vision.sprite.margin import LEAST_THRESHOLD, Margin, separating_threshold
from opnb.vision.sprite.multi_frame_mask import agreement, refined_alpha
from opnb.vision.sprite.multiscale import MultiscaleSearch
from opnb.vision.sprite.search import Search
from opnb.vision.sprite.search_area import SearchArea
from opnb.vision.sprite.tolerant import TolerantSearch

_NEAR_MISSES = 3


class Sprite(Finder):
    """Finds every copy of a picture. Alpha is the mask, and further images are other looks of the same thing.

    `scale` is that of the frame the images came from. A sprite never changes: its methods give new ones.

    >>> Sprite.cut(frame, (412, 230, 32, 40)).find(screen.frame())
    """

    kind = "sprite"
    DEFAULT_THRESHOLD = DEFAULT_THRESHOLD
    origin: tuple[tuple[int, int], Box] | None = None
    """The size of the frame that it was cut from, and the box. A Map finds that frame again by them."""

    def __init__(
        self,
        image: "ImageLike | Sprite",
        *more: "ImageLike | Sprite",
        threshold: float | None = None,
        scale: float | None = None,
        region: BoxLike | None = None,
    ) -> None:
        threshold = DEFAULT_THRESHOLD if threshold is None else threshold
        if not isinstance(threshold, Real) or not LEAST_THRESHOLD <= float(threshold) <= 1:
            raise BadArgument(f"threshold must be from {LEAST_THRESHOLD} to 1, not {threshold!r}.")
        first_scale = _scale_of(image, 1)
        self._scale: float = positive("scale", first_scale if scale is None else scale)
        images = [
            to_rgba(resample(to_rgba(each), first_scale / _scale_of(source, first_scale)))
            for source in (image, *more)
            for each in (source.images if isinstance(source, Sprite) else [source])
        ]
        self._search: MultiscaleSearch = MultiscaleSearch(tuple(images), float(threshold))
        self.region: Box | None = None if region is None else Box.of(region)
        self._allow(image._allowed if isinstance(image, Sprite) else Allowances())

    @classmethod
    def cut(
        cls,
        frame: Frame | Sequence[Frame],
        box: BoxLike,
        *,
        background: Literal["auto", "keep"] = "auto",
        **options: Any,
    ) -> Self:
        """The object in `box`, with the ground round it masked out, so a loose box will do.

        Several frames that show it in that box on different ground give a surer mask.
        """
        if background not in ("auto", "keep"):
            raise BadArgument(f"background is 'auto' or 'keep', not {background!r}.")
        frames = list(frame) if isinstance(frame, Sequence) else [frame]
        if not frames or not all(isinstance(each, Frame) for each in frames):
            raise BadArgument(
                "Sprite.cut takes a Frame, or a list of them. Use screen.frame() or Frame(image)."
            )
        first, box = frames[0], frames[0].clip(box)
        whole = cls(first.crop(box), **options)
        whole.origin = first.size, box
        if background == "keep":
            return whole
        sprite = whole._with_image(cut_image(first, box), 0)
        for other in frames[1:]:
            sprite = sprite.refined(other, box)
        # A shape that runs on beyond the box fails its own outline.
        if len(frames) > 1 and not any(copy.box == box for copy in copies_of(sprite.images[0], first)):
            return whole
        return sprite

    @classmethod
    def from_clip(cls, frames: Iterable[Frame], box: BoxLike, **options: Any) -> Self:
        """Follow the object in `box` of the first frame through the rest, and keep the looks that it needs.

        It allows `deform` if the object changed its posture, and `mirror` if it turned round.
        """
        first, images, allowed = looks_in(frames, box, lambda frame, box: Sprite.cut(frame, box).images[0])
        options.setdefault("scale", first.scale)
        return cls(*images, **options).allowing(**allowed.given)

    @classmethod
    def open(cls, path: PathLike, *more: PathLike, **options: Any) -> Self:
        """Read image files. A PNG that opnb saved remembers its scale; others have scale 1."""
        sprites = []
        for each in (path, *more):
            image, scale = open_image(each)
            try:
                sprites.append(cls(image, scale=scale))
            except BadArgument as error:
                raise BadFile(each, str(error)) from error
        return cls(*sprites, **options)

    def save(self, path: PathLike, variant: int = 0) -> Path:
        """Write one image as a PNG that keeps its mask and scale."""
        if as_path(path).suffix.lower() != ".png":
            raise BadArgument(f"Sprites are saved losslessly, as PNG. End {str(path)!r} in '.png'.")
        write_atomically(path, encode_png(self._image(variant), self.scale))
        return as_path(path)

    @property
    def images(self) -> tuple[Pixels, ...]:
        """One read-only RGBA array per variant. Masked pixels keep their colour."""
        return self._search.images

    @property
    def threshold(self) -> float:
        return self._search.threshold

    @property
    def scale(self) -> float:
        return self._scale

    @property
    def size(self) -> tuple[int, int]:
        """`(width, height)` of the first variant."""
        return self.images[0].shape[1], self.images[0].shape[0]

    @property
    def allowances(self) -> dict[str, Any]:
        """The arguments of `allowing` that are on. A strict sprite has none."""
        return self._allowed.given

    def mask(self, variant: int = 0) -> Mask:
        """Which pixels show the object."""
        return self._image(variant)[..., 3] >= 128

    def find(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        box = searched_box(frame, self.region, region)
        return self._widest.matches(self.label, frame, box, frame.scale / self.scale) if box else Matches()

    def near_misses(self, frame: Frame, region: BoxLike | None = None) -> Matches:
        if not (box := searched_box(frame, self.region, region)):
            return Matches()
        where = self.label, frame, box, frame.scale / self.scale
        found, misses = self._widest.matches(*where), self._widest.misses(*where, _NEAR_MISSES)
        return Matches(advised(self._search, self._allowed, *where, found, misses)[:_NEAR_MISSES])

    def margin(self, frame: Frame, region: BoxLike | None = None) -> Margin:
        """The matches beside the best false ones. A wide gap means that the sprite is safe."""
        return Margin(frame, self.find(frame, region), self.near_misses(frame, region), self.threshold)

    def score_at(self, frame: Frame, place: PointLike | BoxLike) -> float:
        """The best score of an object under a point, or under the middle of a box."""
        return self._widest.score_at(frame, place, checked_frame(frame).scale / self.scale)

    def tuned(self, examples: Iterable[tuple[Frame, PointLike | BoxLike, bool]]) -> Self:
        """With the threshold that best parts `(frame, point_or_box, is_right)` examples."""
        examples = list(examples)
        if not all(isinstance(example, tuple | list) and len(example) == 3 for example in examples):
            raise BadArgument("tuned takes a list of (frame, point or box, whether it is a right match).")
        scores = [(self.score_at(frame, place), right) for frame, place, right in examples]
        right, wrong = ([score for score, mark in scores if bool(mark) == kind] for kind in (True, False))
        return self.with_threshold(separating_threshold(right, wrong, self.threshold)) if scores else self

    def allowing(
        self,
        mirror: bool = AS_BEFORE,
        rotation: bool = AS_BEFORE,
        scale: tuple[float, float] | None = AS_BEFORE,
        recolor: bool = AS_BEFORE,
        cover: float = AS_BEFORE,
        deform: bool = AS_BEFORE,
    ) -> Self:
        """Also match mirrored, turned by any angle, between two sizes, in other colours, with that share
        hidden, or in a posture between its looks. Each is off at first, and stays as it is unless given.

        >>> ship.allowing(rotation=True, scale=(0.5, 2))
        """
        values: list[Any] = [mirror, rotation, scale, recolor, cover, deform]
        before = astuple(self._allowed)
        sprite = self._with(*self.images)
        sprite._allow(
            Allowances(*(old if new is AS_BEFORE else new for new, old in zip(values, before, strict=True)))
        )
        return sprite

    def with_threshold(self, threshold: float | None) -> Self:
        return self._with(*self.images, threshold=threshold)

    def with_region(self, region: BoxLike | None) -> Self:
        return self._with(*self.images, region=region)

    def with_variant(self, image: "ImageLike | Sprite") -> Self:
        """Also find another look or animation frame, under the same label."""
        return self._with(self, image)

    def without_variant(self, variant: int) -> Self:
        dropped = self._image(variant)
        if len(self.images) == 1:
            raise BadArgument(
                "This is the sprite's only image. Delete the sprite itself, or add a variant first."
            )
        return self._with(*(image for image in self.images if image is not dropped))

    def with_mask(self, mask: Mask, variant: int = 0) -> Self:
        """Compare just the pixels where `mask`, an array of the image's height and width, is true."""
        image = self._image(variant)
        if np.shape(mask) != image.shape[:2]:
            raise BadArgument(f"The mask must have shape {image.shape[:2]}, not {np.shape(mask)}.")
        return self._with_image(np.dstack([image[..., :3], np.uint8(255) * (np.asarray(mask) > 0)]), variant)

    def painted(
        self, points: Iterable[PointLike], radius: float = 1, keep: bool = True, variant: int = 0
    ) -> Self:
        """Brush a line through `points`, in the sprite's own pixels, into the mask or out of it."""
        image = self._image(variant).copy()
        image[stroke(image.shape[:2], points, radius), 3] = 255 if keep else 0
        return self._with_image(image, variant)

    def refined(self, frame: Frame, box: BoxLike, variant: int = 0) -> Self:
        """Correct the mask from another sighting: what differs in `box` of `frame` was ground."""
        image = self._image(variant)
        if checked_frame(frame).scale != self.scale:
            raise BadArgument(
                f"This sighting is at scale {frame.scale:g}. Take one at the sprite's, {self.scale:g}."
            )
        alpha = refined_alpha(image, agreement(image, frame, Box.of(box)))
        return self._with_image(np.dstack([image[..., :3], alpha]), variant)

    def recut(self, frame: Frame, box: BoxLike, *, was: BoxLike) -> Self:
        """Cut the look that matched at `was` again, from `box`. Repairs to its mask are carried over."""
        was, box = checked_frame(frame).clip(was), frame.clip(box)
        scores = [Sprite(image, scale=self.scale).score_at(frame, was) for image in self.images]
        variant, fresh = scores.index(max(scores)), Sprite.cut(frame, box)
        image = fresh.images[0].copy()
        if shared := was.clip(box):
            # A repair is wherever the mask differs from the one that cutting `was` gives.
            alpha = np.asarray(
                Image.fromarray(self.images[variant][..., 3]).resize(was[2:], Image.Resampling.NEAREST)
            )
            repaired = alpha != Sprite.cut(frame, was).images[0][..., 3]
            old, new = shared.shift(-was.x, -was.y).slices, shared.shift(-box.x, -box.y).slices
            np.copyto(image[new][..., 3], alpha[old], where=repaired[old])
        if len(self.images) > 1:
            return self._with_image(resample(image, self.scale / frame.scale), variant)
        sprite = self._with(image, scale=frame.scale)
        sprite.origin = fresh.origin
        return sprite

    def resized(self, factor: float) -> Self:
        """For art that is drawn `factor` times as large at the same frame scale."""
        return self._with(*self.images, scale=self.scale / positive("factor", factor))

    def to_data(self) -> dict[str, Any]:
        tuned = {} if self.threshold == DEFAULT_THRESHOLD else {"threshold": self.threshold}
        region = {"region": self.region} if self.region else {}
        allow = {"allow": self.allowances} if self._allowed else {}
        return {"sprite": list(self.images), **tuned, **allow, "scale": self.scale, **region}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        options = dict(data)
        allow = options.pop("allow", None)
        sprite = cls(*options.pop("sprite"), **options)
        return sprite.allowing(**allow) if allow else sprite

    def summary(self) -> str:
        looks = f", {len(self.images)} looks" if len(self.images) > 1 else ""
        return f"{self.size[0]} × {self.size[1]}{looks}" + "".join(f", {name}" for name in self.allowances)

    def thumbnail(self) -> Pixels:
        return self.images[0]

    def _allow(self, allowed: Allowances) -> None:
        self._allowed: Allowances = allowed
        self._widest = TolerantSearch(self._search, allowed) if allowed else self._search

    def _image(self, variant: int) -> Pixels:
        if not isinstance(variant, int) or not -len(self.images) <= variant < len(self.images):
            raise BadArgument(
                f"The sprite's variants are numbered 0 to {len(self.images) - 1}, not {variant!r}."
            )
        return self.images[variant]

    def _with_image(self, image: Pixels, variant: int) -> Self:
        images = list(self.images)
        images[variant] = image
        return self._with(*images)

    def _with(self, *images: "ImageLike | Sprite", **changes: Any) -> Self:
        options: dict[str, Any] = {"threshold": self.threshold, "scale": self.scale, "region": self.region}
        sprite = type(self)(*images, **options | changes)
        sprite.label, sprite.origin = self.label, self.origin
        sprite._allow(self._allowed)
        return sprite

    def _state(self) -> tuple[object, ...]:
        images = ((image.shape, image.tobytes()) for image in self.images)
        return self.threshold, self.scale, self.region, self._allowed, *images

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sprite) and self._state() == other._state()

    def __hash__(self) -> int:
        return hash(self._state())

    def _repr_png_(self) -> bytes:
        return encode_png(contact_sheet(self.images))

    def __repr__(self) -> str:
        label = f" {self.label!r}" if self.label else ""
        variants = f" variants={len(self.images)}" if len(self.images) > 1 else ""
        width, height = self.size
        settings = f"scale={self.scale:g} threshold={self.threshold:g}"
        allowed = f" {self._allowed}" if self._allowed else ""
        return f"<Sprite{label} {width}x{height}{variants} {settings}{allowed}>"


def find_scale(sprite: Sprite, frame: Frame, region: BoxLike | None = None) -> tuple[float, Matches] | None:
    """Find a sprite at a quarter to four times the size of its images: that factor, and the matches."""
    box = searched_box(frame, sprite.region, region)
    return sprite._search.at_any_size(sprite.label, frame, box, frame.scale / sprite.scale) if box else None


def search_together(jobs: Iterable[tuple[Sprite, Frame, Box]]) -> None:
    """Search ahead for sprites, each in a box of a frame. Their `find` then has the answer at hand."""
    searches: dict[SearchArea, list[Search]] = {}
    for sprite, frame, region in jobs:
        if box := region.clip(sprite.region or region):
            area = SearchArea.of(frame, box)
            searches.setdefault(area, []).extend(
                sprite._search.first_searches(area, frame.scale / sprite.scale)
            )
    for area, each in searches.items():
        Search.together(each, area)


def _scale_of(source: object, default: float) -> float:
    return source.scale if isinstance(source, Frame | Sprite) else default
