"""Telling which of the screens that a person acted on are one scene, and which lie over another."""

import re
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TypeAlias

import cv2
import numpy as np
from numpy.typing import NDArray
from rapidfuzz import fuzz

from opnb.core.errors import Error
from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.macro.recorder.effects import lines_of
from opnb.macro.recorder.layout import contrast
from opnb.macro.runtime.frame_cache import NOISE, changed_mask, changed_pixels
from opnb.surfaces.surface import Surface

Cells: TypeAlias = NDArray[np.bool_]
"""One value for each square of `CELL` pixels."""

CELL = 16
_SAMPLE_SECONDS = 0.15
_SAMPLES, _SAMPLES_KEPT = 12, 400
_CHANGES_OF_MOTION = 3
_SURE_CAPTION = 0.85
SURE_WORDING = 0.95
"""A caption goes into a scene only if it is read this surely."""
_LETTER_EDGE = 90
_SAME_WORDS = 70
_OTHER_SCENE = 0.12
"""The share of the cells that a moved selection or a hover look stays under."""


@dataclass(eq=False)
class SeenScreen:
    """A frame that a person acted on. `moving` marks what was changing by itself."""

    frame: Frame
    moving: Cells
    restless: NDArray[np.bool_] | None = None
    """The pixels that were changing, if it was watched for long enough."""
    panel: Box | None = None
    """The only part that counts, for a popup."""

    @cached_property
    def colors(self) -> Pixels:
        return cell_colors(self.frame)

    @cached_property
    def lines(self) -> list[Match]:
        return lines_of(self.frame)

    @property
    def captions(self) -> list[Match]:
        """The lines that are words, read for certain, and at rest."""
        sure = (line for line in self.lines if line.score >= _SURE_CAPTION and len(_words(line)) > 2)
        inside = (line for line in sure if not self.panel or self.panel.pad(CELL).clip(line.box) == line.box)
        return [line for line in inside if self.is_still(line.box) or self.stands_out(line.box)]

    def stands_out(self, box: Box) -> bool:
        """Whether letters keep still on a background that moves."""
        if self.restless is None or not (inside := box.clip(self.frame.box)):
            return False
        edges = contrast(self.frame.pixels[inside.slices]) > _LETTER_EDGE
        return bool(edges.any() and self.restless[inside.slices][edges].mean() < 0.6)

    def only(self, box: Box) -> "SeenScreen":
        """With all else marked as moving, as it is round a popup."""
        moving = np.ones_like(self.moving)
        cells_in(moving, box)[:] = cells_in(self.moving, box)
        part = SeenScreen(self.frame, moving, self.restless, box)
        part.lines = self.lines
        return part

    def is_still(self, box: Box) -> bool:
        return bool(cells_in(self.moving, box).mean() < 0.25)


