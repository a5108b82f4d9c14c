"""The Toolbox: every call that an agent makes comes through here, and so does every limit on it."""

import asyncio
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Self, get_args
from weakref import WeakSet

from opnb.agents.tools import catalog
from opnb.agents.tools.call import Call, Tool
from opnb.agents.tools.execution import WITH_PERSON, answer, failed, readable
from opnb.agents.tools.instructions import instructions
from opnb.agents.tools.macro_tools import Play
from opnb.agents.tools.perceive_tool import Album
from opnb.agents.tools.results import (
    ControlChanged,
    Ending,
    ToolEnded,
    ToolResult,
    ToolSpec,
    ToolStarted,
    masked,
)
from opnb.agents.tools.run_state import Shift
from opnb.agents.tools.screen_scale import MAX_EDGE, Coordinates, Lens
from opnb.core.errors import BadArgument, Error, Interrupted
from opnb.core.events import Event, Notice, RunPaused, StopChanged
from opnb.core.files import PathLike, as_path
from opnb.core.frame import Frame
from opnb.core.secrets import Secret
from opnb.core.stop import stopped_error
from opnb.guards import Guard
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.vision.map import folders

_handed_off: "WeakSet[Toolbox]" = WeakSet()


def handed_off(controller: Controller) -> "Toolbox | None":
    """The Toolbox that is waiting for a person to hand this Controller back."""
    waiting = (box for box in list(_handed_off) if box.handoff is not None)
    return next((box for box in waiting if box.controller is controller), None)


