"""Mending the map after a failure, and resuming, by pointing alone."""

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView

OPEN = """\
import numpy, opnb
from opnb.macro import click, move
from tests.support.painted import PaintedSurface
screen = PaintedSurface()
old, new = numpy.random.default_rng(1).integers(60, 256, (2, 24, 24, 3), numpy.uint8)
screen.paint(numpy.pad(new, [(40, 136), (100, 196), (0, 0)]))
bot = opnb.Controller(screen)
bot.map["gem"] = opnb.Sprite(old)
opnb.Cockpit(bot)"""
RUN = 'run = bot.run(opnb.Macro(move((1, 1)), click("gem", timeout=0.2)))'
CLICKS = "[event.point for event in screen.received if getattr(event, 'down', False)]"


def test_a_failed_run_is_resumed_from_its_row_and_the_picture_goes_live(lab):
    notebook = lab.open(OPEN, RUN)
    view = CockpitView(notebook)
    resume, still = view.button("Resume the run"), view.root.get_by_role("img", name="Still frame")
    notebook.run(0)
    notebook.run_failing(1)
    view.show()
    resume.click()
    expect(view.rows.filter(has_text="Failed")).to_have_count(2)
    expect(resume).to_have_count(1)

    view.tab("Map").click()
    view.button("Remove gem").click()
    expect(view.python).to_have_text('del bot.map["gem"]')
    view.button("Undo").press("Enter")
    expect(view.python).to_be_hidden()
    view.capture((100, 40, 24, 24), "gem")

    view.tab("Trace").click()
    view.root.get_by_role("button", name="Look back").last.click(position={"x": 20, "y": 10})
    expect(still).to_be_visible()
    resume.click()
    expect(view.rows.last).to_contain_text("Done")
    expect(still).to_be_hidden()
    expect(resume).to_have_count(0)
    assert notebook.value(CLICKS) == [(112, 52)]
