"""The STOP key and the menu bar's STOP button, which need no widget."""

import psutil
import pytest
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView
from tests.support.lab import Notebook, Notebook7

KEY = "Control+Alt+Shift+Q"

OPEN = """\
import opnb
from opnb.macro import hold, repeat
from tests.support.painted import PaintedSurface
screen = PaintedSurface()
bot = opnb.Controller(screen)
endless = repeat(hold("w", 600), times=100)
"""
COCKPIT = OPEN + "opnb.Cockpit(bot)"

# The cell stays busy, and starts the macro again after each Resume.
BUSY = """\
import time
endings = []
while True:
    try: bot.run(endless, max_idle=None)
    except opnb.Stopped: endings.append(bot.last_run.status)
    while bot.stopped: time.sleep(0.01)"""

FRAME = """() => {
  const frame = Object.assign(document.createElement("iframe"), { id: "inner", srcdoc: "<input>" });
  frame.style = "position: fixed; inset: 50% auto auto 50%; z-index: 9999";
  document.body.append(frame);
}"""


def stops(notebook, action):
    notebook.until("not bot.stopped and screen.held")
    before = notebook.value("len(endings)")
    action()
    notebook.until(f"bot.stopped and not screen.held and endings[{before}:] == ['stopped']")


def test_the_key_stops_a_busy_cell_wherever_the_focus_is(lab):
    notebook = lab.open(COCKPIT, BUSY, "untouched")
    page, view = notebook.page, CockpitView(notebook)
    notebook.run(0)
    view.wait_for("Live")
    notebook.start(1)

    def stops_from(place):
        notebook.until("screen.held")
        place.focus()
        expect(place).to_be_focused()
        with page.expect_response("**/opnb/stop?*"):
            stops(notebook, lambda: page.keyboard.press(KEY))
        # The widget sends the key too, so Resume must queue behind it. A terminal's tab hides the button.
        view.wait_for("Stopped")
        view.root.get_by_label("Resume", exact=True).dispatch_event("click")
        view.wait_for("Running")

    stops_from(notebook.cell(2).get_by_role("textbox"))
    assert notebook.sources()[2] == "untouched"
    stops_from(view.root.locator(".opnb-keys"))

    # By keyboard, the feed leads to STOP also in AUTO, and Resume hands the focus back to it.
    view.root.locator(".opnb-keys").press("Shift+Escape")
    stops(notebook, lambda: page.keyboard.press("Enter"))
    view.button("Resume").press("Enter")
    expect(view.button("STOP")).to_be_focused()

    notebook.command("terminal:create-new")
    stops_from(page.locator(".xterm-helper-textarea"))
    expect(page.locator("#opnb-stop-bar").get_by_role("button", name="STOP")).to_be_visible()
    page.evaluate(FRAME)
    stops_from(page.frame_locator("#inner").locator("input"))

    # Where the server lacks the extension, the widget alone delivers it.
    page.route("**/opnb/stop?*", lambda route: route.abort())
    stops(notebook, lambda: page.keyboard.press(KEY))


@pytest.mark.parametrize("kind", [Notebook, Notebook7])
def test_after_a_reload_the_button_and_the_key_stop_a_busy_cell(lab, kind):
    notebook = lab.open(COCKPIT, BUSY, kind=kind)
    bar = notebook.page.locator("#opnb-stop-bar")
    notebook.run(0)
    CockpitView(notebook).wait_for("Live")
    expect(bar.get_by_role("button", name="STOP")).to_be_hidden()
    if kind is Notebook:
        notebook.command("launcher:create")
        expect(bar.get_by_role("button", name="STOP")).to_be_in_viewport()
        notebook.command("application:close")
    notebook.save()
    notebook.start(1)
    notebook.until("screen.held")

    notebook.page.reload()
    stops(notebook, bar.get_by_role("button", name="STOP").click)
    expect(bar).to_contain_text("opnb is stopped")
    bar.get_by_role("button", name="Resume").press("Enter")
    expect(bar.get_by_role("button", name="STOP")).to_be_focused()
    stops(notebook, lambda: notebook.page.keyboard.press(KEY))


def test_the_key_reaches_another_notebook_and_waits_for_a_silent_kernel(lab):
    strays = lab.server.log().count("UNKNOWN CONTROL MESSAGE")
    working, plain = lab.open(OPEN, BUSY), lab.open("1")
    bar = plain.page.locator("#opnb-stop-bar")
    working.run(0)
    working.start(1)
    working.until("screen.held")
    kernel = psutil.Process(working.value("__import__('os').getpid()"))
    expect(bar.get_by_role("button", name="STOP")).to_be_visible()

    def press_while_frozen():
        kernel.suspend()
        try:
            with plain.page.expect_response("**/opnb/stop?*"):
                plain.page.keyboard.press(KEY)
            expect(bar).to_contain_text("Stopping…")
        finally:
            kernel.resume()

    stops(working, press_while_frozen)
    expect(bar).to_contain_text("opnb is stopped")
    assert lab.server.log().count("UNKNOWN CONTROL MESSAGE") == strays

    plain.page.context.clear_cookies()
    assert plain.page.request.post(f"{lab.server.url}/opnb/resume").status == 403
    assert working.value("bot.stopped")
