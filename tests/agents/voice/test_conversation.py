"""Voice against a Realtime server and a model, both on loopback."""

import socket
import sys
import threading

import pytest

import opnb
from opnb.agents.agent import Agent
from opnb.agents.voice import Voice, VoiceError, conversation
from opnb.core.errors import NotInstalled
from opnb.core.events import Notice
from tests.support.mock_model import Call, MockModel, Reply, call, silence
from tests.support.mock_realtime import KEY, MockRealtime, Turn, tone
from tests.support.painted import PaintedSurface
from tests.support.waiting import eventually

CHOP = Turn("Chop a tree", call("run_task", task="Chop a tree"))


class Caller:
    def __init__(self, bot, model, server):
        self.bot, self.model, self.server = bot, model, server
        self.agent = Agent("local:mock", bot, base_url=model.url)
        self.voice = Voice(bot, self.agent.send)
        self.played, self.problems, self.notes = [], [], []
        self.voice.audio.subscribe(self.played.append)
        self.voice.failed.subscribe(self.problems.append)
        bot.events.subscribe(lambda event: isinstance(event, Notice) and self.notes.append(event.text))

    def say(self, *script):
        self.server.script.extend(script)
        self.voice.press()
        self.voice.hear(tone(0.3))
        self.voice.release()

    def wait_for(self, state):
        eventually(lambda: self.voice.state == state)


@pytest.fixture
def server(monkeypatch):
    with MockRealtime() as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.faults


@pytest.fixture
def caller(server):
    with PaintedSurface() as surface, MockModel() as model:
        caller = Caller(opnb.Controller(surface), model, server)
        yield caller
        caller.voice.close()
        caller.agent.cancel()
        eventually(lambda: caller.voice.ended and not caller.agent.active_run)


def test_a_failure_is_reported_as_one_and_read_out_with_no_tools(caller, server):
    caller.model.play(call("finish", status="failed", summary="No axe."))
    caller.say(CHOP, Turn(say="It has no axe."))
    eventually(lambda: caller.played)
    caller.wait_for("idle")
    assert server.utterances == [tone(0.3)]
    assert server.outputs[0].startswith("Status: failed\nNo axe.")
    assert [event["response"]["tool_choice"] for event in server.got("response.create")] == ["auto", "none"]
    assert b"".join(caller.played) == tone(0.2)
    assert caller.notes == ["You: Chop a tree", "Voice: It has no axe."]


def test_a_second_task_steers_the_run_and_the_result_is_told_once(caller, server):
    caller.model.play(silence(), call("finish", status="done", summary="Mined."))
    caller.say(CHOP)
    eventually(lambda: caller.model.requests)
    caller.say(Turn("No, mine", call("run_task", task="Mine instead")), Turn(say="Mined."))
    eventually(lambda: len(server.outputs) == 2 and caller.played)
    caller.wait_for("idle")
    assert "Mine instead" in caller.model.requests[1].text
    assert sum("Mined." in output for output in server.outputs) == 1
    assert len(server.got("response.create")) == 3


def test_small_talk_is_not_passed_to_the_agent_and_a_result_waits_for_the_turn(caller, server):
    caller.model.play(
        Reply(call("perceive"), hold=(hold := threading.Event())), call("finish", status="done")
    )
    caller.say(CHOP)
    eventually(lambda: caller.model.requests)
    caller.say(Turn("Nice weather", say="Quite."))
    eventually(lambda: caller.played)
    caller.voice.press()
    hold.set()
    eventually(lambda: server.outputs)
    assert "Nice weather" not in caller.model.requests[-1].text
    assert len(server.got("response.create")) == 2
    caller.voice.release()
    eventually(lambda: len(server.got("response.create")) == 3)


@pytest.mark.parametrize("endless", [False, True])
def test_speaking_over_a_reply_cuts_it_short(caller, server, endless):
    caller.say(Turn("Hello", say="A long story.", audio=tone(60), endless=endless))
    eventually(lambda: "Voice: A long story." in caller.notes)
    caller.voice.press()
    [cut] = eventually(lambda: server.got("conversation.item.truncate"))
    before = len(caller.played)
    assert cut["audio_end_ms"] <= len(b"".join(caller.played)) / 48 < 60_000
    assert server.got("response.cancel") or not endless
    caller.say(Turn("Be brief", say="Yes."))
    eventually(lambda: caller.played[before:])
    caller.wait_for("idle")
    assert b"".join(caller.played[before:]) == tone(0.2)
    assert not caller.problems


