"""Re-running the cell, reloading the page, and restarting or killing the kernel."""

from contextlib import suppress

import psutil
from playwright.sync_api import expect

from tests.support.cockpit import CockpitView, grove_cell
from tests.support.processes import alive
from tests.support.waiting import eventually

PID = "__import__('os').getpid()"

PAINTED = """\
import numpy, opnb
from opnb.macro import move
from tests.support.painted import PaintedSurface
screen = PaintedSurface()
cockpit = opnb.Cockpit(screen)
cockpit"""


def browsers(kernel):
    """Chromium's main processes, which alone have no --type."""
    found = []
    for process in kernel.children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            line = " ".join(process.cmdline())
            if "chrom" in process.name() and "--user-data-dir" in line and "--type=" not in line:
                found.append(process)
    return found


def test_reruns_leave_one_browser_and_the_sprite_and_sigkill_leaves_none(lab, full):
    notebook = lab.open(grove_cell(speed=0))
    view = CockpitView(notebook)
    notebook.run(0)
    view.wait_for("Live")
    things = notebook.value("screen.evaluate('grove.state().things')")
    view.capture(next(thing["box"] for thing in things if thing["kind"] == "tree"), "tree")
    found = notebook.value("bot.map.find('tree', screen.frame())")

    notebook.run(*[0] * (10 if full else 3))
    view.wait_for("Live")
    kernel = psutil.Process(notebook.value(PID))
    eventually(lambda: len(browsers(kernel)) == 1)
    assert len(found) > 1
    notebook.until(
        f"[match.box for match in bot.map.find('tree', screen.frame())] == {[m.box for m in found]}"
    )
    feeds = "[thread.name for thread in __import__('threading').enumerate()].count('opnb-feed')"
    notebook.until(f"{feeds} == 1")

    family = kernel.children(recursive=True)
    kernel.kill()
    eventually(lambda: not any(map(alive, family)))
    view.wait_for("Signal lost")


def test_two_views_a_reload_a_silent_kernel_and_a_restart(lab):
    notebook = lab.open(PAINTED, "cockpit", size=(1000, 1700))
    first, second = CockpitView(notebook, 0), CockpitView(notebook, 1)
    notebook.run(0, 1)
    notebook.value("screen.paint(numpy.full((200, 320, 3), 200, numpy.uint8))")
    notebook.value("cockpit.controller.run(move((7, 9))).ok")
    eventually(lambda: first.color_at(9, 9) == second.color_at(9, 9) == [200] * 3)
    second.button("STOP").click()
    first.wait_for("Stopped")

    first.click(50, 50)
    notebook.page.keyboard.down("w")
    notebook.until("screen.held == ['KeyW']")
    notebook.save()
    notebook.load()
    first.wait_for("Stopped")
    notebook.until("not screen.held")
    expect(first.rows.filter(has_text="move (7, 9)")).to_have_count(1)
    eventually(lambda: first.color_at(9, 9) == [200] * 3)
    first.button("Resume").click()
    second.wait_for("Live")

    kernel = psutil.Process(notebook.value(PID))
    kernel.suspend()
    try:
        first.wait_for("Signal lost")
    finally:
        kernel.resume()
    first.wait_for("Live")

    # The server is shared, and its log has what was sent to kernels that other tests killed.
    strays = lab.server.log().count("UNKNOWN CONTROL MESSAGE")
    notebook.command("notebook:restart-kernel")
    notebook.page.get_by_role("button", name="Confirm Kernel Restart").click()
    first.wait_for("Signal lost")
    expect(first.root.locator(".opnb-note")).to_contain_text("Run this cell again")
    eventually(lambda: not alive(kernel))
    notebook.wait_for_kernel("idle")
    notebook.start(0)
    first.wait_for("Live")
    second.wait_for("Signal lost")
    assert lab.server.log().count("UNKNOWN CONTROL MESSAGE") == strays
