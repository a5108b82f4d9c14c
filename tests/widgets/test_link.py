import threading
import time

import pytest

import opnb
from opnb.widgets import link as link_module
from opnb.widgets.link import Link, Reply
from tests.support.fake_view import FakeView, Refused
from tests.support.waiting import eventually


@pytest.fixture
def link():
    link = Link(lambda message, buffers: None)
    yield link
    link.close()


def test_nothing_is_sent_or_started_without_a_view():
    sent, threads = [], set(threading.enumerate())
    link = Link(lambda *message: sent.append(message))
    link.share("number", lambda: 1, poll=True)
    link.emit("news")
    assert not sent
    assert set(threading.enumerate()) <= threads


def test_a_request_is_answered_with_its_value_and_bytes(link):
    link.on("echo", lambda request: Reply(request["word"], [bytes(request.buffers[0]) * 2]))
    assert FakeView(link).request_bytes("echo", [b"ab"], word="hi") == ("hi", [b"abab"])


@pytest.mark.parametrize(
    ("error", "shown"), [(opnb.BadArgument("Try again."), "^Try again.$"), (KeyError("x"), "^KeyError: 'x'$")]
)
def test_a_failure_is_answered_too(link, error, shown):
    def fail(_):
        raise error

    link.on("fail", fail)
    view = FakeView(link)
    with pytest.raises(Refused, match=shown):
        view.request("fail")
    with pytest.raises(Refused, match="does not know the message 'nothing'"):
        view.request("nothing")


def test_an_error_never_shows_a_secret(link, monkeypatch):
    monkeypatch.setenv("LINK_PASSWORD", "correct horse")

    def fail(_):
        raise opnb.BadArgument(f"Cannot type {opnb.Secret('link_password').reveal()}")

    link.on("fail", fail)
    with pytest.raises(Refused, match=r"^Cannot type <link_password>$"):
        FakeView(link).request("fail")


def test_a_blocked_queue_holds_up_no_other(link):
    gate = threading.Event()
    link.on("slow", lambda _: gate.wait(60))
    link.on("steer", lambda _: "steered", queue="steering")
    link.on("stop", lambda _: "stopped", queue=None)
    view = FakeView(link)
    view.send("slow")
    assert [view.request("steer"), view.request("stop")] == ["steered", "stopped"]
    gate.set()


def test_updates_in_a_tight_loop_are_merged_and_the_last_arrives(link):
    value = 0
    link.share("value", lambda: value)
    view = FakeView(link)
    began = time.monotonic()
    for value in range(50_000):  # noqa: B007
        link.refresh("value")
    view.shared("value", lambda shared: shared == 49_999)
    assert len(view.heard("state")) <= (time.monotonic() - began) / link_module.MERGE_SECONDS + 3


def test_a_second_view_is_told_the_state_and_not_the_first_ones_answers(link):
    link.share("name", lambda: "grove")
    link.on("who", lambda request: request.view)
    first = FakeView(link)
    first.shared("name")
    second = FakeView(link)
    assert second.shared("name") == "grove"
    assert first.request("who") == first.name
    assert not second.heard("reply")


def test_one_broken_value_does_not_hide_the_rest(link):
    link.share("broken", lambda: 1 / 0)
    link.share("fine", lambda: "yes")
    view = FakeView(link)
    assert view.shared("fine") == "yes"
    assert "ZeroDivisionError" in view.heard("problem")[0][0]


def test_a_silent_view_is_forgotten_unless_a_cell_holds_up_its_messages(link, monkeypatch):
    monkeypatch.setattr(link_module, "HEARTBEAT_SECONDS", 0.01)
    monkeypatch.setattr(link_module, "VIEW_TIMEOUT", 0.05)
    monkeypatch.setattr(link, "_cell_is_running", lambda: True)
    left = []
    link.left.subscribe(left.append)
    slow, fast = FakeView(link, fast=False), FakeView(link)
    eventually(lambda: left)
    assert left == [fast.name]
    assert eventually(lambda: slow.heard("beat"))[0][0] == {"busy": True}

    monkeypatch.setattr(link, "_cell_is_running", lambda: False)
    eventually(lambda: slow.name in left)
    assert not link.has_views
