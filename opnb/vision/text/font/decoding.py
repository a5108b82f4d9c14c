"""Reading a mask with a learned font.

Marks that are exactly a known shape vote for a baseline and a whole scale. Each baseline is then read along
its length. Whatever is not exactly a learned glyph is marked as unknown.
"""

import math
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Pixels
from opnb.core.geometry import Box
from opnb.vision.text.font.atlas import Atlas, Stamp
from opnb.vision.text.font.glyph import Bits
from opnb.vision.text.ocr.ink import Palette, color_mask, stem_colors
from opnb.vision.text.ocr.layout import find_rows
from opnb.vision.text.ocr.marks import Marks, runs
from opnb.vision.text.ocr.words import UNKNOWN, Line, Word, box_of, confidence_of, shifted

LARGEST_SCALE = 16
_SHARP = 60
_MARGIN = 4
"""Rows above and below the band that are watched for accents and for other lines."""
_LINE_BREAK = 1.5
"""In heights of the font: a wider gap parts two lines that stand side by side."""


class _TextBaseline(NamedTuple):
    y: int
    scale: int
    phase: int
    """The first column at which a block of `scale` pixels starts."""


class _Placed(NamedTuple):
    left: int
    stamp: Stamp | None
    right: int


def decode(mask: Pixels, atlas: Atlas) -> list[Line]:
    lines, unread = _by_landmarks(mask, atlas)
    return lines + list(_leftovers(unread, atlas, alone=not lines))


def _by_landmarks(mask: Pixels, atlas: Atlas) -> tuple[list[Line], Pixels]:
    """The lines that have a landmark, and the ink that is left."""
    lines: list[Line] = []
    unread, votes = mask.copy(), _votes(Marks(mask), atlas)
    for baseline in sorted(votes, key=lambda baseline: -sum(box.area for box in votes[baseline])):
        # Ink that has been read has no second say in where its baseline is.
        if landmarks := [box.x for box in votes[baseline] if unread[box.center.y, box.x : box.right].any()]:
            for line in _read_along(mask, baseline, atlas):
                box = box_of(line)
                if any(box.x <= x < box.right for x in landmarks):
                    lines.append(line)
                    unread[box.slices] = 0
    return lines, unread


def inks_in(pixels: Pixels, learned: Palette, atlas: Atlas) -> Pixels:
    """The mask of every colour that the font is drawn in here, for a font that was not told its colours."""
    mask = np.zeros(pixels.shape[:2], np.uint8)
    for own in (color_mask(pixels, [color]) for color in learned):
        # What was ink in the samples may be the background here.
        if cv2.countNonZero(own) < own.size / 2:
            mask |= own
    shadows = cv2.dilate(mask, np.ones((5, 5), np.uint8)) > 0
    for color in stem_colors(pixels, 4 if len(pixels) < 4 * atlas.height else 12, _SHARP, ignore=shadows):
        own = color_mask(pixels, [color])
        left, top, width, height = cv2.boundingRect(own)
        if cv2.countNonZero(own) < own.size / 2:
            lines, _ = _by_landmarks(own[top : top + height, left : left + width], atlas)
            if any(confidence_of(line) >= 0.5 for line in lines):
                mask |= own
    return mask


