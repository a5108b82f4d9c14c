"""A verified click over VNC, and the cost of a still screen: TigerVNC on loopback, 1280x720, as it comes.

Click: a Tk program shows a 32 px sprite over a meadow, and moves it when it is hit. opnb runs
`click("target", verify=changed())`. The peer is vncdotool with OpenCV, on the same server in the same run. It
finds the sprite with `matchTemplate`, clicks, and takes incremental updates until the sprite has gone,
which is quicker than asking for the whole screen. Both figures are the time per hit that the program itself
reported, over alternating batches.

Still screen: this process's CPU time while a macro waits for it to change.
"""

import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image

import opnb
from benchmarks.measure import Figure, speedup
from opnb.macro import changed, click, repeat, wait
from tests.support import scenes
from tests.support.vnc import VncServer
from tests.support.waiting import eventually

BATCHES, CLICKS = 5, 10
SECONDS = 5

PEER = """
import sys, time, cv2, numpy as np
from PIL import Image
from vncdotool import api, client
client.VNCDoToolFactory.nocursor = True
sprite = np.asarray(Image.open(sys.argv[1]))
height, width, _ = sprite.shape
for clicks in map(int, sys.stdin):
    with api.connect(sys.argv[2]) as vnc:
        vnc.refreshScreen()
        began = time.perf_counter()
        for _ in range(clicks):
            screen = np.asarray(vnc.screen)
            x, y = cv2.minMaxLoc(cv2.matchTemplate(screen, sprite, cv2.TM_CCOEFF_NORMED))[3]
            vnc.mouseMove(x + width // 2, y + height // 2)
            vnc.mousePress(1)
            while np.array_equal(vnc.screen.crop((x, y, x + width, y + height)), sprite):
                vnc.refreshScreen(incremental=True)
        print(time.perf_counter() - began, flush=True)
api.shutdown()
"""


def figures() -> Iterator[Figure]:
    with VncServer(size=(1280, 720)) as server:
        rng = np.random.default_rng(1)
        scene, sprite, log = (server.folder / name for name in ("scene.png", "sprite.png", "hits"))
        Image.fromarray(scenes.ground("meadow", rng, (1280, 720))).save(scene)
        Image.fromarray(np.asarray(scenes.art("gem", rng))[..., :3]).save(sprite)
        script = Path(__file__).with_name("target.tcl")
        with log.open("w") as output:
            server.start(["wish", str(script), str(scene), str(sprite), "click"], stdout=output)
        with opnb.VNC(server.address) as screen:
            bot = opnb.Controller(screen, opnb.Map())
            bot.map["target"] = opnb.Sprite.open(sprite)
            screen.move(0, 0)
            eventually(lambda: bot.find("target"))
            yield _click(bot, [sprite, f"127.0.0.1::{server.port}"], log)
            yield _still(bot)


def _click(bot: opnb.Controller, arguments: list[object], log: Path) -> Figure:
    command = [sys.executable, "-c", PEER, *map(str, arguments)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as peer:

        def ours() -> float:
            began = time.perf_counter()
            bot.run(opnb.Macro(repeat(click("target", verify=changed()), times=CLICKS)))
            return time.perf_counter() - began

        def theirs() -> float:
            print(CLICKS, file=peer.stdin, flush=True)
            return float(peer.stdout.readline())

        def hits() -> int:
            time.sleep(0.2)
            return log.read_text().count("hit")

        per_hit = {ours: [], theirs: []}
        for _ in range(1 + BATCHES):
            for player, times in per_hit.items():
                before, seconds = hits(), player()
                times.append(seconds / (hits() - before))
    mine, other = (statistics.median(times[1:]) for times in per_hit.values())
    return speedup("Verified click, VNC", mine, "vncdotool with OpenCV", other, 3)


def _still(bot: opnb.Controller) -> Figure:
    run = bot.start(opnb.Macro(wait(changed(), timeout=10 * SECONDS)))
    time.sleep(1)
    began, used = time.perf_counter(), time.process_time()
    time.sleep(SECONDS)
    share = (time.process_time() - used) / (time.perf_counter() - began)
    assert run.status == "running"
    bot.stop()
    return Figure(
        "Waiting on a still screen, VNC", f"{share:.1%} of a core", "", f"{share:.1%}", "< 5%", share < 0.05
    )
