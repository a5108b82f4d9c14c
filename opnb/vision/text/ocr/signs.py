"""Putting back the minus signs and decimal points that Tesseract drops from small numbers.

Such a mark is a pixel or two of grey that may touch its digits, so no one threshold parts it from them.
But it has columns to itself, in which all the ink is at one height.
"""

import re
from collections.abc import Iterator
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from opnb.core.frame import Pixels
from opnb.vision.text.ocr.digits import steps_of
from opnb.vision.text.ocr.marks import Marks, runs

_FAINT = 0.2
_INKED = 0.4
_SHORTEST = 5
_ROOMY = 11
"""The height of digits, in pixels, from which a point does not touch them."""
_DESCENDING = frozenset("()[]{}$/|@Qgjpqy")
_WIDTHS = dict.fromkeys("-.,:;()[]{}/|!'\"il", 0.55) | dict.fromkeys("%@MWmw", 1.5)
"""Against a digit's."""
_MISREAD_MINUS = re.compile(r"""^[~="'*_—–-]+(?=[.,]?\d)""")
_LEADING_POINT = re.compile(r"(?<![\w.-])\.(?=\d)")
# Where a number can have a mark, by whether the mark is clear. A faint one may be a part of a digit.
_MINUS_FITS = {
    True: re.compile(r"(?:^|(?<=[(\[{:=]))[$€£.]?\d"),
    False: re.compile(r"^[$€£.]?\d|(?<=[(\[{:=])[0-35-9]"),
}
_RANGE_FITS = re.compile(r"(?<=\d)[0-35-9]")
_STOP_FITS = {True: re.compile(r"(?:^|(?<=[-\d]))\d"), False: re.compile(r"(?<=\d)\d+(?![\d.])")}
_BETWEEN_DIGITS = re.compile(r"(?<=\d)[.,](?=\d)")
_PLAIN_NUMBER = re.compile(r"-?[1-9][\d.,]*")
_WELL_GROUPED = re.compile(r"(?<![\d,])\d{1,3}(?:,\d{3})+(?!,?\d)")
_REACH = 0.6
"""How far a mark may lie from where the text says that it should, in widths of a digit."""


class _Mark(NamedTuple):
    left: int
    right: int
    char: str
    clear: bool


def with_signs(text: str, ink: Pixels, baseline: int) -> str:
    """The word that Tesseract read from `ink`, with the marks that the ink shows among its digits."""
    soft = np.divide(ink, 255, dtype=np.float32)
    top, baseline = _rows_of_digits(soft > _INKED, baseline if _DESCENDING.intersection(text) else None)
    if baseline - top < _SHORTEST:
        return text
    dashes = list(_dashes(soft, top, baseline))
    # In some fonts a minus is as low as the top of a point.
    stops = [
        stop
        for stop in _stops(soft, top, baseline)
        if not any(dash.left < stop.right and stop.left < dash.right for dash in dashes)
    ]
    if baseline - top >= _ROOMY:
        stops = [whole for stop in stops if (whole := _seen_whole(stop, soft, top, baseline))]
    marks = sorted(dashes + stops)
    if any(mark.char == "-" and mark.left <= 1 for mark in marks):
        text = _MISREAD_MINUS.sub("-", text)
    if {mark.char for mark in marks} == {"-"}:
        text = _LEADING_POINT.sub("-", text)
    # Tesseract may have dropped a space too, so a gap counts as one column however wide it is.
    inked = soft.max(axis=0) > _FAINT
    places = np.cumsum(np.pad(inked | np.roll(inked, 1), (1, 0)))
    for mark in marks:
        marked = _inserted(mark, text, places[mark.left] / (places[-1] - mark.right + mark.left or 1))
        if mark.clear or len(marked) == len(text) or _has_room(mark, marked, text, soft, baseline - top):
            text = marked
    return text


def _seen_whole(stop: _Mark, soft: NDArray[np.float32], top: int, baseline: int) -> _Mark | None:
    """A serif, or the curl of a 3, has columns to itself as well. But it is joined to its digit."""
    middle = (top + baseline) // 2
    low = soft[middle:, stop.left : stop.right]
    y, x = np.unravel_index(low.argmax(), low.shape)
    marks = Marks((soft > 0.55 * low.max()).view(np.uint8))
    box = marks.box(marks.labels[middle + y, stop.left + x])
    if box.y <= middle or box.w > 0.45 * (baseline - top):
        return None
    # Where a hairline breaks, its end comes loose too. But that is a speck, and hard by its digit.
    if not stop.clear and soft[box.slices].sum() < 0.018 * (baseline - top) ** 2:
        return None
    return stop._replace(char=",") if box.bottom > baseline and box.h > box.w else stop


