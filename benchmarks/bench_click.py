"""A verified click in the browser, and the browser's feed, each beside plain Playwright.

The game is a 1280x720 canvas of textured ground with one 32 px sprite, which jumps when it is clicked. One
version reacts to the press, and one to the release, which costs a display frame more. Both count hits and
misses, and a run in which any click missed is void.

opnb runs `click("gem", verify=changed())` in a macro. The peer takes a `page.screenshot`, decodes it, finds
the sprite with a colour `matchTemplate` and clicks; its next screenshot serves both to verify that click
and to aim the next. Each figure is the median time from one hit to the next, by the page's own clock.

On chessground, Lichess's board, both sides click the white king and queen in turn, each found by its
picture. A click is a hit only if the board has the other piece selected at that moment.

For the feed, the page animates at 30 frames a second. The peer is a CDP screencast that acknowledges each
frame at once. Both sides count the pictures that differ from the one before.
"""

import asyncio
import base64
import itertools
import statistics
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from typing import Any, TypeVar

import cv2
import numpy as np
from playwright.async_api import Page, async_playwright

import opnb
from benchmarks.measure import Figure, speedup
from notebooks.bots import chessground
from opnb.macro import changed, click, repeat
from opnb.surfaces.browser.executable import find_chromium
from opnb.surfaces.browser.startup import Capture

T = TypeVar("T")

CLICKS = 60
PEER_CLICKS = 20
FEED_SECONDS = 5
START = (600, 300, 32, 32)
TARGETS: dict[Capture, int] = {"cdp": 2, "xvfb": 6} if sys.platform == "linux" else {"cdp": 2}

GAME = """<body style="margin: 0; overflow: hidden"><canvas id=view width=1280 height=720></canvas><script>
let seed = 1, x = 600, y = 300;
const random = (n) => (seed = seed * 48271 % 2147483647) % n;
function texture(width, height, cell, colour) {
  const canvas = new OffscreenCanvas(width, height), pen = canvas.getContext("2d");
  for (let top = 0; top < height; top += cell) for (let left = 0; left < width; left += cell) {
    pen.fillStyle = colour();
    pen.fillRect(left, top, cell, cell);
  }
  return canvas;
}
const ground = texture(1280, 720, 16, () => `rgb(${40 + random(30)} ${100 + random(50)} ${40 + random(30)})`);
const gem = texture(32, 32, 4, () => `rgb(${120 + random(136)} ${random(120)} ${80 + random(176)})`);
const pen = view.getContext("2d");
function draw() { pen.drawImage(ground, 0, 0); pen.drawImage(gem, x, y); }
function jump() { x = (x + 100 + random(1000)) % 1248; y = random(688); draw(); }
window.hits = []; window.misses = 0;
window.reactTo = (type) => addEventListener(type, ({ clientX, clientY }) => {
  if (clientX < x || clientX >= x + 32 || clientY < y || clientY >= y + 32) return misses++;
  hits.push(performance.now());
  jump();
});
window.animate = () => void setInterval(jump, 1000 / 30);
draw();
</script>"""
URL = "data:text/html;base64," + base64.b64encode(GAME.encode()).decode()

PIECES = {"king": (280, 480, 60, 60), "queen": (220, 480, 60, 60)}
WATCH_BOARD = """() => {
  Object.assign(window, { hits: [], misses: 0 });
  addEventListener("mousedown", () => {
    const selected = [...document.querySelectorAll("square.selected")].find((el) => el.checkVisibility());
    if (!hits.length || selected?.cgKey === ["d1", "e1"][hits.length % 2]) hits.push(performance.now());
    else misses++;
  }, true);
}"""


def figures() -> Iterator[Figure]:
    for event, moment in ("mousedown", "press"), ("click", "release"):
        peer = _with_playwright(lambda page, event=event: _peer_clicks(page, event))
        for capture, target in TARGETS.items():
            name = f"Verified click, {capture} capture, game reacts to the {moment}"
            yield speedup(name, _our_clicks(capture, event), "screenshot and matchTemplate", peer, target)
    peer = _with_playwright(_peer_chess, chessground.url())
    for capture in TARGETS:
        name, target = f"Verified click, {capture} capture, chessground", 3 if capture == "xvfb" else 2
        yield speedup(name, _our_chess(capture), "screenshot and matchTemplate", peer, target)
    raw = _with_playwright(_peer_feed)
    for capture in TARGETS:
        ours = _our_feed(capture)
        name, share = f"Browser previews, {capture} capture", ours / raw
        yield Figure(
            name, f"{ours:.1f} fps", f"raw screencast: {raw:.1f} fps", f"{share:.0%}", "≥ 90%", share >= 0.9
        )


