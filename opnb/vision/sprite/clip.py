"""Following an object through a clip, and choosing the looks that cover it."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.errors import BadArgument
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box, BoxLike
from opnb.vision.blobs import Mask, grow, joined
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.comparison import DEFAULT_THRESHOLD
from opnb.vision.sprite.images import Floats, resize, to_rgba
from opnb.vision.sprite.multiscale import MultiscaleSearch
from opnb.vision.sprite.pose.look import without_plain_ground
from opnb.vision.sprite.pose.search import PoseHit, PoseSearch
from opnb.vision.sprite.search_area import SearchArea

MOST_FRAMES = 1000
_MOST_SIGHTINGS = 30
_MOST_LOOKS = 12
_TRACKED_SIDE = 24
_LOST = 0.75
"""The object is gone once the best place differs from it by this share of its own variation."""
_TRAVEL_COST = 0.04
_SAME_COLOR = 28
_SURROUND, _SAME_SURROUND = 8, 0.8
_STEADY_SHARE = 0.4
_WELL = 0.88
"""A look covers a sighting that it scores this on, which leaves room for postures that were not seen."""

Cutter = Callable[[Frame, Box], Pixels]


class _Sighting(NamedTuple):
    frame: Frame
    box: Box
    mirrored: bool

    @property
    def pixels(self) -> Pixels:
        return self.upright(self.frame.pixels[self.box.slices])

    def upright(self, image: Pixels) -> Pixels:
        return np.ascontiguousarray(image[:, ::-1] if self.mirrored else image)


def looks_in(clip: Iterable[Frame], box: BoxLike, cut: Cutter) -> tuple[Frame, list[Pixels], Allowances]:
    """The first frame, the images for the object in its `box`, and the allowances that they need."""
    frames = list(itertools.islice(clip, MOST_FRAMES + 1)) if isinstance(clip, Iterable) else []
    if not frames or not all(isinstance(each, Frame) for each in frames):
        raise BadArgument("from_clip takes a list of Frames, such as screen.record_clip() gives.")
    if len(frames) > MOST_FRAMES:
        raise BadArgument(f"A clip has at most {MOST_FRAMES} frames. A few seconds are enough.")
    if len({(each.size, each.scale) for each in frames}) > 1:
        raise BadArgument("The frames of a clip must all have one size and scale. Record it again.")
    box = frames[0].clip(box)
    sightings = _follow(frames, box, without_plain_ground(cut(frames[0], box)))
    if len(sightings) == 1 < len(frames):
        raise BadArgument(
            f"The object in {box} is not in any later frame of the clip. Draw the box on the first frame, "
            "close round the object, and record frames closer together."
        )
    picks = np.unique(np.linspace(0, len(sightings) - 1, _MOST_SIGHTINGS).round().astype(int))
    sightings = [sightings[n] for n in picks]
    others = [each.pixels for each in sightings]
    cuts = (
        without_plain_ground(each.upright(_without_seen_ground(cut(each.frame, each.box), n, sightings)))
        for n, each in enumerate(sightings)
    )
    images = [to_rgba(_steady(image, others)) for image in cuts]
    mirror = any(each.mirrored for each in sightings)
    if all(_is_exact(images[0], each) for each in sightings):
        return frames[0], images[:1], Allowances(mirror=mirror)
    return frames[0], _covering(images, sightings), Allowances(mirror=mirror, deform=True)


def _follow(frames: Sequence[Frame], box: Box, first: Pixels) -> list[_Sighting]:
    """Where the object is in each frame that shows it whole."""
    shrink = min(1, _TRACKED_SIDE / math.sqrt(box.area))
    sightings = [_Sighting(frames[0], box, False)]
    ys, xs = np.indices((box.h, box.w))
    middle = np.exp(-4 * ((xs / box.w - 0.5) ** 2 + (ys / box.h - 0.5) ** 2))
    # Some weight off the mask tells a plain object from a larger patch of its colour.
    weight = (np.maximum(first[..., 3] / 255, 0.1) * middle).astype(np.float32)
    step = np.zeros(2)
    for frame in frames[1:]:
        last = sightings[-1]
        if frame.same_pixels(last.frame):
            sightings.append(last._replace(frame=frame))
            continue
        expected = np.add(last.box[:2], step)
        # The first look keeps the box from drifting, and the last one follows a change.
        looks = [(sightings[0].pixels, 0.0), (last.pixels, 0.15)]
        near = Box.of((*expected, box.w, box.h)).union(last.box).pad(2 * max(box[2:]))
        for area in frame.clip(near), frame.box:
            cost, rough, mirrored, look = _likeliest(
                frame, area, looks, weight, shrink, expected, last.mirrored
            )
            if cost < _LOST / 2:
                break
        if cost < _LOST:
            close = frame.clip(rough.pad(math.ceil(1.5 / shrink)))
            flip = slice(None, None, -1 if mirrored else 1)
            costs = _costs(frame.pixels[close.slices], look[:, flip], weight[:, flip])
            x, y = cv2.minMaxLoc(costs)[2]
            found = Box(close.x + x, close.y + y, box.w, box.h)
            step = np.subtract(found[:2], last.box[:2]) * 0.5
            sightings.append(_Sighting(frame, found, mirrored))
    return sightings


def _likeliest(
    frame: Frame,
    area: Box,
    looks: list[tuple[Pixels, float]],
    weight: Floats,
    shrink: float,
    expected: Floats,
    was_mirrored: bool,
) -> tuple[float, Box, bool, Pixels]:
    """The cost of the best place, its box, whether the object is mirrored there, and the look that fits."""
    scene, (height, width) = resize(frame.pixels[area.slices], shrink), weight.shape
    tried = []
    for look, handicap in looks:
        for mirrored in was_mirrored, not was_mirrored:
            flip = slice(None, None, -1 if mirrored else 1)
            costs = _costs(
                scene, *(resize(np.ascontiguousarray(each[:, flip]), shrink) for each in (look, weight))
            )
            ys, xs = np.indices(costs.shape) / shrink + np.reshape((area.y, area.x), (2, 1, 1))
            # Of several copies, it is the nearest.
            travel = np.log1p(np.hypot(xs - expected[0], ys - expected[1]) / max(width, height))
            ranks = costs + _TRAVEL_COST * travel + handicap + 0.05 * (mirrored != was_mirrored)
            at = int(ranks.argmin())
            x, y = min(xs.flat[at], frame.size[0] - width), min(ys.flat[at], frame.size[1] - height)
            found = float(costs.flat[at]) + handicap, Box.of((x, y, width, height)), mirrored, look
            tried.append((ranks.flat[at], found))
    return min(tried, key=lambda pair: pair[0])[1]


def _costs(scene: Pixels, look: Pixels, weight: Floats) -> Floats:
    """The weighted squared difference at each position, as a share of the look's own variation."""
    pixels, image = scene.astype(np.float32) - 128, look.astype(np.float32) - 128
    share = weight[..., None] / weight.sum()
    energy = cv2.matchTemplate(np.einsum("ijk,ijk->ij", pixels, pixels), share[..., 0], cv2.TM_CCORR)
    squares = energy - 2 * cv2.matchTemplate(pixels, image * share, cv2.TM_CCORR) + (image**2 * share).sum()
    variation = ((image - (image * share).sum(axis=(0, 1))) ** 2 * share).sum()
    return np.asarray(squares / (variation + 100))


