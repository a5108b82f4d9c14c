import copy
import os
import pickle
import pty
import re
import subprocess
import sys

import pytest

import opnb
from opnb.core.events import SurfaceChanged
from opnb.surfaces.desktop import check_desktop, consent
from opnb.surfaces.inputs import Typed
from tests.support.desk import consented


def assert_off(desktop):
    calls = [
        desktop.frame,
        lambda: desktop.next_preview(None, 0),
        lambda: desktop.click(200, 200),
        lambda: desktop.type("no"),
        lambda: desktop.press("n"),
        lambda: desktop.steer(Typed("no")),
        lambda: desktop.window_titles,
    ]
    for call in calls:
        with pytest.raises(opnb.Blocked, match="until a person agrees"):
            call()


def test_nothing_is_seen_or_sent_before_both_steps_or_after_withdrawing(witness, monkeypatch):
    monkeypatch.setenv("OPERATOR_REAL_OK", "1")
    with opnb.Desktop() as desktop:
        events = []
        desktop.events.subscribe(events.append)
        assert_off(desktop)
        token = desktop.request_consent()
        assert_off(desktop)
        assert events == []
        desktop.confirm_consent(token)
        assert [type(event) for event in events] == [SurfaceChanged]
        assert (desktop.consented, desktop.private, desktop.frame().size) == (True, True, (800, 600))
        desktop.key_down("shift")
        desktop.withdraw_consent()
        assert witness.awaits(1, "keyup")[0][1] == "Shift"
        assert_off(desktop)
        consented(desktop).type("yes")
        assert witness.typed("yes") == "yes"
        assert not witness.saw("down")


def test_a_token_is_good_once_briefly_and_for_one_desktop(desk, monkeypatch):
    with opnb.Desktop() as desktop, opnb.Desktop() as other:

        def refused(token):
            with pytest.raises(opnb.Blocked, match="no open request"):
                desktop.confirm_consent(token)

        refused(None)
        token = desktop.request_consent()
        refused(other.request_consent())
        refused(token)
        monkeypatch.setattr(consent, "CONFIRM_WITHIN", -1)
        refused(desktop.request_consent())
        assert not desktop.consented


def test_consent_is_not_passed_on(desktop):
    for store in (pickle.dumps, copy.copy):
        with pytest.raises(opnb.Blocked):
            store(desktop)
    with opnb.Desktop() as second:
        assert_off(second)


SCRIPT = [sys.executable, "-c", "import opnb; print(opnb.Desktop().frame())"]


@pytest.mark.parametrize(("second", "result"), [(None, "<Frame 800x600"), (b"yes", "was not allowed")])
def test_a_terminal_asks_twice(desk, second, result):
    ours, theirs = pty.openpty()

    def read_until(pattern):
        heard = b""
        while not (found := re.search(pattern, heard)):
            heard += os.read(ours, 4096)
        return found

    with subprocess.Popen(SCRIPT, stdin=theirs, stdout=theirs, stderr=theirs):
        os.close(theirs)
        read_until(rb"real pointer.*\n.*\[y/N\]")
        os.write(ours, b"y\n")
        code = read_until(rb"Type (\d+) to confirm")[1]
        os.write(ours, (second or code) + b"\n")
        assert read_until(result.encode())
    os.close(ours)


def test_piped_answers_are_not_a_person(desk):
    ran = subprocess.run(SCRIPT, input="y\nyes\n", capture_output=True, text=True)
    assert "until a person agrees" in ran.stderr


@pytest.mark.parametrize(
    ("name", "value"), [("WAYLAND_DISPLAY", "wayland-9"), ("XDG_SESSION_TYPE", "wayland")]
)
def test_wayland_is_refused_with_the_way_out(desk, monkeypatch, name, value):
    monkeypatch.setenv(name, value)
    with pytest.raises(opnb.SurfaceError, match=r"Wayland.*X11 session.*Sandbox"):
        opnb.Desktop()


def test_no_display_is_explained(desk, monkeypatch):
    check_desktop()
    desk.xvfb.close()
    with pytest.raises(opnb.SurfaceError, match="cannot be opened"):
        check_desktop()
    monkeypatch.delenv("DISPLAY")
    with pytest.raises(opnb.SurfaceError, match="DISPLAY is not set"):
        check_desktop()
