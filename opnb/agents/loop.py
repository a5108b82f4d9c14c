"""The loop of one agent run: it starts the model's turns, watches them, and ends the run."""

import json
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from contextlib import ExitStack, suppress
from typing import Protocol

from opnb.agents.conversation import RECAP_SIZE, Conversation
from opnb.agents.drivers.driver import Driver, DriverError, SessionLost
from opnb.agents.drivers.turn import ModelSession, ModelTurn, driver_notice
from opnb.agents.events import AgentStarted, Metered, Prompted, PromptKind, Said, Status
from opnb.agents.history_rows import HistoryRows
from opnb.agents.run import AgentRun, AgentStep
from opnb.agents.token_counter import TokenCounter
from opnb.agents.tools import Ending, Toolbox, ToolEnded, ToolStarted
from opnb.core.errors import Error, Stopped, SurfaceClosed
from opnb.core.events import Event, Notice
from opnb.core.loops import in_thread
from opnb.core.secrets import redact
from opnb.guards import approvals_of
from opnb.history.recorder import open_entry

HANDOFF_SECONDS = 3600.0
"""For how long a run waits for a person to hand control back."""
CLOSING_SECONDS = 30.0
"""For how long a model may talk on after it has finished, or has asked for a person."""
_REMINDER = "You have not called finish. Go on with the task, or call finish with done, failed or blocked."
_GO_ON = "Go on with the user's task. The tool calls in the record have run: do not repeat them. Look first."
_CANCELLED = Ending("cancelled", "The run was cancelled.")
_NEW_SESSIONS = 3
"""How many are tried in a row while the model gets nowhere."""
_TICK, _SAVE_INTERVAL, _ABANDON_SECONDS = 0.05, 1.0, 10.0
_EXCERPT = 300


class AgentSettings(Protocol):
    """What the loop reads from its Agent. The user may change the limits and `attended` during a run."""

    toolbox: Toolbox
    conversation: Conversation
    max_steps: int | None
    max_tokens: int | None
    max_seconds: float | None
    stall_seconds: float
    attended: bool


