"""The composer: prompts for the controller's agent, the choice of driver, and the token meter."""

import itertools
import os
from contextlib import suppress
from dataclasses import asdict, replace
from html import escape
from pathlib import Path
from typing import Any, NamedTuple

from IPython.core.getipython import get_ipython

from opnb.agents.agent import Agent, agent_of
from opnb.agents.conversation import Conversation
from opnb.agents.drivers import DriverError, DriverInfo, available_drivers, choose, default_driver
from opnb.agents.events import AgentEnded, AgentStarted, Metered
from opnb.agents.repair.tools import RepairToolbox
from opnb.agents.run import AgentRun
from opnb.core.errors import BadArgument, BadFile, SurfaceBusy
from opnb.core.events import Event
from opnb.core.text import counted
from opnb.macro.runtime.controller import Controller
from opnb.widgets.cockpit.markdown import to_html
from opnb.widgets.cockpit.panel import Panel
from opnb.widgets.cockpit.trace import TracePanel
from opnb.widgets.link import Link, Request

_names_in_use: set[str] = set()


class DriverChoice(NamedTuple):
    driver: str = ""
    model: str = ""
    effort: str = ""


class ChatPanel(Panel):
    def __init__(self, link: Link, bot: Controller, trace: TracePanel) -> None:
        super().__init__(link, bot)
        self._trace = trace
        self._agent: Agent | None = None
        """The one last made or started by a cell or the composer, and not by a task."""
        self._started: Agent | None = None
        self._after_task: tuple[Agent, Agent | None] | None = None
        """The agent of a task that has ended, and what `_agent` was then."""
        self._drivers: list[DriverInfo] = []
        self._pending_choice: DriverChoice | None = None
        """What the pickers say, until it has been applied to an agent."""
        self._used: Metered | None = None
        self._name = _conversation_name(bot)
        _names_in_use.add(self._name)
        self._earlier = Conversation()
        """What this cockpit's composer said before a restart, until there is an agent to carry it on."""
        # A damaged database is reported by the History panel, and again by the first prompt.
        with suppress(BadFile):
            self._earlier = Conversation(self._name)
        trace.show_conversation((self.agent.conversation if self.agent else self._earlier).messages)
        self.share("chat", self._state, AgentStarted, Metered, AgentEnded)
        self.share("drivers", self._drivers_state, AgentStarted, AgentEnded)
        link.on("chat.detect", lambda request: self.detect(afresh="afresh" in request), queue="chat")
        link.on("chat.choose", self._choose, queue="chat")
        link.on("chat.send", lambda request: self.send(request["text"]).id, queue="chat")
        link.on("chat.retry", lambda request: self.ready_agent().retry(request["text"]).id, queue="chat")
        link.on("chat.cancel", lambda _: self.agent.cancel() if self.agent else None, queue="chat")
        link.on("chat.reset", self._reset, queue="chat")

    @property
    def agent(self) -> Agent | None:
        """The one last made or started on the controller, by the composer, a cell or a task."""
        if (latest := agent_of(self.bot)) and latest._of_task:
            return latest
        if latest and latest is not self._agent:
            self._agent, self._pending_choice = latest, None
        if (after := self._after_task) and after[1] is self._agent:
            return after[0]
        return self._agent

    @property
    def choice(self) -> DriverChoice:
        agent = self.agent
        if self._pending_choice:
            return self._pending_choice
        if agent:
            return DriverChoice(agent.driver, agent.model, agent.effort)
        return DriverChoice(default_driver(self._drivers))

    @property
    def last_prompt(self) -> str:
        if agent := self.agent:
            return agent.last_prompt or ""
        return prompt.text if (prompt := self._earlier.last_prompt) else ""

    def detect(self, *, afresh: bool = False) -> object:
        if afresh or not self._drivers:
            self._drivers = available_drivers()
            self.link.refresh("drivers")
        return self._drivers_state()

    def ready_choice(self) -> DriverChoice:
        """What the pickers say, or else an error with the way to make it work."""
        if not self.agent or self._pending_choice:
            self.detect(afresh=bool(self._drivers_not_ready()))
        if self._drivers_not_ready():
            self.link.emit("chat.advise")
            raise DriverError("The agent's driver is not set up yet. The note by the composer says how.")
        return self.choice

    def ready_agent(self) -> Agent:
        if self.bot.stopped:
            raise BadArgument("STOP is on. Press Resume, and try again.")
        if (agent := self.agent) and agent.active_run:
            return agent
        for run in self.bot.runs:
            if not (run.done or run.status == "paused"):
                raise SurfaceBusy(f"“{run.name}” is running here. Wait for it or press STOP, and send again.")
        driver, model, effort = self.ready_choice()
        if agent is None:
            agent = Agent(driver, self.bot, model=model, effort=effort, conversation=self._name)
            self._agent = agent
        elif self._pending_choice:
            agent.use(driver, model, effort)
        self._pending_choice = None
        return agent

    def send(self, text: str) -> AgentRun:
        """Steer the agent's run, or start one."""
        return self.ready_agent().send(text)

    def on_event(self, event: Event) -> None:
        last = self._started
        if isinstance(event, AgentStarted):
            self._after_task = None
            self._started, self._used = self.agent, Metered(run_id=event.run_id, steps=0, tokens=0)
        elif isinstance(event, Metered):
            self._used = event
        elif isinstance(event, AgentEnded) and last and last._of_task and not last.active_run:
            # A reply belongs to the conversation that it follows in the trace, so a task's agent stays.
            self._agent, self._pending_choice = agent_of(self.bot), None
            # A repair's agent has nothing left to mend.
            self._after_task = None if isinstance(last.toolbox, RepairToolbox) else (last, self._agent)

    def close(self) -> None:
        _names_in_use.discard(self._name)
        # Only this cockpit could steer or stop a run that it began.
        if (agent := self._agent) and agent.conversation.id == self._name:
            agent.cancel()
        if (agent := self._started) and agent._of_task and (run := agent.active_run) and not run.parent:
            agent.cancel()

    def _choose(self, request: Request) -> None:
        wanted = DriverChoice(*(request[name].strip() for name in DriverChoice._fields))
        choose(*wanted, None)
        agent, self._pending_choice = self.agent, wanted
        if agent and not self._drivers_not_ready():
            agent.use(*wanted, base_url=agent.base_url if wanted.driver == agent.driver else None)
            self._pending_choice = None
        self.link.refresh("drivers")

    def _reset(self, _: Request) -> None:
        # A task's conversation is left, not emptied: it belongs to that run in the history.
        if (agent := self.agent) and agent._of_task:
            agent.cancel()
        self._started = self._after_task = None
        if agent := self._agent:
            agent.reset()
        else:
            self._earlier.forget()
            self._earlier = Conversation(self._name)
        self._used = None
        self._trace.clear()
        self.link.refresh("chat")

    def _known_drivers(self) -> list[DriverInfo]:
        """The current agent's driver counts as ready: a cell may have given it a server or a model."""
        agent = self.agent
        # On a server of its own, it may not be using the account that was found either.
        known: dict[str, Any] = {"ready": True} | ({"account": ""} if agent and agent.base_url else {})
        own = agent and agent.driver
        return [replace(each, **known) if each.name == own else each for each in self._drivers]

    def _drivers_not_ready(self) -> list[DriverInfo]:
        """The chosen driver if it is not ready, or with none chosen, all that are not."""
        chosen = self.choice.driver
        return [each for each in self._known_drivers() if not each.ready and chosen in ("", each.name)]

    def _drivers_state(self) -> object:
        return {
            "choice": self.choice._asdict(),
            "drivers": list(map(asdict, self._known_drivers())),
            "advice": _advice(self._drivers_not_ready(), [each for each in self._drivers if each.ready]),
        }

    def _state(self) -> object:
        agent, used = self.agent, self._used
        return {
            "running": bool(agent and agent.active_run),
            "of_task": bool(agent and agent._of_task),
            "last_prompt": self.last_prompt,
            "meter": agent and used and _meter(agent, used),
        }


