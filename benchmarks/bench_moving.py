"""Turned sprites, and clicks on a moving target.

Each round turns and resizes a figure at random on a fresh 1280x720 meadow, beside one in another coat.
The peer is OpenCV's grey correlation over 36 angles and 7 sizes, timed on one angle and multiplied.

The target is a 40 px ball that bounces round a 1280x720 canvas at 800 px/s. The page counts a press that
is within the ball as it was last drawn. The peer is a click at the match's center, with no lead.
"""

import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from benchmarks.measure import Figure, millis
from opnb import Browser, Color, Controller, Frame, Sprite
from tests.support import scenes

ROUNDS, CLICKS = 30, 20
PAGE = """<body style="margin: 0; overflow: hidden"><canvas id="c" width="1280" height="720"></canvas><script>
const pen = c.getContext("2d"), bounce = (way, room) => 20 + room - Math.abs(way % (2 * room) - room);
let x, y, hits = [];
(function draw(time) {
  [x, y] = [bounce(0.64 * time, 1240), bounce(0.48 * time, 680)];
  pen.fillStyle = "#234", pen.fillRect(0, 0, 1280, 720);
  pen.fillStyle = "#f33", pen.beginPath(), pen.arc(x, y, 20, 0, 7), pen.fill();
  requestAnimationFrame(draw);
})(0);
c.onmousedown = (event) => hits.push(Math.hypot(event.clientX - x, event.clientY - y) <= 20);
</script>"""


def turned() -> Iterator[Figure]:
    rng, art = np.random.default_rng(1), scenes.walker(2)
    meadow = scenes.ground("meadow", rng, (1280, 720))
    sprite, times, errors = Sprite(art).allowing(rotation=True, scale=(0.5, 2)), [], []
    for _ in range(ROUNDS):
        angle, pixels = rng.uniform(0, 360), np.roll(meadow, rng.integers(1, 500, 2), axis=(0, 1))
        images = [scenes.posed(art, angle, 2 ** rng.uniform(-0.95, 1)), scenes.walker(2, coat=(40, 170, 200))]
        box, _ = scenes.scatter(pixels, images, rng)
        frame, began = Frame(pixels), time.perf_counter()
        found = sprite.find(frame)
        times.append(time.perf_counter() - began)
        if scenes.finds_exactly(found, [box]):
            errors.append(abs((found[0].angle - angle + 180) % 360 - 180))
    grey, began = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), time.perf_counter()
    for scale in np.geomspace(0.5, 2, 7):
        template = cv2.cvtColor(scenes.posed(art, 30, scale), cv2.COLOR_RGBA2GRAY)
        cv2.matchTemplate(grey, template, cv2.TM_CCOEFF_NORMED)
    peer, ours = 36 * (time.perf_counter() - began), statistics.median(times)
    name = "A sprite at any angle and half to twice its size"
    yield Figure(
        name, millis(ours), f"OpenCV: {millis(peer)}", f"{peer / ours:.0f}×", "≤ 50 ms", ours <= 0.05
    )
    worst = max(errors, default=180)
    met = len(errors) == ROUNDS and worst <= 3
    yield Figure("Its angle", f"within {worst:.1f}°", "", f"found {len(errors)} of {ROUNDS}", "≤ 3°", met)


def leading() -> Figure:
    with tempfile.TemporaryDirectory() as folder:
        (page := Path(folder, "ball.html")).write_text(PAGE)
        with Browser(page.as_uri(), size=(1280, 720)) as screen:
            bot = Controller(screen)
            bot.map["ball"] = Color((240, 40, 40), (255, 60, 60), min_area=200)
            for _ in range(CLICKS):
                bot.click("ball")
            for _ in range(CLICKS):
                screen.click(bot.find("ball")[0])
            hits, lead = screen.evaluate("hits"), screen.latency
    ours, peer = sum(hits[:CLICKS]), sum(hits[CLICKS:])
    name = "Clicks on a 40 px ball at 800 px/s"
    return Figure(
        name, f"{ours} of {CLICKS}", f"No lead: {peer}", f"latency {millis(lead)}", "≥ 19", ours >= 19
    )


def figures() -> Iterator[Figure]:
    yield from turned()
    yield leading()
