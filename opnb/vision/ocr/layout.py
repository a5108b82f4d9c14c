"""Gathering the marks of an ink mask into lines of text."""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.core.geometry import Box

SHORTEST_LINE = 5
_SHORTEST_LETTER = 4
_WIDEST_GAP = 1.5
"""In heights of the line. A space between narrow letters of a monospaced font comes close to it."""
_BAND = 8


class Row(NamedTuple):
    """The marks that make up one line."""

    box: Box
    mask: Pixels
    """The box's pixels: 255 on this line's ink alone."""
    letters: int
    """How many of its marks are taller than punctuation."""
    orderly: bool
    """Whether they are like writing: close together, on one baseline, and not one shape over and over."""


class Marks:
    """The connected pieces of a mask. Mark `n` has the value `n` in `labels`; 0 is the background."""

    def __init__(self, mask: Pixels) -> None:
        _, labels, stats, _ = cv2.connectedComponentsWithStats(mask, connectivity=8)
        self.labels = labels
        self.x, self.y, self.w, self.h, self.area = np.ascontiguousarray(stats.T)
        self.area[0] = 0

    def box(self, mark: int) -> Box:
        return Box(int(self.x[mark]), int(self.y[mark]), int(self.w[mark]), int(self.h[mark]))

    def __len__(self) -> int:
        return len(self.area)


