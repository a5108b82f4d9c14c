"""The cockpit's feed and STOP, in real JupyterLab.

Feed: a 1280x720 page redraws a moving scene on every animation frame. The figure is the pictures that the
cockpit's canvas draws in a second, while a cell is busy. The peer is what a raw CDP screencast of the same
page delivers to a Playwright script that only acknowledges it, counted up to 30 a second. Then the page
stands still, and the pictures that the kernel sends are counted.

STOP: an endless macro holds a key, clicks and drags. The figure is the time from the press to the last input
that the page receives, the releases included, both read from the system's clock. It is the worst of the
rounds, which press at seeded random moments. What is pressed is the cockpit's button; then the STOP key, with
the focus in a cell's editor, the feed and a terminal; then, after a reload, the menu bar's button and the
key. The peer is an ipywidgets button, pressed one second into a cell that is busy for three.
"""

import random
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks.measure import Figure, millis
from tests.support.cockpit import COUNT_DRAWS, CockpitView
from tests.support.lab import Lab, LabServer, Notebook, drive

SECONDS = 8
ROUNDS = 10

PAGE = """<!doctype html><body style="margin:0;overflow:hidden"><canvas width="1280" height="720"></canvas>
<script>
const pen = document.querySelector("canvas").getContext("2d");
var moving = true, lastInput = 0;
for (const type of ["keydown", "keyup", "mousedown", "mouseup", "mousemove"])
  addEventListener(type, () => { lastInput = Date.now() });
(function draw(time) {
  if (moving) {
    pen.fillStyle = "#243"; pen.fillRect(0, 0, 1280, 720);
    for (let i = 0; i < 60; i++) {
      pen.fillStyle = `hsl(${i * 37} 70% 55%)`;
      pen.fillRect((i * 97 + time / 5) % 1280, (i * 53) % 680, 40, 40);
    }
  }
  requestAnimationFrame(draw);
})(0);
</script>"""

OPEN = """\
import time, ipywidgets, opnb
from opnb.macro import *
screen = opnb.Browser({url!r}, capture={capture!r})
bot = opnb.Controller(screen)
endless = repeat(hold("w", 0.3), click((200, 200)), drag((100, 100), (600, 400)), times=10**6)
cockpit = opnb.Cockpit(bot)
cockpit"""

UNTIL_FREED = "freed = False\nwhile not freed: time.sleep(0.05)"
KERNELS = {
    "kernel free": "run = bot.start(endless, max_idle=None)",
    "busy cell": "run = bot.run(endless, max_idle=None, check=False)",
    "CPU-bound cell": "run = bot.start(endless, max_idle=None)\nwhile not run.done: sum(range(1000))",
}
RESTARTING = """\
while True:
    try: bot.run(endless, max_idle=None)
    except opnb.Stopped: pass
    while bot.stopped: time.sleep(0.01)"""
ORDINARY_BUTTON = """\
heard = []
ordinary = ipywidgets.Button(description="Ordinary")
ordinary.on_click(lambda _: heard.append(time.time()))
ordinary"""

# The event's own time, which includes any wait for the page's main thread.
_NOTE_PRESSES = """for (const type of ["pointerdown", "keydown"])
  addEventListener(type, (e) => { window.pressed = Date.now() - performance.now() + e.timeStamp }, true)"""


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        page = Path(folder, "scene.html")
        page.write_text(PAGE)
        server = LabServer(Path(folder, "lab"))
        try:
            with drive(server) as lab:
                peer = _raw_screencast_rate(lab, page.as_uri())
                for capture in ("auto", "cdp"):
                    opening = OPEN.format(url=page.as_uri(), capture=capture)
                    notebook = lab.open(
                        opening, UNTIL_FREED, *KERNELS.values(), ORDINARY_BUTTON, "time.sleep(3)", RESTARTING
                    )
                    notebook.run(0)
                    notebook.page.evaluate(COUNT_DRAWS)
                    notebook.page.evaluate(_NOTE_PRESSES)
                    yield from _feed(notebook, peer)
                    if capture == "auto":
                        yield from _stop(notebook)
                    lab.close_notebooks()
        finally:
            server.close()


