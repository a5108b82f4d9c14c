"""How alike a look and the patch of a frame under it are. As in `comparison`, the worst fault decides."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from opnb.vision.blobs import Mask, depth, grow
from opnb.vision.sprite.allowances import Allowances
from opnb.vision.sprite.images import Floats, spread, to_ycc
from opnb.vision.sprite.pose.look import Drawing, hull, slopes

_NEAR = np.ones((3, 3), np.uint8)
_FLOOR = np.array([9, 8, 8], np.float32)
_TINT = 12
_GAIN = 0.25
_UNEXPLAINED = (200, 600), (0.15, 0.25)
"""For an object of so many pixels, the share of its variation against the ground that may be error."""
_LEAST_STEP = 16
# The error allowed at an edge, as a share of its height: always, and at most.
_EDGE_LOSS = 0.1, 0.36
_SHAPE_LOSS = 0.2, 0.4
_LEAST_KEPT = 0.3
_SPECK = 3
_BEND = 2
_BENT_SHARE = 0.85
"""This much of an object in another posture must be like some nearby part of the look."""
_CHANNEL_WEIGHTS = np.array([1, 2, 2], np.float32)
_FULL_EVIDENCE = 150
"""With fewer pixels than this, a generous loss would excuse patches that agree only by chance."""


class Verdict(NamedTuple):
    fault: float
    """As a multiple of what is allowed."""
    reason: str
    hidden: Mask | None = None


_Measure = Callable[[Floats, Mask], tuple[Verdict, Floats]]
"""For a patch and the part of it that shows: the verdict, and each pixel's fault."""


