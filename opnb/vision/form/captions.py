"""Finding a phrase as the whole name of a control or of a menu's item."""

import re
from functools import cached_property
from typing import NamedTuple

import numpy as np

from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.vision.form.faces import distance_from, encloses, find_faces, ground_of, patches, same_row
from opnb.vision.text.text import Text

_ASIDE = re.compile(r"[(\[（].*|(Ctrl|Alt|Shift|Cmd|Strg|Meta)\b.*|F\d\d?", re.IGNORECASE)
"""What may follow a name and be no part of it: a remark in brackets, or a shortcut."""
_WORD_GAP = 0.95
"""The widest space between two words of a caption, in sizes of its letters."""


class Caption(NamedTuple):
    box: Box
    text: str

    @property
    def size(self) -> float:
        """The height of its letters, as if they had ascenders and descenders."""
        return max(self.box.h, min(1.7 * self.box.w / max(1, len(self.text)), 1.35 * self.box.h))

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
        return [Caption(word.box, word.text or "") for word in Text().words(self.frame, self.area)]

    @cached_property
    def writing(self) -> list[Caption]:
        """The words, less the controls and icons that were read as characters."""
        return [word for word in self.words if self._is_writing(word)]

    def face_round(self, box: Box) -> Box:
        """The smallest face that holds a box."""
        return next((face for face in self.faces if face != box and encloses(face, box)), self.area)

    def named(self, phrase: str, *, word_gap: float = _WORD_GAP) -> list[Caption]:
        """Each caption that says the phrase and no more, in reading order."""
        found = []
        for match in Text(phrase).find(self.frame, self.area):
            caption = Caption(match.box, match.text or phrase)
            before, after = (self._beside(caption, side, word_gap) for side in (-1, 1))
            if after and _ASIDE.fullmatch(after.text):
                while after:
                    caption = Caption(caption.box.union(after.box), f"{caption.text} {after.text}")
                    after = self._beside(caption, 1, word_gap)
            if not (before and not before.text.endswith(":")) and not (after and not self._ends(caption)):
                found.append(self._with_punctuation(caption))
        # "Size" is not "Size (px)" where both are there.
        plain = [each for each in found if _letters(each.text) == _letters(phrase)]
        rest = [each for each in found if not re.search(r"[(\[（]", each.text)]
        chosen = [each for each in found if each in plain + rest] or found
        return sorted(chosen, key=lambda each: (each.box.center.y // round(each.size), each.box.x))

    def contrast_of(self, box: Box) -> int:
        """How far the ink in a box stands out from its ground."""
        pixels = self.frame.pixels[self.frame.clip(box.pad(1)).slices]
        return int(np.percentile(distance_from(pixels, ground_of(pixels)), 98))

    def _ends(self, caption: Caption) -> bool:
        last = [word for word in self.words if word.box.clip(caption.box)]
        return bool(last) and max(last, key=lambda word: word.box.x).text.endswith(":")

    def _with_punctuation(self, caption: Caption) -> Caption:
        for word in self.words:
            if same_row(word.box, caption.box) and caption.box.x < word.box.x + 2 < caption.box.right:
                caption = caption._replace(box=caption.box.union(word.box))
        return caption

    def _beside(self, caption: Caption, side: int, word_gap: float) -> Caption | None:
        """The word that carries a caption on, to its left (-1) or its right (1)."""
        box = caption.box

        def space(word: Caption) -> int:
            return word.box.x - box.right if side > 0 else box.x - word.box.right

        row = [w for w in self.words if same_row(w.box, box) and not box.contains(w.box.center)]
        reach = word_gap * caption.size
        for word in sorted((w for w in row if (w.box.center.x - box.center.x) * side > 0), key=space):
            if space(word) > reach or self.face_round(word.box) != self.face_round(box):
                return None
            if word in self.writing:
                return word
            if word.text not in ("&", "/", "-", "+"):
                return None
            reach += space(word) + word.box.w
        return None

    def _is_writing(self, word: Caption) -> bool:
        letters = _letters(word.text)
        if len(letters) != 1:
            return bool(letters)
        if letters in "口回区日〇" or word.box.w < 0.88 * word.box.h or word.box.h < 11:
            return letters not in "口回区日〇"
        # One square character is a checkbox or an icon, unless it is as tall as the letters beside it.
        pixels = self.frame.pixels[self.frame.clip(word.box.pad(2)).slices]
        marks = [box.h for box, _ in patches(distance_from(pixels, pixels[0, 0]) > 40, touching=8)]
        row = [w.box.h for w in self.words if w != word and same_row(w.box, word.box) and len(w.text) > 1]
        return letters not in "o0" and max(marks, default=0) <= max(row, default=0)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text.casefold()))
