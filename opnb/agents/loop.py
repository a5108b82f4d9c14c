"""Takes one run from turn to turn, on a thread of its own, and ends a turn that should not go on."""

import json
import logging
import threading
import time
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from opnb.agents.conversation import RECAP_SIZE
from opnb.agents.drivers.driver import Driver, DriverError, SessionLost
from opnb.agents.drivers.turn import Session, Turn, driver_notice
from opnb.agents.events import AgentStarted, Metered, Prompted, PromptKind, Said, Status
from opnb.agents.history_rows import HistoryRows
from opnb.agents.run import AgentRun, AgentStep
from opnb.agents.token_counter import Meter
from opnb.agents.tools import Ending, ToolEnded, ToolStarted
from opnb.core.errors import Error, Stopped, SurfaceClosed
from opnb.core.events import Event, Notice
from opnb.core.secrets import redact
from opnb.guards import approvals_of
from opnb.history.recorder import open_entry

if TYPE_CHECKING:
    from opnb.agents.agent import Agent

HANDOFF_SECONDS = 3600.0
"""For how long a run waits for a person to hand control back."""
LAST_WORDS_SECONDS = 30.0
"""For how long a model may talk on after it has finished, or has asked for a person."""
_REMINDER = "You have not called finish. Go on with the task, or call finish with done, failed or blocked."
_GO_ON = "Go on with the user's task. The tool calls in the record have run: do not repeat them. Look first."
_NEW_SESSIONS = 3
"""How many are tried in a row while the model gets nowhere."""
_TICK, _SAVE_INTERVAL, _ABANDON_SECONDS = 0.05, 1.0, 10.0
_EXCERPT = 300


