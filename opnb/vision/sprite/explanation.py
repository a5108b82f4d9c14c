"""Why a patch is not a match, in words."""

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.vision.sprite.comparison import Comparison
from opnb.vision.sprite.images import Floats, to_ycc
from opnb.vision.sprite.template import Template

_SAME_PATTERN = 0.8


def explain(comparison: Comparison, pixels: Pixels, x: int, y: int) -> str:
    """The end of a sentence that starts "The closest match…"."""
    template, measured = comparison.template, comparison.measure(pixels, x, y)
    faults = measured.faults
    if faults.outline > 1 and max(faults.tint, faults.contrast, faults.detail) <= 1:
        return "is part of a larger shape of the same colour"
    ours, theirs = _colors(comparison.template, pixels, x, y)
    if not comparison.flat and _variation(theirs) < 0.08 * _variation(ours):
        return "is plain where the sprite has detail"
    likeness = _likeness(ours, theirs)
    if likeness > _SAME_PATTERN or (comparison.flat and faults.tint > faults.detail):
        if _colorfulness(theirs) < 0.5 * _colorfulness(ours) - 2:
            return "is greyer than the sprite"
        if _colorfulness(ours) < 0.5 * _colorfulness(theirs) - 2:
            return "is more colourful than the sprite"
        if _colorfulness(theirs - ours) > 0.6 * _colorfulness(ours) + 4:
            return "is a different colour"
        if faults.contrast > 1 and faults.tint < 2:
            return f"has {'less' if measured.gain < 1 else 'more'} contrast than the sprite"
        if faults.tint > 1 and abs(measured.lighter_by) > comparison.tint_limit:
            return f"is {'lighter' if measured.lighter_by > 0 else 'darker'} than the sprite"
        if faults.tint > 1:
            return "is a different colour"
    if likeness < 0.4:
        return "has a different shape or pattern"
    box = template.box_at(0, 0)
    spot = measured.worst_spot.x - box.x, measured.worst_spot.y - box.y
    return f"differs in detail near {spot} of its box: other text, another state, or something over it"


def is_recolored(comparison: Comparison, pixels: Pixels, x: int, y: int) -> bool:
    """Whether the patch has the template's pattern, in whatever colours."""
    ours, theirs = _colors(comparison.template, pixels, x, y)
    return _variation(theirs) > max(1, 0.15 * _variation(ours)) and _likeness(ours, theirs) > _SAME_PATTERN


def _colors(template: Template, pixels: Pixels, x: int, y: int) -> tuple[Floats, Floats]:
    inner = template.core if template.core.any() and not template.thin else template.mask
    ours, theirs = (
        cv2.blur(to_ycc(image), (2, 2)) for image in (template.pixels, template.patch(pixels, x, y))
    )
    return ours[inner], theirs[inner]


def _variation(colors: Floats) -> float:
    return float((colors - colors.mean(axis=0)).std())


def _likeness(ours: Floats, theirs: Floats) -> float:
    """How much of their pattern is ours in some other colours, from 0 to 1."""
    ours, theirs = ours - ours.mean(axis=0), theirs - theirs.mean(axis=0)
    recolored = ours @ np.linalg.lstsq(ours, theirs, rcond=0.02)[0]
    return float((recolored.std() + 0.3) / (theirs.std() + 0.3))


def _colorfulness(colors: Floats) -> float:
    return float(np.hypot(colors[:, 1], colors[:, 2]).mean())
