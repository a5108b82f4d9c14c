"""The studio's script, written so that running it again leaves the map as it is.

The saved map already holds every edit. Lines that build an entry from nothing can simply run again, but a
rename, or a look added to an older sprite, cannot. Such lines go under an `if` that holds only before them.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from opnb.vision.map.content import Content, Entry
from opnb.vision.map.file.encode import checksum
from opnb.widgets.capture import Written

OUTSIDE = "outside"
"""The edit that stands for a change made in Python, or in the map's file."""

_OVERWRITING = {
    "threshold",
    "brush",
    "set_color",
    "widen_color",
    "set_pattern",
    "set_grid",
    "detector_threshold",
}
"""Edits whose lines have the same result on an entry that they have already changed."""
_OF_WHOLE_MAP = {"pin", "fit"}
_ONLY_ONCE = {"rename", "delete", "look_inside", OUTSIDE, *_OF_WHOLE_MAP}
"""Edits whose lines can have another result the second time, even on an entry that was just built afresh."""


@dataclass(frozen=True)
class Change:
    """One gesture's lines, with the map before and after them. `map_code` is what the lines call the map."""

    edit: str
    lines: list[str]
    map_code: str
    before: Content
    after: Content

    @cached_property
    def labels(self) -> set[str]:
        """Those of the entries that it made, changed or removed."""
        before, after = self.before.entries, self.after.entries
        return {label for label in before.keys() | after.keys() if before.get(label) is not after.get(label)}

    @cached_property
    def uses(self) -> set[object]:
        """The labels that it changed or that its lines name, and the frames whose pins it changed."""
        code, pinned = "\n".join(self.lines), {name: each.expect for name, each in self.before.frames.items()}
        named = (label for label in self.before.entries if Written.of(label).code in code)
        pins = (
            ("pin", name) for name, each in self.after.frames.items() if each.expect != pinned.get(name, {})
        )
        return {*self.labels, *named, *pins}


def script_of(changes: Sequence[Change]) -> list[str]:
    script = []
    for block in _blocks(changes):
        lines = [line for change in block for line in change.lines]
        condition = _condition(block)
        script += [condition, *(f"    {line}" for line in lines)] if condition else lines
    return script


def _blocks(changes: Sequence[Change]) -> Iterator[Sequence[Change]]:
    """The shortest runs of changes such that no two runs use the same entry or pin."""
    last_use = {used: index for index, change in enumerate(changes) for used in change.uses}
    last_edit = max((index for index, each in enumerate(changes) if each.labels), default=0)
    start = end = 0
    for index, change in enumerate(changes):
        end = max(end, index, last_edit * (change.edit in _OF_WHOLE_MAP))
        if change.edit != OUTSIDE:
            end = max([end, *(last_use[used] for used in change.uses)])
        if index == end:
            yield changes[start : end + 1]
            start = end + 1


def _condition(block: Sequence[Change]) -> str | None:
    """The `if` line that a block needs, if any."""
    first: dict[str, Entry | None] = {}
    for change in block:
        if change.edit != OUTSIDE:
            first = {label: change.before.entries.get(label) for label in change.labels} | first
    map_code = block[0].map_code
    if any(first.values()):
        if all(change.edit in _OVERWRITING for change in block):
            return None
        labels = ", ".join(Written.of(label).code for label in sorted(first))
        return f'if {map_code}.checksum({labels}) == "{checksum(first)}":  # not edited yet'
    made = [label for label in block[-1].after.entries if label in first]
    if made and any(change.edit in _ONLY_ONCE for change in block):
        return f"if {Written.of(made[0]).code} not in {map_code}:"
    return None
