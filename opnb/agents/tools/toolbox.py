"""The Toolbox: every call that an agent makes comes through here, and so does every limit on it."""

import asyncio
import threading
import time
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack
from typing import Any, Self, get_args
from weakref import WeakSet

from opnb.agents.tools import catalog
from opnb.agents.tools.browser_tools import page_state, with_page_state
from opnb.agents.tools.call import DATA_NOTICE, Call, Data, Tool
from opnb.agents.tools.execution import RunState, execute, masked_arguments
from opnb.agents.tools.instructions import instructions
from opnb.agents.tools.results import (
    ControlChanged,
    Ending,
    ToolEnded,
    ToolResult,
    ToolSpec,
    ToolStarted,
    masked,
)
from opnb.agents.tools.screen_scale import MAX_EDGE, Coordinates, ScreenScale
from opnb.agents.tools.taught import Taught
from opnb.core.budget import Budget
from opnb.core.errors import BadArgument, Error, Interrupted
from opnb.core.events import Event, Notice, RunPaused, StopChanged
from opnb.core.files import PathLike, as_path
from opnb.core.secrets import Secret
from opnb.core.stop import stopped_error
from opnb.guards import Guard
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces.browser import Browser
from opnb.vision.map import folders

_WITH_PERSON = "The user has control, and you can neither see nor act until they hand it back. End your turn."


def handed_off(controller: Controller) -> "Toolbox | None":
    """The Toolbox that is waiting for a person to hand this Controller back."""
    return next((box for box in list(controller.component(_toolboxes)) if box.handoff is not None), None)


