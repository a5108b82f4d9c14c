"""The Recorder."""

import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from functools import partial
from typing import Self

from opnb.core.errors import BadArgument, SurfaceError
from opnb.core.events import Notice
from opnb.core.frame import Frame
from opnb.macro.model.macro import Macro
from opnb.macro.recorder.analysis import GestureAnalyzer
from opnb.macro.recorder.compose import compose
from opnb.macro.recorder.gestures import Gesture, GestureGrouper
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser
from opnb.surfaces.inputs import Input

MAX_GESTURES = 1000


class SteeringListener(ABC):
    """Groups a person's steering into gestures, and has each analysed on another thread."""

    def __init__(self, controller: Controller) -> None:
        self._controller = controller
        self._lock = threading.Lock()
        self._grouper: GestureGrouper | None = None
        self._analyses: list[Future[None]] = []
        self._warned: set[str] = set()

    @property
    def recording(self) -> bool:
        return self._grouper is not None

    @property
    def count(self) -> int:
        """How many gestures it has seen."""
        grouper = self._grouper
        return len(self._analyses) + bool(grouper and grouper.open)

    def start(self) -> Self:
        with self._lock:
            if self._grouper:
                raise BadArgument("It is recording already. Call stop() to get the result.")
            self._surface = self._controller.surface
            # Cutting and reading are slow, and must not hold up the person's input.
            self._worker = ThreadPoolExecutor(1, "opnb-recorder")
            self._analyses, self._warned = [], set()
            self._grouper = GestureGrouper(self._surface, self._analyze, self._warn)
            self._listening = ExitStack()
            self._begin()
            self._listening.callback(self._surface.steered.subscribe(self._on_steered))
            self._listening.callback(self._surface.steer_ended.subscribe(self._on_sent))
            if isinstance(browser := self._surface, Browser):
                self._listening.callback(browser.commanded.subscribe(partial(self._on_command, browser)))
        return self

    @abstractmethod
    def _begin(self) -> None: ...

    @abstractmethod
    def _analysis_of(self, gesture: Gesture) -> Callable[[], None]: ...

    def _finish(self) -> tuple[Frame | None, float]:
        """Wait for the analyses. Gives the screen at the end, and the time."""
        with self._lock:
            grouper, self._grouper = self._grouper, None
            if grouper is None:
                raise BadArgument("It is not recording. Call start() first.")
            self._listening.close()
        last, now = grouper.open, time.monotonic()
        grouper.flush()
        with self._worker:
            # The recording outlives a surface that has closed or crashed.
            frame = last.frame if last else None
            with suppress(SurfaceError):
                frame = self._surface.frame()
        for analysis in self._analyses:
            analysis.result()
        return frame, now

    def _on_steered(self, event: Input) -> None:
        with self._lock:
            if self._grouper and self._has_room():
                self._grouper.add(event, time.monotonic())

    def _on_sent(self, _: None) -> None:
        with self._lock:
            if self._grouper:
                self._grouper.sent(time.monotonic())

    def _on_command(self, browser: Browser, command: tuple[str, object]) -> None:
        (action, value), prompt = command, browser.prompt
        if action not in ("answer", "dismiss"):
            self._warn("The address bar and the tabs are not recorded. Use screen.goto(...) between macros.")
        elif prompt and prompt.kind == "file":
            self._warn("Choosing a file is not recorded. Use screen.answer(path) between macros.")
        elif prompt:
            with self._lock:
                if self._grouper and self._has_room():
                    self._grouper.reply(prompt, action == "answer", value, time.monotonic())

    def _has_room(self) -> bool:
        if full := self.count >= MAX_GESTURES:
            self._warn(f"A recording holds {MAX_GESTURES:,} gestures. Later ones are left out.")
        return not full

    def _analyze(self, gesture: Gesture) -> None:
        self._analyses.append(self._worker.submit(self._analysis_of(gesture)))

    def _warn(self, text: str) -> None:
        if text not in self._warned:
            self._warned.add(text)
            self._controller.events.emit(Notice(kind="recorder", text=text))

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {'recording' if self.recording else 'idle'}: {self.count} gestures>"


class Recorder(SteeringListener):
    """Turns a person's steering into a macro. What they click is named by the map, or else cut into it.

    >>> recorder = Recorder(bot).start()    # now play, in the cockpit
    >>> print(recorder.stop().to_python())
    """

    def stop(self, name: str = "recorded") -> Macro:
        frame, now = self._finish()
        if frame:
            self._analyzer.finish(frame, now)
        return compose(self._analyzer.actions, name)

    def _begin(self) -> None:
        self._analyzer = GestureAnalyzer(self._controller.map, self._warn)

    def _analysis_of(self, gesture: Gesture) -> Callable[[], None]:
        return partial(self._analyzer.add, gesture)
