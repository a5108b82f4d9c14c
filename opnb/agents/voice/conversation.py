"""One push-to-talk conversation.

Its state belongs to one thread, which takes jobs in order from the microphone, the server and the agent. So
no public method blocks. Only STOP skips that queue.
"""

import json
import logging
import queue
import threading
import time
from base64 import b64decode, b64encode
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Literal

from opnb.agents.run import AgentRun
from opnb.agents.voice.connection import BAD_KEY, DROPPED, RealtimeSocket, VoiceError, check_setup
from opnb.agents.voice.speaker import BYTES_A_SECOND, TICK, Speaker
from opnb.agents.voice.stop_word import says_stop
from opnb.core.errors import Error
from opnb.core.events import Event, Notice, StopChanged
from opnb.core.secrets import redact
from opnb.core.signal import Signal
from opnb.macro.runtime.controller import Controller

State = Literal["idle", "listening", "thinking", "working", "speaking"]

REPLY_TIMEOUT = 30.0
"""The seconds of silence after which a server that owes a reply is given up."""
_SHORTEST_TURN = BYTES_A_SECOND // 5
_LONGEST_RESULT = 4000
_RESPONSE_EVENT_ID = "opnb-response"

_log = logging.getLogger("opnb")


class Voice:
    """Speech in, speech out. `hand_over` gives a task to an agent, as `Agent.send` does.

    It connects at the first audio. Once it has `ended`, make another.
    """

    def __init__(self, controller: Controller, hand_over: Callable[[str], AgentRun]) -> None:
        self.audio: Signal[bytes] = Signal()
        """Speech to play after what came before."""
        self.hushed: Signal[None] = Signal()
        """Drop whatever has not been played."""
        self.changed: Signal[State] = Signal()
        self.failed: Signal[str] = Signal()
        self.state: State = "idle"
        self.ended: str | None = None
        """Why the conversation is over."""
        self._bot, self._hand_over = controller, hand_over
        self._connection: RealtimeSocket | None = None
        self._speaker = Speaker(self.audio.emit)
        self._turn_bytes: int | None = None
        """The bytes of the turn being spoken, while the button is down."""
        self._pending_choice: Literal["auto", "none"] | None = None
        """The `tool_choice` of a response that will be asked for once nobody is speaking."""
        self._responding = self._interrupted = False
        self._deadline = 0.0
        self._calls: set[str] = set()
        self._reported_run = ""
        self._jobs: queue.SimpleQueue[Callable[[], object]] = queue.SimpleQueue()
        self._unsubscribe = controller.events.subscribe(self._on_event)
        _spawn(self._work)

    def press(self) -> None:
        """Begin a turn, cutting short any reply. Raises if the extra or the key is missing."""
        check_setup()
        self._jobs.put(self._begin_turn)

    def hear(self, audio: bytes) -> None:
        if self.ended:
            raise VoiceError(self.ended)
        self._jobs.put(partial(self._append, audio))

    def release(self) -> None:
        self._jobs.put(self._end_turn)

    def close(self) -> None:
        """Hang up. A task that was handed over carries on."""
        self._jobs.put(partial(self._end, "The voice conversation was closed.", quietly=True))

    def __repr__(self) -> str:
        return f"<Voice {'ended' if self.ended else self.state}>"

    def _work(self) -> None:
        while not self.ended:
            try:
                with suppress(queue.Empty):
                    self._jobs.get(timeout=None if self.state == "idle" else TICK)()
                if not self.ended:
                    self._advance(time.monotonic())
            except Exception as error:
                self._end(_explain(error))
        self._unsubscribe()
        if self._connection:
            self._connection.close()

    def _advance(self, now: float) -> None:
        self._speaker.tick(now)
        if self._responding and now > self._deadline:
            raise VoiceError("The voice model stopped answering. Press Talk to connect again.")
        # The API allows one response at a time, and none should talk over the user.
        if self._pending_choice and not self._responding and self._turn_bytes is None:
            self._send(
                "response.create", event_id=_RESPONSE_EVENT_ID, response={"tool_choice": self._pending_choice}
            )
            self._pending_choice, self._responding, self._interrupted = None, True, False
            self._deadline = now + REPLY_TIMEOUT
        if self._turn_bytes is not None:
            self._show("listening")
        elif self._speaker.speaking(now):
            self._show("speaking")
        else:
            self._show("thinking" if self._responding else "working" if self._calls else "idle")

    def _show(self, state: State) -> None:
        if state != self.state:
            self.state = state
            self.changed.emit(state)

    def _end(self, reason: str, *, quietly: bool = False) -> None:
        self.ended = redact(reason)
        self.hushed.emit(None)
        self._show("idle")
        if not quietly:
            self._warn(reason)

    def _send(self, kind: str, **fields: object) -> None:
        if self._connection is None:
            self._connection = RealtimeSocket()
            _spawn(partial(self._read, self._connection))
        self._connection.send(kind, **fields)

    def _note(self, text: str) -> None:
        self._bot.events.emit(Notice(kind="voice", text=redact(text)))

    def _warn(self, text: str) -> None:
        self._note(text)
        self.failed.emit(redact(text))

    # The user

    def _begin_turn(self) -> None:
        self._interrupt()
        if self._turn_bytes:
            self._send("input_audio_buffer.clear")
        self._turn_bytes = 0

    def _append(self, audio: bytes) -> None:
        if self._turn_bytes is not None and audio:
            self._turn_bytes += len(audio)
            self._send("input_audio_buffer.append", audio=b64encode(audio).decode())

    def _end_turn(self) -> None:
        length, self._turn_bytes = self._turn_bytes or 0, None
        if length >= _SHORTEST_TURN:
            self._send("input_audio_buffer.commit")
            self._pending_choice = "auto"
        elif length:
            self._send("input_audio_buffer.clear")

    def _interrupt(self) -> None:
        self.hushed.emit(None)
        if self._responding and not self._interrupted:
            self._interrupted = True
            self._send("response.cancel")
        # Otherwise the model would believe that the user had heard it all.
        for item, heard in self._speaker.hush(time.monotonic()).items():
            self._send("conversation.item.truncate", item_id=item, content_index=0, audio_end_ms=heard)

    def _stop(self) -> None:
        self._bot.stop('You said "stop"')

    def _on_event(self, event: Event) -> None:
        if isinstance(event, StopChanged) and event.stopped:
            self._jobs.put(self._fall_silent)

    def _fall_silent(self) -> None:
        self._pending_choice = None
        self._interrupt()

    # The server

    def _read(self, connection: RealtimeSocket) -> None:
        reason = DROPPED
        try:
            for event in connection:
                if event["type"] == "conversation.item.input_audio_transcription.completed":
                    self._transcribed(event["transcript"].strip())
                self._jobs.put(partial(self._on_server, event))
        except Exception as error:
            reason = _explain(error)
        self._jobs.put(partial(self._end, reason))

    def _transcribed(self, words: str) -> None:
        if words:
            self._note(f"You: {words}")
        if says_stop(words):
            self._stop()

    def _on_server(self, event: dict[str, Any]) -> None:
        self._deadline = time.monotonic() + REPLY_TIMEOUT
        match event["type"]:
            case "response.output_audio.delta" if not self._interrupted:
                self._speaker.add(event["item_id"], b64decode(event["delta"]))
            case "response.output_audio_transcript.done" if event["transcript"]:
                self._note(f"Voice{' (interrupted)' if self._interrupted else ''}: {event['transcript']}")
            case "response.function_call_arguments.done":
                self._called(event["call_id"], event["name"], event["arguments"])
            case "response.done":
                self._responding = False
                if event["response"].get("status") == "failed":
                    error = (event["response"].get("status_details") or {}).get("error") or {}
                    self._warn(f"The voice model could not reply: {_describe(error)}")
            case "conversation.item.input_audio_transcription.failed":
                self._warn(
                    f'Your words were not transcribed, so a spoken "stop" may be missed; use the STOP '
                    f"button. {_describe(event['error'])}"
                )
            case "error":
                self._refused(event["error"])

    def _refused(self, error: dict[str, Any]) -> None:
        code = error.get("code")
        if code == "invalid_api_key":
            # The server's own message quotes a part of the key.
            self._end(BAD_KEY)
        elif code == "session_expired":
            self._end(DROPPED, quietly=self.state == "idle")
        elif code != "response_cancel_not_active":  # That only means the reply had just ended by itself.
            self._responding &= error.get("event_id") != _RESPONSE_EVENT_ID
            self._warn(f"The Realtime API reported: {_describe(error)}")

    # The agent

    def _called(self, call: str, name: str, arguments: str) -> None:
        task = _task_in(arguments)
        if name == "stop":
            self._stop()
            self._answer(call, "Everything is stopped.", aloud=False)
        elif self._interrupted:
            self._answer(call, "Not started: the user interrupted.", aloud=False)
        elif name != "run_task" or not task:
            self._answer(call, "Not started: call run_task with the task as text. Ask the user to repeat it.")
        elif self._bot.stopped:
            self._answer(call, "Not started: STOP is on. The user must press Resume first.")
        else:
            self._calls.add(call)
            _spawn(partial(self._run_task, call, task))

    def _run_task(self, call: str, task: str) -> None:
        try:
            run = self._hand_over(task)
            run.over.wait()
        except Exception as error:
            self._warn(problem := _explain(error))
            self._jobs.put(partial(self._answer, call, f"Not started: {problem}"))
        else:
            self._jobs.put(partial(self._report, call, run))

    def _report(self, call: str, run: AgentRun) -> None:
        # Calls that steered one run all end with it, and its result is told once.
        first, self._reported_run = run.id != self._reported_run, run.id
        result = f"Status: {run.status}\n{run.reason}\n{run.answer}" if first else "Part of the same task."
        self._answer(call, result, aloud=first and run.status not in ("stopped", "cancelled"))

    def _answer(self, call: str, text: str, *, aloud: bool = True) -> None:
        self._calls.discard(call)
        output = redact(text).strip()[:_LONGEST_RESULT]
        self._send(
            "conversation.item.create",
            item={"type": "function_call_output", "call_id": call, "output": output},
        )
        if aloud:
            # A result can quote a page, so the response that reads it out is given no tools.
            self._pending_choice = self._pending_choice or "none"


def _task_in(arguments: str) -> str:
    with suppress(ValueError):
        match json.loads(arguments):
            case {"task": str(task)}:
                return task.strip()
    return ""


def _describe(error: dict[str, Any]) -> str:
    return str(error.get("message") or error.get("code") or "no reason was given.")


def _explain(error: Exception) -> str:
    if isinstance(error, Error):
        return str(error)
    _log.error("Voice failed", exc_info=error)
    return f"Voice failed with {type(error).__name__}: {error}"


def _spawn(job: Callable[[], object]) -> None:
    threading.Thread(target=job, name="opnb-voice", daemon=True).start()