def _without_seen_ground(image: Pixels, number: int, sightings: list[_Sighting]) -> Pixels:
    """Mask out what another frame shows in the same spot once the object has gone, even if the view moved."""
    frame, box, _ = sightings[number]
    around = frame.clip(box.pad(_SURROUND))
    inside, here = box.shift(-around.x, -around.y), frame.pixels[around.slices]
    ring = np.ones(here.shape[:2], bool)
    ring[inside.slices] = False
    others = [
        sightings[n] for n in (number + 3, number - 3, number + 8, number - 8) if 0 <= n < len(sightings)
    ]
    for other in [*others, sightings[0], sightings[-1]] if ring.any() else []:
        place = around
        if _same(here, other.frame.pixels[place.slices])[ring].mean() < _SAME_SURROUND:
            band = frame.clip(around.pad(3 * max(box[2:])))
            greys = (np.ascontiguousarray(each[..., 1]) for each in (other.frame.pixels[band.slices], here))
            x, y = cv2.minMaxLoc(cv2.matchTemplate(*greys, cv2.TM_SQDIFF, mask=ring.view(np.uint8)))[2]
            place = Box(band.x + x, band.y + y, around.w, around.h)
        same = _same(here, other.frame.pixels[place.slices])
        if same[ring].mean() >= _SAME_SURROUND and not inside.shift(place.x, place.y).clip(other.box):
            alpha = image[..., 3] * ~joined(same, same & ring)[inside.slices]
            if (alpha >= 128).mean() > 0.05:
                return np.dstack([image[..., :3], alpha])
    return image


