"""The Agent: a model that drives a Controller through the tools."""

import copy
import threading
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, Literal
from weakref import WeakValueDictionary

from opnb.agents.conversation import Conversation
from opnb.agents.drivers import choose
from opnb.agents.drivers.scripted import Script
from opnb.agents.events import PromptKind
from opnb.agents.loop import AgentLoop
from opnb.agents.repair.repairer import Repairer
from opnb.agents.run import AgentRun
from opnb.agents.tools import Toolbox
from opnb.core.errors import BadArgument, SurfaceBusy
from opnb.core.stop import check_enclosing, stopped_error
from opnb.core.text import storable
from opnb.macro.model.macro import Macro
from opnb.macro.runtime.controller import Controller
from opnb.surfaces import lifetime

if TYPE_CHECKING:
    from pydantic_ai.models import Model

LONGEST_PROMPT = 200_000
REPAIR_BUDGETS = {"max_steps": 10, "max_tokens": 300_000, "max_seconds": 300}

_starting = threading.RLock()


def agent_of(controller: Controller) -> "Agent | None":
    """The Agent that is running on a controller, or else the last one there that is not a task's."""
    agents = controller.component(_agents)
    return started if (started := agents.get("started")) and started.active_run else agents.get("latest")


def _agents(_: Controller) -> "WeakValueDictionary[Literal['started', 'latest'], Agent]":
    """The one that last started a run, and the user's latest. A controller keeps neither alive."""
    return WeakValueDictionary()


