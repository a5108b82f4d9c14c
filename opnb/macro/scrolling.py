"""Which lines of a log are new, given two readings of it. A new line may say the same as an old one."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from opnb.core.match import Match

_ALIKE = 88
"""How similar, of 100, two readings of one line are at least."""


def arrivals(before: Sequence[Match], after: Sequence[Match]) -> tuple[list[Match], int]:
    """The lines of `after` that no line of `before` accounts for, and how far down the log scrolled."""
    pairs = [(old, new) for old in before for new in after if _alike(old, new)]
    stayed = [pair for pair in pairs if _moved_by(0, *pair)]
    still_old, still_new = {old for old, _ in stayed}, {new for _, new in stayed}
    # Lines that stand still, such as a heading, say nothing about how far the others went.
    moved = [(old, new) for old, new in pairs if old not in still_old and new not in still_new]

    def support(shift: int) -> tuple[int, int, bool]:
        # A log that repeats itself fits several shifts. Most logs scroll up, by as little as they must.
        fitting = [old for old, new in moved if _moved_by(shift, old, new)]
        rows = round(abs(shift) / fitting[0].box.h)
        return len(fitting), -rows, shift < 0

    shift = max(sorted({new.center.y - old.center.y for old, new in moved}), key=support, default=0)
    carried = [pair for pair in pairs if _moved_by(shift, *pair)]
    gone_on = {old for old, _ in carried}
    known = {new for _, new in carried} | {new for old, new in stayed if old not in gone_on}
    return [line for line in after if line not in known], shift


def _moved_by(shift: int, old: Match, new: Match) -> bool:
    return abs(new.center.y - old.center.y - shift) <= min(old.box.h, new.box.h) / 2


def _alike(old: Match, new: Match) -> bool:
    if old.box.right <= new.box.x or new.box.right <= old.box.x:
        return False
    first, second = (old.text or "").casefold(), (new.text or "").casefold()
    numbers = [re.findall(r"\b\d+\b", text) for text in (first, second)]
    # Lines that differ only in a time stamp or an amount are different lines.
    if len(numbers[0]) == len(numbers[1]) and numbers[0] != numbers[1]:
        return False
    return fuzz.ratio(*(re.sub(r"\W", "", text) for text in (first, second))) >= _ALIKE