class Toolbox:
    """The tools that an agent drives a Controller with.

    `macros` and `functions` become tools of their own. `secrets` are the only ones that it may type.
    `sites` confines it, and `allow_words` are risky words that need no approval here. Screenshots are at
    most `max_edge` long, and `coordinates` are their "pixels", or "1000" for a 0-1000 grid.

    >>> with Toolbox(bot, macros=[chop]) as box:
    ...     box.call("perceive").data["counts"]
    """

    def __init__(
        self,
        controller: Controller,
        macros: Iterable[Macro] | Mapping[str, Macro] = (),
        sites: str | Iterable[str] | None = None,
        *,
        functions: Iterable[Callable[..., Any]] = (),
        secrets: Iterable[Secret | str] = (),
        allow_words: str | Iterable[str] = (),
        max_edge: int = MAX_EDGE,
        coordinates: Coordinates = "pixels",
        macro_folder: PathLike | None = None,
    ) -> None:
        if not isinstance(controller, Controller):
            raise BadArgument(
                f"The tools drive a Controller, not {controller!r}. Use opnb.Controller(screen)."
            )
        if not isinstance(max_edge, int) or max_edge < 100:
            raise BadArgument(f"max_edge is a number of pixels from 100 up, not {max_edge!r}.")
        if coordinates not in get_args(Coordinates):
            raise BadArgument(f'coordinates is "pixels" or "1000", not {coordinates!r}.')
        self.controller = controller
        self.guard = Guard(controller, sites, allow_words)
        self.max_edge, self.coordinates = max_edge, coordinates
        self.macro_folder = as_path(macro_folder or folders.working_maps().with_name("macros")).absolute()
        self.macros = catalog.named_macros(macros)
        """The user's macros, and those that the agent has saved."""
        self.secrets = catalog.fetched_secrets(secrets, self.macros.values())
        self.taught: dict[str, object] = {}
        self.saved: dict[str, bytes] = {}
        """The map's entries and the macro files as the agent left them. Once changed, they are the user's."""
        self.unfinished: dict[str, Play] = {}
        self.album = Album()
        self.last_frame: Frame | None = None
        self.last_progress: Frame | None = None
        self.handoff: str | None = None
        """Why a person has control, while they have."""
        self.attended = True
        """Whether there is a person who could take control."""
        self._own_tools = catalog.users_tools(self.macros, functions)
        self._shift = Shift()
        self._state = "new"
        self._listening = ExitStack()
        self._calls: list[Call] = []
        self._turn = threading.Lock()
        self.note = ""
        """What the person said on handing back, until the agent has been told."""

    # What a driver tells the model

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.tools.values()]

    @property
    def instructions(self) -> str:
        return instructions(self.lens, self.secrets)

    @property
    def lens(self) -> Lens:
        return Lens(self.controller.surface.size, self.max_edge, self.coordinates)

    # One run of an agent

    def begin(
        self, max_steps: int | None = None, max_seconds: float | None = None, *, lasting: bool = False
    ) -> Self:
        """Start afresh. A step is one call, and time in a person's hands does not count.

        A `lasting` run serves one task after another: only a budget or `cancel` closes it.
        """
        shift = Shift(max_steps, max_seconds, lasting, self._close)
        self.end()
        self._shift, self._state = shift, "open"
        self._listening.callback(self.controller.events.subscribe(self._on_event))
        self._sync_clock()
        return self

    def end(self) -> None:
        """End any call, refuse more until `begin`, and leave the surface to its user."""
        self._state = "closed"
        self._listening.close()
        self._shift.run_clock(False)
        self.interrupt("The run has ended.")
        if self._turn.acquire(timeout=5):
            self._turn.release()
        self.guard.close()

    def __enter__(self) -> Self:
        return self if self._state == "open" else self.begin()

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def steps(self) -> int:
        return self._shift.budget.steps

    @property
    def seconds_left(self) -> float:
        return self._shift.budget.seconds_left

    @property
    def ending(self) -> Ending | None:
        return self._shift.ending

    def finish(self, ending: Ending) -> None:
        """Note how the run ended. The first word counts."""
        self._shift.end(ending)

    def reopen(self) -> None:
        """Take back the agent's own `finish`, because the user has said more. The budgets run on."""
        if self.ending and self.ending.own:
            self._shift.ending = None

    def interrupt(self, reason: str = "The call was interrupted.") -> None:
        """End the calls in progress. A macro that is cut short can be resumed."""
        for call in self._calls[:]:
            call.end(Interrupted(reason))

    def cancel(self, reason: str = "The run was cancelled.") -> None:
        """End the calls in progress, and refuse more until `begin`."""
        self._close(Ending("cancelled", reason))

    # A person's turn

    def take_over(self, reason: str = "The user took control.") -> None:
        """Pause a macro, end any other call, and show the agent nothing until `hand_back`."""
        fresh, self.handoff = self.handoff is None, reason
        _handed_off.add(self)
        self.controller.take_over()
        for call in self._calls[:]:
            if not call.rests_with_macro:
                call.end(Interrupted(WITH_PERSON))
        self.guard.close()
        self._sync_clock()
        if fresh:
            self.controller.events.emit(ControlChanged(person=True, reason=reason))

    def hand_back(self, note: str = "") -> None:
        """Carry on. The note comes with the agent's next result."""
        held, self.handoff, self.note = self.handoff is not None, None, note
        self._shift.breaker.reset()
        self.controller.hand_back()
        self._sync_clock()
        if held:
            self.controller.events.emit(ControlChanged(person=False, reason=note))

    def ask(self, question: str) -> bool:
        """Whether the user approves. With nobody there to ask, they do not."""
        call = self._enrol()
        try:
            with call.turn():
                self.guard.ask("OK", question)
        except Error:
            return False
        finally:
            self._calls.remove(call)
        return True

    # Calling

    def call(self, name: str, arguments: Any = None) -> ToolResult:
        """Run one tool to its end. Whatever goes wrong is in the result, for the model to act on."""
        return self._serve(self._enrol(), name, arguments)

    async def acall(self, name: str, arguments: Any = None) -> ToolResult:
        """`call`, on a worker thread. Cancelling the task ends the tool."""
        call = self._enrol()
        try:
            return await asyncio.shield(asyncio.to_thread(self._serve, call, name, arguments))
        except asyncio.CancelledError:
            call.end(Interrupted("The call was cancelled."))
            raise

    def _enrol(self) -> Call:
        if self._state == "new":
            self.begin(lasting=True)
        self._calls.append(call := Call(self))
        return call

    def _serve(self, call: Call, name: str, arguments: Any) -> ToolResult:
        began, shown = time.monotonic(), readable(arguments)
        try:
            with self._turn:
                name, events = masked(name)[:100], self.controller.events
                events.emit(ToolStarted(call_id=call.id, name=name, arguments=shown or {}))
                call.surface = self.controller.surface
                if refusal := self._refusal():
                    result = failed({"error": refusal})
                else:
                    result = answer(call, self._shift, name, None if shown is None else arguments or {})
                seconds = time.monotonic() - began
                events.emit(ToolEnded(call_id=call.id, name=name, result=result, seconds=seconds))
                return result
        except KeyboardInterrupt:
            call.end(Interrupted("The cell was interrupted."))
            raise
        finally:
            self._calls.remove(call)

    def _refusal(self) -> str | None:
        if self._state != "open":
            return "The run has ended. Call no more tools."
        if self.controller.stopped:
            self.finish(Ending("stopped", "STOP was pressed"))
            return "The user has pressed STOP. Call no more tools until they tell you to go on."
        refusal = self._shift.charge_step()
        return refusal or (WITH_PERSON if self.with_person else None)

    # For the tools

    @property
    def with_person(self) -> bool:
        return self.handoff is not None or self.controller.taken_over

    @property
    def tools(self) -> dict[str, Tool]:
        return catalog.built_in(self.controller.surface) | self._own_tools

    # Inside

    def _close(self, ending: Ending) -> None:
        self.finish(ending)
        self.interrupt(ending.reason)

    def _sync_clock(self) -> None:
        self._shift.run_clock(self._state == "open" and not self.with_person)

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StopChanged) and event.stopped:
            self.finish(Ending("stopped", event.reason))
            for call in self._calls[:]:
                call.cancel.cancel(stopped_error(event.reason))
        elif isinstance(event, RunPaused):
            self._sync_clock()
        elif isinstance(event, Notice) and event.kind not in ("voice", "driver") and not self.with_person:
            self._shift.news.append(event.text)

    def __repr__(self) -> str:
        state = "with a person" if self.with_person else self.ending.status if self.ending else self._state
        return f"<Toolbox tools={len(self.specs)} steps={self.steps} {state}>"