@pytest.mark.parametrize(
    "turn",
    [Turn("No, stop!", call("run_task", task="Carry on")), Turn("Halt, hör auf", call("stop"))],
    ids=["whatever the model does", "in other words"],
)
def test_saying_stop_is_stop(caller, server, turn):
    caller.model.play(silence())
    caller.say(CHOP)
    eventually(lambda: caller.model.requests)
    run = caller.agent.last_run
    caller.say(turn)
    eventually(lambda: run.status == "stopped" and server.outputs)
    caller.wait_for("idle")
    assert caller.bot.stopped
    assert caller.agent.last_run is run
    assert "Carry on" not in caller.model.requests[-1].text


def test_stop_silences_a_reply_and_a_spoken_task_does_not_lift_it(caller, server):
    caller.say(Turn("Hello", say="A long story.", audio=tone(60)))
    caller.wait_for("speaking")
    caller.bot.stop()
    eventually(lambda: server.got("conversation.item.truncate"))
    caller.say(CHOP)
    assert "press Resume" in eventually(lambda: server.outputs)[0]
    assert caller.bot.stopped
    assert not caller.model.requests


@pytest.mark.parametrize(
    "bad", [Call("run_task", '{"task": "Ch'), Call("run_task", "[]"), call("run_task", task=3), call("fly")]
)
def test_a_malformed_call_is_answered_and_starts_nothing(caller, server, bad):
    caller.say(Turn("Hm", bad))
    assert eventually(lambda: server.outputs)[0].startswith("Not started")
    assert caller.agent.last_run is None


def test_a_turn_too_short_for_the_api_is_dropped(caller, server):
    caller.voice.press()
    caller.voice.hear(tone(0.05))
    caller.voice.release()
    caller.say(Turn("Hello"))
    assert eventually(lambda: server.utterances) == [tone(0.3)]


def test_a_dropped_connection_is_told_and_the_task_carries_on(caller, server):
    caller.model.play(Reply(call("finish", status="done"), hold=(hold := threading.Event())))
    caller.say(CHOP)
    eventually(lambda: caller.model.requests)
    server.drop()
    assert "connection dropped" in eventually(lambda: caller.problems)[0]
    with pytest.raises(VoiceError, match="connection dropped"):
        caller.voice.hear(tone(0.1))
    hold.set()
    assert caller.agent.last_run.wait().ok


def test_a_server_that_falls_silent_is_given_up(caller, monkeypatch):
    monkeypatch.setattr(conversation, "REPLY_TIMEOUT", 0.2)
    caller.say(Turn("Hello", endless=True))
    assert "stopped answering" in eventually(lambda: caller.problems)[0]


def test_the_servers_errors_are_told_without_the_key(caller, server):
    caller.say(Turn("Hello", say="Hello."))
    eventually(lambda: caller.played)
    server.send("error", error={"code": "rate_limit_exceeded", "message": f"Slow down, {KEY}."})
    server.send("conversation.item.input_audio_transcription.failed", error={"message": "Too noisy."})
    server.send(
        "response.done", response={"status": "failed", "status_details": {"error": {"code": "quota"}}}
    )
    server.send("error", error={"code": "invalid_api_key", "message": f"Incorrect key: sk-***{KEY[-4:]}"})
    eventually(lambda: len(caller.problems) == 4)
    told = ["Slow down, <OPENAI_API_KEY>", "use the STOP button", "could not reply: quota", "refused the key"]
    assert all(part in problem for part, problem in zip(told, caller.problems, strict=True))
    assert KEY[-4:] not in "".join(caller.problems + caller.notes)


def test_a_wrong_key_is_named(caller, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-not-the-right-one")
    caller.say()
    assert "refused the key" in eventually(lambda: caller.problems)[0]


def test_an_unreachable_server_is_named(caller, monkeypatch):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("OPENAI_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}/v1")
        caller.say()
        assert "could not reach 127.0.0.1" in eventually(lambda: caller.problems)[0]


def test_a_missing_key_or_extra_comes_with_advice(caller, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    with pytest.raises(VoiceError, match=r"Set OPENAI_API_KEY.*getpass"):
        caller.voice.press()
    monkeypatch.setitem(sys.modules, "openai", None)
    with pytest.raises(NotInstalled, match=r'%pip install "openai\[realtime\]'):
        caller.voice.press()
