"""One image of a sprite, drawn at the sizes at which it is compared."""

import functools
import math

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.blobs import Mask, bounds, click_point, depth, grow, joined, shrink
from opnb.vision.sprite.images import Floats, resize, spread
from opnb.vision.sprite.pose.edges import smoothed

_MARGIN = 4
_LEAST_STEP = 20
_RIM_ALPHA = 160
_SIZES_AN_OCTAVE = 8
_SIZES_KEPT = 48


class Look:
    def __init__(self, image: Pixels, mirrored: bool) -> None:
        self.mirrored = mirrored
        image = image[:, ::-1] if mirrored else image
        self.height, self.width = image.shape[:2]
        self.alpha = image[..., 3] / np.float32(255)
        self.mask: Mask = self.alpha >= 0.5 * self.alpha.max()
        self.visible = bounds(self.mask)
        self.middle = complex(self.width / 2, self.height / 2)
        self.center = self.point(*click_point(self.mask))
        self.colors = image[..., :3].astype(np.float32)
        self.ground, self.runs_on = self._surroundings()
        self.picture = self._on_ground(image)
        self._drawings: dict[int, Drawing] = {}

    @functools.cached_property
    def filled(self) -> Mask:
        return hull(self.mask)

    @functools.cached_property
    def outline(self) -> Floats:
        """The corners of `filled`."""
        xs, ys = cv2.convexHull(cv2.findNonZero(self.mask.view(np.uint8))).reshape(-1, 2).T
        return np.asarray(xs + 0.5 + 1j * (ys + 0.5) - self.middle)

    @functools.cached_property
    def samples(self) -> Floats:
        """A few points from all over the object."""
        ys, xs = np.nonzero(self.mask)
        some = np.random.default_rng(0).permutation(len(xs))[:48]
        return np.asarray(xs[some] + 0.5 + 1j * (ys[some] + 0.5) - self.middle)

    def point(self, x: float, y: float) -> complex:
        return complex(x + 0.5, y + 0.5) - self.middle

    def drawn(self, factor: float) -> "Drawing":
        """At about `factor` times its size."""
        step = round(math.log2(factor) * _SIZES_AN_OCTAVE)
        if (drawing := self._drawings.get(step)) is None:
            if len(self._drawings) >= _SIZES_KEPT:
                self._drawings.clear()
            drawing = self._drawings[step] = Drawing(self, 2 ** (step / _SIZES_AN_OCTAVE))
        return drawing

    def _on_ground(self, image: Pixels) -> Floats:
        """The object as a frame would show it, on a plain ground."""
        if self.ground is None:
            return self.colors
        cover = self.alpha
        # A cut's rim is blended with its ground already, and so may be some of what was masked.
        if len(np.unique(image[..., 3])) <= 4 and (hidden := self.alpha == 0).any():
            plain = (np.abs(self.colors[hidden] - self.ground).max(axis=1) < 8).mean() > 0.6
            cover = (grow(~hidden) if plain else ~hidden).astype(np.float32)
        return np.asarray(self.ground + (self.colors - self.ground) * cover[..., None])

    def _surroundings(self) -> tuple[Floats | None, Mask]:
        """A colour to draw the object on, and where its mask ends with no edge to be seen.

        A whole rectangle has no such colour: nothing is known of what lies round it.
        """
        ring = grow(self.alpha > 0, 2) & (self.alpha == 0)
        if self.mask.all():
            return None, ring
        ink = spread(self.colors, self.mask)
        alike = np.abs(self.colors - ink).max(axis=2) < _LEAST_STEP
        if not ring.any() or alike[ring].mean() > 0.6 or not self.colors[ring].any():
            # The image has no ground under its transparent pixels.
            rim = ink[grow(self.mask) & ~self.mask].mean(axis=0)
            return np.where(rim > 128, 0, 255).astype(np.float32), np.zeros_like(ring)
        return np.median(self.colors[ring & ~alike], axis=0), ring & alike