def _same(one: Pixels, other: Pixels) -> Mask:
    return np.asarray(cv2.absdiff(one, other).max(axis=2) <= 6)


def _steady(image: Pixels, others: list[Pixels]) -> Pixels:
    """Mask out what few of the other sightings have nearby: scenery that the object was passing."""
    side = 2 * max(1, round(min(image.shape[:2]) / 20)) + 1
    near, colors = np.ones((side, side), np.uint8), image[..., :3].astype(np.int16)
    agreed = [
        np.maximum(cv2.erode(other, near) - colors, colors - cv2.dilate(other, near)).max(axis=2)
        < _SAME_COLOR
        for other in others
    ]
    shown = image[..., 3] >= 128
    kept = shown & (np.mean(agreed, axis=0) >= _STEADY_SHARE)
    _, numbers, stats, _ = cv2.connectedComponentsWithStats(kept.view(np.uint8))
    areas = stats[:, 4] * (np.arange(len(stats)) > 0)
    kept &= (areas >= 0.05 * areas.max())[numbers]
    if kept.sum() < 0.3 * shown.sum():
        return image
    return np.dstack([image[..., :3], image[..., 3] * (kept | (grow(kept) & ~shown))])


def _is_exact(image: Pixels, sighting: _Sighting) -> bool:
    search = MultiscaleSearch((to_rgba(sighting.upright(image)),), DEFAULT_THRESHOLD)
    return bool(search.matches("", sighting.frame, sighting.frame.clip(sighting.box.pad(4)), 1))


def _covering(images: list[Pixels], sightings: list[_Sighting]) -> list[Pixels]:
    """Few images that between them match every sighting, and nothing that the most typical one does not."""
    searches = [PoseSearch([image], DEFAULT_THRESHOLD, Allowances(deform=True)) for image in images]
    patches = []
    for each in sightings:
        around = each.frame.clip(each.box.pad(max(each.box[2:]) // 2))
        x = each.box.x - around.x + each.box.w / 2
        place = complex(around.w - x if each.mirrored else x, each.box.y - around.y + each.box.h / 2)
        patches.append((each.upright(each.frame.pixels[around.slices]), place))
    scores = np.array(
        [
            [
                search.verified(pixels, PoseHit(search.looks[0], place, 1, 0, 0), 1).score
                for pixels, place in patches
            ]
            for search in searches
        ]
    )
    covers, areas = scores >= _WELL, np.array([(image[..., 3] >= 128).sum() for image in images])
    # A look that lost much of its mask matches easily, and says little.
    usable, wanted = areas >= 0.6 * np.median(areas), np.ones(len(sightings), bool)
    chosen: list[int] = []
    checks = [sightings[n] for n in {0, len(sightings) // 2, len(sightings) - 1}]
    while usable.any() and len(chosen) < _MOST_LOOKS:
        gains = (covers[:, wanted].sum(axis=1) + scores.mean(axis=1)) * usable
        best = int(gains.argmax())
        if chosen and gains[best] < 1:
            break
        usable[best] = False
        if not chosen or not any(_finds_more(searches[best], searches[chosen[0]], each) for each in checks):
            chosen.append(best)
            wanted &= ~covers[best]
    return [images[n] for n in chosen]


def _finds_more(search: PoseSearch, typical: PoseSearch, sighting: _Sighting) -> bool:
    """Whether a look matches something, away from the object, that the typical look is nothing like."""
    frame = sighting.frame
    area = SearchArea.of(frame, frame.box)
    return any(
        typical.verified(frame.pixels, hit._replace(look=typical.looks[0]), 1).score < 0.5
        for hit in search.tried(area, 1)
        if hit.score >= search.threshold and not hit.match("", frame.box, 1).box.clip(sighting.box)
    )
