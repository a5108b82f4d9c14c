"""Reading a field back, to check what it holds."""

import re
import unicodedata
from functools import reduce

import cv2
import numpy as np
from rapidfuzz.distance import Levenshtein

from opnb.core.frame import Frame, Pixels
from opnb.core.geometry import Box
from opnb.vision.contrast import contrast_with
from opnb.vision.form.captions import FormView, folded
from opnb.vision.form.faces import gap, ground_of, patches
from opnb.vision.form.fields import FormField
from opnb.vision.text.text import Text

_UNREAD_SCRIPTS = ("CYRILLIC", "GREEK", "ARABIC", "HEBREW", "HANGUL", "THAI", "DEVANAGARI")
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")


class FieldContent:
    """What one frame shows in a field, without its caret, its arrows or a caption that floats in it."""

    def __init__(self, frame: Frame, field: FormField) -> None:
        self._size, self._field = field.caption.size, field
        if gap(field.caption.box, field.box) <= 0 and field.caption.box.bottom < field.box.center.y:
            # A floating caption is smaller than the value.
            self._size *= 1.3 if field.box.h > 3 * self._size else 1
        area = frame.clip(Box(field.box.x, field.entry.y, field.entry.right - field.box.x, field.entry.h))
        pixels = frame.pixels[area.slices].copy()
        ground = ground_of(pixels)
        # A placeholder lies where the value will. A floating caption has room under it.
        caption = field.caption.box.pad(1).clip(area)
        if caption and area.bottom - caption.bottom > max(1.2 * field.caption.size, caption.y - area.y + 3):
            pixels[: caption.bottom - area.y] = ground
        # A focus ring may run along the top and the bottom, and touch the letters.
        ring = (contrast_with(pixels, ground) > 30).mean(axis=1) > 0.85
        ring[3:-3] = False
        pixels[ring] = ground
        _without_selection(pixels, ground, self._size)
        self._has_caret = _without_caret(pixels, ground, self._size)
        distance = self._distance = contrast_with(pixels, ground)
        self._marks: list[Box] = []
        self._strong = FormView(frame).contrast_of(field.caption.box)
        found = list(patches(distance > max(30, 0.3 * distance.max()), touching=8))
        for box, own in found:
            border = box.w >= area.w - 2 or box.h >= area.h - 1
            corner = min(box.x, area.w - box.right) <= 2 and min(box.y, area.h - box.bottom) <= 2
            corner = corner and max(box.w, box.h) < 0.55 * self._size
            if border or corner:
                pixels[box.slices][own] = ground
            else:
                self._marks.append(box)
        letters = [int(distance[m.slices].max()) for m in self._marks if m.w > 3 and m.x < area.w / 2]
        self._contrast = max(letters, default=0)
        padded = np.full((area.h + 16, area.w + 16, 3), ground, np.uint8)
        padded[8:-8, 8:-8] = pixels
        self._frame, self._width = Frame(padded, frame.scale), area.w

    @property
    def is_blank(self) -> bool:
        """Whether it has nothing but a caret, and perhaps arrows at its right end."""
        return not any(mark.x < self._width - 2.5 * self._size for mark in self._marks)

    @property
    def has_lone_caret(self) -> bool:
        return self.is_blank and self._has_caret

    @property
    def has_rows(self) -> bool:
        return "\n" in self.text

    def is_placeholder(self, filled: "FieldContent") -> bool:
        """Whether it shows a hint: the caption, or writing that is fainter than a value or the caption."""
        hint = self._field.caption.text
        return _folded(self.text) == _folded(hint) or self._contrast < 0.75 * max(
            filled._contrast, self._strong
        )

    @property
    def has_arrows(self) -> bool:
        """Whether it may be a spin box."""
        return self._field.box != self._field.entry or any(
            m.x > self._width - 2 * self._size for m in self._marks
        )

    @property
    def text(self) -> str:
        return Text().read(self._frame)

    def names(self, option: str) -> bool:
        """Whether it shows this option, whole or cut off at the field's end."""
        words = [
            w
            for w in Text().words(self._frame)
            if w.box.x - 8 < self._width - 2 * self._size or len(w.text or "") > 1
        ]
        shown = " ".join(word.text or "" for word in words)
        return bool(shown) and (
            Text(option, exact=True).matches(shown) or _folded(shown) == _folded(option) != ""
        )

    def begins(self, option: str) -> bool:
        shown = _folded(self.text)
        return self._is_full and len(shown) > 3 and _folded(option).startswith(shown[:-1])

    def holds(self, value: str) -> bool:
        """Whether it shows the value, a mark for each of its characters, or as much of either as fits."""
        if not value.strip():
            return self.is_blank
        if (bullets := self._bullets()) and (
            bullets == len(value) or (bullets < len(value) and self._is_full)
        ):
            return True
        scripts = (unicodedata.name(c, "").partition(" ")[0] for c in value)
        if not _folded(value) or any(script in _UNREAD_SCRIPTS for script in scripts):
            return not self.is_blank
        words = Text().words(self._frame)
        # Arrows and icons at the right end are read as a character or two.
        inner = [w for w in words if w.box.x - 8 < self._width - 2.5 * self._size or len(w.text or "") > 2]
        readings = {" ".join(word.text or "" for word in each) for each in (words, inner)}
        return any(self._is_reading_of(value, shown) for shown in readings)

    def _is_reading_of(self, value: str, shown: str) -> bool:
        if _NUMBER.fullmatch(value.strip()) and not self._is_full:
            return _same_number(value.strip(), shown)
        wanted, seen = _folded(value), _folded(shown)
        if _is_alike(wanted, seen):
            return True
        if len(wanted) <= 2 and seen != wanted and seen in wanted:
            # OCR often overlooks a lone letter.
            return sum(mark.h > self._size / 2 for mark in self._marks) == len(wanted)
        if not self._is_full or len(seen) < 4:
            return False
        # The character at the edge is cut through.
        ends = ((wanted[-len(seen) + n :], seen[n:]) for n in (1, 2))
        return any(_is_alike(*pair) for pair in ends) or _is_alike(wanted[: len(seen) - 1], seen[:-1])

    @property
    def _is_full(self) -> bool:
        """Whether the writing fills the field, so that some may be out of sight."""
        if not self._marks:
            return False
        size, marks = self._size, sorted(self._marks)
        end = marks[0].right
        for mark in marks:
            end = max(end, mark.right) if mark.x - end < 1.2 * size else end
        rows = max(m.bottom for m in marks) - min(m.y for m in marks)
        tall = self._field.is_tall and rows > self._field.entry.h - 2.2 * size and rows > 1.6 * size
        return tall or (marks[0].x < 2 * size and end > self._width - 3.2 * size and end > 0.6 * self._width)

    def _bullets(self) -> int:
        """How many like marks stand in a row from its start, if it has nothing else there."""
        marks = sorted(m for m in self._marks if m.w >= 2 and m.h <= 0.95 * self._size)
        row = marks[:1]
        for mark in marks[1:]:
            row += [mark] * (mark.x - max(each.right for each in row) < self._size)
        if not row or max(m.bottom for m in row) - min(m.y for m in row) > min(m.h for m in row) + 2:
            return 0
        strip = self._distance[reduce(Box.union, row).slices].astype(np.float32)
        # Stars may touch, so each mark is found by its likeness to the first.
        first = min(row[0].w, len(strip) + 1)
        padded = np.pad(strip, ((1, 1), (1, first)))
        likeness = cv2.matchTemplate(padded, padded[:, 1 : first + 1], cv2.TM_CCORR_NORMED)[0]
        found = [run for run, _ in patches((likeness >= 0.85)[None])]
        steps = np.diff([0, *(run.center.x for run in found), strip.shape[1] + 2])[1:]
        even = (
            len(found) > 0
            and np.ptp(steps[:-1] if len(steps) > 1 else steps) <= 2
            and steps[-1] <= steps[0] + 3
        )
        return len(found) if even and not re.search("[1-9]", self.text) else 0