class Verifier:
    def __init__(self, drawing: Drawing, allowed: Allowances) -> None:
        self.drawing, self._allowed = drawing, allowed
        self._bare = 1 - drawing.alpha[..., None]
        self._ink = to_ycc(drawing.ink)
        self._cut_out = drawing.look.ground is not None
        self._evidence = min(1, float(drawing.known.sum()) / _FULL_EVIDENCE)
        self._outside = (drawing.alpha < 0.06).astype(np.float32)
        self._outside_near = _blurred(self._outside, 2)[..., None] + 1e-6
        self._ring = grow(drawing.body, 2) & (drawing.alpha < 0.15) & ~drawing.outside_unknown
        inner = drawing.body
        self._own_colors = self._ink / np.maximum(drawing.alpha, 1e-3)[..., None]
        self._rim_colors = spread(self._own_colors, inner)
        self._pattern = _largest(_range(self._rim_colors)) * drawing.body
        # The more pattern a look has, the less it needs its outline to be told by.
        self._outline_slack = 0.08 + 2 * (self._pattern > 30).sum() / max(1, self._ring.sum())
        guessed = drawing.outside_unknown | (self._outside_near[..., 0] < 0.1)
        self._unseen_ground = np.float32(120) * np.maximum(guessed, min(1, self._outline_slack))[..., None]

    def judge(self, patch: Floats, beyond: Mask) -> Verdict:
        """`patch` is smoothed RGB on the drawing's grid. `beyond` marks what lies outside the frame."""
        if self._allowed.deform:
            return self._bent(patch, beyond)
        if not self._allowed.recolor:
            return self._judged_by(self._by_color, patch, beyond)
        # A theme recolours each part by itself, on plain ground. A dye shifts all alike, on any.
        by_shape = self._judged_by(self._by_shape, patch, beyond)
        if by_shape.fault < 0.3:
            return by_shape
        return min(by_shape, self._judged_by(self._by_dye, patch, beyond), key=lambda each: each.fault)

    def _judged_by(self, measure: _Measure, patch: Floats, beyond: Mask) -> Verdict:
        lost = beyond & self.drawing.solid
        verdict, excess = measure(patch, ~beyond)
        if lost.sum() > 0.02 * self.drawing.body.sum():
            verdict = max(verdict, Verdict(2, "runs over the edge of the frame"))
        if verdict.fault <= 1 or not self._allowed.cover:
            return verdict
        hidden = self._hidden(patch, (excess > 1) | lost, beyond)
        if hidden is None:
            return verdict
        body, margin = self.drawing.body, grow(hidden, 2)
        # Smoothing has widened the cover by half a pixel.
        share = float((hidden[body].mean() + (depth(hidden) > 1)[body].mean()) / 2)
        detail = self.drawing.steepness * self.drawing.known
        lost_detail = float(detail[hidden].sum() / (detail.sum() + 1))
        if (body & ~margin).sum() < 16 or share > 0.85:
            return verdict
        covered = max(
            measure(patch, ~margin & ~beyond)[0],
            Verdict(share / (self._allowed.cover + 0.02), f"has {share:.0%} hidden"),
            Verdict(lost_detail / min(0.8, 0.2 + 1.5 * self._allowed.cover), "has most of its detail hidden"),
        )
        return covered._replace(hidden=hidden) if covered.fault < verdict.fault else verdict

    # In its own colours

    def _predicted(self, seen: Floats, ink: Floats) -> tuple[Floats, Floats]:
        """The look on the ground that surrounds the patch, and that ground."""
        ground = _blurred(seen * self._outside[..., None], 2) / self._outside_near
        return ink + self._bare * ground, ground

    def _by_color(self, patch: Floats, shown: Mask, dye: Floats | None = None) -> tuple[Verdict, Floats]:
        """`dye` is a matrix that turns the look's YCC colours, and a 1, into those to expect."""
        drawing, seen = self.drawing, to_ycc(patch)
        ink, own_colors, rim_colors = self._ink, self._own_colors, self._rim_colors
        if dye is not None:
            own_colors, rim_colors = (each @ dye[:3] + dye[3] for each in (own_colors, rim_colors))
            ink = own_colors * drawing.alpha[..., None]
        expected, ground = self._predicted(seen, ink)
        judged = drawing.body & shown
        if not judged.any():
            return Verdict(9, "is outside the frame"), np.zeros(shown.shape)
        errors, heights = seen - expected, _range(expected)
        # Resampling blurs or sharpens the whole object alike.
        softer = (_blurred(expected, 1) - expected) * (judged * drawing.alpha)[..., None]
        errors -= np.clip(np.vdot(softer, errors) / (np.vdot(softer, softer) + 50), -0.5, 1) * softer

        rough = cv2.dilate(np.abs(seen - ground) * self._outside[..., None], np.ones((5, 5), np.uint8))
        unsure = self._bare * (rough + self._unseen_ground)
        unsure += 0.3 * drawing.doubt[..., None] * np.abs(own_colors - ground)
        heights = np.maximum(heights, 0.25 * _largest(heights)[..., None])
        gaps = np.abs(errors)
        luma, steep = gaps[..., 0][judged], heights[..., 0][judged]
        busy = steep >= 0.25 * steep.max()
        least, most = _EDGE_LOSS
        loss = min(least + 3.5 * _median(luma[busy] / (steep[busy] + 4)), most * self._evidence**0.5)
        noise = min(4, float(_median(luma)))
        excess = _largest(gaps / (_FLOOR + 2 * noise + loss * heights + unsure)) * judged

        weight = (drawing.alpha**4)[judged]
        weight /= weight.sum()
        ours, off = expected[judged], errors[judged]
        tint = weight @ off
        tint_limit = _TINT + weight @ unsure[judged]
        pattern = ours - weight @ ours
        gain = weight @ (pattern * off).sum(axis=1) / (weight @ (pattern**2).sum(axis=1) + 100)
        # What shows of the object, against this ground, must outweigh the errors.
        around = (judged | self._ring) & shown
        signal = min(each[around].var(axis=0).sum() for each in (expected, expected - self._cut_out * ground))
        unexplained = float(weight @ ((off - tint) ** 2).sum(axis=1) / (signal + 10))
        unexplained /= max(0.3, float(shown[drawing.body].mean())) ** 2
        verdict = max(
            Verdict(float(np.abs(tint / tint_limit).max()), "is a different colour"),
            Verdict(
                abs(float(gain)) / _GAIN, f"has {'less' if gain < 0 else 'more'} contrast than the sprite"
            ),
            Verdict(_worst(excess), "differs in detail: other text, another state, or something over it"),
            self._outline(np.abs(seen - rim_colors), shown),
            Verdict(
                unexplained / float(np.interp(judged.sum(), *_UNEXPLAINED)),
                "has a different shape or pattern",
            ),
        )
        return verdict, excess

    def _outline(self, steps: Floats, shown: Mask) -> Verdict:
        ring = self._ring & ~grow(~shown, 2)
        if self._outline_slack >= 1 or not ring.any():
            return Verdict(0, "")
        steps = _largest(steps)[ring]
        runs_on = (steps < np.clip(0.5 * _median(steps), _LEAST_STEP, 70)).mean()
        return Verdict(float(runs_on / self._outline_slack), "is part of a larger shape of the same colour")

    # In any colours

    def _by_dye(self, patch: Floats, shown: Mask) -> tuple[Verdict, Floats]:
        """The colours must be some linear mix of the look's, which keeps those apart."""
        solid = (self.drawing.alpha > 0.97) & shown
        if solid.sum() < max(_FULL_EVIDENCE / 2, 0.3 * self.drawing.body.sum()):
            return Verdict(9, "has a different shape"), np.zeros(shown.shape)
        ours, theirs = self._own_colors[solid], to_ycc(patch)[solid]
        terms, weights = np.column_stack([ours, np.ones(len(ours), np.float32)]), np.ones(len(ours))
        for _ in range(5 if self._allowed.cover else 1):
            weighted = terms.T * weights
            dye = np.linalg.solve(weighted @ terms + np.diag([30, 30, 30, 0]), weighted @ theirs)
            squares = ((terms @ dye - theirs) ** 2).sum(axis=1)
            weights = 1 / (1 + squares / (_median(squares) + 9)) ** 2
        verdict, excess = self._by_color(patch, shown, dye.astype(np.float32))
        # A dye that makes two colours one would turn any pattern into a plain patch.
        if (marked := solid & (self._pattern > 30)).any():
            dyed = _largest(_range(self._rim_colors @ dye[:3].astype(np.float32)))[marked]
            kept = np.sort(dyed / np.minimum(self._pattern[marked], 100))[len(dyed) // 20]
            verdict = max(
                verdict, Verdict(float(_LEAST_KEPT / (kept + 1e-3)), "lacks some of the sprite's detail")
            )
        return verdict, excess

    @functools.cached_property
    def _edges(self) -> tuple[Floats, Floats]:
        return _edges(self.drawing.shown)

    def _by_shape(self, patch: Floats, shown: Mask) -> tuple[Verdict, Floats]:
        """Edges must lie in the same places and run the same ways. Each may be fainter or stronger."""
        drawing = self.drawing
        judged = drawing.known & ~grow(drawing.outside_unknown) & shown
        (ours, our_size), (theirs, their_size) = self._edges, _edges(patch)
        our_size = our_size * judged
        if (strongest := float(our_size.max())) < 1:
            return Verdict(9, "has no shape to compare"), np.zeros(shown.shape)
        strong = our_size >= 0.4 * strongest
        gain = float(_median(their_size[strong] / our_size[strong])) + 1e-3
        local = _blurred(our_size * their_size, 1.5) / (_blurred(our_size**2, 1.5) + 1e-3)
        local = local.clip(gain / 2, gain * 4)
        heights = local * cv2.dilate(our_size, _NEAR)
        gaps = _blurred(np.abs(theirs - local * ours) * judged, 0.8) / (heights + 0.3 * gain * strongest)
        least, most = _SHAPE_LOSS
        usual = float(_median(gaps[strong]))
        excess = gaps / min(least + 2 * usual, most * self._evidence**0.5) * judged
        verdict = max(
            Verdict(_worst(excess), "has a different shape"),
            Verdict(usual / (0.45 * most * self._evidence), "has a different shape"),
            Verdict(
                (min(4, 0.5 * strongest) / (gain * strongest)) ** 2, "is plain where the sprite has detail"
            ),
        )
        return verdict, excess

    # Partly hidden

    def _hidden(self, patch: Floats, wrong: Mask, beyond: Mask) -> Mask | None:
        """What one thing lying over the object, or several of other colours, would have to hide.

        A difference in the object's own colours that does not reach its edge is another caption or mark.
        """
        body = self.drawing.body
        if not wrong.any():
            return None
        foreign = np.zeros_like(wrong) if self._allowed.recolor else self._foreign(patch) & wrong
        count, numbers = cv2.connectedComponents(grow(wrong & ~beyond, 2).view(np.uint8))
        hidden, rest = beyond.copy(), np.zeros_like(wrong)
        for number in range(1, count):
            piece = wrong & (numbers == number)
            if piece.sum() <= _SPECK:
                continue
            if foreign[piece].mean() > 0.4:
                hidden |= hull(piece)
            else:
                rest |= piece
        if (rest := rest & ~grow(hidden)).any():
            whole = hull(rest)
            if not (grow(whole, 2) & (~body | hidden)).any():
                return None
            hidden |= whole
        return hidden if hidden.any() else None

    @functools.cached_property
    def _palette(self) -> Mask:
        steps = (self.drawing.shown[self.drawing.body].clip(0, 255) // 16).astype(np.intp) + 1
        palette = np.zeros((18, 18, 18), bool)
        for offset in np.ndindex(3, 3, 3):
            palette[tuple((steps + offset - 1).T)] = True
        return palette

    def _foreign(self, patch: Floats) -> Mask:
        steps = (patch.clip(0, 255) // 16).astype(np.intp) + 1
        return np.asarray(~self._palette[steps[..., 0], steps[..., 1], steps[..., 2]])

    # In another posture

    def _bent(self, patch: Floats, beyond: Mask) -> Verdict:
        """Each small part must be found near its place, and the whole must keep its broad pattern."""
        drawing, seen, body = self.drawing, to_ycc(patch), self.drawing.body
        around = drawing.known | self._ring | body
        if self._allowed.recolor:
            terms = np.dstack([seen, np.ones(body.shape, np.float32)])
            seen = terms @ np.linalg.lstsq(terms[around], to_ycc(drawing.shown)[around], rcond=1e-3)[0]
        expected, _ = self._predicted(seen, self._ink)
        height, width = body.shape
        padded = cv2.copyMakeBorder(seen, _BEND, _BEND, _BEND, _BEND, cv2.BORDER_REPLICATE)
        shifts = np.ndindex(2 * _BEND + 1, 2 * _BEND + 1)
        shifted = np.array([padded[y : y + height, x : x + width] for y, x in shifts])
        squares = np.maximum(np.abs(shifted - expected) - 40 * self._bare, 0) ** 2 @ _CHANNEL_WEIGHTS
        smooth = cv2.blur(squares.reshape(-1, width), (3, 3)).reshape(squares.shape)
        gaps = np.sqrt(np.maximum(smooth.min(axis=0), 0))
        gaps[beyond] = 255

        ours, theirs = (each[around] - each[around].mean(axis=0) for each in (expected, seen))
        contrast = float(np.sqrt((ours**2 @ _CHANNEL_WEIGHTS).mean()))
        ranked, hidden = np.sort(gaps[body]), self._allowed.cover
        most = ranked[int(len(ranked) * (1 - hidden) * _BENT_SHARE)]
        typical = ranked[int(len(ranked) * (1 - hidden) / 2)]
        likeness = np.vdot(ours, theirs) / (np.linalg.norm(ours) * np.linalg.norm(theirs) + 1)
        return max(
            Verdict(float(most / (6 + 0.35 * contrast)), "differs in too many of its parts"),
            Verdict(float(typical / (4 + 0.12 * contrast)), "differs in its colours or shading"),
            Verdict(float(1 - likeness) / (0.3 + hidden), "has a different shape or pattern"),
        )


def _edges(image: Floats) -> tuple[Floats, Floats]:
    """Each pixel's edge as a complex number at twice its angle, which ignores the sign, and its size."""
    across, down = slopes(image)
    thirds = np.full(3, 1 / 3, np.float32)
    size = np.sqrt((across**2 + down**2) @ thirds)
    return ((across**2 - down**2) @ thirds + 2j * ((across * down) @ thirds)) / (size + 1e-3), size


def _worst(excess: Floats) -> float:
    """One pixel alone may be off, as resampling makes such flaws."""
    return float(np.partition(excess.ravel(), -2)[-2])


def _median(values: Floats) -> Floats:
    return np.asarray(np.partition(values, middle := len(values) // 2, axis=0)[middle])


def _largest(image: Floats) -> Floats:
    return np.asarray(np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2]))


def _range(image: Floats) -> Floats:
    return cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _NEAR)


def _blurred(image: Floats, sigma: float) -> Floats:
    return cv2.GaussianBlur(image, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