def find_rows(mask: Pixels, tallest: int, fewest: int = 1) -> Iterator[Row]:
    """Every run of marks that could be a line of at least `fewest` letters, up to `tallest` pixels high."""
    left, top, width, height = cv2.boundingRect(mask)
    if height < SHORTEST_LINE:
        return
    marks = Marks(mask[top : top + height, left : left + width])
    usable = (marks.area > 0) & (marks.h <= tallest) & ~_outlines(marks)
    letters = usable & (marks.h >= _SHORTEST_LETTER)
    chains = [
        part for chain in _chains(marks, np.flatnonzero(letters), fewest) for part in _parts(marks, chain)
    ]
    small = np.flatnonzero(usable)
    small = small[np.argsort(marks.y[small], kind="stable")]
    tops = marks.y[small]
    drafts = []
    for chain in chains:
        box = _box_around(marks, chain)
        if box.h >= SHORTEST_LINE:
            first, last = np.searchsorted(tops, (box.y - box.h // 2, box.bottom + 1))
            members = np.concatenate([chain, _punctuation(marks, small[first:last], box)])
            drafts.append(_Draft(_box_around(marks, members), chain, members))
    for box, chain, members in _joined(drafts):
        chosen = np.zeros(len(marks), np.uint8)
        chosen[members] = 255
        yield Row(box.shift(left, top), chosen[marks.labels[box.slices]], len(chain), _orderly(marks, chain))


class _Draft(NamedTuple):
    box: Box
    letters: NDArray[np.intp]
    members: NDArray[np.intp]


def _joined(drafts: list[_Draft]) -> list[_Draft]:
    """Mend the lines that broke at punctuation: with its space, a colon makes a wide gap between letters."""
    joined: list[_Draft] = []
    last_in_band: dict[int, int] = {}
    for draft in sorted(drafts, key=lambda draft: draft.box):
        index = last_in_band.get(draft.box.center.y // 2)
        if index is not None and _continues(before := joined[index], draft):
            letters, members = (np.concatenate(pair) for pair in zip(before[1:], draft[1:], strict=True))
            joined[index] = _Draft(before.box.union(draft.box), letters, members)
        else:
            index = len(joined)
            joined.append(draft)
        last_in_band.update(dict.fromkeys(range(draft.box.y // 2, draft.box.bottom // 2), index))
    return joined


def _continues(one: _Draft, other: _Draft) -> bool:
    taller = max(one.box.h, other.box.h)
    punctuated = len(one.members) > len(one.letters) or len(other.members) > len(other.letters)
    level = one.box.union(other.box).h <= 1.3 * taller and min(one.box.h, other.box.h) >= 0.45 * taller
    return punctuated and level and other.box.x - one.box.right <= 1.3 * taller


def _orderly(marks: Marks, letters: NDArray[np.intp]) -> bool:
    if len(letters) < 2:
        return False
    widths, heights = marks.w[letters], marks.h[letters]
    bottoms = np.sort(marks.y[letters] + heights)
    standing = np.count_nonzero(abs(bottoms - bottoms[(len(bottoms) - 1) // 2]) <= heights.max() // 12)
    shapes = len(set(zip(widths.tolist(), marks.area[letters].tolist(), strict=True)))
    dense = widths.sum() >= 0.4 * _box_around(marks, letters).w
    return bool(standing >= 0.6 * len(letters) and shapes >= min(0.5 * len(letters), 4) and dense)


def runs(occupied: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """The start and end of each stretch of True."""
    padded = np.zeros(len(occupied) + 2, bool)
    padded[1:-1] = occupied
    edges = np.flatnonzero(padded[1:] != padded[:-1]).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _box_around(marks: Marks, members: NDArray[np.intp]) -> Box:
    x, y = marks.x[members], marks.y[members]
    left, top = int(x.min()), int(y.min())
    return Box(left, top, int((x + marks.w[members]).max()) - left, int((y + marks.h[members]).max()) - top)


def _outlines(marks: Marks) -> NDArray[np.bool_]:
    """Which marks are the border of a button, field or check box."""
    rim = 2 * (marks.w + marks.h)
    square = (marks.w >= 0.9 * marks.h) & (marks.area <= 1.2 * rim)
    wide = ((marks.w >= 1.5 * marks.h) | (marks.h >= 20)) & (marks.area <= 3 * rim)
    found = np.zeros(len(marks), bool)
    for mark in np.flatnonzero((marks.h >= 11) & (marks.area >= 0.3 * rim) & (square | wide)):
        own = marks.labels[marks.box(mark).slices] == mark
        top, bottom, left, right = (
            np.count_nonzero(side) / len(side) >= 0.7 for side in (own[0], own[-1], own[:, 0], own[:, -1])
        )
        # A bevel is two sides of a box, and so is an L, which is never wide.
        enough = 2 if marks.w[mark] >= 1.5 * marks.h[mark] else 4
        found[mark] = top + bottom + left + right >= enough and not own[4:-4, 4:-4].any()
    return found


def _chains(marks: Marks, letters: NDArray[np.intp], fewest: int) -> list[NDArray[np.intp]]:
    """Sweep from the left, adding each letter to the nearby chain that it is most level with."""
    letters = letters[np.argsort(marks.x[letters], kind="stable")]
    chains: list[_Chain] = []
    open_in_band: defaultdict[int, list[_Chain]] = defaultdict(list)
    columns = (letters, marks.x[letters], marks.y[letters], marks.w[letters], marks.h[letters])
    for mark, x, y, w, h in zip(*(column.tolist() for column in columns), strict=True):
        band = open_in_band[(y + h // 2) // _BAND]
        band[:] = [chain for chain in band if x - chain.right <= 2 * _WIDEST_GAP * chain.height]
        best, best_fit = None, 0.0
        for chain in band:
            if (fit := chain.fit(x, y, h)) > best_fit:
                best, best_fit = chain, fit
        if best is None:
            chains.append(best := _Chain(y, y + h))
        for number in best.add(mark, x + w, y, y + h):
            open_in_band[number].append(best)
    return [np.array(chain.members) for chain in chains if len(chain.members) >= fewest]


class _Chain:
    def __init__(self, top: int, bottom: int) -> None:
        self.members: list[int] = []
        self.top, self.bottom, self.height, self.right = top, bottom, bottom - top, 0
        self._bands = range(0)

    def fit(self, x: int, y: int, h: int) -> float:
        """From 0, for a mark that does not continue this line, to 1."""
        shared = min(self.bottom, y + h) - max(self.top, y)
        lower, taller = (h, self.height) if h < self.height else (self.height, h)
        if shared < 0.55 * lower or h > 2.2 * self.height or x - self.right > _WIDEST_GAP * taller:
            return 0
        if max(self.bottom, y + h) - min(self.top, y) > 1.5 * taller:
            return 0
        return shared / taller

    def add(self, mark: int, right: int, top: int, bottom: int) -> list[int]:
        """Take a mark in, and name the bands of rows that the chain has now grown into."""
        self.members.append(mark)
        self.right = max(self.right, right)
        if self._bands and top >= self.top and bottom <= self.bottom:
            return []
        self.top, self.bottom = min(self.top, top), max(self.bottom, bottom)
        self.height = self.bottom - self.top
        before, self._bands = self._bands, range(self.top // _BAND, self.bottom // _BAND + 1)
        return [band for band in self._bands if band not in before]


def _parts(marks: Marks, chain: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """Cut a chain at whatever stands out both above and below its letters: an icon, a caret or a divider."""
    if len(chain) == 1:
        yield chain
        return
    tops = marks.y[chain]
    bottoms = tops + marks.h[chain]
    ordinary = marks.h[chain] <= 1.6 * np.sort(marks.h[chain])[(len(chain) - 1) // 2]
    top, bottom = tops[ordinary].min(), bottoms[ordinary].max()
    slack = max(2, (bottom - top) // 4)
    foreign = (tops <= top - slack) & (bottoms >= bottom + slack)
    foreign[0] |= _is_bullet(marks, chain[0], chain[1:])
    cuts = np.flatnonzero(foreign)
    start = 0
    for cut in [*cuts.tolist(), len(chain)]:
        if cut > start:
            yield chain[start:cut]
        start = cut + 1


def _is_bullet(marks: Marks, first: int, rest: NDArray[np.intp]) -> bool:
    """A radio button or an icon: as wide as high, larger than its label, apart from it and off its baseline."""
    box = marks.box(first)
    baseline = np.sort(marks.y[rest] + marks.h[rest])[(len(rest) - 1) // 2]
    large = box.h >= max(10, 1.25 * marks.h[rest].max()) and box.w >= 0.85 * box.h
    apart = marks.x[rest[0]] - box.right >= 0.25 * box.h
    return bool(
        large and apart and (abs(box.bottom - baseline) > box.h / 15 or box.h > 1.6 * marks.h[rest].max())
    )


def _punctuation(marks: Marks, nearby: NDArray[np.intp], line: Box) -> NDArray[np.intp]:
    """The dots, accents, commas and dashes of a line."""
    x, y, w, h = marks.x[nearby], marks.y[nearby], marks.w[nearby], marks.h[nearby]
    small = (h <= 0.5 * line.h) & (w <= 1.5 * line.h) & (y + h <= line.bottom + 0.4 * line.h)
    # Above the line there are only dots and accents. Anything else hangs from the line before.
    above = y + h <= line.y
    small &= ~above | ((y + h >= line.y - max(1, line.h // 4)) & (w <= line.h) & (h <= 0.4 * line.h))
    small &= (y < line.bottom) | (w > 2 * h)
    reach = np.where(above, 0, line.h)
    beside = (x + w > line.x - 0.7 * reach) & (x < line.right + 1.2 * reach)
    return nearby[small & beside]
