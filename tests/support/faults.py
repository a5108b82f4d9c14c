"""A page and a macro that go on for ever, and ways to break them."""

from contextlib import suppress

import psutil

import opnb
from opnb.macro import click, repeat, visible

SIZE = (320, 200)
LAMP = """<body bgcolor=red><script>
var clicks = 0;
onmousedown = (event) => {
  clicks++;
  document.bgColor = event.clientX < 100 ? "lime" : "red";
}</script><title>Lamp</title>"""
"""A click on the left turns it green, and one on the right red."""

BLINK = opnb.Macro(
    repeat(
        click((50, 50), verify=visible("green"), timeout=60),
        click((250, 50), verify=visible("red"), timeout=60),
    ),
    name="blink",
)


def lamp_map(folder=None):
    map = opnb.Map()
    map["green"], map["red"] = opnb.Color((0, 250, 0), (5, 255, 5)), opnb.Color((250, 0, 0), (255, 5, 5))
    if folder:
        map.save(folder)
    return map


def kill(part, among):
    """Kill the page's "renderer", the "browser" or the "X server", among the processes of one surface."""
    busy = {}
    for process in among:
        with suppress(psutil.NoSuchProcess):
            if _part_of(process) == part:
                busy[process] = sum(process.cpu_times()[:2])
    # Chromium also keeps a spare renderer, which has done next to nothing.
    max(busy, key=busy.get).kill()


def _part_of(process):
    line = " ".join(process.cmdline())
    if "--type=" in line:
        own_pages = "--top-chrome-webui" in line or "--extension-process" in line
        return "renderer" if "--type=renderer" in line and not own_pages else None
    if "chrom" in process.name() and "--user-data-dir" in line:
        return "browser"
    return "X server" if process.name() == "Xvfb" else None