class Agent:
    """Hands a Controller to a model, with the same map, macros and STOP.

    `driver` is a vendor's CLI on your own login ("claude", "codex" or "gemini"), an API
    ("anthropic:MODEL", "openai:MODEL" or "google:MODEL"), "local:MODEL" with the `base_url` of an
    OpenAI-compatible server, any pydantic-ai Model, or a generator function that stands in for a model.
    `sites` confines the agent to those sites.

    Each run ends at `max_steps` tool calls, `max_tokens` read and written, or `max_seconds`; None lifts
    a budget. A driver that is silent for `stall_seconds` has failed. A `conversation` name reopens that
    conversation, even after a restart. The other `options` are a Toolbox's, such as `functions`,
    `secrets` and `allow_words`.

    >>> Agent("claude", bot, macros=[chop]).run("Chop and bank logs until the bank holds 100")
    """

    _of_task = False
    """Whether a task made it, so that it is the controller's agent only while it runs."""

    def __init__(
        self,
        driver: "str | Model | Script",
        controller: Controller,
        macros: Iterable[Macro] | Mapping[str, Macro] = (),
        sites: str | Iterable[str] | None = None,
        *,
        model: str | None = None,
        effort: str | None = None,
        base_url: str | None = None,
        conversation: str | None = None,
        max_steps: int | None = 200,
        max_tokens: int | None = 5_000_000,
        max_seconds: float | None = 3600,
        stall_seconds: float = 300,
        **options: Any,
    ) -> None:
        self.max_steps, self.max_tokens, self.max_seconds = max_steps, max_tokens, max_seconds
        self.stall_seconds = stall_seconds
        self._check_budgets()
        self.use(driver, model=model, effort=effort, base_url=base_url)
        self.controller = controller
        self.toolbox = Toolbox(controller, macros, sites=sites, **options)
        self.conversation = Conversation(conversation)
        self.attended = True
        """Set it to False where nobody can take control, and the agent will be told so."""
        self._loop: AgentLoop | None = None
        if not self._of_task:
            controller.component(_agents)["latest"] = self

    @property
    def driver(self) -> str:
        return self._driver.name

    @property
    def model(self) -> str:
        return self._driver.model

    @property
    def effort(self) -> str:
        return self._driver.effort

    def use(
        self,
        driver: "str | Model | Script",
        model: str | None = None,
        effort: str | None = None,
        *,
        base_url: str | None = None,
    ) -> None:
        """Switch driver, model or effort, from the next turn on. The conversation carries over."""
        self._driver = choose(driver, model, effort, base_url)
        self.base_url = base_url

    # Running

    def run(self, prompt: str, check: bool = True) -> AgentRun:
        """Work on a prompt to its end. STOP raises Stopped, and with `check` a failure raises AgentFailed."""
        return self._launch(_checked(prompt), "prompt", background=False).wait(check=check)

    def start(self, prompt: str) -> AgentRun:
        """Like `run`, in the background. The AgentRun can be waited for or awaited."""
        return self._launch(_checked(prompt), "prompt")

    def send(self, text: str) -> AgentRun:
        """Interrupt the run and steer it, or start one. During a hand-off this is `finish_up`."""
        text, loop = _checked(text), self._loop
        if loop and loop.send(text, "steer" if self.handoff is None else "note"):
            return loop.run
        return self._launch(text, "prompt")

    def retry(self, prompt: str | None = None) -> AgentRun:
        """Start over from the last prompt, or from `prompt` in its place. The screen is not wound back."""
        if self.last_prompt is None:
            raise BadArgument("There is no prompt to retry yet. Use start() or run().")
        prompt = _checked(self.last_prompt if prompt is None else prompt)
        self.cancel()
        return self._launch(prompt, "retry")

    def cancel(self) -> None:
        """End the run. Unlike STOP, this does not latch."""
        if self._loop:
            self._loop.run.cancel()

    def reset(self) -> None:
        """End the run, and empty the conversation."""
        self.cancel()
        self.conversation.forget()
        self.conversation = Conversation(self.conversation.id)

    @property
    def last_run(self) -> AgentRun | None:
        return self._loop.run if self._loop else None

    @property
    def active_run(self) -> AgentRun | None:
        run = self.last_run
        return run if run and not run.done else None

    @property
    def last_prompt(self) -> str | None:
        if self._loop and self._loop.accepting:
            return self._loop.run.prompt
        prompt = self.conversation.last_prompt
        return prompt.text if prompt else None

    # A person's turn

    @property
    def handoff(self) -> str | None:
        """Why a person has control, while they have. The agent sees nothing meanwhile."""
        return self.toolbox.handoff

    def take_over(self, reason: str = "The user took control.") -> None:
        """Pause the run, and its time budget, until `finish_up`."""
        if not self.active_run:
            raise BadArgument("The agent is not running, so you have control already.")
        self.toolbox.take_over(reason)

    def finish_up(self, note: str = "") -> None:
        """Hand control back. Without a note, a paused macro simply carries on."""
        note, loop = _checked(note) if str(note or "").strip() else "", self._loop
        paused = self.controller.taken_over
        if self.handoff is None and not paused:
            raise BadArgument("There is nothing to hand back: the agent has not been waiting for you.")
        if (paused and not note) or not (loop and loop.send(note, "note")):
            self.toolbox.hand_back()

    # Repairing

    def repairer(self, controller: Controller) -> Repairer:
        """What `bot.run(macro, repair=agent)` calls."""
        return Repairer(controller, self.toolbox, self._start_repair)

    def _start_repair(self, toolbox: Toolbox, prompt: str) -> AgentRun:
        """With the same model, but a conversation, tools and budgets of its own."""
        agent = copy.copy(self)
        agent.controller, agent.toolbox, agent.conversation = toolbox.controller, toolbox, Conversation(None)
        agent.attended, agent._of_task, agent._loop = False, True, None
        for name, most in REPAIR_BUDGETS.items():
            setattr(agent, name, min(getattr(self, name) or most, most))
        return agent.start(prompt)

    # Inside

    def _launch(self, prompt: str, kind: PromptKind, *, background: bool = True) -> AgentRun:
        self._check_budgets()
        check_enclosing()
        if self.controller.stopped:
            raise stopped_error("STOP was pressed")
        with _starting:
            agents = self.controller.component(_agents)
            other = agents.get("started")
            before = (other and other._loop) or self._loop
            if before and before.accepting:
                raise SurfaceBusy("An agent is already running here. Steer it with send(), or cancel() it.")
            self._loop = loop = AgentLoop(self, lambda: self._driver, prompt, kind, background)
            agents["started"] = self
            if not self._of_task:
                agents["latest"] = self
        from_cell = threading.current_thread() is threading.main_thread()
        unregister = lifetime.on_rerun(loop.run.cancel) if from_cell else lambda: None

        def work() -> None:
            loop.work(after=before.run if before else None)
            unregister()

        threading.Thread(target=work, name="opnb-agent", daemon=True).start()
        return loop.run

    def _check_budgets(self) -> None:
        for name in ("max_steps", "max_tokens", "max_seconds", "stall_seconds"):
            value = getattr(self, name)
            if not ((isinstance(value, int | float) and value > 0) or (value is None and "max" in name)):
                raise BadArgument(f"{name} must be a number above 0, not {value!r}.")

    def __repr__(self) -> str:
        state = "with a person" if self.handoff is not None else "running" if self.active_run else "idle"
        driver = ":".join(filter(None, [self.driver, self.model]))
        return f"<Agent {driver} conversation={self.conversation.id!r} {state}>"


def _checked(text: str) -> str:
    if not isinstance(text, str) or not text.strip():
        raise BadArgument(f"Say what the agent should do, as text, not {text!r}.")
    if len(text) > LONGEST_PROMPT:
        raise BadArgument(f"The prompt is over the limit of {LONGEST_PROMPT:,} characters. Shorten it.")
    return storable(text).strip()