class MotionSampler:
    """Looks at a surface several times a second, to learn which parts move with no input."""

    def __init__(self, surface: Surface) -> None:
        self._changes: deque[tuple[float, Cells, Pixels]] = deque(maxlen=_SAMPLES_KEPT)
        self._closed = threading.Event()
        threading.Thread(target=self._sample, args=[surface], name="opnb-motion", daemon=True).start()

    def screen(self, frame: Frame, since: float, until: float) -> SeenScreen:
        """The frame, with what has kept moving between those two times."""
        shape, (width, height) = cell_colors(frame).shape[:2], frame.size
        samples = [each for each in list(self._changes) if since < each[0] < until - _SAMPLE_SECONDS]
        samples = [each for each in samples[-_SAMPLES:] if each[2].shape == (height, -(-width // 8))]
        if len(samples) < _CHANGES_OF_MOTION:
            return SeenScreen(frame, np.zeros(shape, bool))
        # A fade or a spinner that has ended is no motion.
        changes = [cells for _, cells, _ in samples]
        lately = cv2.dilate((changes[-1] | changes[-2]).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        moving = (np.sum(changes, axis=0) >= _CHANGES_OF_MOTION - 1) & lately
        packed = np.bitwise_or.reduce([pixels for _, _, pixels in samples[-_CHANGES_OF_MOTION:]])
        return SeenScreen(frame, moving, np.unpackbits(packed, axis=1, count=width) > 0)

    def close(self) -> None:
        self._closed.set()

    def _sample(self, surface: Surface) -> None:
        with suppress(Error):
            last = surface.frame()
            while not self._closed.wait(_SAMPLE_SECONDS):
                began, frame = time.monotonic() - _SAMPLE_SECONDS, surface.frame()
                if frame.size == last.size:
                    changed = changed_mask(last.pixels, frame.pixels)
                    self._changes.append((began, _cells_of(changed), np.packbits(changed, axis=1)))
                last = frame


def cell_colors(frame: Frame) -> Pixels:
    return cv2.resize(frame.pixels, _grid(*frame.size), interpolation=cv2.INTER_AREA)


def changed_cells(one: Frame, other: Frame) -> Cells:
    return _cells_of(changed_mask(one.pixels, other.pixels))


def _cells_of(pixels: NDArray[np.bool_]) -> Cells:
    grid = _grid(*pixels.shape[::-1])
    return np.asarray(cv2.resize(pixels.astype(np.float32), grid, interpolation=cv2.INTER_AREA) > 0.02)


def cells_in(cells: Cells, box: Box) -> Cells:
    top, left = min(box.y // CELL, len(cells) - 1), min(box.x // CELL, cells.shape[1] - 1)
    return cells[top : -(-box.bottom // CELL), left : -(-box.right // CELL)]


def blobs(cells: Cells, frame: Frame) -> list[Box]:
    """The box of each group of cells that touch, the largest first."""
    stats = cv2.connectedComponentsWithStats(cells.view(np.uint8))[2][1:]
    ordered = sorted(stats.tolist(), key=lambda row: -row[4])
    return [frame.clip([side * CELL for side in row[:4]]) for row in ordered]


def is_same_scene(one: SeenScreen, other: SeenScreen, *, by_arrow: bool = False) -> bool:
    """Most of what is at rest looks the same, and no more than a label has other words.

    A lit entry may read differently, so the words do not count where an arrow key led from one to the other.
    """
    if one.frame.size != other.frame.size:
        return False
    differs = cv2.absdiff(one.colors, other.colors).max(axis=2) > NOISE
    moving = one.moving | other.moving
    if moving.any() and _shared_colors(one.colors[moving], other.colors[moving]) > 0.5:
        differs &= ~moving
    if differs.mean() > _OTHER_SCENE or by_arrow:
        return bool(differs.mean() <= _OTHER_SCENE * (1 + by_arrow))
    own = [_own_captions(one, other), _own_captions(other, one)]
    if all(own) and any(
        _is_heading(line, seen) for seen, lines in zip((one, other), own, strict=True) for line in lines
    ):
        return False
    return sum(map(len, own)) <= 2 and not (panel_over(one, other) or panel_over(other, one))


def panel_over(top: SeenScreen, under: SeenScreen) -> Box | None:
    """The box of a panel, if `top` is `under`, perhaps dimmed, with that laid on it."""
    frame = top.frame
    if frame.size != under.frame.size:
        return None
    old, new = (each.frame.pixels.astype(np.float32) for each in (under, top))
    rim = np.ones(old.shape[:2], bool)
    rim[CELL:-CELL, CELL:-CELL] = False
    # A backdrop scales each colour and adds its own. A rim of one colour shows only the first.
    spread = old[rim].std(axis=0).max()
    gain = (
        new[rim].std(axis=0).max() / spread
        if spread > NOISE
        else (new[rim].mean() + 1) / (old[rim].mean() + 1)
    )
    expected = old * gain + np.median(new[rim] - old[rim] * gain, axis=0)
    differs = np.abs(new - expected).max(axis=2) > NOISE
    differs &= cv2.resize(under.moving.view(np.uint8), frame.size, interpolation=cv2.INTER_NEAREST) == 0
    stats = cv2.connectedComponentsWithStats(differs.view(np.uint8))[2][1:, :4].tolist()
    panel = max((Box(*row) for row in stats), key=lambda box: box.area, default=None)
    if (
        panel is None
        or not 0.03 < panel.area / frame.box.area < 0.8
        or min(panel.w, panel.h) < 4 * CELL * frame.scale
    ):
        return None
    inside, depth = differs[panel.slices].copy(), CELL // 2
    sides = inside[:depth].any(0), inside[-depth:].any(0), inside[:, :depth].any(1), inside[:, -depth:].any(1)
    differs[panel.slices] = False
    if min(side.mean() for side in sides) < 0.7 or differs.mean() > _OTHER_SCENE / 2:
        return None
    # So far it could be either way round. The one with the outline is on top.
    ring = np.zeros_like(differs)
    ring[frame.clip(panel.pad(2)).slices], ring[panel.pad(-depth).slices] = True, False
    return panel if contrast(frame.pixels)[ring].mean() > contrast(under.frame.pixels)[ring].mean() else None


def shows_in(one: SeenScreen, other: SeenScreen) -> bool:
    """Whether most of one screen is there on the other too."""
    return one.frame.size == other.frame.size and bool(changed_cells(one.frame, other.frame).mean() < 0.7)


def _grid(width: int, height: int) -> tuple[int, int]:
    return -(-width // CELL), -(-height // CELL)


def _words(line: Match) -> str:
    """Numbers change within one scene."""
    return " ".join(re.findall(r"[^\W\d_]+", line.text or "")).casefold()


def _own_captions(seen: SeenScreen, other: SeenScreen) -> list[Match]:
    """Where the pixels are the same, other words are only another reading."""
    others = [_words(line) for line in other.lines]
    return [
        line
        for line in seen.captions
        if (other.is_still(line.box) or seen.stands_out(line.box))
        and changed_pixels(line.box, other.frame, seen.frame) > line.box.area / 20
        and not any(
            fuzz.ratio(_words(line), words) >= _SAME_WORDS
            and abs(each.center.y - line.center.y) < 2 * line.box.h
            for words, each in zip(others, other.lines, strict=True)
        )
    ]


def letter_size(line: Match) -> float:
    """Width tells more than height, which goes by the letters' tails."""
    width = line.box.w / len(line.text or " ")
    return (width**2 * min(line.box.h, 2 * width)) ** (1 / 3)


def _is_heading(line: Match, seen: SeenScreen) -> bool:
    sizes = list(map(letter_size, seen.captions))
    return len(sizes) == 1 or letter_size(line) >= 1.25 * float(np.median(sizes))


def _shared_colors(one: Pixels, other: Pixels) -> float:
    counts = [np.bincount((each // 64) @ np.array([16, 4, 1]), minlength=64) for each in (one, other)]
    return float(np.minimum(*counts).sum() / len(one))
