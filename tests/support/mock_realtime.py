"""A scripted server on loopback that speaks the OpenAI Realtime protocol.

    with MockRealtime(Turn("Chop a tree", call("run_task", task="Chop a tree")), Turn(say="Done.")) as server:
        os.environ.update(server.environment)

Each response takes the next Turn. Every client event is checked against the SDK's own models, and against
the rules for which the real API answers with an error; `faults` lists what broke one.
"""

import itertools
import json
import threading
from base64 import b64decode, b64encode
from collections import Counter, deque
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from openai.types.realtime import RealtimeClientEvent
from pydantic import TypeAdapter, ValidationError
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.support.mock_model import Call

KEY = "sk-voice-test-0123456789"
RATE = 24_000
_CLIENT_EVENT = TypeAdapter(RealtimeClientEvent)


def tone(seconds):
    """A rising note, so that no two stretches are alike."""
    time = np.arange(round(seconds * RATE)) / RATE
    return (8000 * np.sin(2 * np.pi * (200 + 10 * time) * time)).astype("<i2").tobytes()


@dataclass
class Turn:
    """`heard` is the transcript of the audio just committed. An `endless` response lasts until cancelled."""

    heard: str = ""
    call: Call | None = None
    say: str = ""
    audio: bytes = tone(0.2)
    endless: bool = False


class MockRealtime:
    def __init__(self, *script):
        self.script = deque(script)
        self.events, self.utterances, self.faults, self.sockets = [], [], [], []
        self._ids = itertools.count(1)
        self._lengths = Counter()
        self._server = serve(self._converse, "127.0.0.1", 0, process_request=self._admit)
        self.url = f"http://127.0.0.1:{self._server.socket.getsockname()[1]}/v1"
        self.environment = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY}
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def got(self, kind):
        return [event for event in list(self.events) if event["type"] == kind]

    @property
    def outputs(self):
        return [event["item"]["output"] for event in self.got("conversation.item.create")]

    def send(self, kind, **fields):
        self.sockets[-1].send(json.dumps({"type": kind, "event_id": f"event_{next(self._ids)}", **fields}))

    def drop(self):
        """Cut the connection with no closing handshake."""
        self.sockets[-1].close_socket()

    def close(self):
        self._server.shutdown()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _admit(self, socket, request):
        if not request.path.startswith("/v1/realtime?model="):
            return socket.respond(404, "")
        return None if request.headers["Authorization"] == f"Bearer {KEY}" else socket.respond(401, "")

    def _converse(self, socket):
        self.sockets.append(socket)
        self._buffer, self._response, self._calls = b"", None, set()
        with suppress(ConnectionClosed):
            self.send("session.created", session={"type": "realtime"})
            for message in socket:
                # Noted first, so that a test which has seen an answer finds its question.
                self.events.append(event := json.loads(message))
                try:
                    _CLIENT_EVENT.validate_python(event)
                    self._take(event)
                except (ValidationError, AssertionError) as error:
                    self.faults.append(f"{event['type']}: {error}")

    def _take(self, event):
        match event["type"]:
            case "session.update":
                assert event["session"]["audio"]["input"]["turn_detection"] is None
                self._transcribes = bool(event["session"]["audio"]["input"].get("transcription"))
                self.send("session.updated", session=event["session"])
            case "input_audio_buffer.append":
                self._buffer += b64decode(event["audio"])
            case "input_audio_buffer.clear":
                self._buffer = b""
            case "input_audio_buffer.commit":
                self._commit()
            case "response.create":
                assert not self._response, "a response is already active"
                self._respond(self.script.popleft() if self.script else Turn())
            case "response.cancel" if self._response:
                # What was on its way still arrives.
                self._speak(tone(0.1))
                self._finish("cancelled")
            case "response.cancel":
                self.send("error", error={"code": "response_cancel_not_active", "message": "No response."})
            case "conversation.item.truncate":
                assert event["audio_end_ms"] * RATE // 500 <= self._lengths[event["item_id"]]
            case "conversation.item.create":
                assert event["item"]["call_id"] in self._calls

    def _commit(self):
        assert len(self._buffer) >= RATE // 5, "under 100 ms of audio"
        self.utterances.append(self._buffer)
        self._buffer, item = b"", f"item_{next(self._ids)}"
        self.send("input_audio_buffer.committed", item_id=item)
        if self._transcribes and self.script:
            kind = "conversation.item.input_audio_transcription.completed"
            self.send(kind, item_id=item, content_index=0, transcript=self.script[0].heard)

    def _respond(self, turn):
        self._response = f"resp_{next(self._ids)}"
        self._place = {"response_id": self._response, "item_id": f"item_{next(self._ids)}", "output_index": 0}
        self.send("response.created", response={"id": self._response, "status": "in_progress"})
        if turn.say:
            self._speak(turn.audio)
            self.send("response.output_audio_transcript.done", **self._place, transcript=turn.say)
        if turn.call:
            self._calls.add(call := f"call_{next(self._ids)}")
            fields = {"call_id": call, "name": turn.call.name, "arguments": turn.call.arguments}
            self.send("response.function_call_arguments.done", **self._place, **fields)
        if not turn.endless:
            self._finish("completed")

    def _speak(self, audio):
        self._lengths[self._place["item_id"]] += len(audio)
        for start in range(0, len(audio), 960):
            delta = b64encode(audio[start : start + 960]).decode()
            self.send("response.output_audio.delta", **self._place, content_index=0, delta=delta)

    def _finish(self, status):
        response, self._response = self._response, None
        self.send("response.done", response={"id": response, "status": status})
