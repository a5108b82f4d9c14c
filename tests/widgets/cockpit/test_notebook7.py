"""The cockpit in Jupyter Notebook 7, which the test server offers beside JupyterLab."""

from playwright.sync_api import expect

from tests.support.cockpit import CockpitView, grove_cell, middle
from tests.support.lab import Notebook7
from tests.support.waiting import eventually

# It never sleeps or yields, and only STOP ends it.
SPIN = "while not bot.stopped: pass"
STATE = "screen.evaluate('grove.state()')"


def test_feed_steering_and_stop_work_in_a_busy_cell(lab):
    notebook = lab.open(grove_cell(speed=5), SPIN, kind=Notebook7)
    assert notebook.page.evaluate("jupyterapp.name") == "Jupyter Notebook"
    assert notebook.page.evaluate("jupyterapp.version").startswith("7.")
    view = CockpitView(notebook)
    notebook.run(0)
    view.show()
    view.wait_for("Live")

    notebook.start(1)
    notebook.wait_for_kernel("busy")
    view.show()
    state = notebook.value(STATE)
    slot = middle(state["slots"][0])
    empty = view.color_at(*slot)
    view.click(*middle(next(thing["box"] for thing in state["things"] if thing["kind"] == "rock")))
    notebook.until(f"{STATE}['ore'] == 1")
    eventually(lambda: max(abs(a - b) for a, b in zip(view.color_at(*slot), empty, strict=True)) > 40, 90)

    # In the notebook's own hands, "a" would add a cell.
    notebook.page.keyboard.type("a\n")
    notebook.until(f"{STATE}['chat'][-1].endswith(' a')")
    assert len(notebook.sources()) == 2

    view.button("STOP").click()
    assert notebook.finish(1) == ""
    view.wait_for("Stopped")
    expect(view.button("Resume")).to_be_visible()
