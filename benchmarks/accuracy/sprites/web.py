"""Programs in Chromium. Their DOM gives the truth."""

import io
import random
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import chess
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks.accuracy.programs import open_miniwob
from benchmarks.accuracy.sprites.shots import Shot
from notebooks.bots.chessground import url as chess_url
from opnb import Box, Frame
from opnb.surfaces.browser.executable import find_chromium
from tests.support.lab import LabServer

_OBJECTS = """[...document.querySelectorAll(%r)].flatMap(element => {
  const { x, y, width, height } = element.getBoundingClientRect(), style = getComputedStyle(element);
  const name = %s;
  const visible = element.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if (!name || !width || !visible) return [];
  const shows = (dx, dy) => {
    const top = document.elementFromPoint(x + dx, y + dy);
    return top && (element.contains(top) || top.contains(element) && style.pointerEvents === "none");
  };
  let opacity = 1;
  for (let each = element; each; each = each.parentElement) opacity *= getComputedStyle(each).opacity;
  const whole = shows(1, 1) && shows(width - 1, height - 1);
  // A selected row draws its icon in another colour. A theme changes them all.
  const inverted = element.closest("li.jp-mod-selected, [data-command^=launcher]");
  const look = `${Math.round(Math.min(width, height))},${opacity}${inverted ? ",inverted" : ""}`;
  return [[`${name}@${whole ? look : "hidden"}`, [x, y, width, height]]];
})"""


@contextmanager
def _chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


def _shot(tab: Page, condition: str, selector: str, name: str) -> Shot:
    """`name` is JavaScript for what an `element` shows."""
    script, zoom, before = _OBJECTS % (selector, name), tab.evaluate("devicePixelRatio"), None
    while (seen := (tab.screenshot(), tab.evaluate(script))) != before:
        before = seen
    objects = [(label, Box.of([side * zoom for side in box])) for label, box in seen[1]]
    hidden = [box for label, box in objects if label.endswith("@hidden")]
    shown = [(label, box) for label, box in objects if not label.endswith("@hidden")]
    return Shot(condition, Frame.open(io.BytesIO(seen[0]), zoom), shown, hidden)


def positions() -> Iterator[chess.Board]:
    """The opening position, and then others from one game of random moves."""
    board, rng = chess.Board(), random.Random(1)
    while True:
        yield board
        for _ in range(15):
            board.push(rng.choice(sorted(board.legal_moves, key=str)))


def chessground(_: Path) -> Iterator[Shot]:
    draw = """async options => {
      const { Chessground } = await import("chessground");
      Chessground(document.getElementById("board"), options);
    }"""
    views = [("teach", 1), *[("same", 1)] * 4, ("zoomed", 1.25), ("zoomed", 0.8)]
    with _chromium() as browser:
        for (condition, zoom), board in zip(views, positions(), strict=False):
            tab = browser.new_page(viewport={"width": 560, "height": 580}, device_scale_factor=zoom)
            tab.goto(chess_url())
            last = [
                chess.square_name(each)
                for move in board.move_stack[-1:]
                for each in (move.from_square, move.to_square)
            ]
            tab.evaluate(draw, {"fen": board.fen(), "lastMove": last})
            yield _shot(tab, condition, "cg-board piece", "element.className")


def miniwob(_: Path) -> Iterator[Shot]:
    picture = r"style.content.match(/special\/(.*)\.png/)?.[1] ?? element.closest('button')?.className"
    views = [("teach", 1), *[("same", 1)] * 2, ("zoomed", 1.5)]
    with _chromium() as browser:
        for seed, (condition, zoom) in enumerate(views):
            tab = browser.new_page(viewport={"width": 340, "height": 220}, device_scale_factor=zoom)
            for task in "email-inbox", "social-media", "text-editor":
                open_miniwob(tab, task, seed)
                yield _shot(tab, condition, "#area span, #area button svg", picture)


def jupyterlab(folder: Path) -> Iterator[Shot]:
    views = [("teach", 1, 1100), ("same", 1, 960), ("same", 1, 1203)]
    views += [("zoomed", 1.1, 1100), ("zoomed", 1.5, 900), ("dark", 1, 1100)]
    run = "([command, options]) => void window.jupyterapp.commands.execute(command, options)"
    with closing(LabServer(folder)) as server, _chromium() as browser:
        (server.root / "reports").mkdir()
        for number, (condition, zoom, width) in enumerate(views):
            for suffix in "txt", "csv", "md", "py", "json", "yaml", "html", "pdf":
                (server.root / f"{suffix[number % 2]}{number % 3}.{suffix}").write_text("")
            tab = browser.new_page(viewport={"width": width, "height": 700}, device_scale_factor=zoom)
            tab.set_default_timeout(180_000)
            tab.goto(f"{server.url}/lab?reset&token={server.token}")
            tab.get_by_text("reports").wait_for()
            if condition == "dark":
                tab.evaluate(run, ["apputils:change-theme", {"theme": "JupyterLab Dark"}])
                tab.wait_for_selector("body[data-jp-theme-name='JupyterLab Dark']", state="attached")
            tab.wait_for_selector("#jupyterlab-splash", state="detached")
            tab.wait_for_selector(".jp-LauncherCard")
            tab.wait_for_timeout(1500)
            name = "(element.dataset.icon ?? 'python').replace('ui-components:', '')"
            yield _shot(tab, condition, "svg[data-icon], img.jp-Launcher-kernelIcon", name)
            tab.close()
