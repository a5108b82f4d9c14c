"""Which frame the studio shows: the live one, a recent one, or a still.

Views name a frame by its id, so a gesture is applied to the very pixels that it was made on, however far
the screen has moved on since.
"""

import itertools
import threading
import time
from collections import deque
from collections.abc import Callable

import cv2

from opnb.core.errors import BadArgument, Blocked, Error
from opnb.core.frame import Frame
from opnb.core.signal import Signal
from opnb.surfaces.surface import Surface

INTERVAL = 0.2
MOST_FRAMES = 150
MOST_BYTES = 64 * 2**20
_SHOWN_FRAMES_KEPT = 8
_ids = itertools.count(1)


class PickedFrame:
    """A frame with its PNG. `hint` is what to call it if it is saved in a map."""

    def __init__(self, frame: Frame, hint: str = "frame") -> None:
        self.id = next(_ids)
        self.hint = hint
        self.saved_as: str | None = None
        self.taken = time.monotonic()
        self.png = cv2.imencode(".png", cv2.cvtColor(frame.pixels, cv2.COLOR_RGB2BGR))[1].tobytes()
        self._corner = frame.crop((0, 0, 1, 1))
        """One pixel, which keeps the frame's scale and the masking of its secrets."""
        self._frame: Frame | None = frame

    @property
    def frame(self) -> Frame:
        frame = self._frame = self.decoded()
        return frame

    def decoded(self) -> Frame:
        """The frame, without keeping its pixels if they were dropped."""
        return self._frame or self._corner._with_pixels(Frame.open(self.png).pixels)

    def drop_pixels(self) -> None:
        """Keep only the PNG, which is many times smaller."""
        self._frame = None


class FramePicker:
    """Holds the frame on show. While live, a thread takes frames and keeps the recent ones for scrubbing."""

    def __init__(self, surface: Callable[[], Surface | None]) -> None:
        self.changed: Signal[None] = Signal()
        self.live = False
        self.picked: PickedFrame | None = None
        self.problem: str | None = None
        self.offered: list[PickedFrame] = []
        """Frames that a view may still ask for, however old they are."""
        self._surface = surface
        self._recent: deque[PickedFrame] = deque(maxlen=MOST_FRAMES)
        self._shown: deque[PickedFrame] = deque(maxlen=_SHOWN_FRAMES_KEPT)
        self._watchers: set[str] = set()
        self._recording = False
        self._lock = threading.RLock()

    @property
    def recent(self) -> list[PickedFrame]:
        with self._lock:
            return list(self._recent)

    def play(self) -> None:
        if self._surface() is None:
            raise BadArgument("This studio has no live screen. Open one on a Controller or a surface.")
        with self._lock:
            self.live = True
            self._start()
        self.changed.emit(None)

    def freeze(self, picked: PickedFrame) -> None:
        with self._lock:
            self.live, self.problem = False, None
            self._switch_to(picked)
        self.changed.emit(None)

    def to_show(self) -> PickedFrame | None:
        """The frame on show. `find` knows it for a while yet, even once it is no longer a recent one."""
        with self._lock:
            if self.picked and self.picked not in self._shown:
                self._shown.append(self.picked)
            return self.picked

    def find(self, id: int) -> PickedFrame:
        with self._lock:
            for picked in (*self._shown, *self._recent, *self.offered):
                if picked.id == id:
                    return picked
        raise BadArgument("That frame is too old, and has been dropped. Try again on the one now shown.")

    def watch(self, view: str, showing: bool) -> None:
        """Frames are taken only while some view is on screen."""
        with self._lock:
            (self._watchers.add if showing else self._watchers.discard)(view)
            self._start()

    def _start(self) -> None:
        if self.live and self._watchers and not self._recording:
            self._recording = True
            threading.Thread(target=self._record, name="opnb-studio", daemon=True).start()

    def _wanted(self) -> bool:
        with self._lock:
            self._recording = self.live and bool(self._watchers)
            return self._recording

    def _record(self) -> None:
        seen: tuple[Surface, Frame] | None = None
        while self._wanted():
            began, problem = time.monotonic(), None
            try:
                if surface := self._surface():
                    last = seen[1] if seen and seen[0] is surface and self._at_newest() else None
                    frame = surface.next_frame(last, INTERVAL) if last else surface.frame()
                    if frame is not last:
                        seen = surface, frame
                        self._add(PickedFrame(frame))
            except Error as error:
                seen, problem = None, str(error)
                if isinstance(error, Blocked):
                    self._forget()
            if problem != self.problem and self.live:
                self.problem = problem
                self.changed.emit(None)
            time.sleep(max(0, began + INTERVAL - time.monotonic()))

    def _at_newest(self) -> bool:
        with self._lock:
            return bool(self._recent) and self.picked is self._recent[-1]

    def _add(self, picked: PickedFrame) -> None:
        with self._lock:
            if not self.live:
                return
            self._switch_to(picked)
            self._recent.append(picked)
            while len(self._recent) > 1 and sum(len(each.png) for each in self._recent) > MOST_BYTES:
                self._recent.popleft()
        self.changed.emit(None)

    def _switch_to(self, picked: PickedFrame) -> None:
        if self.picked and self.picked is not picked and self.picked in self._recent:
            self.picked.drop_pixels()
        self.picked = picked

    def _forget(self) -> None:
        """What a desktop showed is not kept once its consent is withdrawn."""
        with self._lock:
            if self.live:
                self._recent.clear()
                self._shown.clear()
                self.picked, self.offered = None, []
