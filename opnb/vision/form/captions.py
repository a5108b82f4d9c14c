"""Finding a phrase as the whole name of a control or of a menu's item."""

import re
import unicodedata
from collections.abc import Iterator
from functools import cached_property, reduce
from typing import NamedTuple

import cv2
import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box, same_row
from opnb.core.match import Match
from opnb.vision.contrast import contrast_with
from opnb.vision.form.faces import FAINTEST, encloses, find_faces, ground_of, is_convex, patches
from opnb.vision.text.text import Text

_ASIDE = re.compile(r"[(\[（].*|(Ctrl|Alt|Shift|Cmd|Strg|Meta)[+-].*|F\d\d?", re.IGNORECASE)
"""What may follow a name and be no part of it: a remark in brackets, or a shortcut."""
_WORD_GAP = 0.85
"""The widest space between two words of a caption, in sizes of its letters."""
_ROUND_LETTERS = "OoDQ0B8"
_JOINERS = ("&", "/", "-", "+")
_ONE_SHAPE = str.maketrans("01i|", "olll")


class Caption(NamedTuple):
    box: Box
    text: str

    @property
    def size(self) -> float:
        """The height of its letters, as if they had both ascenders and descenders."""
        if not self.text.isascii() or not folded(self.text):
            return self.box.h
        rises, falls = re.search(r"[A-Z\dbdfhiklt(]", self.text), re.search(r"[gjpqyQ(]", self.text)
        by_height = self.box.h / (0.58 + 0.21 * bool(rises) + 0.21 * bool(falls))
        # The box may have taken in a border, or the line under a mnemonic.
        return max(0.7 * by_height, min(by_height, 2.5 * self.box.w / len(self.text)))

    def as_match(self) -> Match:
        return Match(self.text, self.box, self.box.center, 1.0, self.text)


