"""The places that look most like a template, however poorly. This reads every position, so it is slow."""

from collections.abc import Iterator

import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Point
from opnb.vision.sprite.correlation import color_distance, pattern_likeness
from opnb.vision.sprite.images import Floats, resize
from opnb.vision.sprite.search import Search, SpriteHit
from opnb.vision.sprite.template import Template

_COARSE_SIDE = 16


def closest(search: Search, pixels: Pixels, taken: list[SpriteHit], count: int) -> Iterator[SpriteHit]:
    """Up to `count` places nearest in colour, and as many nearest in pattern, away from those `taken`."""
    template = search.template
    if not template.fits(pixels):
        return
    step = max(1, min(template.width, template.height) // _COARSE_SIDE)
    scene, image = (resize(each, 1 / step).astype(np.float32) - 128 for each in (pixels, template.pixels))
    weight = resize(template.mask.astype(np.float32), 1 / step)
    reach = Point(max(1, template.width // (2 * step)), max(1, template.height // (2 * step)))

    def lowest(costs: Floats) -> Iterator[Point]:
        for hit in taken:
            _suppress(costs, Point(hit.x // step, hit.y // step), reach)
        for _ in range(count):
            y, x = divmod(int(costs.argmin()), costs.shape[1])
            if costs[y, x] == np.inf:
                return
            _suppress(costs, Point(x, y), reach)
            height, width = pixels.shape[:2]
            yield Point(min(x * step, width - template.width), min(y * step, height - template.height))

    for x, y in lowest(color_distance(scene, image, weight)):
        yield search.settle(pixels, x, y, reach=step + 1)
    if not search.comparison.flat:
        for spot in lowest(-pattern_likeness(scene.mean(axis=2), image.mean(axis=2), weight)):
            yield search.settle(pixels, *_sharpened(template, pixels, spot, step), reach=0)


def _sharpened(template: Template, pixels: Pixels, spot: Point, reach: int) -> Point:
    """The position near `spot` whose pattern is most like the template's at full size."""
    left, top = max(0, spot.x - reach), max(0, spot.y - reach)
    near = pixels[top : spot.y + template.height + reach, left : spot.x + template.width + reach]
    scene, image = (each.astype(np.float32).mean(axis=2) - 128 for each in (near, template.pixels))
    likeness = pattern_likeness(scene, image, template.mask.astype(np.float32))
    y, x = divmod(int(likeness.argmax()), likeness.shape[1])
    return Point(left + x, top + y)


def _suppress(costs: Floats, at: Point, reach: Point) -> None:
    costs[max(0, at.y - reach.y) : at.y + reach.y + 1, max(0, at.x - reach.x) : at.x + reach.x + 1] = np.inf
