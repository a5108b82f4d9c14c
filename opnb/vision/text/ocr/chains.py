"""Linking letter-sized marks that follow one another along a line."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import median_low

from opnb.core.geometry import Box
from opnb.vision.text.ocr.marks import Mark, box_around

_WIDEST_GAP = 1.5
"""In heights of the line. A space between narrow letters of a monospaced font comes close to it."""
_BAND = 8


def chains_of(letters: list[Mark]) -> list[list[Mark]]:
    """Sweep from the left, adding each letter to the nearby chain that it is most level with."""
    chains: list[_Chain] = []
    open_in_band: defaultdict[int, list[_Chain]] = defaultdict(list)
    for mark in letters:
        band = open_in_band[(mark.y + mark.h // 2) // _BAND]
        band[:] = [chain for chain in band if mark.x - chain.right <= 2 * _WIDEST_GAP * chain.height]
        best, best_fit = None, 0.0
        for chain in band:
            if (fit := chain.fit(mark)) > best_fit:
                best, best_fit = chain, fit
        if best is None:
            chains.append(best := _Chain(mark))
        for number in best.add(mark):
            open_in_band[number].append(best)
    return [chain.members for chain in chains]


class _Chain:
    def __init__(self, first: Mark) -> None:
        self.members: list[Mark] = []
        self.top, self.bottom, self.height, self.right = first.y, first.bottom, first.h, first.right
        self._bands = range(0)

    def fit(self, mark: Mark) -> float:
        """From 0, for a mark that does not continue this line, to 1."""
        shared = min(self.bottom, mark.bottom) - max(self.top, mark.y)
        lower, taller = (mark.h, self.height) if mark.h < self.height else (self.height, mark.h)
        # A chain that is only a tall thing or two has not yet shown that small letters belong with it.
        least = 0.3 if len(self.members) > 3 else 0.44
        if shared < 0.55 * lower or not least <= mark.h / self.height <= 2.2:
            return 0
        if mark.x - self.right > _WIDEST_GAP * taller or self.height + mark.h - shared > 1.5 * taller:
            return 0
        return shared / taller

    def add(self, mark: Mark) -> list[int]:
        """Take a mark in, and name the bands of rows that the chain has now grown into."""
        self.members.append(mark)
        self.right = max(self.right, mark.right)
        if self._bands and mark.y >= self.top and mark.bottom <= self.bottom:
            return []
        self.top, self.bottom = min(self.top, mark.y), max(self.bottom, mark.bottom)
        self.height = self.bottom - self.top
        before, self._bands = self._bands, range(self.top // _BAND, self.bottom // _BAND + 1)
        return [band for band in self._bands if band not in before]


def bridges(chains: list[list[Mark]]) -> Iterator[tuple[Mark, range]]:
    """Marks in which a letter has run into one of the next line, each with the rows where they may meet."""
    in_band = defaultdict(list)
    for chain in chains:
        if len(chain) >= 3:
            typical = median_low(mark.h for mark in chain)
            letters = [mark for mark in chain if mark.h <= 1.5 * typical]
            top, bottom = median_low(mark.y for mark in letters), median_low(mark.bottom for mark in letters)
            reach = 3 * (bottom - top)
            in_band[top // _BAND].append((top, bottom, chain[0].x - reach, chain[-1].right + reach))
    for mark in (mark for chain in chains for mark in chain if mark.h >= 10):
        nearby = (line for band in range(mark.y // _BAND, mark.bottom // _BAND + 1) for line in in_band[band])
        spanned = sorted(
            (top, bottom)
            for top, bottom, left, right in nearby
            if left <= mark.x <= right and mark.y <= top and bottom <= mark.bottom < top + 5 * (bottom - top)
        )
        if spanned and spanned[0][1] < spanned[-1][0]:
            yield mark, range(spanned[0][1], spanned[-1][0])


def without_pictures(chain: list[Mark]) -> Iterator[list[Mark]]:
    """Cut a chain at whatever stands out both above and below its letters: an icon, a caret or a divider."""
    if len(chain) == 1:
        yield chain
        return
    body = _body(chain)
    slack = max(2, body.h // 4)
    part: list[Mark] = []
    for mark in chain[1:] if _is_bullet(chain[0], chain[1:]) else chain:
        divider = mark.h >= (1.8 if mark.w <= 3 else 2.3) * body.h
        # A table's rule is a hairline that overtops every letter, but need not go far below a descender.
        divider |= mark.h >= 12 * mark.w and mark.y <= body.y - body.h / 8 and mark.bottom >= body.bottom
        if not divider and (mark.y > body.y - slack or mark.bottom < body.bottom + slack):
            part.append(mark)
        elif part:
            yield part
            part = []
    if part:
        yield part


def is_orderly(letters: list[Mark]) -> bool:
    """Whether marks are like writing: close together, level, and not one shape over and over."""
    if len(letters) < 2 or len({(mark.w, mark.area) for mark in letters}) < min(len(letters) / 2, 4):
        return False
    box = box_around(letters)
    if sum(mark.w for mark in letters) < 0.4 * box.w:
        return False
    # Where most letters hang below the baseline, their tops are level instead.
    for edges in [mark.bottom for mark in letters], [mark.y for mark in letters]:
        usual = median_low(edges)
        if sum(abs(edge - usual) <= box.h // 14 for edge in edges) >= 0.6 * len(letters):
            return True
    return False


def _body(chain: list[Mark]) -> Box:
    """The box round the letters of ordinary height."""
    tallest = 1.6 * median_low(mark.h for mark in chain)
    return box_around([mark for mark in chain if mark.h <= tallest])


def _is_bullet(first: Mark, rest: list[Mark]) -> bool:
    """A radio button or an icon: as wide as high, larger than its label, apart from it, off its baseline."""
    if first.h < 10 or not 0.85 <= first.w / first.h <= 1.4 or rest[0].x - first.right < 0.2 * first.h:
        return False
    baseline = median_low(mark.bottom for mark in rest)
    label = baseline - min(mark.y for mark in rest)
    return first.h > 1.6 * label or (first.h >= 1.25 * label and abs(first.bottom - baseline) > first.h / 15)
