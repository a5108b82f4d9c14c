import pytest

from tests.support.fake_view import FakeView, Refused
from tests.support.mock_model import MockModel, call
from tests.support.mock_realtime import MockRealtime, Turn, tone

TASK = Turn("Look around", call("run_task", task="Look around"))


@pytest.fixture
def server(monkeypatch):
    with MockRealtime(TASK, Turn(say="There.")) as server:
        for name, value in server.environment.items():
            monkeypatch.setenv(name, value)
        yield server
    assert not server.faults


def say(view, driver):
    view.request("chat.choose", driver=driver, model="", effort="")
    view.request("voice.press")
    view.request_bytes("voice.audio", [tone(0.3)])
    view.request("voice.release")


def test_the_composers_agent_does_the_task_and_only_the_speaker_hears(cockpit, view, server, monkeypatch):
    other = FakeView(cockpit.link)
    with MockModel(call("finish", status="done", summary="Seen.")) as model:
        monkeypatch.setenv("OPNB_LOCAL_URL", model.url)
        say(view, "local")
        view.until(lambda: view.heard("voice.play"))
    assert "Seen." in server.outputs[0]
    assert cockpit.agent.last_run.prompt == "Look around"
    assert not other.heard("voice.play")

    other.request("voice.press")
    with pytest.raises(Refused, match="Press Talk again"):
        view.request_bytes("voice.audio", [tone(0.1)])


def test_a_driver_that_is_not_set_up_is_shown_and_told(view, server):
    say(view, "anthropic")
    assert view.until(lambda: server.outputs)[0].startswith("Not started")
    assert "driver" in view.heard("problem")[0][0]