class Conductor:
    def __init__(self, agent: "Agent", prompt: str, kind: PromptKind, *, background: bool) -> None:
        self.run = AgentRun(prompt, self._abort)
        self._agent, self._kind, self._background = agent, kind, background
        self._box, self._bot, self._conversation = agent.toolbox, agent.controller, agent.conversation
        self._meter = Meter(self._box)
        self._metered: tuple[int, int, bool] | None = None
        self._lock = threading.RLock()
        self._inbox: list[tuple[str, PromptKind]] = [(prompt, kind)]
        self._accepting = True
        self._cancelled = False
        self._begun = False
        self._turn: Turn | None = None
        self._calls: dict[str, str] = {}
        self._saved_at = 0.0
        self._early_stop: Ending | None = None
        self._history: HistoryRows | None = None
        self._subscriptions = ExitStack()
        self.run.register(self._bot.runs)

    # From any thread

    @property
    def accepting(self) -> bool:
        """Whether the run will still hear a message."""
        return self._accepting and not (self._begun and self._cut_short)

    @property
    def _cut_short(self) -> bool:
        ending = self._box.ending
        return ending is not None and not ending.own

    def tell(self, text: str, kind: PromptKind) -> bool:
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
            # Kept for `_begin`, as the run before this one may still be using the toolbox.
            self._early_stop = Ending("stopped", error.reason)
            if self._begun:
                self._box.finish(self._early_stop)
            return
        with self._lock:
            self._accepting, self._cancelled = False, True
            if self._begun and not self.run.done:
                self._box.cancel()
                self._halt("The run was cancelled.")

    # On its own thread

    def conduct(self, after: AgentRun | None) -> None:
        if after:
            after.over.wait()
        self._subscriptions.callback(self._bot.events.subscribe(self._on_event))
        outcome: tuple[Status, str]
        try:
            self._begin()
            outcome = self._converse()
        except Exception as error:
            outcome = "error", _described(error)
        try:
            self._end(*outcome)
        finally:
            self._subscriptions.close()
            self.run.over.set()

    def _begin(self) -> None:
        agent, run = self._agent, self.run
        self._conversation.catch_up()
        with self._lock:
            if self._kind == "retry":
                self._conversation.rewind()
            self._box.begin(agent.max_steps, agent.max_seconds)
            self._begun = True
            if self._early_stop:
                self._box.finish(self._early_stop)
            if self._cancelled:
                self._box.cancel()
            self._bot.events.emit(
                run.started_event(
                    AgentStarted,
                    conversation=self._conversation.id,
                    prompt=run.prompt,
                    driver=agent.driver,
                    model=agent.model,
                    effort=agent.effort,
                )
            )
            if entry := open_entry(self._bot, run.id):
                self._history = HistoryRows(entry)
                self._subscriptions.callback(self._bot.events.subscribe(self._history.on_event))
            for text, kind in self._inbox:
                self._announce(text, kind)

    def _converse(self) -> tuple[Status, str]:
        reminded = False
        while True:
            self._wait_for_person()
            with self._lock:
                if self._inbox and self.accepting:
                    self._box.reopen()
                    fresh, reminder, reminded = self._take_inbox(), "", False
                elif self._box.ending or reminded or not self._box.steps:
                    self._accepting = False
                    ending = self._box.ending
                    return (ending.status, ending.reason) if ending else ("answered", "")
                else:
                    fresh, reminder, reminded = 0, _REMINDER, True
            self._take_turn_in_any_session(fresh, reminder)

    def _take_turn_in_any_session(self, fresh: int, reminder: str) -> None:
        """If the session is lost or full, brief a new one. If that is full at once, shorten the recap."""
        failures, recap_size = 0, RECAP_SIZE
        while True:
            steps, last_message = self._box.steps, self._conversation.last_number
            try:
                self._take_turn(fresh, reminder, recap_size)
                return
            except SessionLost as error:
                failures = 1 if self._box.steps > steps + 1 else failures + 1
                if failures > _NEW_SESSIONS:
                    advice = "Shorten the prompt, or use a model with a larger context window."
                    raise DriverError(f"{error} A new session did not help. {advice}") from error
                self._bot.events.emit(driver_notice(f"{error} Going on in a new session."))
            recap_size //= 4 if failures > 1 else 1
            if self._conversation.last_number > last_message:
                fresh, reminder = 0, _GO_ON

    def _take_inbox(self) -> int:
        messages, self._inbox = self._inbox, []
        for text, kind in messages:
            self._conversation.add("user", text, kind)
        return len(messages)

    def _take_turn(self, fresh: int, reminder: str, recap_size: int) -> None:
        self._tick()
        driver, sessions = self._agent._driver, self._conversation.sessions
        session = sessions.setdefault(driver.session_key, Session())
        prompt = f"{self._conversation.briefing(session, fresh, recap_size)}\n\n{reminder}".strip()
        turn = Turn(prompt, self._box, session, self.run.id, self._bot.events.emit)
        with self._lock:
            if self._inbox or self._box.ending:
                return
            self._turn = turn
        if driver.uses_tokens:
            self._meter.begin(turn)
        reusable = False
        try:
            self._watch(turn, driver)
            # A session that was cut off before its first answer may not have been kept.
            reusable = turn.heard or session.seen > 0
        except Exception:
            # What ended the run matters more than how the driver took it.
            if not (self._inbox or self._box.ending):
                raise
        finally:
            turn.end_block()
            self._meter.end(turn)
            turn.halt()
            self._turn = None
            if turn.heard:
                session.seen = self._conversation.last_number
            if not reusable or (session.id and self._bot.surface.private):
                sessions.pop(driver.session_key, None)
            self._conversation.unsaved = True

    def _watch(self, turn: Turn, driver: Driver) -> None:
        outcome: Future[None] = Future()
        worker = threading.Thread(target=_work, args=[driver, turn, outcome], name="opnb-driver", daemon=True)
        worker.start()
        try:
            while worker.is_alive() and not turn.halted:
                worker.join(_TICK)
                self._tick()
                self._judge(turn, driver)
        finally:
            deadline = time.monotonic() + _ABANDON_SECONDS
            while (worker.is_alive() or self._calls) and time.monotonic() < deadline:
                self._halt("The turn has ended.")
                time.sleep(_TICK / 5)
        if outcome.done():
            outcome.result()

    def _judge(self, turn: Turn, driver: Driver) -> None:
        ending, patience = self._box.ending, self._agent.stall_seconds
        if turn.heard:
            turn.session.seen = self._conversation.last_number
        if ending and self._cut_short:
            self._halt(ending.reason)
        elif self._calls:
            turn.alive()
        elif ending or self._box.handoff is not None:
            if time.monotonic() - turn.called_at > LAST_WORDS_SECONDS:
                turn.halt()
        elif time.monotonic() - turn.active_at > patience:
            silence = f"The {driver.name} driver has stalled: nothing came from it for {patience:g} s."
            raise DriverError(f"{silence} Check the connection, or raise stall_seconds. {turn.trouble}")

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
        run, meter = self.run, self._meter
        run.steps, run.tokens = self._box.steps, meter.tokens
        if (now := (run.steps, run.tokens, meter.estimated)) != self._metered:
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
            turn.heard = True
            self._meter.request()
            # This is the call's own thread, before it acts: a quick model cannot slip in between ticks.
            self._enforce_tokens()
            if turn.halted:
                self._box.interrupt("The turn has ended.")
            elif self._box.ending or self._box.handoff is not None:
                turn.halt()
        elif isinstance(event, ToolEnded) and (made := self._calls.get(event.call_id)):
            self._meter.result(event.result)
            made, result = made[:_EXCERPT], event.result.text[:_EXCERPT]
            run.rows.append(AgentStep(run.seconds, "tool", made, result))
            self._conversation.add("tool", f"{made} -> {result}", event.name)
            if turn:
                turn.called_at = turn.active_at = time.monotonic()
                if self._bot.stopped or self._cut_short:
                    turn.halt()
            del self._calls[event.call_id]

    def _enforce_tokens(self) -> None:
        limit = self._agent.max_tokens
        if limit is not None and self._meter.tokens >= limit:
            self._box.finish(Ending("budget", f"The token budget of {limit:,} ran out."))
            self._halt("The token budget ran out.")


def _work(driver: Driver, turn: Turn, outcome: "Future[None]") -> None:
    try:
        driver.take(turn)
    except Exception as error:
        outcome.set_exception(error)
    else:
        outcome.set_result(None)


def _described(error: Exception) -> str:
    return str(error) if isinstance(error, Error) else f"The driver failed. {type(error).__name__}: {error}"