class FormView:
    """The words and the faces in a part of one frame. Each is worked out once, when first needed."""

    def __init__(self, frame: Frame, area: Box | None = None) -> None:
        self.frame = frame
        self.area = area or frame.box

    @cached_property
    def faces(self) -> list[Box]:
        return [box.shift(*self.area[:2]) for box in find_faces(self.frame.pixels[self.area.slices])]

    @cached_property
    def words(self) -> list[Caption]:
        return [part for word in _words(self._without_toggles, self.area) for part in self._parted(word)]

    @cached_property
    def writing(self) -> list[Caption]:
        """The words, less punctuation and the icons that were read as a character."""
        return [word for word in self.words if self._is_writing(word)]

    @cached_property
    def captions(self) -> list[Caption]:
        """Each run of words that belong together."""
        found = []
        for caption in self.writing:
            if not (before := self._beside(caption, -1, _WORD_GAP)) or before.text.endswith(":"):
                while not caption.text.endswith(":") and (after := self._beside(caption, 1, _WORD_GAP)):
                    caption = _joined([caption, after])
                found.append(caption)
        return found

    def face_round(self, box: Box) -> Box:
        """The smallest face that holds a box."""
        return next((face for face in self.faces if face != box and encloses(face, box)), self.area)

    def named(self, phrase: str, *, word_gap: float = _WORD_GAP) -> list[Caption]:
        """Each caption that says the phrase and no more, in reading order."""
        found = self._named(phrase, word_gap)
        joined = not found and folded(phrase) in folded("".join(word.text for word in self.words))
        return self._outside_fields._named(phrase, word_gap) if joined else found

    @cached_property
    def _outside_fields(self) -> "FormView":
        """OCR may join a caption to the value of the field beside it."""
        pixels, tallest = self.frame.pixels.copy(), 4 * np.median([w.box.h for w in self.words] or [0])
        for face in self.faces:
            if face.h <= tallest and 2 * face.h < face.w < 0.9 * self.area.w:
                rim = self.frame.clip(face.pad(2))
                pixels[rim.slices] = self.frame.pixels[max(0, rim.y - 1), rim.center.x]
        return FormView(Frame(pixels, self.frame.scale), self.area)

    def _named(self, phrase: str, word_gap: float) -> list[Caption]:
        plain, with_aside = [], []
        for caption in self._occurrences(phrase):
            before, after = (self._beside(caption, side, word_gap) for side in (-1, 1))
            if before and not before.text.endswith(":"):
                continue
            if not after or caption.text.endswith(":"):
                plain.append(caption)
            elif _ASIDE.fullmatch(after.text):
                while after:
                    caption = _joined([caption, after])
                    after = self._beside(caption, 1, word_gap)
                with_aside.append(caption)
        # "Size" is not "Size (px)" where both are there.
        return sorted(plain or with_aside, key=lambda each: (each.box.center.y // each.box.h, each.box.x))

    def contrast_of(self, box: Box) -> int:
        """How far the ink in a box stands out from its ground."""
        pixels = self.frame.pixels[self.frame.clip(box.pad(1)).slices]
        return int(np.percentile(contrast_with(pixels, ground_of(pixels)), 98))

    def _occurrences(self, phrase: str) -> list[Caption]:
        found = []
        for match in Text(phrase).find(self._without_toggles, _with_margin(self.frame, self.area)):
            words = [w for w in self.words if (both := w.box.clip(match.box)) and both.h > w.box.h / 2]
            # A part of a word, as in "E-mail" or "Sub-total", is no caption. A remark may be joined on.
            letters = folded(re.sub(r"(?<=\S)[(\[（].*", "", " ".join(word.text for word in words)))
            if words and len(letters) <= len(folded(match.text or "")):
                found.append(_joined(words))
        return found + [
            each for each in self._misread(phrase) if not any(each.box.clip(f.box) for f in found)
        ]

    def _misread(self, phrase: str) -> Iterator[Caption]:
        """The line under a mnemonic, or a speck, can turn a letter into an accented one, or J into l."""
        wanted, words = folded(phrase).replace("j", "l"), self.words
        if (
            len(wanted) < 4
            or re.search(r"[^a-zA-Z .:…]", phrase)
            or Text(phrase).matches(" ".join(w.text for w in words))
        ):
            return
        for start in range(len(words)):
            for run in (words[start : start + count] for count in range(1, len(phrase.split()) + 2)):
                caption = _joined(run)
                if folded(caption.text).replace("j", "l") == wanted and same_row(run[0].box, run[-1].box):
                    yield caption
                    break

    def _beside(self, caption: Caption, side: int, word_gap: float) -> Caption | None:
        """The word that carries a caption on, to its left (-1) or its right (1)."""
        box = caption.box

        def space(word: Caption) -> int:
            return word.box.x - box.right if side > 0 else box.x - word.box.right

        row = [w for w in self.words if same_row(w.box, box) and not box.contains(w.box.center)]
        reach = word_gap * min(caption.size, 2 * min((w.size for w in row), default=box.h))
        for word in sorted((w for w in row if (w.box.center.x - box.center.x) * side > 0), key=space):
            if space(word) > reach or self.face_round(word.box) != self.face_round(box):
                return None
            if word in self.writing:
                return word
            if word.text not in _JOINERS:
                return None
            reach += space(word) + word.box.w
        return None

    def _parted(self, word: Caption) -> list[Caption]:
        """The side of a field may read as a bracket, which joins a caption to the field's value."""
        box, (caption, _, value) = word.box, word.text.partition("[")
        for face in self.faces if caption and value else ():
            if face.w > 2 * face.h and same_row(face, box) and box.x + 2 < face.x < box.right:
                left, right = box._replace(w=face.x - 2 - box.x), box._replace(x=face.x, w=box.right - face.x)
                pixels = self.frame.pixels[left.slices]
                ink = Box(*cv2.boundingRect((contrast_with(pixels, ground_of(pixels)) > 60).view(np.uint8)))
                return [
                    Caption(ink.shift(box.x, box.y) if ink.area else left, caption),
                    Caption(right, value),
                ]
        return [word]

    def _is_writing(self, word: Caption) -> bool:
        letters = folded(word.text)
        if len(letters) != 1:
            return bool(letters)
        # One character is an icon, unless it is like the letters beside it.
        row = [w for w in self.words if w != word and same_row(w.box, word.box) and len(w.text) > 1]
        tallest = max((w.box.h for w in row), default=word.box.h)
        same_script = not row or letters.isascii() or not all(w.text.isascii() for w in row)
        return same_script and word.box.h <= tallest * (1.3 if word.box.w < 0.88 * word.box.h else 1)

    @cached_property
    def _without_toggles(self) -> Frame:
        """OCR takes a checkbox for a letter or a part of one, and joins the captions of radio buttons."""
        pixels = None
        for word in _words(self.frame, self.area):
            for box, ground in _toggles_at_ends(self.frame, word):
                pixels = self.frame.pixels.copy() if pixels is None else pixels
                pixels[box.slices] = ground
        return self.frame if pixels is None else Frame(pixels, self.frame.scale)


def _words(frame: Frame, area: Box) -> list[Caption]:
    found = Text().words(frame, _with_margin(frame, area))
    return [Caption(word.box, word.text or "") for word in found if area.contains(word.center)]


def _with_margin(frame: Frame, area: Box) -> Box:
    """Cut close round a menu, a row is read as one busy line."""
    return frame.clip(area.pad(round(24 * frame.scale)))


def _joined(words: list[Caption]) -> Caption:
    return Caption(reduce(Box.union, (word.box for word in words)), " ".join(word.text for word in words))


def _toggles_at_ends(frame: Frame, word: Caption) -> Iterator[tuple[Box, np.ndarray]]:
    """The closed shapes at a word's two ends that are no letters, each with the colour round it."""
    area = frame.clip(word.box.pad(max(12, word.box.h)))
    pixels = frame.pixels[area.slices]
    row = word.box.pad(3)._replace(x=word.box.x - 2 * word.box.h, w=word.box.w + 4 * word.box.h)
    ground = ground_of(frame.pixels[frame.clip(row).slices])
    distance, own = contrast_with(pixels, ground), word.box.shift(-area.x, -area.y)
    inner = Box(0, 0, area.w, area.h).pad(-1)
    marks = [
        (b, ink) for b, ink in patches(distance > FAINTEST, touching=8) if b.clip(own) and b.clip(inner) == b
    ]
    marks = [(b, ink) for b, ink in marks if not any(o != b and o.clip(b) == b for o, _ in marks)]
    marks.sort(key=lambda mark: mark[0].x)
    for (box, ink), letter in zip(marks[:1] + marks[1:][-1:], (word.text[0], word.text[-1]), strict=False):
        if box.h < 9 or not 0.8 <= box.w / box.h <= 2.7 or not is_convex(ink):
            continue
        others = [other for other, _ in marks if other != box]
        if others:
            space = min(max(other.x - box.right, box.x - other.right) for other in others)
            strongest = max(distance[other.slices].max() for other in others)
            faint = np.percentile(distance[box.slices], 95) < 0.5 * strongest
            # Small letters run together into a block, but none has four corners or towers over the rest.
            is_letter = letter in _ROUND_LETTERS and not word.text[1:3].istitle()
            # An A is convex enough, but has its weight below.
            top, bottom = (np.count_nonzero(half.any(axis=0)) for half in (ink[:3], ink[-3:]))
            even = abs(box.w - box.h) <= 1 and abs(top - bottom) <= 2
            leads = box == marks[0][0] and even and not is_letter
            square = ink[[0, 0, -1, -1], [0, -1, 0, -1]].all()
            towers = box.h > max(other.h for other in others)
            boxy = (leads and (square or towers)) or (towers and box.w >= 1.4 * box.h)
            if not (faint or boxy or space >= 0.27 * max(box.h, own.h)):
                continue
        elif len(word.text) > 1 or box.w < 0.93 * box.h or (word.text.isdigit() and word.text != "0"):
            continue
        yield box.shift(area.x, area.y), ground


def folded(text: str) -> str:
    """Letters and digits alone, without case, accents or the differences that OCR cannot see."""
    letters = (c for c in unicodedata.normalize("NFKD", text).casefold() if c.isalnum())
    return "".join(letters).translate(_ONE_SHAPE)