def _without_selection(pixels: Pixels, ground: Pixels, size: float) -> None:
    """Redraw selected text as plain text."""
    ink = np.full(3, 0 if ground.mean() > 127 else 255)
    for box, own in patches(contrast_with(pixels, ground) > 20, max(5, round(size / 3))):
        if box.h >= min(size, len(pixels) - 2) and min(own[1].mean(), own[-2].mean(), own.mean() + 0.3) > 0.8:
            block = pixels[box.slices]
            share = contrast_with(block, ground_of(block[[1, -2]]))[..., None].astype(float)
            share[[0, -1]] = share[:, [0, -1]] = 0
            block[:] = ground + (ink - ground) * share / max(60, share.max())


def _without_caret(pixels: Pixels, ground: Pixels, size: float) -> bool:
    """Erase the upright lines that are taller than any letter. Returns whether there was a thin one."""
    ink = np.pad(contrast_with(pixels, ground) > 30, ((1, 1), (0, 0))).astype(np.uint8)
    upright = np.ones((max(1, min(round(1.1 * size) | 1, len(pixels) - 3)), 1), np.uint8)
    lines = cv2.morphologyEx(ink, cv2.MORPH_OPEN, upright)[1:-1] > 0
    pixels[lines] = ground
    return any(box.w <= 3 and 0 < box.x < len(ink[0]) / 2 for box, _ in patches(lines))


def _same_number(value: str, shown: str) -> bool:
    """A spin box may add decimals, separators or a unit."""
    shown = unicodedata.normalize("NFKC", shown).replace("−", "-").strip("| ")
    if _folded(value) == _folded(shown) and value.isdigit() and not re.search(r"\d[.,]\d{1,2}$|^-", shown):
        return True
    digits = re.sub(
        r"(?<=\d)[ ](?=\d{3})",
        "",
        shown.translate(str.maketrans("OoIl", "0011")) if len(shown) <= len(value) else shown,
    )
    found = re.findall(r"-?\d[\d.,]*", digits)
    spellings = {
        s for each in found[:1] for s in (each.replace(",", ""), each.replace(".", "").replace(",", "."))
    }
    leading_zero = re.match(r"0\d", value)
    return (
        len(found) == 1
        and not leading_zero
        and any(_NUMBER.fullmatch(s) and float(s) == float(value) for s in spellings)
    )


def _is_alike(wanted: str, seen: str) -> bool:
    """OCR may take a letter for another, and a caret for an l. A character that is lacking is a real loss."""
    if seen.endswith("l") and len(seen) == len(wanted) + 1:
        seen = seen[:-1]
    if abs(len(wanted) - len(seen)) > len(wanted) // 25 or (
        wanted[-1:] != seen[-1:] and len(wanted) != len(seen)
    ):
        return False
    return Levenshtein.distance(wanted, seen) <= len(wanted) // 7


def _folded(text: str) -> str:
    return folded(text).replace("rn", "m")
