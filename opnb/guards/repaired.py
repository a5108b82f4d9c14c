"""Guarding one step of the user's own macro, whose target an agent has repaired."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager

from opnb.core.errors import Blocked
from opnb.core.events import Acted
from opnb.core.stop import Cancel
from opnb.guards.guard import Guard
from opnb.guards.intent import IntentTracker
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.inputs import Input


class _RiskyWordCheck:
    """Only what is clicked is judged. Where the page goes is still the user's affair."""

    guarding = False

    def __init__(self, controller: Controller, allow_words: Collection[str]) -> None:
        self._guard, self._intents = Guard(controller, None, allow_words), IntentTracker(controller.surface)

    def inspect(self, event: Acted | Input, cancel: Cancel) -> None:
        try:
            if intent := self._intents.of(event):
                self._guard.judge(intent, cancel)
        except Blocked as error:
            raise Blocked(f"An agent repaired this step, and you have not accepted that. {error}") from None


@contextmanager
def judging(controller: Controller, allow_words: Collection[str]) -> Iterator[None]:
    """The caller holds the surface's input, so no other program's input is judged with it."""
    inspectors, check = controller.surface.inspectors, _RiskyWordCheck(controller, allow_words)
    inspectors.append(check)
    try:
        yield
    finally:
        inspectors.remove(check)