def _votes(marks: Marks, atlas: Atlas) -> dict[_TextBaseline, list[Box]]:
    votes = defaultdict(list)
    candidates = np.flatnonzero((marks.area > 4) & (marks.area < marks.w * marks.h))
    columns = (candidates, *(each[candidates] for each in (marks.x, marks.y, marks.w, marks.h, marks.area)))
    for mark, x, y, w, h, area in zip(*(column.tolist() for column in columns), strict=True):
        for scale in _scales(w, h, area):
            if landmarks := atlas.landmarks.get((w // scale, h // scale, area // scale**2)):
                pixels = (marks.labels[y : y + h : scale, x : x + w : scale] == mark).tobytes()
                for down in (down for known, down in landmarks if known == pixels):
                    votes[_TextBaseline(y + down * scale, scale, x % scale)].append(Box(x, y, w, h))
    return dict(sorted(votes.items()))


def _scales(width: int, height: int, area: int) -> list[int]:
    common = math.gcd(width, height)
    return [s for s in range(1, min(common, LARGEST_SCALE) + 1) if common % s == 0 and area % s**2 == 0]


def _leftovers(mask: Pixels, atlas: Atlas, alone: bool) -> Iterator[Line]:
    """Lines with no landmark: only bars, only touching glyphs, or nothing that was learned."""
    for box, ink, letters in find_rows(mask, LARGEST_SCALE * atlas.height):
        cut_off = (box.y == 0 or box.bottom == len(mask)) and box.h < 0.6 * atlas.rise
        if cut_off or not (alone or len(letters) >= 3):
            continue
        readings = (
            _read_along(ink, _TextBaseline(box.h - drop * scale, scale, 0), atlas)
            for scale in _scales(box.w, box.h, cv2.countNonZero(ink))
            if box.h <= scale * atlas.height
            for drop in range(min(atlas.drop, atlas.height - box.h // scale + atlas.drop) + 1)
        )
        best = max(readings, key=_known_characters, default=[])
        if not _known_characters(best):
            best = [(Word(UNKNOWN * len(letters), Box(0, 0, box.w, box.h), 0),)]
        yield from (shifted(line, box.x, box.y) for line in best)


def _known_characters(lines: list[Line]) -> int:
    return sum(len(word.text.replace(UNKNOWN, "")) for line in lines for word in line)


def _read_along(mask: Pixels, baseline: _TextBaseline, atlas: Atlas) -> list[Line]:
    rows, doubtful = _band(mask, baseline, atlas)
    band, above = rows[_MARGIN:], rows[:_MARGIN]
    # Ink that floats just above the band is an unlearned accent, unless there is another line up there.
    top = baseline.y - (atlas.rise + _MARGIN) * baseline.scale
    if top >= 0 and above.any() and not mask[top].any():
        doubtful = doubtful | above.any(axis=0)
    any_doubt = doubtful.any()
    data, stride = atlas.packed(band), atlas.stride
    placed = []
    for left, right in runs(band.any(axis=0)):
        piece = data[left * stride : right * stride]
        if any_doubt and doubtful[left:right].any():
            placed.append(_Placed(left, None, right))
        elif stamp := atlas.stamps.get(piece):
            placed.append(_Placed(left, stamp, right))
        else:
            placed += (_Placed(left + a, part, left + b) for a, part, b in atlas.touching(piece))
    return [
        tuple(_word(word, band, baseline, atlas, len(mask)) for word in line)
        for line in _grouped(_rejoined(placed, data, atlas), atlas)
    ]


def _band(mask: Pixels, baseline: _TextBaseline, atlas: Atlas) -> tuple[Bits, Bits]:
    """The rows round a baseline at the font's own size, and the columns that are not whole blocks."""
    y, scale, phase = baseline
    top, height = y - (atlas.rise + _MARGIN) * scale, atlas.height + 2 * _MARGIN
    width = (mask.shape[1] - phase) // scale
    rows = np.zeros((height * scale, width * scale), bool)
    inside = mask[max(0, top) : max(0, top + len(rows)), phase : phase + width * scale]
    rows[max(0, -top) : max(0, -top) + len(inside)] = inside
    if rows[0].any() or rows[-1].any():
        # In crowded text, letters of the lines above and below reach into the band.
        marks, middle = Marks(rows.view(np.uint8)), (_MARGIN + atlas.rise - atlas.rise // 3) * scale
        foreign = (marks.y == 0) & (marks.h < middle) | (marks.y > middle) & (marks.y + marks.h == len(rows))
        rows &= ~foreign[marks.labels]
    if scale == 1:
        return rows[:-_MARGIN], np.zeros(width, bool)
    filled = rows.reshape(height, scale, -1).sum(axis=1).reshape(height, width, scale).sum(axis=2)
    return filled[:-_MARGIN] > 0, (filled[_MARGIN:-_MARGIN] % scale**2).any(axis=0)


def _rejoined(placed: list[_Placed], data: bytes, atlas: Atlas) -> list[_Placed]:
    """Glyphs such as a quotation mark have blank columns inside them."""
    joined: list[_Placed] = []
    for each in placed:
        for back in range(min(atlas.most_pieces - 1, len(joined)), 0, -1):
            left = joined[-back].left
            if stamp := atlas.stamps.get(data[left * atlas.stride : each.right * atlas.stride]):
                joined[-back:] = [_Placed(left, stamp, each.right)]
                break
        else:
            joined.append(each)
    return joined


def _grouped(placed: list[_Placed], atlas: Atlas) -> list[list[list[_Placed]]]:
    """Lines of words of glyphs."""
    lines: list[list[list[_Placed]]] = []
    widest_space = max(_LINE_BREAK * atlas.height, 3 * atlas.spacing.space)
    end, last = -math.inf, UNKNOWN
    for each in placed:
        text = each.stamp.texts[0] if each.stamp else UNKNOWN
        if each.left - end > widest_space:
            lines.append([[each]])
        elif atlas.spacing.is_space(last, text[0], each.left - end):
            lines[-1].append([each])
        else:
            lines[-1][-1].append(each)
        end, last = each.right, text[-1]
    return lines


def _word(glyphs: list[_Placed], band: Bits, baseline: _TextBaseline, atlas: Atlas, limit: int) -> Word:
    left, right = glyphs[0].left, glyphs[-1].right
    stamps = [each.stamp for each in glyphs if each.stamp]
    if len(stamps) == len(glyphs):
        top, bottom = min(stamp.top for stamp in stamps), max(stamp.bottom for stamp in stamps)
    else:
        inked = np.flatnonzero(band[:, left:right].any(axis=1))
        top, bottom = int(inked[0]), int(inked[-1]) + 1
    y, scale, phase = baseline
    top, bottom = max(0, y + (top - atlas.rise) * scale), min(limit, y + (bottom - atlas.rise) * scale)
    text = _spelled([each.stamp.texts if each.stamp else (UNKNOWN,) for each in glyphs])
    box = Box(phase + left * scale, top, (right - left) * scale, bottom - top)
    return Word(text, box, len(stamps) / len(glyphs))


def _spelled(choices: list[tuple[str, ...]]) -> str:
    """Where one shape stands for several characters, the rest of the word decides."""
    certain = "".join(texts[0] for texts in choices if len(texts) == 1)
    if len(certain) == len(choices):
        return certain
    letters = "".join(filter(str.isalpha, certain))
    digits = sum(map(str.isdigit, certain))
    spelled = ""
    for at, texts in enumerate(choices):
        following = choices[at + 1] if at + 1 < len(choices) else ("",)
        # A word that starts with "l" goes on with a vowel; "It", "In" and "I'm" do not.
        initial_i = "I" in texts and not any(map(str.isalpha, spelled)) and not set(following) & set("aeiouy")
        if digits >= len(letters) and (digits or "I" not in texts):
            kinds = (str.isdigit, str.isupper)
        elif initial_i or (len(letters) > 1 and letters.isupper()):
            kinds = (str.isupper, str.isalpha)
        else:
            kinds = (str.islower, str.isalpha)
        spelled += next((text for kind in kinds for text in texts if kind(text)), texts[0])
    return spelled
