"""The main job, end to end, in real JupyterLab, judged by the game's own state."""

import json
import re

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView, grove_cell, middle

STATE = "screen.evaluate('grove.state()')"

FILL = """\
chop = opnb.Macro(
    repeat(click("tree"), wait(text("You get some logs", new=True)), until=count("log") >= {logs}),
    name="chop",
)
run = bot.run(chop)"""

ENDLESS = """\
screen.mouse_down(5, 5, "right")
bot.run(repeat(hold("shift", 600), times=10**6), max_idle=None)"""


def a_tree(state):
    return next(thing["box"] for thing in state["things"] if thing["kind"] == "tree" and thing["ready"])


def test_steer_capture_fill_the_inventory_and_stop_a_busy_cell(lab):
    notebook = lab.open(grove_cell(speed=12), FILL.format(logs=28), ENDLESS)
    page, view = notebook.page, CockpitView(notebook)
    notebook.run(0)
    view.wait_for("Live")

    view.capture(a_tree(notebook.value(STATE)), "tree")
    expect(view.root.locator('.opnb-outline[data-label="tree"]').nth(2)).to_be_visible()
    view.click(*middle(a_tree(notebook.value(STATE))))
    notebook.until(f"{STATE}['logs'] == 1")
    view.capture(notebook.value(STATE)["slots"][0], "log")

    # The lines on show do the same as the drags did.
    view.button("Copy").click()
    expect(view.root.get_by_text("Copied")).to_be_visible()
    lines = page.evaluate("navigator.clipboard.readText()")
    assert re.fullmatch(r'(bot\.map\["\w+"\] = opnb\.Sprite\.cut\(bot\.map\.frames\[.*\)\n?){2}', lines)
    captured = "[bot.map[label].images[0].tobytes() for label in ('tree', 'log')]"
    before = notebook.value(captured)
    notebook.value(f"(bot.map.clear(), exec({lines!r}, globals()))")
    assert notebook.value(captured) == before

    notebook.run(1)
    assert notebook.value(STATE)["inventory"] == ["log"] * 28
    expect(view.rows.filter(has_text="click tree")).to_contain_text("×27")

    view.rows.filter(has_text="click tree").click()
    expect(view.root.locator(".opnb-caption")).to_contain_text("click tree")
    expect(view.root.locator(".opnb-outline:visible").first).to_be_visible()
    view.root.get_by_role("slider").press("Home")
    expect(view.root.get_by_text(re.compile(r"^1 / \d+$"))).to_be_visible()
    view.button("Open in Studio").click()
    expect(notebook.cell(0).locator(".opnb-studio-holder canvas").first).to_be_visible()
    expect(view.button("STOP")).to_have_css("background-color", "rgb(207, 34, 46)")
    page.get_by_role("button", name="Close Studio").click()
    view.button("Back to live").click()

    notebook.start(2)
    view.wait_for("Running")
    notebook.until(f"{STATE}['keys'] and {STATE}['buttons']")
    page.locator(".jp-Notebook").get_by_role("button", name="STOP").click()
    assert notebook.finish(2).startswith("Stopped")
    view.wait_for("Stopped")
    assert notebook.until(f"[(s['keys'], s['buttons']) for s in [{STATE}]] == [([], 0)]")

    notebook.save(widget_state=True)
    assert "_esm" in json.dumps(json.loads(notebook.path.read_text())["metadata"]["widgets"])
    assert notebook.path.stat().st_size < 1e6


def test_the_macro_runs_after_nest_asyncio_and_a_recording_becomes_a_cell(lab):
    patch = "import nest_asyncio\nnest_asyncio.apply()\n"
    in_coroutine = "import asyncio\nasync def main(): return bot.run(click('bank'))\nasyncio.run(main())"
    notebook = lab.open(patch + grove_cell("grove", speed=12), FILL.format(logs=3), in_coroutine)
    view = CockpitView(notebook)
    notebook.run(0, 1)
    assert notebook.value(STATE)["logs"] == 3
    notebook.run(2)
    notebook.until(f"{STATE}['bank']['log'] == 3")

    view.button("Record").click()
    expect(view.button("Finish recording")).to_be_visible()
    view.click(*middle(a_tree(notebook.value(STATE))))
    notebook.until(f"{STATE}['logs'] == 1")
    view.button("Finish recording").click()
    expect(view.python).to_contain_text('click("tree"')
    view.button("New cell").click()
    assert notebook.sources()[1] == notebook.value("cockpit.python")
    expect(view.python).to_be_hidden()
    notebook.run(1)
    notebook.value("bot.run(cockpit.recorded).ok")
    notebook.until(f"{STATE}['logs'] >= 2")