class AgentLoop:
    def __init__(
        self,
        agent: AgentSettings,
        driver: Callable[[], Driver],
        prompt: str,
        kind: PromptKind,
        background: bool,
    ) -> None:
        self.run = AgentRun(prompt, self._abort)
        self._agent, self._driver, self._kind, self._background = agent, driver, kind, background
        self._box, self._bot, self._conversation = agent.toolbox, agent.toolbox.controller, agent.conversation
        self._tokens = TokenCounter(self._box)
        self._metered: tuple[int, int, bool] | None = None
        self._lock = threading.RLock()
        self._inbox: list[tuple[str, PromptKind]] = [(prompt, kind)]
        self._accepting = True
        self._begun = False
        self._turn: ModelTurn | None = None
        self._calls: dict[str, str] = {}
        """The tool calls in progress, in words."""
        self._saved_at = 0.0
        self._early_ending: Ending | None = None
        """A STOP or cancel, kept for `_begin`, as the run before this one may still be using the toolbox."""
        self._history: HistoryRows | None = None
        self._subscriptions = ExitStack()
        self.run.register(self._bot.runs)

    # From any thread

    @property
    def accepting(self) -> bool:
        """Whether the run still takes messages."""
        return self._accepting and not (self._begun and self._ended_from_outside)

    @property
    def _ended_from_outside(self) -> bool:
        ending = self._box.ending
        return ending is not None and not ending.own

    def send(self, text: str, kind: PromptKind) -> bool:
        """Cut the turn short, and begin the next with `text`. False if it is too late for that."""
        with self._lock:
            if not self.accepting:
                return False
            self._inbox.append((text, kind))
            self._halt("The user interrupted.")
            if self._box.handoff is not None or self._bot.taken_over:
                self._box.hand_back()
            if text and self._begun:
                self._announce(text, kind)
        return True

    def _abort(self, error: Error) -> None:
        if isinstance(error, Stopped):
            self._early_ending = Ending("stopped", error.reason)
            if self._begun:
                self._box.finish(self._early_ending)
            return
        with self._lock:
            self._accepting, self._early_ending = False, self._early_ending or _CANCELLED
            if self._begun and not self.run.done:
                self._box.cancel()
                self._halt(_CANCELLED.reason)

    # On its own thread

    def work(self, after: AgentRun | None) -> None:
        if after:
            after.over.wait()
        self._subscriptions.callback(self._bot.events.subscribe(self._on_event))
        outcome: tuple[Status, str]
        try:
            self._begin()
            outcome = self._converse()
        except Exception as error:
            foreign = f"The driver failed. {type(error).__name__}: {error}"
            outcome = "error", str(error) if isinstance(error, Error) else foreign
        try:
            self._end(*outcome)
        finally:
            self._subscriptions.close()
            self.run.over.set()

    def _begin(self) -> None:
        agent, run, driver = self._agent, self.run, self._driver()
        self._conversation.catch_up()
        with self._lock:
            if self._kind == "retry":
                self._conversation.rewind()
            self._box.begin(agent.max_steps, agent.max_seconds)
            self._begun = True
            if self._early_ending:
                self._box.finish(self._early_ending)
            about = {"driver": driver.name, "model": driver.model, "effort": driver.effort}
            started = run.started_event(
                AgentStarted, conversation=self._conversation.id, prompt=run.prompt, **about
            )
            self._bot.events.emit(started)
            if entry := open_entry(self._bot, run.id):
                self._history = HistoryRows(entry)
                self._subscriptions.callback(self._bot.events.subscribe(self._history.on_event))
            for text, kind in self._inbox:
                self._announce(text, kind)

    def _converse(self) -> tuple[Status, str]:
        """Take turns until there is an ending. A model that stops without `finish` is reminded once."""
        reminded = False
        while True:
            self._wait_for_person()
            with self._lock:
                if self._inbox and self.accepting:
                    self._box.reopen()
                    new_messages, reminder, reminded = self._take_inbox(), "", False
                elif self._box.ending or reminded or not self._box.steps:
                    self._accepting = False
                    ending = self._box.ending
                    return (ending.status, ending.reason) if ending else ("answered", "")
                else:
                    new_messages, reminder, reminded = 0, _REMINDER, True
            self._take_turn_in_any_session(new_messages, reminder)

    def _take_turn_in_any_session(self, new_messages: int, reminder: str) -> None:
        """If the session is lost or full, brief a new one. If that is full at once, shorten the recap."""
        failures, recap_size = 0, RECAP_SIZE
        while True:
            steps, last_message = self._box.steps, self._conversation.last_number
            try:
                self._take_turn(new_messages, reminder, recap_size)
                return
            except SessionLost as error:
                failures = 1 if self._box.steps > steps + 1 else failures + 1
                if failures > _NEW_SESSIONS:
                    advice = "Shorten the prompt, or use a model with a larger context window."
                    raise DriverError(f"{error} A new session did not help. {advice}") from error
                self._bot.events.emit(driver_notice(f"{error} Going on in a new session."))
            recap_size //= 4 if failures > 1 else 1
            if self._conversation.last_number > last_message:
                new_messages, reminder = 0, _GO_ON

    def _take_inbox(self) -> int:
        messages, self._inbox = self._inbox, []
        for text, kind in messages:
            self._conversation.add("user", text, kind)
        return len(messages)

    def _take_turn(self, new_messages: int, reminder: str, recap_size: int) -> None:
        self._tick()
        driver, sessions = self._driver(), self._conversation.sessions
        session = sessions.setdefault(driver.session_key, ModelSession())
        prompt = f"{self._conversation.briefing(session, new_messages, recap_size)}\n\n{reminder}".strip()
        turn = ModelTurn(prompt, self._box, session, self.run.id, self._bot.events.emit)
        with self._lock:
            if self._inbox or self._box.ending:
                return
            self._turn = turn
        if driver.uses_tokens:
            self._tokens.begin(turn)
        reusable = False
        try:
            self._watch(turn, driver)
            # A session that was cut off before its first answer may not have been kept.
            reusable = turn.answered or session.seen > 0
        except Exception:
            # What ended the run matters more than how the driver took it.
            if not (self._inbox or self._box.ending):
                raise
        finally:
            turn.end_block()
            self._tokens.end(turn)
            turn.halt()
            self._turn = None
            if turn.answered:
                session.seen = self._conversation.last_number
            if not reusable or (session.id and self._bot.surface.private):
                sessions.pop(driver.session_key, None)
            self._conversation.unsaved = True

    def _watch(self, turn: ModelTurn, driver: Driver) -> None:
        work = in_thread(lambda: driver.take(turn), "opnb-driver")
        try:
            while not (work.done() or turn.halted):
                wait([work], _TICK)
                self._tick()
                self._check_turn(turn, driver)
        finally:
            deadline = time.monotonic() + _ABANDON_SECONDS
            while (not work.done() or self._calls) and time.monotonic() < deadline:
                self._halt("The turn has ended.")
                time.sleep(_TICK / 5)
        if work.done():
            work.result()

    def _check_turn(self, turn: ModelTurn, driver: Driver) -> None:
        """Halt a turn that has outlived its run, and raise if its driver has stalled."""
        ending, limit = self._box.ending, self._agent.stall_seconds
        if turn.answered:
            turn.session.seen = self._conversation.last_number
        if ending and self._ended_from_outside:
            self._halt(ending.reason)
        elif self._calls:
            turn.alive()
        elif ending or self._box.handoff is not None:
            if time.monotonic() - turn.called_at > CLOSING_SECONDS:
                turn.halt()
        elif time.monotonic() - turn.active_at > limit:
            silence = f"The {driver.name} driver has stalled: nothing came from it for {limit:g} s."
            raise DriverError(f"{silence} Check the connection, or raise stall_seconds. {turn.last_warning}")

    def _wait_for_person(self) -> None:
        if self._box.handoff is None:
            return
        deadline = time.monotonic() + HANDOFF_SECONDS
        while (reason := self._box.handoff) is not None and not self._box.ending:
            if time.monotonic() > deadline:
                self._box.finish(Ending("blocked", f"Nobody handed control back: {reason}"))
            self._tick()
            time.sleep(_TICK)
        with self._lock:
            if not (self._inbox or self._box.ending):
                self._inbox.append(("", "note"))

    def _tick(self) -> None:
        box = self._box
        box.attended = self._agent.attended and (self._background or approvals_of(self._bot).attended)
        if self._bot.stopped:
            box.finish(Ending("stopped", "STOP was pressed"))
        if self._bot.surface.closed:
            raise SurfaceClosed("The surface was closed. Set bot.surface to another, and run again.")
        self._enforce_tokens()
        self._report_use()
        if self._conversation.unsaved and time.monotonic() - self._saved_at > _SAVE_INTERVAL:
            self._saved_at = time.monotonic()
            # The last save tries again, and reports a failure.
            with suppress(Error):
                self._conversation.save()

    def _end(self, status: Status, reason: str) -> None:
        run = self.run
        with self._lock:
            self._accepting = False
            self._take_inbox()
        self._box.end()
        if self._box.handoff is not None:
            self._box.hand_back()
        try:
            self._conversation.save()
        except Error as error:
            reason = f"{reason} The conversation was not saved: {error}"
        self._report_use()
        if self._history:
            self._history.close()
        self._bot.events.emit(run.settle(status, redact(reason).strip()))

    def _halt(self, reason: str) -> None:
        if turn := self._turn:
            turn.halt()
            self._box.interrupt(reason)

    def _announce(self, text: str, kind: PromptKind) -> None:
        self.run.rows.append(AgentStep(self.run.seconds, "user", text))
        self._bot.events.emit(Prompted(run_id=self.run.id, text=text, kind=kind))

    def _report_use(self) -> None:
        run, tokens = self.run, self._tokens
        run.steps, run.tokens = self._box.steps, tokens.tokens
        if (now := (run.steps, run.tokens, tokens.estimated)) != self._metered:
            self._metered = now
            self._bot.events.emit(Metered(run_id=run.id, steps=now[0], tokens=now[1], estimated=now[2]))

    def _on_event(self, event: Event) -> None:
        run, turn = self.run, self._turn
        if isinstance(event, Said) and event.final and event.run_id == run.id:
            run.rows.append(AgentStep(run.seconds, "thinking" if event.thinking else "assistant", event.text))
            if not event.thinking:
                run.answer = event.text
                self._conversation.add("assistant", event.text)
        elif isinstance(event, Notice) and event.kind == "driver":
            run.rows.append(AgentStep(run.seconds, "notice", event.text))
            # With no cockpit to show it, a wait would look like a hang.
            if not approvals_of(self._bot).attended:
                logging.getLogger("opnb").warning("%s", event.text)
        elif isinstance(event, ToolStarted) and turn:
            self._calls[event.call_id] = f"{event.name} {json.dumps(event.arguments, ensure_ascii=False)}"
            turn.answered = True
            self._tokens.request()
            # This is the call's own thread, before it acts: a quick model cannot slip in between ticks.
            self._enforce_tokens()
            if turn.halted:
                self._box.interrupt("The turn has ended.")
            elif self._box.ending or self._box.handoff is not None:
                turn.halt()
        elif isinstance(event, ToolEnded) and (call := self._calls.get(event.call_id)):
            self._tokens.result(event.result)
            call, result = call[:_EXCERPT], event.result.text[:_EXCERPT]
            run.rows.append(AgentStep(run.seconds, "tool", call, result))
            self._conversation.add("tool", f"{call} -> {result}", event.name)
            if turn:
                turn.called_at = turn.active_at = time.monotonic()
                if self._bot.stopped or self._ended_from_outside:
                    turn.halt()
            del self._calls[event.call_id]

    def _enforce_tokens(self) -> None:
        limit = self._agent.max_tokens
        if limit is not None and self._tokens.tokens >= limit:
            self._box.finish(Ending("budget", f"The token budget of {limit:,} ran out."))
            self._halt("The token budget ran out.")
