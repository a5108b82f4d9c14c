"""A surface that plays recorded frames, and notes what was done to them."""

import threading
from typing import TYPE_CHECKING, NamedTuple

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.events import Acted, Event, Notice, StepEnded
from opnb.core.frame import Frame
from opnb.core.geometry import Point
from opnb.core.stop import Cancel
from opnb.surfaces.inputs import Input
from opnb.surfaces.replay.sequence import Recording, Source, stills_of
from opnb.surfaces.surface import FrameTest, Surface

if TYPE_CHECKING:
    import pandas as pd

_GESTURE_OF = {"type_text": "type"}


class Played(NamedTuple):
    """One action, beside the one that the recording has in its place. `same` is None with no trace."""

    position: int
    action: str
    point: Point | None
    recorded: str | None
    recorded_point: Point | None
    same: bool | None


class Replay(Surface):
    """Plays a Run, a Trace, a list of Frames or pictures, or a folder of pictures. Input goes nowhere.

    An action moves on to the frame that followed the recording's next action. A macro that waits is shown
    the frames up to that one. With plain frames, each action and each wait moves on by one.

    >>> Controller(Replay(run), mended_map).run(chop)
    """

    live = False

    def __init__(self, source: Source) -> None:
        recording = getattr(source, "trace", source)
        self._stills = stills_of(recording)
        self._traced = isinstance(recording, Recording)
        self._moved = threading.Condition()
        self.actions: list[Played] = []
        self.seek(0)
        super().__init__()
        self.private = isinstance(recording, Recording) and recording.private
        self.events.subscribe(self._on_event)

    @property
    def size(self) -> tuple[int, int]:
        return self._frame.size

    @property
    def position(self) -> int:
        """Which frame is showing, from 0."""
        return self._position

    @property
    def length(self) -> int:
        return len(self._stills)

    @property
    def departures(self) -> list[Played]:
        """The actions that were not the recorded ones. Later frames do not show what they would have done."""
        return [action for action in self.actions if action.same is False]

    def seek(self, position: int) -> None:
        """Show another frame."""
        if not isinstance(position, int) or not 0 <= position < self.length:
            raise BadArgument(f"The frames are numbered from 0 to {self.length - 1}, not {position!r}.")
        if (frame := self._stills[position].load()) is None:
            raise SurfaceError(
                "The trace has dropped this frame to keep to its budget. Save traces to keep them."
            )
        with self._moved:
            self._position, self._frame = position, frame
            self._moved.notify_all()

    def to_pandas(self) -> "pd.DataFrame":
        """One row per action."""
        import pandas as pd

        return pd.DataFrame(self.actions, columns=list(Played._fields))

    def _capture(self) -> Frame:
        return self._frame

    def _await_change(self, after: Frame, timeout: float) -> Frame:
        # Only the driver's waiting moves the recording on, not a cockpit's.
        while self._gate.own_cancel and self._frame.same_pixels(after):
            following = self._position + 1
            if following == self.length or self._stills[following].cause:
                break
            self.seek(following)
        with self._moved:
            changed = self._moved.wait_for(lambda: not self._frame.same_pixels(after), timeout)
            return self._frame if changed else after

    def _on_event(self, event: Event) -> None:
        if not isinstance(event, Acted):
            return
        later = range(self._position + 1, self.length)
        following = next((n for n in later if self._stills[n].cause or not self._traced), None)
        row = None if following is None else self._stills[following].cause
        # Hovering for a tooltip is part of a click, and has no frame of its own.
        if event.action == "move" and not (row and row.action == "move"):
            return
        same = _is_same(event, row) if self._traced else None
        action, point = (row.action, row.point) if row else (None, None)
        self.actions.append(Played(self._position, event.action, event.point, action, point, same))
        if same is False:
            recorded = f"{row.action} {row.target}" if row else "no more actions"
            self.events.emit(
                Notice(kind="replay", text=f"This {event.action} departs from the recording: {recorded}.")
            )
        if following is not None:
            self.seek(following)

    def _hold_press(self, cancel: Cancel, seen: FrameTest | None) -> None:
        cancel.check()

    def _send(self, event: Input) -> None:
        """A recording cannot be changed."""

    def _close(self) -> None:
        """It holds nothing but memory."""

    def __repr__(self) -> str:
        width, height = self.size
        place = f"frame {self._position + 1} of {self.length}"
        return f"<Replay {width}x{height} {place} departures={len(self.departures)}>"


def _is_same(event: Acted, row: StepEnded | None) -> bool:
    if row is None or _GESTURE_OF.get(row.action, row.action) != event.action:
        return False
    if event.point is None or event.point == row.point:
        return True
    return bool(row.matches) and row.matches[0].box.contains(event.point)
