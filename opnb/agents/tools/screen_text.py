"""The text that an agent is told of: all that is on the screen, or what has newly appeared."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import cv2
import numpy as np

from opnb.agents.tools.call import Data
from opnb.agents.tools.screen_scale import ScreenScale
from opnb.core.errors import NotInstalled
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.core.match import Match
from opnb.core.secrets import redact
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.frame_cache import changed_mask, changed_pixels
from opnb.vision.text.text import Text

_SURE_OF_LONE_CHARACTER = 0.9
_LINE_REACH = 24
_NAMED = 6
_LONGEST_NAMED = 80


def lines_in(frame: Frame, area: Box | None = None) -> list[Match]:
    """In reading order, without what is more likely an icon."""
    lines = Text().lines(frame, area)
    # Where no word is in Chinese or Japanese, a lone character of theirs is an icon.
    has_cjk = any(sum(map(_is_cjk, line.text or "")) > 1 for line in lines)

    def is_text(line: Match) -> bool:
        letters = [each for each in line.text or "" if each.isalnum() and (has_cjk or not _is_cjk(each))]
        return len(letters) > 1 or (len(letters) == 1 and line.score >= _SURE_OF_LONE_CHARACTER)

    return [line._replace(label="") for line in without_secrets(lines) if is_text(line)]


def new_lines(before: Frame, after: Frame) -> list[Match]:
    """The lines of `after` that `before` lacked. One that has only moved is not new."""
    if not differs(before, after):
        return []
    band = after.box
    if before.size == after.size:
        _, top, _, height = cv2.boundingRect(changed_mask(before.pixels, after.pixels).view(np.uint8))
        band = after.clip(Box(0, top, after.size[0], height).pad(round(_LINE_REACH * after.scale)))

    def redrawn(frame: Frame) -> list[Match]:
        lines = lines_in(frame, band.clip(frame.box))
        return [line for line in lines if changed_pixels(line.box, before, after)]

    fresh: list[Match] = []
    with suppress(NotInstalled):
        if lines := redrawn(after):
            earlier = Counter(line.text for line in redrawn(before))
            for line in lines:
                earlier[line.text] -= 1
                fresh += [line] * (earlier[line.text] < 0)
    return fresh


def in_words(lines: Sequence[Match]) -> str:
    """The longest few, in reading order, for a sentence."""
    longest = sorted(lines, key=lambda line: -len(line.text or ""))[:_NAMED]
    return ", ".join(repr((line.text or "")[:_LONGEST_NAMED]) for line in lines if line in longest)


def line_data(line: Match, scaling: ScreenScale) -> Data:
    x, y = scaling.shown_point(line.center)
    return ({"label": line.label} if line.label else {}) | {"text": line.text, "x": x, "y": y}


def without_secrets(lines: Sequence[Match]) -> list[Match]:
    """A secret with spaces in it may be read as several lines, none of which would be masked alone."""
    left = set(redact(" ".join(line.text or "" for line in lines)).split())

    def masked(text: str) -> str:
        words = redact(text).split()
        return " ".join(word if word in left or word not in text.split() else "<secret>" for word in words)

    return [line._replace(text=masked(line.text or "")) for line in lines]


def _is_cjk(character: str) -> bool:
    return character >= "\u2e80"