def _toolboxes(_: Controller) -> "WeakSet[Toolbox]":
    return WeakSet()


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
        self.handoff: str | None = None
        """Why a person has control, while they have."""
        self.attended = True
        """Whether there is a person who could take control."""
        self._own_tools = catalog.users_tools(self.macros, functions)
        self._tool_states: dict[type, Any] = {Taught: Taught()}
        self._run = RunState(Budget())
        self._state = "new"
        self._listening = ExitStack()
        self._calls: list[Call] = []
        self._one_call = threading.Lock()
        self._note = ""
        """What the person said on handing back, until the agent has been told."""

    @property
    def tools(self) -> dict[str, Tool]:
        return catalog.built_in(self.controller.surface) | self._own_tools

    @property
    def saved(self) -> Collection[str]:
        """The names of those `macros` that the agent has saved."""
        return self._tool_states[Taught].macro_files.keys()

    @property
    def specs(self) -> list[ToolSpec]:
        return [tool.spec for tool in self.tools.values()]

    @property
    def instructions(self) -> str:
        return instructions(self.scaling, self.secrets)

    @property
    def scaling(self) -> ScreenScale:
        return ScreenScale(self.controller.surface.size, self.max_edge, self.coordinates)

    # One run of an agent

    def begin(
        self, max_steps: int | None = None, max_seconds: float | None = None, *, lasting: bool = False
    ) -> Self:
        """Start afresh. A step is one call, and time in a person's hands does not count.

        A `lasting` run serves one task after another: only a budget or `cancel` closes it.
        """
        run = RunState(Budget(max_steps, max_seconds), lasting)
        self.end()
        self._run, self._state = run, "open"
        self._listening.callback(self.controller.events.subscribe(self._on_event))
        self._sync_clock()
        return self

    def end(self) -> None:
        """End any call, refuse more until `begin`, and leave the surface to its user."""
        self._state = "closed"
        self._listening.close()
        self._sync_clock()
        self.interrupt("The run has ended.")
        if self._one_call.acquire(timeout=5):
            self._one_call.release()
        self.guard.close()

    def __enter__(self) -> Self:
        return self if self._state == "open" else self.begin()

    def __exit__(self, *_: object) -> None:
        self.end()

    @property
    def steps(self) -> int:
        return self._run.budget.steps

    @property
    def seconds_left(self) -> float:
        return self._run.budget.seconds_left

    @property
    def ending(self) -> Ending | None:
        return self._run.ending

    def finish(self, ending: Ending) -> None:
        """Note how the run ended, unless that is known already."""
        self._run.end(ending)

    def reopen(self) -> None:
        """Take back the agent's own `finish`, because the user has said more. The budgets run on."""
        if self.ending and self.ending.own:
            self._run.ending = None

    def interrupt(self, reason: str = "The call was interrupted.") -> None:
        """End the calls in progress. A macro that is cut short can be resumed."""
        for call in self._calls[:]:
            call.end(Interrupted(reason))

    def cancel(self, reason: str = "The run was cancelled.") -> None:
        """End the calls in progress, and refuse more until `begin`."""
        self._close(Ending("cancelled", reason))

    # A person's turn

    @property
    def with_person(self) -> bool:
        return self.handoff is not None or self.controller.taken_over

    def take_over(self, reason: str = "The user took control.") -> None:
        """Pause a macro, end any other call, and show the agent nothing until `hand_back`."""
        fresh, self.handoff = self.handoff is None, reason
        self.controller.component(_toolboxes).add(self)
        self.controller.take_over()
        for call in self._calls[:]:
            if not call.paused_with_macro:
                call.end(Interrupted(_WITH_PERSON))
        self.guard.close()
        self._sync_clock()
        if fresh:
            self.controller.events.emit(ControlChanged(person=True, reason=reason))

    def hand_back(self, note: str = "") -> None:
        """Carry on. The note comes with the agent's next result."""
        held, self.handoff, self._note = self.handoff is not None, None, note
        self._run.repeats.clear()
        self.controller.hand_back()
        self._sync_clock()
        if held:
            self.controller.events.emit(ControlChanged(person=False, reason=note))

    def ask(self, question: str) -> bool:
        """Whether the user approves. With nobody there to ask, they do not."""
        call = self._new_call()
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
        return self._serve(self._new_call(), name, arguments)

    async def acall(self, name: str, arguments: Any = None) -> ToolResult:
        """`call`, on a worker thread. Cancelling the task ends the tool."""
        call = self._new_call()
        try:
            return await asyncio.shield(asyncio.to_thread(self._serve, call, name, arguments))
        except asyncio.CancelledError:
            call.end(Interrupted("The call was cancelled."))
            raise

    def _new_call(self) -> Call:
        if self._state == "new":
            self.begin(lasting=True)
        given = self.controller, self.guard, self.secrets, self.macros, self.macro_folder
        self._calls.append(
            call := Call(*given, self.max_edge, self.coordinates, self.attended, self._tool_states)
        )
        return call

    def _serve(self, call: Call, name: str, arguments: Any) -> ToolResult:
        began, shown = time.monotonic(), masked_arguments(arguments)
        try:
            with self._one_call:
                name, events = masked(name)[:100], self.controller.events
                events.emit(ToolStarted(call_id=call.id, name=name, arguments=shown or {}))
                call.surface = self.controller.surface
                if refusal := self._refusal():
                    result = ToolResult.of({"error": refusal})
                else:
                    data = self._answer(call, name, None if shown is None else arguments or {})
                    result = ToolResult.of(data, call.images, self.controller.surface.private)
                seconds = time.monotonic() - began
                events.emit(ToolEnded(call_id=call.id, name=name, result=result, seconds=seconds))
                return result
        except KeyboardInterrupt:
            call.end(Interrupted("The cell was interrupted."))
            raise
        finally:
            self._calls.remove(call)

    def _answer(self, call: Call, name: str, arguments: Data | None) -> Data:
        """The tool's result, with what has happened meanwhile, and without what the agent may not see."""
        run, page = self._run, page_state(call.surface) if isinstance(call.surface, Browser) else None
        data = execute(call, run, self.tools, name, arguments)
        if call.ending:
            self.finish(call.ending)
        if call.handoff is not None:
            self.take_over(call.handoff)
        if self.with_person:
            return data if name == "take_control" else {"error": _WITH_PERSON}
        data = with_page_state(call, data, page)
        if notices := run.take_notices():
            data |= {"events": notices, "note": DATA_NOTICE}
        if self._note:
            data["note_from_user"], self._note = self._note, ""
        return data | run.count_repeat(name, arguments, call.effect)

    def _refusal(self) -> str | None:
        if self._state != "open":
            return "The run has ended. Call no more tools."
        if self.controller.stopped:
            self.finish(Ending("stopped", "STOP was pressed"))
            return "The user has pressed STOP. Call no more tools until they tell you to go on."
        refusal = self._run.charge_step()
        return refusal or (_WITH_PERSON if self.with_person else None)

    # Inside

    def _close(self, ending: Ending) -> None:
        self.finish(ending)
        self.interrupt(ending.reason)

    def _sync_clock(self) -> None:
        budget = self._run.budget
        if self._state == "open" and not self.with_person:
            ending = Ending("budget", f"The time budget of {budget.max_seconds:g} s ran out.")
            budget.start_clock(lambda: self._close(ending))
        else:
            budget.stop_clock()

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StopChanged) and event.stopped:
            self.finish(Ending("stopped", event.reason))
            for call in self._calls[:]:
                call.cancel.cancel(stopped_error(event.reason))
        elif isinstance(event, RunPaused):
            self._sync_clock()
        elif isinstance(event, Notice) and event.kind not in ("voice", "driver") and not self.with_person:
            self._run.notices.append(event.text)

    def __repr__(self) -> str:
        state = "with a person" if self.with_person else self.ending.status if self.ending else self._state
        return f"<Toolbox tools={len(self.specs)} steps={self.steps} {state}>"
