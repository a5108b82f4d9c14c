"""STOP, MAN and AUTO, pausing, stepping and resuming a run, and the cursor that shows where the bot acts."""

import threading
import time

from opnb.agents.agent import Agent, agent_of
from opnb.agents.events import AgentEnded, AgentStarted
from opnb.agents.tools import ControlChanged
from opnb.core.errors import BadArgument, Failed, Stopped
from opnb.core.events import Acted, Event, RunEnded, RunPaused, RunStarted, StopChanged, SurfaceChanged
from opnb.core.signal import Signal
from opnb.macro.runtime.controller import Controller
from opnb.macro.runtime.run import Run
from opnb.surfaces.surface import Surface
from opnb.widgets.cockpit.approvals import finish_up
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.link import Link, Request


class RunControls(Panel):
    def __init__(self, link: Link, bot: Controller) -> None:
        super().__init__(link, bot)
        self.acted_at = -float("inf")
        """When a program last made a gesture, on the monotonic clock."""
        self._chosen_mode: tuple[Surface, bool] | None = None
        """The surface on which MAN or AUTO was last pressed, and whether it was MAN."""
        self._unfinished: str | None = None
        """The id of the macro run that last ended early, unless an agent or a plan had started it."""
        self.changed: Signal[None] = Signal()
        """The person gave or took the controls."""
        changed_by = StopChanged, RunStarted, RunPaused, RunEnded, SurfaceChanged, ControlChanged
        self.share("controls", self._state, *changed_by)
        # No queue: nothing may wait ahead of STOP, and the others must keep their order with it.
        link.on("controls.stop", lambda _: self._stop(), queue=None)
        link.on("controls.resume", lambda _: bot.resume(), queue=None)
        link.on("controls.mode", lambda request: self.set_manual(request["manual"]), queue=None)
        link.on("controls.pause", lambda request: self._set_paused(request["paused"]), queue=None)
        link.on("controls.resume_run", self._resume_run, queue=None)
        link.on("controls.step", lambda _: run.step() if (run := bot.active_run) else None, queue=None)

    @property
    def manual(self) -> bool:
        """Whether the person steers: while no run is moving and no agent is running, unless they chose AUTO.

        The real desktop starts in AUTO, since the notebook is often on it and would be steering itself.
        """
        return self._is_manual(self.bot.active_run, self._running_agent())

    def set_manual(self, manual: bool) -> None:
        # With a run to hand back to, the controls return by themselves when it ends.
        agent = self._running_agent()
        lasts = manual or not (agent or self.bot.active_run)
        self._chosen_mode = (self.bot.surface, manual) if lasts else None
        if manual:
            if agent and agent.handoff is None:
                agent.take_over("")
            self.bot.take_over()
        else:
            finish_up(self.bot)
            self._set_paused(False)
        self.changed.emit(None)
        self.link.refresh("controls")

    def on_event(self, event: Event) -> None:
        if isinstance(event, Acted):
            self.acted_at = time.monotonic()
            self.link.emit_latest(
                "controls.acted", {"action": event.action, "point": event.point, "end": event.end}
            )
        elif isinstance(event, AgentStarted | AgentEnded | ControlChanged):
            # An earlier press of AUTO must not keep out the person whom the agent asks for.
            if self._chosen_mode and not self._chosen_mode[1]:
                self._chosen_mode = None
            self.changed.emit(None)
        elif isinstance(event, RunStarted) and event.run_id == self._unfinished:
            self._unfinished = None
            self.link.emit_latest("controls.resumed")
        elif isinstance(event, RunEnded) and event.kind == "macro" and event.status != "done":
            parent = self.bot.runs.get(event.parent)
            self._unfinished = event.run_id if parent is None or parent.kind == "task" else None

    def _is_manual(self, run: Run | None, agent: Agent | None) -> bool:
        surface, choice = self.bot.surface, self._chosen_mode
        wanted = choice[1] if choice and choice[0] is surface else surface.remote or not surface.private
        return wanted and (run is None or run.paused) and (agent is None or agent.handoff is not None)

    def _running_agent(self) -> Agent | None:
        agent = agent_of(self.bot)
        return agent if agent and agent.active_run else None

    def _stop(self) -> None:
        self.bot.stop()
        self._chosen_mode = None
        self.link.refresh("controls")

    def _set_paused(self, paused: bool) -> None:
        if run := self.bot.active_run:
            if not paused:
                self.bot.hand_back()
            run.set_paused(paused)
        self.link.refresh("controls")

    def _resumable(self) -> Run | None:
        run, busy = self.bot.last_run, self.bot.stopped or any(self.bot.runs)
        return run if run and run.id == self._unfinished and not (busy or run.not_resumable) else None

    def _resume_run(self, request: Request) -> None:
        if not (run := self._resumable()) or run.id != request["run"]:
            raise BadArgument("This run cannot be resumed now: STOP is on, or another has started since.")

        def resume() -> None:
            try:
                run.resume()
            except (Failed, Stopped):
                pass  # The trace shows how it ended.
            except Exception as error:
                self.link.report(error)

        # A run that a cell began blocks whoever resumes it, until it ends.
        threading.Thread(target=resume, name="opnb-resume", daemon=True).start()

    def _state(self) -> object:
        # Each is read once, so that the parts agree even if it ends meanwhile.
        run, agent = self.bot.active_run, self._running_agent()
        return {
            "stopped": self.bot.stopped,
            "manual": self._is_manual(run, agent),
            "agent": agent is not None,
            "resumable": (resumable := self._resumable()) and resumable.id,
            "run": run and {"id": run.id, "name": run.name, "paused": run.paused},
        }
