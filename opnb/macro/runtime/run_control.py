"""How other threads pause, cut short and end a run.

A run holds a surface's input in turns. A pause or a change of surface ends the turn, and the next turn
takes up the step where it was left.
"""

import threading

from opnb.core.errors import Error, Interrupted, Stopped
from opnb.core.stop import Cancel


class Suspended(Error):
    """Ends a turn. It never reaches a user."""


ENDINGS = (Stopped, Interrupted)


class RunControl:
    def __init__(self, *, paused: bool = False) -> None:
        self.paused = paused
        self.cancel = Cancel()
        self._single_step = False
        self._ending: Error | None = None
        self._changed = threading.Condition()

    def end(self, error: Error) -> None:
        with self._changed:
            self._ending = self._ending or error
            self.cancel.cancel(error)
            self._changed.notify_all()

    def pause(self) -> None:
        """Let the gesture in progress finish, then wait."""
        with self._changed:
            self.paused, self._single_step = True, False

    def cut(self) -> None:
        """End the turn now, even in the middle of a gesture."""
        with self._changed:
            self.cancel.cancel(Suspended())

    def go(self, *, single_step: bool = False) -> None:
        with self._changed:
            self.paused, self._single_step = False, single_step
            self._changed.notify_all()

    def step_ended(self) -> None:
        if self._single_step:
            self.pause()

    def check(self) -> None:
        self.cancel.check()
        if self.paused:
            raise Suspended

    def wait_while_paused(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._ending or not self.paused)

    def begin_turn(self) -> Cancel:
        """The Cancel of a new turn. While paused there is none, and it raises Suspended."""
        with self._changed:
            if self._ending:
                raise self._ending
            if self.paused:
                raise Suspended
            self.cancel = Cancel()
            return self.cancel
