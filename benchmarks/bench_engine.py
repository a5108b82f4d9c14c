"""What the macro engine itself costs.

- Overhead: verified clicks in Chromium, on a sprite that moves each time, with the trace on. The time
  inside the surface's calls and the map's searches is clocked; the engine's time is all the rest,
  including its checks of frames during a press.
- Waiting: the CPU time of this process, as a share of one core, while a macro waits on a still page.
- Long runs: verified clicks on a surface in memory, which leaves nothing but the engine and its searches to
  measure. The CPU time per step and the process's memory are taken over the 5,000 steps up to step
  10,000, and again up to step 100,000.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from inspect import isfunction
from typing import Any
from unittest.mock import patch
from urllib.parse import quote

import numpy as np
import psutil

import opnb
from benchmarks.measure import Figure, millis
from opnb.core.events import Event, StepEnded
from opnb.macro import changed, click, repeat, visible, wait
from opnb.surfaces.inputs import Button, Input

CLICKS = 300
WAIT_SECONDS = 5
SHORT_RUN, LONG_RUN, WINDOW = 10_000, 100_000, 5_000
RED = (220, 30, 30)

PAGE = """<body style="margin:0"><canvas id=c width=1280 height=720></canvas><script>
const pen = c.getContext("2d"); let x = 100, y = 100; window.hits = 0;
function draw() {
  pen.fillStyle = "#243"; pen.fillRect(0, 0, 1280, 720);
  for (let n = 0; n < 16; n++) {
    pen.fillStyle = `hsl(${n * 97} 80% 55%)`; pen.fillRect(x + n % 4 * 8, y + (n >> 2) * 8, 8, 8);
  }
}
c.onpointerdown = e => {
  if (Math.abs(e.offsetX - x - 16) > 16 || Math.abs(e.offsetY - y - 16) > 16) return;
  hits++; x = (x + 331) % 1200; y = (y + 173) % 650; draw();
};
draw();
</script>"""


class Stopwatch:
    """Adds up the time inside some functions, less the time in which they call back out."""

    def __init__(self) -> None:
        self.inside = 0.0
        self._counting = [False]
        self._since = 0.0

    def wrap(self, function: Callable[..., Any], counting: bool = True) -> Callable[..., Any]:
        def timed(*arguments: Any, **options: Any) -> Any:
            # A click is given the engine's test for its effect.
            arguments = tuple(self.wrap(each, False) if isfunction(each) else each for each in arguments)
            self._lap()
            self._counting.append(counting)
            try:
                return function(*arguments, **options)
            finally:
                self._lap()
                self._counting.pop()

        return timed

    def _lap(self) -> None:
        now = time.perf_counter()
        self.inside += (now - self._since) * self._counting[-1]
        self._since = now


def overhead(bot: opnb.Controller) -> Figure:
    screen, watch = bot.surface, Stopwatch()
    step = click("tile", verify=changed())
    bot.run(repeat(step, times=10))
    with ExitStack() as patches:
        for owner, name in (screen, "frame"), (screen, "next_frame"), (screen, "_click"), (opnb.Map, "find"):
            patches.enter_context(patch.object(owner, name, watch.wrap(getattr(owner, name))))
        began = time.perf_counter()
        bot.run(repeat(step, times=CLICKS))
        own = time.perf_counter() - began - watch.inside
    assert screen.evaluate("hits") == CLICKS + 10
    share = own / watch.inside
    peer = f"captures, searches and input: {millis(watch.inside / CLICKS)}"
    return Figure(
        "Engine's own time per click", millis(own / CLICKS), peer, f"{share:.1%}", "< 5%", share < 0.05
    )


def waiting(bot: opnb.Controller, capture: str) -> Figure:
    began = time.process_time()
    bot.run(wait(~visible("tile"), WAIT_SECONDS, required=False))
    share = (time.process_time() - began) / WAIT_SECONDS
    name = f"Waiting on a still screen ({capture} capture)"
    return Figure(name, f"{millis(share)} of CPU a second", "one core", f"{share:.1%}", "< 5%", share < 0.05)


class Hopper(opnb.Surface):
    """A red block that hops when it is clicked."""

    size = (320, 200)

    def __init__(self) -> None:
        super().__init__()
        self._hops = 0
        self._draw()

    def _draw(self) -> None:
        x, y = self._hops * 67 % 300, self._hops * 41 % 180
        pixels = np.zeros((200, 320, 3), np.uint8)
        pixels[y : y + 12, x : x + 12] = RED
        self._frame = opnb.Frame.adopt(pixels)

    def _capture(self) -> opnb.Frame:
        return self._frame

    def _send(self, event: Input) -> None:
        if isinstance(event, Button) and event.down:
            self._hops += 1
            self._draw()

    def _close(self) -> None:
        pass


def long_run() -> Iterator[Figure]:
    marks = {}

    def mark(event: Event) -> None:
        if isinstance(event, StepEnded) and event.number % WINDOW == 0:
            marks[event.number] = time.process_time(), psutil.Process().memory_info().rss / 2**20

    with Hopper() as screen:
        bot = opnb.Controller(screen)
        bot.map["block"] = opnb.Color(RED, RED)
        bot.events.subscribe(mark)
        run = bot.run(repeat(click("block", verify=changed()), times=LONG_RUN))
    assert len(run.trace) == LONG_RUN
    early, late = ((marks[end][0] - marks[end - WINDOW][0]) / WINDOW for end in (SHORT_RUN, LONG_RUN))
    ratio = late / early
    yield Figure(
        "Step time at 100,000 steps",
        millis(late),
        f"at 10,000: {millis(early)}",
        f"{ratio:.2f}×",
        "≤ 1.1×",
        ratio <= 1.1,
    )
    early, late = marks[SHORT_RUN][1], marks[LONG_RUN][1]
    ratio = late / early
    yield Figure(
        "Memory at 100,000 steps",
        f"{late:.0f} MB",
        f"at 10,000: {early:.0f} MB",
        f"{ratio:.2f}×",
        "≤ 1.05×",
        ratio <= 1.05,
    )


def figures() -> Iterator[Figure]:
    for capture in "auto", "cdp":
        with opnb.Browser(f"data:text/html,{quote(PAGE)}", capture=capture) as screen:
            bot = opnb.Controller(screen)
            bot.map["tile"] = opnb.Sprite.cut(screen.frame(), (100, 100, 32, 32), background="keep")
            if capture == "auto":
                yield overhead(bot)
            yield waiting(bot, capture)
    yield from long_run()
