"""Which lines of a log are new, given two readings of it. A new line may say the same as an old one."""

import re
from collections.abc import Sequence

from rapidfuzz import fuzz

from opnb.core.match import Match

_ALIKE = 88
"""How similar, of 100, two readings of one line are at least."""
_STAMP = re.compile(r"\W?\d\d?(:\d\d){1,2}\W?")


def arrivals(before: Sequence[Match], after: Sequence[Match]) -> tuple[list[Match], int]:
    """The lines of `after` that no line of `before` accounts for, and how far down the log scrolled."""
    pairs = [(old, new) for old in before for new in after if _alike(old, new)]
    stayed = [pair for pair in pairs if _moved_by(0, *pair)]
    standing = {new for _, new in stayed}

    def unexplained(shift: int) -> list[Match]:
        carried = [pair for pair in pairs if _moved_by(shift, *pair)]
        gone_on = {old for old, _ in carried}
        # A heading stands still while the lines under it scroll.
        known = {new for _, new in carried} | {new for old, new in stayed if old not in gone_on}
        return [line for line in after if line not in known]

    shifts = {0} | {new.center.y - old.center.y for old, new in pairs if new not in standing}
    # A log that repeats itself fits several shifts. Most logs scroll up, by as little as they must.
    shift = min(shifts, key=lambda shift: (len(unexplained(shift)), shift > 0, abs(shift)))
    return unexplained(shift), shift


def with_stamps(lines: Sequence[Match]) -> list[Match]:
    """Join each time stamp that was read by itself to the line beside it, which it tells from its twins."""
    stamps = [line for line in lines if _STAMP.fullmatch(line.text or "")]
    joined = [line for line in lines if line not in stamps]
    for stamp in stamps:
        reach = stamp.box._replace(w=stamp.box.w + 4 * stamp.box.h)
        for n, line in enumerate(joined):
            if reach.contains((line.box.x, line.center.y)):
                joined[n] = line._replace(box=line.box.union(stamp.box), text=f"{stamp.text} {line.text}")
                break
    return joined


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