def _our_clicks(capture: Capture, event: str) -> float:
    with opnb.Browser(URL, capture=capture) as screen:
        screen.evaluate("reactTo", event)
        bot = opnb.Controller(screen, opnb.Map())
        bot.map["gem"] = opnb.Sprite.cut(screen.frame(), START)
        bot.run(opnb.Macro(repeat(click("gem", verify=changed()), times=CLICKS)))
        return _seconds_per_hit(*screen.evaluate("[hits, misses]"), CLICKS)


def _our_chess(capture: Capture) -> float:
    with opnb.Browser(chessground.url(), capture=capture) as screen:
        screen.evaluate(WATCH_BOARD)
        bot = opnb.Controller(screen, opnb.Map())
        for label, square in PIECES.items():
            bot.map[label] = opnb.Sprite.cut(screen.frame(), square)
        bot.run(repeat(*(click(label, verify=changed()) for label in PIECES), times=CLICKS // 2))
        return _seconds_per_hit(*screen.evaluate("[hits, misses]"), CLICKS)


async def _peer_clicks(page: Page, event: str) -> float:
    await page.evaluate("reactTo", event)
    return await _peer_loop(page, [START])


async def _peer_chess(page: Page) -> float:
    await page.evaluate(WATCH_BOARD)
    return await _peer_loop(page, list(PIECES.values()))


async def _peer_loop(page: Page, boxes: list[tuple[int, int, int, int]]) -> float:
    async def look() -> Any:
        return cv2.imdecode(np.frombuffer(await page.screenshot(), np.uint8), cv2.IMREAD_COLOR)

    screen = await look()
    sprites = [screen[opnb.Box(*box).slices].copy() for box in boxes]
    for sprite in itertools.islice(itertools.cycle(sprites), PEER_CLICKS):
        corner = cv2.minMaxLoc(cv2.matchTemplate(screen, sprite, cv2.TM_CCOEFF_NORMED))[3]
        found = opnb.Box(*corner, *sprite.shape[1::-1])
        await page.mouse.click(*found.center)
        while np.array_equal(screen[found.slices], sprite):
            screen = await look()
    return _seconds_per_hit(*await page.evaluate("[hits, misses]"), PEER_CLICKS)


def _seconds_per_hit(hits: list[float], misses: int, clicks: int) -> float:
    if (len(hits), misses) != (clicks, 0):
        raise AssertionError(f"{clicks} clicks gave {len(hits)} hits and {misses} misses")
    return statistics.median(later - earlier for earlier, later in itertools.pairwise(hits)) / 1000


def _our_feed(capture: Capture) -> float:
    with opnb.Browser(URL, capture=capture) as screen:
        screen.evaluate("animate")
        preview = screen.next_preview(None, 10)
        pictures, end = [], time.monotonic() + FEED_SECONDS
        while (left := end - time.monotonic()) > 0:
            if newer := screen.next_preview(preview, left):
                pictures.append(hash((preview := newer).jpeg))
        return _rate(pictures)


async def _peer_feed(page: Page) -> float:
    cdp = await page.context.new_cdp_session(page)
    pictures: list[int] = []

    async def on_frame(event: dict[str, Any]) -> None:
        pictures.append(hash(event["data"]))
        await cdp.send("Page.screencastFrameAck", {"sessionId": event["sessionId"]})

    cdp.on("Page.screencastFrame", on_frame)
    await page.evaluate("animate")
    await cdp.send("Page.startScreencast", {"format": "jpeg", "quality": 80})
    await asyncio.sleep(1)
    pictures.clear()
    await asyncio.sleep(FEED_SECONDS)
    rate = _rate(pictures)
    await cdp.send("Page.stopScreencast")
    await asyncio.sleep(0.2)
    return rate


def _rate(pictures: list[int]) -> float:
    return len(list(itertools.groupby(pictures))) / FEED_SECONDS


def _with_playwright(work: Callable[[Page], Awaitable[T]], url: str = URL) -> T:
    async def run() -> T:
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(executable_path=find_chromium())
            page = await browser.new_page(viewport={"width": 1280, "height": 720})
            await page.goto(url)
            return await work(page)

    return asyncio.run(run())
