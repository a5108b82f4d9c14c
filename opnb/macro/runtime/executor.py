"""Running an interpreter on a surface: taking turns at its input, through pauses and changes of surface."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from opnb.core.errors import SurfaceBusy
from opnb.core.events import RunPaused
from opnb.macro.runtime.engine import Interpreter
from opnb.macro.runtime.run_control import Suspended
from opnb.surfaces.surface import Surface

_BUSY_RETRY = 0.05


class Executor:
    """Used on the run's own thread. It holds the surface's input while the run is not paused."""

    def __init__(self, interpreter: Interpreter, surface: Callable[[], Surface], name: str) -> None:
        self.interpreter = interpreter
        self.is_waiting = threading.Event()
        """Set while the run is paused and has let go of the surface."""
        self._context = interpreter.context
        self._surface = surface
        self._name = name
        self._turn: ExitStack | None = None

    def begin(self) -> None:
        """Take the input, or raise SurfaceBusy. A run that starts paused takes it later."""
        if not self._context.control.paused:
            self._take_turn()

    def play(self, depth: int = 0) -> None:
        """Go on until the interpreter's stack is down to `depth`."""
        while len(self.interpreter.stack) > depth:
            try:
                if self._turn is None:
                    self._await_turn()
                self.interpreter.advance()
            except Suspended:
                self.release_turn(release=True)

    def release_turn(self, *, release: bool) -> None:
        turn, self._turn = self._turn, None
        if turn:
            with turn:
                if release:
                    self._context.frames.surface.release(by_person=False)

    def _await_turn(self) -> None:
        context = self._context
        while True:
            if context.control.paused:
                if not self.is_waiting.is_set():
                    self.is_waiting.set()
                    context.events.emit(RunPaused(run_id=context.id, paused=True))
                context.control.wait_while_paused()
            try:
                self._take_turn()
                break
            except SurfaceBusy:
                context.control.cancel.sleep(_BUSY_RETRY)

    def _take_turn(self) -> None:
        context = self._context
        cancel = context.control.begin_turn()
        if self.is_waiting.is_set():
            self.is_waiting.clear()
            context.events.emit(RunPaused(run_id=context.id, paused=False))
        surface, turn = self._surface(), ExitStack()
        turn.enter_context(surface.turn(self._name, cancel))
        self._turn = turn
        # The time budget has to cut a long gesture too, and only the Cancel reaches into one.
        context.budgets.start_clock(lambda: cancel.cancel(context.budgets.out_of_time()))
        turn.callback(context.budgets.stop_clock)
        context.move_to(surface)
        context.frames.look()
        context.note_start()
