"""Screens of real programs, with the captions that their DOM or accessibility tree says they show."""

import io
import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from pathlib import Path

from PIL import ImageGrab
from playwright.sync_api import Browser
from playwright.sync_api import Page as Tab

from benchmarks.accuracy.corpus import Page, is_captured, zoomed
from tests.support.lab import LabServer

TUNED = ["jupyterlab", "miniwob", "pydoc", "gnumeric", "mousepad", "galculator", "featherpad", "meld"]
HELD_OUT = ["notebook", "gtk3-widget-factory", "geany", "qpdfview"]
PACKAGES = (
    "xvfb dbus at-spi2-core python3-pyatspi gnumeric mousepad galculator featherpad meld gtk-3-examples "
    "geany qpdfview"
)

_VARIANTS = [("light", 1.0), ("dark", 1.25), ("dark", 0.85), ("light", 1.5)]
_SIZE = (1280, 720)
_TEXT_NODES = """() => {
  const found = [], walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode, parent = node.parentElement, range = new Range();
    range.selectNodeContents(node);
    const boxes = range.getClientRects();
    if (boxes.length !== 1 || !parent.checkVisibility({ opacityProperty: true })) continue;
    // A link or a bold word inside a sentence is no caption.
    let block = parent;
    while (getComputedStyle(block).display === "inline") block = block.parentElement;
    if (block.innerText?.trim().toLowerCase() !== node.data.trim().toLowerCase()) continue;
    const { x, y, width, height } = boxes[0];
    const onTop = (dx, dy) => document.elementFromPoint(x + dx, y + dy) === parent;
    if (onTop(1, 3) && onTop(width - 1, height - 3)) found.push([[x, y, width, height], node.data]);
  }
  return found;
}"""


def capture(browser: Browser) -> None:
    for name in TUNED + HELD_OUT:
        if is_captured(name, len(_VARIANTS)):
            continue
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            if name in ("jupyterlab", "notebook", "miniwob", "pydoc"):
                shots = _web(browser, name, Path(home))
            else:
                shots = (desktop(name, Path(home), theme, zoom) for theme, zoom in _VARIANTS)
            for (png, captions), (theme, zoom) in zip(shots, _VARIANTS, strict=True):
                tidy = [(box, " ".join(text.split())) for box, text in captions if "\n" not in text.strip()]
                worded = [each for each in tidy if re.search(r"\w", each[1]) and len(each[1]) <= 40]
                Page(name, f"{theme}-{zoom}", captions=worded).save(png)


def _web(browser: Browser, name: str, home: Path) -> Iterator[tuple[bytes, list]]:
    with ExitStack() as stack:
        if name in ("jupyterlab", "notebook"):
            server = LabServer(home)
            stack.callback(server.close)
            for file in "report.txt", "budget 2024.csv", "notes.md", "train_model.py":
                (server.root / file).write_text("")
        for number, (theme, zoom) in enumerate(_VARIANTS):
            size = {"width": round(_SIZE[0] / zoom), "height": round(_SIZE[1] / zoom)}
            tab = browser.new_page(viewport=size, device_scale_factor=zoom)
            if name == "miniwob":
                open_miniwob(tab, ["book-flight", "email-inbox", "read-table", "click-tab-2"][number])
            elif name == "pydoc":
                module = ["bisect", "queue", "sched", "netrc"][number]
                subprocess.run([sys.executable, "-m", "pydoc", "-w", module], cwd=home, check=True)
                tab.goto((home / f"{module}.html").as_uri())
            else:
                path = "lab" if name == "jupyterlab" else "tree"
                _open_jupyter(tab, f"{server.url}/{path}?token={server.token}", theme, number)
            before, captions = None, tab.evaluate(_TEXT_NODES)
            while captions != before:
                before, png, captions = captions, tab.screenshot(), tab.evaluate(_TEXT_NODES)
            yield png, [(zoomed(box, zoom), text) for box, text in captions]
            tab.close()


def open_miniwob(tab: Tab, task: str, seed: int = 1) -> None:
    folder = Path(find_spec("miniwob").submodule_search_locations[0])
    tab.goto((folder / "html" / "miniwob" / f"{task}.html").as_uri())
    tab.evaluate(f"Math.seedrandom({seed}); core.EPISODE_MAX_TIME = 600000; core.startEpisodeReal();")


def _open_jupyter(tab: Tab, url: str, theme: str, menu: int) -> None:
    tab.goto(url, timeout=120_000)
    tab.get_by_text("report.txt").wait_for(timeout=120_000)
    tab.evaluate(
        "theme => window.jupyterapp.commands.execute('apputils:change-theme', { theme })",
        f"JupyterLab {theme.title()}",
    )
    themed = f"body[data-jp-theme-name='JupyterLab {theme.title()}']"
    tab.wait_for_selector(themed, state="attached", timeout=120_000)
    tab.wait_for_selector("#jupyterlab-splash", state="detached", timeout=120_000)
    tab.wait_for_timeout(1500)
    tab.locator(".lm-MenuBar-item").nth(menu).click()
    tab.wait_for_timeout(500)


def desktop(program: str, home: Path, theme: str, zoom: float, kind: str = "captions") -> tuple[bytes, list]:
    """A picture of the program, and its "captions" or "icons"."""
    with _started(["Xvfb", "-displayfd", "1", "-screen", "0", "{}x{}x24".format(*_SIZE)], {}) as display:
        environment = {
            "DISPLAY": f":{display.stdout.readline().strip()}",
            "HOME": str(home),
            "XDG_RUNTIME_DIR": str(home),
            "LANG": "C.UTF-8",
            "GTK_THEME": f"Adwaita:{theme}",
            "GDK_DPI_SCALE": str(zoom),
            "QT_FONT_DPI": str(round(96 * zoom)),
            "QT_LINUX_ACCESSIBILITY_ALWAYS_ON": "1",
        }
        with _started(["dbus-daemon", "--session", "--print-address"], environment) as bus:
            environment["DBUS_SESSION_BUS_ADDRESS"] = bus.stdout.readline().strip()
            with _started([program], environment):
                captions = _settled_captions(program, environment, kind)
                ImageGrab.grab(xdisplay=environment["DISPLAY"]).save(png := io.BytesIO(), "PNG")
    return png.getvalue(), captions


def _settled_captions(program: str, environment: dict[str, str], kind: str) -> list:
    command, last = ["/usr/bin/python3", str(Path(__file__).with_name("accessible.py")), kind], None
    for _ in range(30):
        time.sleep(1)
        output = subprocess.run(command, env=environment, capture_output=True, check=False).stdout
        if output == last and (captions := json.loads(output or "[]")):
            return captions
        last = output
    raise RuntimeError(f"{program} showed no captions. Are these installed? {PACKAGES}")


@contextmanager
def _started(command: list[str], environment: dict[str, str]) -> Iterator[subprocess.Popen[str]]:
    with subprocess.Popen(
        command,
        env={"PATH": os.defpath, **environment},
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    ) as process:
        try:
            yield process
        finally:
            os.killpg(process.pid, signal.SIGTERM)
