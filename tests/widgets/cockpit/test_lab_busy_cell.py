"""The route past a busy cell, on both major versions of ipykernel, and the truth told where there is none."""

import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView

IPYKERNEL_6 = Path(sys.prefix, "ipykernel6")

OPEN = """\
import itertools, time, ipykernel, numpy, opnb
from tests.support.painted import PaintedSurface
screen = PaintedSurface()
cockpit = opnb.Cockpit(screen)
cockpit"""

# It never sleeps or yields, and only STOP or the test ends it.
SPIN = """\
freed = False
for turn in itertools.count():
    screen.paint(numpy.full((200, 320, 3), turn % 256, numpy.uint8))
    if screen.stopped or freed: break"""

KERNEL = "jupyterapp.shell.currentWidget.sessionContext.session.kernel"


def frames_keep_coming(notebook, count):
    notebook.until(f"cockpit.feed.sent > {notebook.value('cockpit.feed.sent') + count}")


@pytest.mark.parametrize("major", [6, 7])
def test_feed_steering_and_stop_work_beside_a_cpu_bound_cell(lab, major):
    assert IPYKERNEL_6.is_dir(), f"Run: pip install --no-deps --target {IPYKERNEL_6} 'ipykernel>=6.29,<7'"
    lab.server.add_kernel("ipykernel6", IPYKERNEL_6)
    notebook = lab.open(OPEN, SPIN, kernel="ipykernel6" if major == 6 else "python3")
    view = CockpitView(notebook)
    notebook.run(0)
    assert notebook.value("ipykernel.version_info[0]") == major
    view.wait_for("Live")

    notebook.start(1)
    notebook.until("'turn' in globals()")
    notebook.wait_for_kernel("busy")
    notebook.page.evaluate(
        f"window.statuses = []; {KERNEL}.statusChanged.connect((_, s) => statuses.push(s))"
    )
    view.click(100, 60)
    notebook.until("[event.point for event in screen.received if hasattr(event, 'down')] == [(100, 60)] * 2")
    frames_keep_coming(notebook, 20)
    assert notebook.page.evaluate("statuses") == []

    view.button("STOP").click()
    assert notebook.finish(1) == ""
    view.wait_for("Stopped")


def test_without_a_control_channel_the_cockpit_says_that_stop_has_not_arrived(lab):
    notebook = lab.open(OPEN, SPIN)
    view = CockpitView(notebook)
    notebook.page.evaluate(f"{KERNEL}.sendControlMessage = undefined")
    notebook.run(0)
    view.wait_for("Live")

    notebook.start(1)
    note = view.root.locator(".opnb-note")
    expect(note).to_contain_text("holds the controls until the running cell ends")
    view.click(100, 60)
    view.button("STOP").click()
    frames_keep_coming(notebook, 6)
    view.wait_for("Stopping…")
    expect(note).to_contain_text("STOP has not been received")
    assert not notebook.value("screen.stopped")

    notebook.value("globals().update(freed=True)")
    view.wait_for("Stopped")
    expect(note).to_be_hidden()
    assert not notebook.value("screen.received"), "a click that could not arrive in time was delivered late"
