"""Undo history, and the Python for the edits that were not undone."""

import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

from opnb.core.errors import BadArgument, BadFile
from opnb.core.geometry import Box
from opnb.vision.map import Map
from opnb.vision.map.content import Content
from opnb.vision.map.file.encode import SECTIONS
from opnb.widgets.capture import Written, written_map
from opnb.widgets.studio.script import OUTSIDE, Change, script_of

_OUTSIDE_LINE = "# The map was changed outside the studio here."


class MatchMark(NamedTuple):
    """A person's verdict on one place in one of the map's frames."""

    frame: str
    box: Box
    right: bool


Marks: TypeAlias = Mapping[str, tuple[MatchMark, ...]]


@dataclass(frozen=True)
class _UndoStep(Change):
    marks_before: Marks
    marks_after: Marks


class UndoHistory:
    """Undo stops at a change that was made elsewhere, so it never takes away what the studio did not do."""

    def __init__(self, map: Map) -> None:
        self.map = map
        self.marks: Marks = {}
        """Each sprite's marks. It is replaced, never changed, so that a step can keep it."""
        self._fixed: list[Change] = []
        """The changes up to the last outside one, which can no longer be undone."""
        self._done: list[_UndoStep] = []
        self._undone: list[_UndoStep] = []
        self._known = map.snapshot()
        self._lock = threading.RLock()

    @property
    def script(self) -> list[str]:
        with self._lock:
            return script_of([*self._fixed, *self._done])

    @property
    def titles(self) -> tuple[str | None, str | None]:
        """What undo and redo would do."""
        with self._lock:
            self._notice_outside_change()
            undo, redo = (
                steps[-1].edit.replace("_", " ") if steps else None for steps in (self._done, self._undone)
            )
            return undo, redo

    @contextmanager
    def step(self, edit: str) -> Iterator[list[str]]:
        """One gesture, which adds its lines to the list. If it fails, the map is put back as it was."""
        with self._lock:
            if self.map.folder and self.map.folder.exists():
                # Saving takes in edits made to the file, which must not be counted as this gesture's.
                self.map.save()
            self._notice_outside_change()
            before, marks, lines = self.map.snapshot(), self.marks, list[str]()
            try:
                yield lines
            except BaseException:
                with suppress(BadFile):
                    self._restore(before, marks)
                raise
            self._known = self.map.snapshot()
            if lines:
                map_code = written_map(self.map, "studio.map").code
                self._done.append(_UndoStep(edit, lines, map_code, before, self._known, marks, self.marks))
                self._undone.clear()

    def fold_rename(self, old: str, new: str) -> None:
        """A name typed straight after an entry was made goes into the line that made it, as one step."""
        with self._lock:
            if len(self._done) < 2 or old == new:
                return
            made, renamed = self._done[-2:]
            before, after, map_code = made.before.entries, made.after.entries, made.map_code
            if after.keys() == {*before, old} != before.keys() and made.lines[0].startswith(map_code):
                rest = made.lines[0].removeprefix(map_code)
                line = map_code + rest.replace(Written.of(old).code, Written.of(new).code, 1)
                self._done[-2:] = [replace(made, lines=[line], after=renamed.after, marks_after=self.marks)]
                # A rename leaves the entry's files as they are. Saved afresh, they take its real name.
                self.map.restore(replace(renamed.after, entries=before))
                self._restore(renamed.after, self.marks)

    def undo(self) -> None:
        with self._lock:
            step = self._shift(self._done, self._undone, "undo")
            self._restore(step.before, step.marks_before)

    def redo(self) -> None:
        with self._lock:
            step = self._shift(self._undone, self._done, "redo")
            self._restore(step.after, step.marks_after)

    def _shift(self, source: list[_UndoStep], target: list[_UndoStep], verb: str) -> _UndoStep:
        self._notice_outside_change()
        if not source:
            raise BadArgument(f"There is nothing to {verb} since the map last changed outside the studio.")
        target.append(source.pop())
        return target[-1]

    def _restore(self, content: Content, marks: Marks) -> None:
        self.marks, self._known = marks, content
        if _differ(content, self.map.snapshot()):
            self.map.restore(content)
        self._known = self.map.snapshot()

    def _notice_outside_change(self) -> None:
        now = self.map.snapshot()
        if _differ(now, self._known):
            self._fixed += self._done
            if self._fixed:
                # Changes in a row are one line of the script.
                since = self._fixed.pop().before if self._fixed[-1].edit == OUTSIDE else self._known
                self._fixed.append(Change(OUTSIDE, [_OUTSIDE_LINE], "", since, now))
            self._done.clear()
            self._undone.clear()
            self.marks = {
                label: tuple(mark for mark in marks if mark.frame in now.frames)
                for label, marks in self.marks.items()
                if label in now.entries
            }
        self._known = now


def _differ(one: Content, other: Content) -> bool:
    # The map's own screen is left out, since it learns that just by being shown a frame.
    return any(getattr(one, section) != getattr(other, section) for section in SECTIONS)
