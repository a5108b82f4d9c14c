"""A verified click and the feed, on a sandbox's 1280x720 display.

Click: a Tk program shows a 32 px sprite over a meadow, and moves it when it is hit. opnb runs
`click("target", verify=changed())`. The peer is PyAutoGUI on the same display, in the same run:
`locateOnScreen` and `click`, with no pause, its OpenCV matcher and its quickest screenshot (Pillow's, in
process). It verifies nothing. Both figures are the time per hit that the program itself reported, over
alternating batches.

Feed: the sprite moves about 60 times a second. The figure is the pictures that a cockpit's canvas draws in
a second, in real JupyterLab.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import opnb
from benchmarks.measure import Figure, speedup
from opnb.macro import changed, click, repeat
from tests.support import scenes
from tests.support.cockpit import CockpitView
from tests.support.lab import LabServer, drive

BATCHES, CLICKS = 5, 20
SECONDS = 8

PEER = """
import sys, time, pyautogui, pyscreeze
from PIL import Image
pyautogui.PAUSE, pyautogui.FAILSAFE = 0, False
pyscreeze.GNOMESCREENSHOT_EXISTS = True  # selects Pillow's grab, which never runs that program
sprite = Image.open(sys.argv[1])
for clicks in map(int, sys.stdin):
    began = time.perf_counter()
    for _ in range(clicks):
        pyautogui.click(pyautogui.center(pyautogui.locateOnScreen(sprite, confidence=0.9)))
    print(time.perf_counter() - began, flush=True)
"""

COUNT_DRAWS = """(seconds) => new Promise((resolve) => {
  const context = ImageBitmapRenderingContext.prototype, draw = context.transferFromImageBitmap;
  const began = performance.now();
  let draws = 0;
  context.transferFromImageBitmap = function (picture) { draws++; draw.call(this, picture) };
  setTimeout(() => resolve(draws / (performance.now() - began) * 1000), seconds * 1000);
})"""


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as name:
        folder, rng = Path(name), np.random.default_rng(1)
        Image.fromarray(scenes.ground("meadow", rng, (1280, 720))).save(folder / "scene.png")
        Image.fromarray(np.asarray(scenes.art("gem", rng))[..., :3]).save(folder / "sprite.png")
        shutil.copy(Path(__file__).with_name("target.tcl"), folder)
        command = ["wish", *(str(folder / file) for file in ("target.tcl", "scene.png", "sprite.png"))]
        yield _click([*command, "click"], folder)
        yield _feed([*command, "animate"], folder)


def _click(command: list[str], folder: Path) -> Figure:
    with (
        opnb.Sandbox(command, share=[folder]) as screen,
        subprocess.Popen(
            [sys.executable, "-c", PEER, folder / "sprite.png"],
            env=os.environ | screen.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        ) as peer,
    ):
        bot = opnb.Controller(screen, opnb.Map())
        bot.map["target"] = opnb.Sprite.open(folder / "sprite.png")

        def ours() -> float:
            began = time.perf_counter()
            bot.run(opnb.Macro(repeat(click("target", verify=changed()), times=CLICKS)))
            return time.perf_counter() - began

        def theirs() -> float:
            print(CLICKS, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        def hits() -> int:
            time.sleep(0.3)
            return screen.programs[0].stdout.count("hit")

        per_hit = {ours: [], theirs: []}
        for _ in range(1 + BATCHES):
            for player, times in per_hit.items():
                before, seconds = hits(), player()
                times.append(seconds / (hits() - before))
    mine, other = (statistics.median(times[1:]) for times in per_hit.values())
    return speedup("Verified click, Sandbox", mine, "PyAutoGUI locateOnScreen and click", other, 5)


def _feed(command: list[str], folder: Path) -> Figure:
    server = LabServer(folder / "lab")
    try:
        with drive(server) as lab:
            notebook = lab.open(
                f"import opnb\nopnb.Cockpit(opnb.Sandbox({command}, share=[{str(folder)!r}]))"
            )
            notebook.run(0)
            view = CockpitView(notebook)
            view.show()
            view.wait_for("Live")
            time.sleep(2)
            rate = notebook.page.evaluate(COUNT_DRAWS, SECONDS)
    finally:
        server.close()
    return Figure("Feed, Sandbox", f"{rate:.1f} fps", "", f"{rate:.0f} fps", "≥ 30 fps", round(rate) >= 30)