def _raw_screencast_rate(lab: Lab, url: str) -> float:
    page = lab.browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(url)
    cdp = page.context.new_cdp_session(page)
    arrivals = []

    def on_frame(frame: dict[str, object]) -> None:
        arrivals.append(time.monotonic())
        if not page.is_closed():
            cdp.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    cdp.on("Page.screencastFrame", on_frame)
    cdp.send("Page.startScreencast", {"format": "jpeg", "quality": 80})
    began = time.monotonic() + 1
    page.wait_for_timeout((SECONDS + 1) * 1000)
    cdp.send("Page.stopScreencast")
    page.wait_for_timeout(300)
    page.context.close()
    return sum(began <= arrival < began + SECONDS for arrival in arrivals) / SECONDS


def _feed(notebook: Notebook, peer: float) -> Iterator[Figure]:
    view, source = CockpitView(notebook), notebook.value("screen.capture")
    notebook.start(1)
    view.show()
    view.wait_for("Live")
    time.sleep(2)
    draws, began = notebook.page.evaluate("[draws, performance.now()]")
    time.sleep(SECONDS)
    later, ended = notebook.page.evaluate("[draws, performance.now()]")
    rate = (later - draws) / (ended - began) * 1000
    share = rate / min(30, peer)
    screencast = f"raw CDP screencast: {peer:.1f} fps"
    yield Figure(
        f"Feed, {source} capture", f"{rate:.1f} fps", screencast, f"{share:.0%}", "≥ 90%", share >= 0.9
    )

    notebook.value("screen.evaluate('moving = false')")
    time.sleep(1.5)
    sent = notebook.value("cockpit.feed.sent")
    time.sleep(3)
    extra = notebook.value("cockpit.feed.sent") - sent
    yield Figure(
        f"Feed of a still page, {source} capture", f"{extra} frames", "", str(extra), "0", extra == 0
    )
    notebook.value("(screen.evaluate('moving = true'), globals().update(freed=True))")
    notebook.finish(1)


def _stop(notebook: Notebook) -> Iterator[Figure]:
    view, moments = CockpitView(notebook), random.Random(1)
    peer = f"ipywidgets button in a busy cell: {millis(_ordinary_delay(notebook))}"
    for index, name in enumerate(KERNELS, start=2):
        delays = []
        for _ in range(ROUNDS):
            notebook.start(index)
            view.show()
            view.wait_for("Running")
            time.sleep(moments.uniform(0.3, 1))
            view.button("STOP").click()
            view.wait_for("Stopped")
            notebook.wait_for_kernel("idle")
            time.sleep(0.3)
            delays.append(_delay(notebook))
            view.button("Resume").click()
            view.wait_for("Live")
        yield _stop_figure(f"STOP to last input, {name}", delays, peer)

    page = notebook.page

    def measure(name: str, press: Callable[[], object]) -> Figure:
        delays = []
        for _ in range(ROUNDS):
            notebook.until("bot.active_run is not None")
            time.sleep(moments.uniform(0.3, 1))
            press()
            notebook.until("bot.stopped")
            time.sleep(0.3)
            delays.append(_delay(notebook))
            notebook.value("bot.resume()")
        return _stop_figure(f"{name} to last input, busy cell", delays, peer)

    def press_key() -> None:
        page.keyboard.press("Control+Alt+Shift+Q")

    notebook.save()
    notebook.start(4 + len(KERNELS))
    notebook.cell(1).get_by_role("textbox").focus()
    yield measure("STOP key in an editor", press_key)
    view.root.locator(".opnb-keys").focus()
    yield measure("STOP key in the feed", press_key)
    notebook.command("terminal:create-new")
    page.locator(".xterm-helper-textarea").focus()
    yield measure("STOP key in a terminal", press_key)
    page.reload()
    page.evaluate(_NOTE_PRESSES)
    button = page.locator("#opnb-stop-bar").get_by_role("button", name="STOP")
    yield measure("STOP button after a reload", button.click)
    yield measure("STOP key after a reload", press_key)


def _delay(notebook: Notebook) -> float:
    return max(0, notebook.value("screen.evaluate('lastInput')") - notebook.page.evaluate("pressed")) / 1000


def _stop_figure(name: str, delays: list[float], peer: str) -> Figure:
    worst, median = max(delays), sorted(delays)[ROUNDS // 2]
    return Figure(name, f"median {millis(median)}", peer, f"worst {millis(worst)}", "≤ 100 ms", worst <= 0.1)


def _ordinary_delay(notebook: Notebook) -> float:
    shown = 2 + len(KERNELS)
    notebook.run(shown)
    notebook.start(shown + 1)
    time.sleep(1)
    notebook.page.get_by_role("button", name="Ordinary").click()
    return notebook.until("heard")[0] - notebook.page.evaluate("pressed") / 1000