def _advice(drivers: list[DriverInfo], ready: list[DriverInfo]) -> str:
    if len(drivers) < 2:
        return "".join(to_html(each.advice) for each in drivers)
    ways = (
        f'<details name="opnb-driver"{" open" * (each is drivers[0])}>'
        f"<summary>{escape(each.label)}</summary>{to_html(each.advice)}</details>"
        for each in drivers
    )
    if ready:
        heading = f"**No driver is chosen.** Pick {ready[0].label} to send it this screen, or set up another:"
    else:
        heading = "**No driver is set up.** Any one will do:"
    return to_html(heading) + "".join(ways)


def _meter(agent: Agent, used: Metered) -> object:
    budgets = [(used.steps, agent.max_steps, "step"), (used.tokens, agent.max_tokens, "token")]
    about = "~" if used.estimated else ""
    return {
        "text": f"{counted(used.steps, 'step')} · {about}{_rounded(used.tokens)} tokens",
        "detail": ", ".join(
            f"{spent:,} of {counted(limit, noun)}" if limit else counted(spent, noun)
            for spent, limit, noun in budgets
        ),
        "share": max((spent / limit for spent, limit, _ in budgets if limit), default=0),
    }


def _rounded(number: int) -> str:
    if number < 1000:
        return str(number)
    return f"{number / 1e3:.1f}k" if number < 999_950 else f"{number / 1e6:.2f}M"


def _conversation_name(bot: Controller) -> str:
    """The same after a restart, and different for each cockpit that is open in one notebook."""
    notebook = os.environ.get("JPY_SESSION_NAME") or (Path.cwd() if get_ipython() else Conversation().id)
    folder = bot.map.folder
    names = (f"cockpit:{notebook}:{folder.name if folder else ''}:{n}" for n in itertools.count(1))
    return next(name for name in names if name not in _names_in_use)
