"""Driving an engine on a surface: taking turns at its input, through pauses and changes of surface."""

import threading
from collections.abc import Callable
from contextlib import ExitStack

from opnb.core.errors import SurfaceBusy
from opnb.core.events import RunPaused
from opnb.macro.runtime.engine import Engine
from opnb.macro.runtime.run_control import Suspended
from opnb.surfaces.surface import Surface

_BUSY_RETRY = 0.05


class Driver:
    """Used on the run's own thread. It holds the surface's input while the run is not paused."""

    def __init__(self, engine: Engine, surface: Callable[[], Surface], name: str) -> None:
        self.engine = engine
        self.parked = threading.Event()
        """Set while the run is paused and has let go of the surface."""
        self._stage = engine.stage
        self._surface = surface
        self._name = name
        self._turn: ExitStack | None = None

    def begin(self) -> None:
        """Take the input, or raise SurfaceBusy. A run that starts paused takes it later."""
        if not self._stage.reins.paused:
            self._take_turn()

    def play(self, depth: int = 0) -> None:
        """Go on until the engine's stack is down to `depth`."""
        while len(self.engine.stack) > depth:
            try:
                if self._turn is None:
                    self._await_turn()
                self.engine.advance()
            except Suspended:
                self.let_go(release=True)

    def let_go(self, *, release: bool) -> None:
        turn, self._turn = self._turn, None
        if turn:
            with turn:
                if release:
                    self._stage.eyes.surface.release(by_person=False)

    def _await_turn(self) -> None:
        stage = self._stage
        while True:
            if stage.reins.paused:
                if not self.parked.is_set():
                    self.parked.set()
                    stage.events.emit(RunPaused(run_id=stage.id, paused=True))
                stage.reins.wait_out_pause()
            try:
                self._take_turn()
                break
            except SurfaceBusy:
                stage.reins.cancel.sleep(_BUSY_RETRY)

    def _take_turn(self) -> None:
        stage = self._stage
        cancel = stage.reins.next_leg()
        if self.parked.is_set():
            self.parked.clear()
            stage.events.emit(RunPaused(run_id=stage.id, paused=False))
        surface, turn = self._surface(), ExitStack()
        turn.enter_context(surface.turn(self._name, cancel))
        self._turn = turn
        # The time budget has to cut a long gesture too, and only the Cancel reaches into one.
        stage.budgets.start_clock(lambda: cancel.cancel(stage.budgets.out_of_time()))
        turn.callback(stage.budgets.stop_clock)
        stage.move_to(surface)
        stage.eyes.look()
        stage.note_start()
