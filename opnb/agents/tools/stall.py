"""Noticing that an agent's loop has stopped getting anywhere, so that it is told in seconds."""

import time
from collections import deque

from opnb.agents.tools.screen_text import in_words, new_lines
from opnb.core.events import Event, StepEnded, StepStarted
from opnb.core.frame import Frame
from opnb.core.geometry import Box
from opnb.macro.model.nodes import Node
from opnb.macro.model.steps import Action, Repeat
from opnb.macro.runtime.budgets import differs
from opnb.macro.runtime.frame_cache import changed_pixels
from opnb.macro.runtime.run import Run

STALL_SECONDS = 5.0
_NEAR = 40
_DECISIONS = ("when", "otherwise", "until", "watcher", "scene")
_SHORTEST_NEWS = 4


class StallDetector:
    """A loop has stalled once nothing has worked for some seconds, and text has come up that stays.

    A step has worked if what it waited for came, or, with nothing to wait for, if the screen answered.
    """

    def __init__(self, root: Node, frame: Frame, reported: set[str | None]) -> None:
        """`reported` has the lines that the agent was told of before it resumed, and gains any more."""
        self._steps = dict(root.walk())
        self._loops = tuple(f"{place}." for place, node in self._steps.items() if isinstance(node, Repeat))
        self._reported = reported
        # The last thing that worked may have been the popup's own arrival.
        self._earlier = deque([frame], maxlen=3)
        self._last_frame = frame
        self._news: set[str | None] = set()
        self._since = self._marked_at = time.monotonic()
        self._place = ""

    def note(self, event: Event, frame: Frame | None) -> None:
        if isinstance(event, StepStarted):
            self._place = event.place
        elif isinstance(event, StepEnded) and frame and self._worked(event, frame):
            self._since = time.monotonic()
            if self._since - self._marked_at > 1:
                self._earlier.append(frame)
                self._marked_at = self._since

    def reason(self, run: Run) -> str | None:
        """Call it every second or so while the run goes on."""
        now, step = time.monotonic(), self._steps.get(self._place)
        if run.paused or _is_long_pause(step) or not self._place.startswith(self._loops):
            self._since = now
        if now - self._since < STALL_SECONDS - 1:
            self._news = set()
            return None
        lines = new_lines(self._earlier[0], run.context.frames.surface.frame())
        lines = [line for line in lines if line.text not in self._reported]
        stayed = [line for line in lines if line.text in self._news]
        self._news = {line.text for line in lines}
        if not any(sum(map(str.isalpha, line.text or "")) >= _SHORTEST_NEWS for line in stayed):
            return None
        if time.monotonic() - self._since < STALL_SECONDS:
            return None
        self._reported.update(self._news)
        return f"nothing has worked for {now - self._since:.0f} s, since this came up: {in_words(stayed)}"

    def _worked(self, row: StepEnded, frame: Frame) -> bool:
        step = self._steps.get(row.place)
        if row.error or row.action in _DECISIONS or getattr(step, "kind", "") in ("sleep", "read", "expect"):
            return False
        if isinstance(step, Action) and step.verify is None:
            before, self._last_frame = self._last_frame, frame
            if row.point is None:
                return differs(before, frame)
            near = Box(*row.point, 1, 1).pad(round(_NEAR * frame.scale)).clip(frame.box)
            return bool(near and changed_pixels(near, before, frame))
        timeout = getattr(step, "timeout", None)
        gave_up = isinstance(timeout, float) and row.seconds >= timeout
        return getattr(step, "required", True) or not gave_up


def _is_long_pause(step: Node | None) -> bool:
    """A `sleep` or a `hold`, during which nothing is meant to happen."""
    seconds = getattr(step, "seconds", None)
    return isinstance(seconds, float) and seconds >= STALL_SECONDS