def _has_room(mark: _Mark, marked: str, text: str, soft: NDArray[np.float32], height: int) -> bool:
    """The foot of a 2 or the bar of a 4 can look like a mark, but then the digits leave it no room."""
    if not _PLAIN_NUMBER.fullmatch(text):
        return mark.char == "-" or "/" not in text
    without, slack = steps_of(text, soft), 0.01 if mark.char == "-" else 0.095
    return without.pitch > height or steps_of(marked, soft).cut < without.cut + slack


def _inserted(mark: _Mark, text: str, share: float) -> str:
    """A mark goes `share` of the way along the text, if a number can have it there and has none."""
    edges = np.array([0, *accumulate(_WIDTHS.get(char, 1) for char in text)])
    misses = abs(edges - share * edges[-1])
    near = sorted(np.flatnonzero(misses <= _REACH).tolist(), key=lambda at: misses[at])
    fits, same = (_MINUS_FITS[mark.clear], "-") if mark.char == "-" else (_STOP_FITS[mark.clear], ".,:;")
    if mark.char == "-" and mark.left > 1 and mark.clear and text.isdigit():
        fits = _RANGE_FITS
    if mark.char != "-":
        for edge in near:
            for stop in _BETWEEN_DIGITS.finditer(text, max(0, edge - 2), edge + 2):
                sure = mark.clear or mark.char == ","
                return text[: stop.start()] + mark.char + text[stop.end() :] if sure else text
    if mark.char != "-" and _WELL_GROUPED.search(text):
        return text
    if any(char in same for at in near for char in text[max(0, at - 1) : at + 1]):
        return text
    at = next((at for at in near if fits.match(text, at) and (at or mark.left <= 1)), None)
    return text if at is None else text[:at] + mark.char + text[at:]


def _rows_of_digits(inked: NDArray[np.bool_], baseline: int | None) -> tuple[int, int]:
    """The top, and the row that the letters stand on. A `baseline` means that some hang below it."""
    rows = np.flatnonzero(inked.any(axis=1)).tolist() or [0]
    top, bottom = rows[0], rows[-1] + 1
    # A comma hangs below the digits, but has nothing over it.
    inked = inked & inked[top : (top + bottom) // 2].any(axis=0)
    spans = (np.flatnonzero(inked[:, left:right].any(axis=1)) for left, right in runs(inked.any(axis=0)))
    feet = [int(span[-1]) + 1 for span in spans if len(span) > 0.6 * (bottom - top)] or [bottom]
    if baseline is None:
        return top, max(feet)
    return top, baseline if min(feet) == bottom else min(feet)


def _dashes(soft: NDArray[np.float32], top: int, baseline: int) -> Iterator[_Mark]:
    height, rows = baseline - top, np.arange(len(soft))[:, None] + 0.5
    mass, peak = soft.sum(axis=0), soft.max(axis=0)
    middle = (soft**2 * rows).sum(axis=0) / np.maximum((soft**2).sum(axis=0), 1e-6)
    stray = (soft * (abs(rows - middle) > max(1.2, 0.16 * height))).max(axis=0)
    solid = soft[middle.astype(np.intp), np.arange(len(peak))] >= 0.6 * peak
    depth = (middle - top) / height
    for left, right in runs((peak >= _FAINT) & solid & (stray < 0.4 * peak) & (abs(depth - 0.6) < 0.2)):
        # The corners of a 4 are as thin, but they are short and they slope.
        middles = middle[left:right]
        levels = mass[left:right] * (abs(middles - middles[:2, None]) <= 0.04 * height)
        length = float((levels.sum(axis=1) / levels.max(axis=1)).max())
        if length >= max(1.3, 0.18 * height, 0.4 * (right - left), 1.2 * mass[left:right].min()):
            yield _Mark(left, right, "-", length >= max(1.8, 0.25 * height))


def _stops(soft: NDArray[np.float32], top: int, baseline: int) -> Iterator[_Mark]:
    height = baseline - top
    size = max(2, round(0.28 * height))
    low, above = soft[baseline - size : baseline], soft[: baseline - size]
    mass, peak = np.pad(low.sum(axis=0), 1), low.max(axis=0)
    below = soft[baseline + height // 14 :].max(axis=0, initial=0)
    # A comma's tail may be very faint, so it is set against what the digits themselves spill.
    under_digits = sorted(below[above.max(axis=0) >= _FAINT].tolist()) or [0]
    spill = under_digits[3 * len(under_digits) // 4]
    for left, right in runs((peak >= _FAINT) & (above.max(axis=0) < 0.5 * peak)):
        # The foot of a 1 or a 2 is as low, but it does not fall away on both sides.
        at = left + 1 + int(mass[left + 1 : right + 1].argmax())
        dips = mass[left:at].min(), mass[at + 1 : right + 2].min()
        if max(dips) < (0.8 if right - left <= size + 1 else 0.6) * mass[at]:
            tail = below[max(0, left - 1) : right].max()
            char = "," if tail > min(0.4 * peak[at - 1], 0.12 * peak[at - 1] + 2 * spill) else "."
            yield _Mark(max(left, at - size), right, char, bool(max(dips) < 0.3 * mass[at]))