class Drawing:
    """Smoothed as frames are, with a margin all round."""

    def __init__(self, look: Look, factor: float) -> None:
        self.look, self.factor = look, factor
        margin = math.ceil(_MARGIN / factor)

        def padded(image: Floats, mode: int = cv2.BORDER_CONSTANT) -> Floats:
            return cv2.copyMakeBorder(image.astype(np.float32), margin, margin, margin, margin, mode)

        def sized(image: Floats) -> Floats:
            if factor > 1:
                return smoothed(cv2.resize(image, None, fx=factor, fy=factor))
            return smoothed(resize(image, factor))

        alpha = padded(look.alpha)
        self.alpha = sized(alpha)
        self.ink = sized(padded(look.colors * look.alpha[..., None]))
        """The object's part of each colour. The ground has the rest."""
        self.doubt = sized(4 * alpha * (1 - alpha))
        """How much of a pixel comes from half-transparent ones, whose colours are less sure."""
        if look.ground is None:
            self.shown = sized(padded(look.picture, cv2.BORDER_REPLICATE))
            self.outside_unknown: Mask = self.alpha < 0.97
        else:
            self.shown = sized(padded(look.picture - look.ground)) + look.ground
            self.outside_unknown = (sized(padded(look.runs_on)) > 0.15) & (self.alpha < 0.97)
        self.body: Mask = self.alpha >= 0.5 * self.alpha.max()
        self.solid: Mask = self.alpha >= 0.9
        self.origin = complex(margin, margin) + look.middle
        """The sprite's middle, in the pixels of the padded image."""

    def points(self, spots: Floats) -> Floats:
        """The sprite's own coordinates of pixels that are numbered row by row."""
        ys, xs = np.divmod(spots, self.alpha.shape[1])
        return np.asarray((xs + 0.5 + 1j * (ys + 0.5)) / self.factor - self.origin)

    @functools.cached_property
    def known(self) -> Mask:
        """The pixels, on the object or just off it, whose edges should be seen in a frame."""
        return grow(self.body) & ~self.outside_unknown

    @functools.cached_property
    def slopes(self) -> tuple[Floats, Floats]:
        return slopes(self.shown)

    @functools.cached_property
    def steepness(self) -> Floats:
        across, down = self.slopes
        return np.asarray(np.sqrt((across**2 + down**2).max(axis=2)))


def without_plain_ground(image: Pixels) -> Pixels:
    """Mask plain ground that a cut kept round one solid object: it will not move with the object."""
    shown, colors = image[..., 3] > 0, image[..., :3].astype(np.int16)
    rim = shown & ~shrink(np.pad(shown, 1))[1:-1, 1:-1]
    ground = np.abs(colors - np.median(colors[rim], axis=0)).max(axis=2) < _LEAST_STEP
    ground = joined(ground & shown, ground & rim)
    figure = shown & ~ground
    if ground[rim].mean() < 0.6 or not figure.any():
        return image
    pieces = cv2.connectedComponentsWithStats(figure.view(np.uint8))[2][1:, 4]
    # Writing, and the marks on a card, are told apart by the ground between their strokes.
    if pieces.max() < 0.95 * figure.sum() or (depth(figure) > 2).sum() < 0.3 * figure.sum():
        return image
    # A ball with a spot on it ends at its own rim, while kept ground ends at the box.
    border = np.concatenate([ground[0], ground[-1], ground[:, 0], ground[:, -1]])
    if border.mean() < 0.4:
        return image
    alpha = np.where(figure & grow(ground), np.minimum(image[..., 3], _RIM_ALPHA), image[..., 3] * figure)
    return np.dstack([image[..., :3], alpha.astype(np.uint8)])


def hull(mask: Mask) -> Mask:
    paper = np.zeros(mask.shape, np.uint8)
    cv2.fillConvexPoly(paper, cv2.convexHull(cv2.findNonZero(mask.view(np.uint8))), 1)
    return paper.view(bool)


def slopes(image: Floats) -> tuple[Floats, Floats]:
    """The change for each pixel to the right, and down."""
    across, down = (
        cv2.Sobel(image, cv2.CV_32F, x, 1 - x, scale=1 / 8, borderType=cv2.BORDER_REPLICATE) for x in (1, 0)
    )
    return across, down


def spread_out(points: Floats, merit: Floats, count: int) -> Floats:
    """The numbers of up to `count` points, each as good and as far from those before it as can be."""
    chosen: list[int] = []
    distance = np.abs(points - points.mean()) + 1 if len(points) else np.zeros(0)
    for _ in range(min(count, len(points))):
        chosen.append(best := int((distance * merit).argmax()))
        gap = np.abs(points - points[best])
        distance = np.minimum(distance, gap) if len(chosen) > 1 else gap
    return np.array(chosen, np.intp)
